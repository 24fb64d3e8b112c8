"""Attention and recurrent layers in ONNX."""

import functools
import math
from typing import Any

import numpy as np

from workbench.backend.arrays import Shape
from workbench.export.onnx_builder import BATCH, Builder, Tensor, translates
from workbench.ops.operator import axis_in

# ONNX's operator, and which of our gates comes at each of its places.
_CELLS = {
    "rnn_relu": ("RNN", [0]),
    "rnn_tanh": ("RNN", [0]),
    "lstm": ("LSTM", [0, 3, 1, 2]),
    "gru": ("GRU", [1, 0, 2]),
}


@translates("Attention")
def _attention(add: Builder, op: Any, *rest: Any) -> list[str]:
    given = _by_name(op, rest)
    (_, queries, width), keys = given["query"].shape, given["key"].shape[1]

    def by_head(name: str, order: list[int]) -> str:
        sides = 0, 0, op.num_heads, given[name].shape[2] // op.num_heads
        return add("Transpose", add("Reshape", given[name], add.integers(sides)), perm=order)

    products = add("MatMul", by_head("query", [0, 2, 1, 3]), by_head("key", [0, 2, 3, 1]))
    scores = add("Mul", products, math.sqrt(op.num_heads / width))
    allowed = []
    if op.causal or op.use_valid_length:
        _need_fixed(queries, keys)
    if op.causal:
        last_seen = np.arange(keys - queries, keys)[:, None]
        allowed.append(add("LessOrEqual", np.arange(keys), last_seen))
    if op.use_valid_length:
        lengths = add.reshaped(add.as_float(given["valid_length"]), (-1, 1, 1, 1))
        allowed.append(add("LessOrEqual", np.arange(keys) + 1, lengths))
    if op.use_mask:
        axes = add.integers([1] if len(given["mask"].shape) == 3 else [1, 2])
        allowed.append(add("Unsqueeze", add.cast(given["mask"], bool), axes))
    if allowed:
        seen = functools.reduce(lambda a, b: add("And", a, b), allowed)
        scores = add("Where", seen, scores, float(np.finfo(np.float32).min))
    weights = add("Softmax", scores, axis=-1)
    if allowed:
        weights = add("Where", seen, weights, 0)
    sums = add(
        "Transpose", add("MatMul", weights, by_head("value", [0, 2, 1, 3])), perm=[0, 2, 1, 3]
    )
    output = add("Reshape", sums, add.integers((0, 0, given["value"].shape[2])))
    return [output, weights] if op.output_weights else [output]


@translates("RNN")
def _packed(add: Builder, op: Any, *rest: Any) -> list[str]:
    given, start = _by_name(op, rest), 0
    for name, shape in op.array_shapes(given["data"].shape[2]).items():
        bounds = add.integers([start]), add.integers([start := start + math.prod(shape)])
        given[name] = Tensor(add.reshaped(add("Slice", given["parameters"], *bounds), shape), shape)
    return _layers(add, op.unpacked(), given)


@translates("Recurrent")
def _recurrent(add: Builder, op: Any, *rest: Any) -> list[str]:
    return _layers(add, op, _by_name(op, rest))


def _layers(add: Builder, op: Any, given: dict[str, Tensor]) -> list[str]:
    if op.is_varied:
        raise ValueError("ONNX's LSTM has no projection_size, and does not clip its state")
    kind, sides = _CELLS[op.mode][0], len(op.directions)
    settings = {"hidden_size": op.state_size, "direction": ("forward", "bidirectional")[sides - 1]}
    settings |= {"linear_before_reset": 1} if kind == "GRU" else {}
    settings |= {"activations": ["Relu"] * sides} if op.mode == "rnn_relu" else {}

    def time_first(x: Tensor | str) -> Any:
        return x if op.layout == "TNC" else add("Transpose", x, perm=[1, 0, 2])

    lengths, is_empty, x, last = "", "", time_first(given["data"]), []
    if op.use_sequence_length:
        _need_fixed(steps := given["data"].shape[op.layout.index("T")])
        clipped = add("Clip", add.as_float(given["sequence_length"]), 0, steps)
        lengths, is_empty = (
            add.cast(clipped, np.int32),
            add.reshaped(add("Less", clipped, 1), (-1, 1)),
        )
    for layer in range(op.num_layers):
        rows = add.integers(range(layer * sides, (layer + 1) * sides))
        first = [add("Gather", given[name], rows) for name in op.states if op.use_state]
        inputs = x, *_arrays(add, op, given, layer), lengths, *first
        y, *states = add.several(1 + len(op.states), kind, *inputs, **settings)
        if first and is_empty:  # for which ONNX gives zeros
            states = [add("Where", is_empty, *pair) for pair in zip(first, states, strict=True)]
        joined = add.integers((0, 0, sides * op.state_size))
        x = add("Reshape", add("Transpose", y, perm=[0, 2, 1, 3]), joined)
        last.append(states)
    stacked = (add("Concat", *states, axis=0) for states in zip(*last, strict=True))
    return [time_first(x), *(stacked if op.state_outputs else ())]


def _arrays(add: Builder, op: Any, given: dict[str, Tensor], layer: int) -> list[str]:
    """One layer's two weights and its biases, with a row for each direction."""
    size = op.state_size
    order = add.integers([gate * size + i for gate in _CELLS[op.mode][1] for i in range(size)])

    def stacked(array: str) -> str:
        parts = (add("Gather", given[f"{side}{layer}_{array}"], order) for side in op.directions)
        return add("Concat", *(add("Unsqueeze", p, add.integers([0])) for p in parts), axis=0)

    biases = add("Concat", stacked("i2h_bias"), stacked("h2h_bias"), axis=1)
    return [stacked("i2h_weight"), stacked("h2h_weight"), biases]


@translates("slice_like")
def _slice_like(add: Builder, op: Any, out: Shape, x: Tensor, like: Tensor) -> str:
    axes = add.integers([axis_in(x.shape, axis) for axis in op.axes or range(len(out))])
    ends = add("Gather", add("Shape", like), axes)
    return add("Slice", x, add.integers([0] * len(op.axes or out)), ends, axes)


@translates("_contrib_arange_like")
def _arange_like(add: Builder, op: Any, out: Shape, x: Tensor) -> str:
    sides = add("Shape", x)
    count = add("Size", x) if op.axis is None else add("Gather", sides, add.integers(op.axis))
    places = add("Range", add.integers(0), count, add.integers(1))
    steps = add.as_float(add("Div", places, add.integers(op.repeat)) if op.repeat > 1 else places)
    numbers = add("Add", add("Mul", steps, op.step), op.start)
    return add("Reshape", numbers, sides) if op.axis is None else numbers


def _by_name(op: Any, arguments: tuple[Any, ...]) -> dict[str, Tensor]:
    """A rule's inputs, which follow the shapes of its outputs."""
    return dict(zip(op.inputs(), arguments[len(op._output_names()) :], strict=True))


def _need_fixed(*steps: int) -> None:
    if BATCH in steps:
        raise ValueError("its number of steps depends on the batch size")
