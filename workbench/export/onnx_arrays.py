"""Arithmetic, reductions and reshaping in ONNX."""

import functools
from collections.abc import Callable
from string import ascii_lowercase
from typing import Any

import numpy as np
from onnx import TensorProto

from workbench.backend.arrays import Shape
from workbench.export.onnx_builder import RULES, Builder, Tensor, translates
from workbench.ops.binary import scalar_name
from workbench.ops.operator import axis_in

_ALIKE = "reciprocal", "abs", "sqrt", "exp", "log", "sin", "cos", "sign", "floor", "ceil"
_UNARY = {"negative": "Neg"} | {name: name.title() for name in _ALIKE}
_COMPOSED: dict[str, Callable[..., str]] = {
    "square": lambda add, x: add("Mul", x, x),
    "rsqrt": lambda add, x: add("Reciprocal", add("Sqrt", x)),
    "expm1": lambda add, x: add("Sub", add("Exp", x), 1),
    "log1p": lambda add, x: add("Log", add("Add", x, 1)),
    "round": lambda add, x: add(
        "Mul", add("Sign", x), add("Floor", add("Add", add("Abs", x), 0.5))
    ),
    "zeros_like": lambda add, x: add("Expand", 0, add("Shape", x)),
    "ones_like": lambda add, x: add("Expand", 1, add("Shape", x)),
}
_ARITHMETIC = {"add": "Add", "sub": "Sub", "mul": "Mul", "div": "Div", "power": "Pow"}
_ARITHMETIC |= {"maximum": "Max", "minimum": "Min"}
_COMPARISONS = {"equal": "Equal", "not_equal": "Equal", "greater": "Greater", "lesser": "Less"}
_COMPARISONS |= {"greater_equal": "GreaterOrEqual", "lesser_equal": "LessOrEqual"}
_REDUCTIONS = {"sum": "ReduceSum", "mean": "ReduceMean", "max": "ReduceMax", "min": "ReduceMin"}
_REDUCTIONS |= {"prod": "ReduceProd"}
_FURTHEST = np.iinfo(np.int32).max


@translates(*_UNARY, *_COMPOSED)
def _unary(add: Builder, op: Any, out: Shape, x: Tensor) -> str:
    return add(_UNARY[op.op_name], x) if op.op_name in _UNARY else _COMPOSED[op.op_name](add, x)


def _binary(
    function: str, number_first: bool, add: Builder, op: Any, out: Shape, *inputs: Tensor
) -> str:
    operands = inputs if len(inputs) == 2 else (*inputs, op.scalar)[:: -1 if number_first else 1]
    if function in _ARITHMETIC:
        return add(_ARITHMETIC[function], *operands)
    holds = add(_COMPARISONS[function], *operands)
    return add.as_float(add("Not", holds) if function == "not_equal" else holds)


for _function in _ARITHMETIC | _COMPARISONS:
    _names = f"broadcast_{_function}", f"elemwise_{_function}", scalar_name(_function)
    translates(*_names)(functools.partial(_binary, _function, False))
for _function in ("sub", "div", "power"):
    RULES[scalar_name(_function, True)] = functools.partial(_binary, _function, True)


@translates("clip")
def _clip(add: Builder, op: Any, out: Shape, x: Tensor) -> str:
    return add("Clip", x, op.a_min, op.a_max)


@translates("Cast")
def _cast(add: Builder, op: Any, out: Shape, x: Tensor) -> str:
    converted = add.cast(x, op.dtype)
    return add.as_float(converted) if np.dtype(op.dtype).kind == "f" else converted


@translates("add_n")
def _sum(add: Builder, op: Any, out: Shape, *terms: Tensor) -> str:
    return add("Sum", *terms)


@translates("where")
def _where(add: Builder, op: Any, out: Shape, condition: Tensor, x: Tensor, y: Tensor) -> str:
    sides = (*condition.shape, *[1] * (len(out) - len(condition.shape)))
    numbers = condition if condition.dtype == np.float32 else add.as_float(condition)
    return add("Where", add("Equal", add.reshaped(numbers, sides), 0), y, x)


