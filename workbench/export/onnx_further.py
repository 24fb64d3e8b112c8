"""The rarer operators that networks from MXNet predict with, in ONNX."""

import math
from collections.abc import Callable
from typing import Any

from workbench.backend.arrays import Shape
from workbench.export.onnx_builder import Builder, Tensor, translates

_ALIKE = {name: name.replace("arc", "a").title() for name in ("arcsin", "arccos", "arctan")}
_ALIKE |= {f"{name}h": f"{kind}h" for name, kind in _ALIKE.items()}
_ALIKE |= {name: name.title() for name in ("tan", "sinh", "cosh", "erf")}
_COMPOSED: dict[str, Callable[..., str]] = {
    "log2": lambda add, x: add("Div", add("Log", x), math.log(2)),
    "log10": lambda add, x: add("Div", add("Log", x), math.log(10)),
    "degrees": lambda add, x: add("Mul", x, 180 / math.pi),
    "radians": lambda add, x: add("Mul", x, math.pi / 180),
    "logical_not": lambda add, x: add.as_float(add("Equal", x, 0)),
}


@translates(*_ALIKE, *_COMPOSED)
def _unary(add: Builder, op: Any, out: Shape, x: Tensor) -> str:
    return add(_ALIKE[op.op_name], x) if op.op_name in _ALIKE else _COMPOSED[op.op_name](add, x)


@translates("hard_sigmoid")
def _hard_sigmoid(add: Builder, op: Any, out: Shape, x: Tensor) -> str:
    return add("HardSigmoid", x, alpha=op.alpha, beta=op.beta)


@translates("L2Normalization")
def _l2_normalization(add: Builder, op: Any, out: Shape, x: Tensor) -> str:
    squares = add("ReduceSumSquare", x, add.integers(op._axes(len(out))))
    return add("Div", x, add("Sqrt", add("Add", squares, op.eps)))


@translates("Pad")
def _pad(add: Builder, op: Any, out: Shape, x: Tensor) -> str:
    pads = add.integers(op.pad_width[::2] + op.pad_width[1::2])
    return add("Pad", x, pads, op.constant_value, mode=op.mode)


@translates("Crop")
def _crop(add: Builder, op: Any, out: Shape, x: Tensor, *like: Tensor) -> str:
    rows, columns = op._rectangle(x.shape, *(other.shape for other in like))
    bounds = (rows.start, columns.start), (rows.stop, columns.stop), (2, 3)
    return add("Slice", x, *map(add.integers, bounds))


@translates("broadcast_axis")
def _broadcast_axis(add: Builder, op: Any, out: Shape, x: Tensor) -> str:
    sides = [1] * len(out)
    for axis, side in zip(op.axis, op.size, strict=True):
        sides[axis] = side
    return add("Expand", x, add.integers(sides))


@translates("depth_to_space", "space_to_depth")
def _blocks(add: Builder, op: Any, out: Shape, x: Tensor) -> str:
    return add(op.op_name.title().replace("_", ""), x, blocksize=op.block_size)