@translates("dot")
def _dot(add: Builder, op: Any, out: Shape, a: Tensor, b: Tensor) -> str:
    left, right = ascii_lowercase[: len(a.shape) - 1], ascii_lowercase[12:][: len(b.shape) - 1]
    first = "z" + left if op.transpose_a else left + "z"
    second = right + "z" if op.transpose_b else "z" + right
    return add.reshaped(add("Einsum", a, b, equation=f"{first},{second}->{left}{right}"), out)


@translates("batch_dot")
def _batch_dot(add: Builder, op: Any, out: Shape, a: Tensor, b: Tensor) -> str:
    first, second = "zi" if op.transpose_a else "iz", "jz" if op.transpose_b else "zj"
    return add("Einsum", a, b, equation=f"...{first},...{second}->...ij")


@translates("_npi_matmul")
def _matmul(add: Builder, op: Any, out: Shape, a: Tensor, b: Tensor) -> str:
    product = add("MatMul", a, b)
    return add.reshaped(product, out) if len(a.shape) == len(b.shape) == 1 else product


@translates(*_REDUCTIONS, "norm")
def _reduction(add: Builder, op: Any, out: Shape, x: Tensor) -> str:
    if not (axes := op._axes(x.shape)):
        return x.name
    kind = _REDUCTIONS.get(op.op_name) or f"ReduceL{op.ord}"
    return add.reshaped(add(kind, x, add.integers(axes)), out)


@translates("Ensemble")
def _ensemble(add: Builder, op: Any, out: Shape, x: Tensor) -> str:
    return add("ReduceMean", x, add.integers([1]), keepdims=0)


@translates("argmax", "argmin")
def _position(add: Builder, op: Any, out: Shape, x: Tensor) -> str:
    data = add.reshaped(x, (-1,)) if op.axis is None else x
    kind = "ArgMax" if op.op_name == "argmax" else "ArgMin"
    return add.reshaped(add.as_float(add(kind, data, axis=op.axis or 0)), out)


@translates("_copy", "Flatten", "Reshape", "reshape_like", "expand_dims", "squeeze")
def _reshape(add: Builder, op: Any, out: Shape, x: Tensor, *_: Tensor) -> str:
    return x.name if out == x.shape else add.reshaped(x, out)


@translates("transpose")
def _transpose(add: Builder, op: Any, out: Shape, x: Tensor) -> str:
    return add("Transpose", x, perm=op._order(x.shape))


@translates("SwapAxis")
def _swap(add: Builder, op: Any, out: Shape, x: Tensor) -> str:
    return add.swapped(x, len(out), op.dim1, op.dim2)


@translates("Concat")
def _concat(add: Builder, op: Any, out: Shape, *parts: Tensor) -> str:
    return add("Concat", *parts, axis=op.dim)


@translates("SliceChannel")
def _split(add: Builder, op: Any, out: Shape, *rest: Any) -> list[str]:
    x, count = rest[-1], op.num_outputs
    parts = add.several(count, "Split", x, axis=op.axis, num_outputs=count)
    if len(out) == len(x.shape):
        return parts
    axis = add.integers([op.axis])
    return [add("Squeeze", part, axis) for part in parts]


@translates("stack")
def _stack(add: Builder, op: Any, out: Shape, *parts: Tensor) -> str:
    axis = add.integers([axis_in(out, op.axis)])
    return add("Concat", *(add("Unsqueeze", part, axis) for part in parts), axis=op.axis)


@translates("slice", "slice_axis", "reverse")
def _slice(add: Builder, op: Any, out: Shape, x: Tensor) -> str:
    rows = []
    for axis, part in enumerate(op._key(x.shape)):
        step = part.step or 1
        first, last = (0, _FURTHEST) if step > 0 else (-1, -_FURTHEST)
        start, stop = part.start, part.stop
        rows.append((first if start is None else start, last if stop is None else stop, axis, step))
    return add("Slice", x, *map(add.integers, zip(*rows, strict=True)))


@translates("pick")
def _pick(add: Builder, op: Any, out: Shape, x: Tensor, index: Tensor) -> str:
    axis = axis_in(x.shape, op.axis)
    places = add(
        "Cast",
        add.reshaped(index, (*x.shape[:axis], 1, *x.shape[axis + 1 :])),
        to=TensorProto.INT64,
    )
    if op.mode == "wrap":
        places = add("Mod", places, add.integers(x.shape[axis]))
    places = add("Clip", places, add.integers(0), add.integers(x.shape[axis] - 1))
    return add.reshaped(add("GatherElements", x, places, axis=axis), out)


@translates("take")
def _take(add: Builder, op: Any, out: Shape, a: Tensor, indices: Tensor) -> str:
    places = add.cast(indices, np.int64)
    if op.mode != "raise":
        count = add.side(a, op.axis)
        if op.mode == "wrap":
            places = add("Mod", places, count)
        else:
            places = add("Clip", places, add.integers(0), add("Sub", count, add.integers(1)))
    return add("Gather", a, places, axis=op.axis)


@translates("tile")
def _tile(add: Builder, op: Any, out: Shape, x: Tensor) -> str:
    if added := len(out) - len(x.shape):
        x = Tensor(add("Unsqueeze", x, add.integers(range(added))), out)
    return add("Tile", x, add.integers((1,) * (len(out) - len(op.reps)) + op.reps))


@translates("repeat")
def _repeat(add: Builder, op: Any, out: Shape, x: Tensor) -> str:
    axis = len(x.shape) - 1 if op.axis is None else axis_in(x.shape, op.axis)
    copies = add.integers([op.repeats, *[1] * (len(x.shape) - axis - 1)])
    return add.reshaped(add("Expand", add("Unsqueeze", x, add.integers([axis + 1])), copies), out)


@translates("broadcast_to", "broadcast_like")
def _broadcast(add: Builder, op: Any, out: Shape, x: Tensor, *like: Tensor) -> str:
    if like and op.lhs_axes:
        sources = dict(zip((axis_in(out, a) for a in op.lhs_axes), op.rhs_axes, strict=True))
        sides = add("Concat", add("Shape", *like), add.integers([1]), axis=0)
        places = [
            axis_in(like[0].shape, sources[a]) if a in sources else -1 for a in range(len(out))
        ]
        return add("Expand", x, add("Gather", sides, add.integers(places)))
    return add("Expand", x, add("Shape", *like) if like else add.integers(np.maximum(op.shape, 1)))


@translates("topk", "sort", "argsort")
def _sorting(add: Builder, op: Any, out: Shape, *rest: Any) -> list[str]:
    x, axis = rest[-1], op.axis or 0
    data = add.reshaped(x, (-1,)) if op.axis is None else x
    count = add.reshaped(add.integers(op.k) if op.k > 0 else add.side(data, axis), (1,))
    values, order = add.several(2, "TopK", data, count, axis=axis, largest=int(not op.is_ascend))
    if op.ret_typ == "mask":
        zeros, ones = (add("Expand", n, add("Shape", a)) for n, a in ((0, data), (1, order)))
        mask = add("ScatterElements", zeros, order, ones, axis=axis)
        return [add.reshaped(mask, out) if op.axis is None else mask]
    indices = add.as_float(order) if np.dtype(op.dtype).kind == "f" else order
    return [values if result == "value" else indices for result in op._results()]


@translates("one_hot")
def _one_hot(add: Builder, op: Any, out: Shape, x: Tensor) -> str:
    positions = add("Unsqueeze", add("Cast", x, to=TensorProto.INT64), add.integers([-1]))
    is_on = add("Equal", positions, add.integers(np.arange(op.depth)))
    return add("Where", is_on, op.on_value, op.off_value)
