"""Spelling the operators that MXNet lacks with those that it has."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from workbench.backend.arrays import Shape
from workbench.graph.node import Node, Value, in_order, rebuilt
from workbench.graph.symbol import Symbol, compose, heads_of
from workbench.ops.attention import Attention
from workbench.ops.ensemble import Ensemble
from workbench.ops.recurrent import Recurrent

_FAR_BELOW = -1e30  # a score that softmax gives no weight


def in_mxnets_operators(symbol: Symbol, params: Mapping[str, Shape]) -> Symbol:
    """A graph that computes the same from the same variables."""
    nodes = [node for node in in_order(heads_of(symbol)) if type(node.operator) in _SPELLINGS]
    # Once it only feeds a Reshape, nothing else would tell a parameter's shape.
    declared = {v.name for node in nodes for v in node.inputs if not v.operator} & params.keys()

    def change(old: Node, new: Node) -> Node | list[Value]:
        if old.operator is None and old.name in declared:
            return replace(new, annotations={**new.annotations, "__shape__": str(params[old.name])})
        if old.operator is None or type(old.operator) not in _SPELLINGS:
            return new
        inputs = {
            key: Symbol([v]) for key, v in zip(old.operator.inputs(), new.inputs, strict=True)
        }
        outputs = _SPELLINGS[type(old.operator)](old.operator, _Named(old.name), **inputs)
        return [heads_of(output)[0] for output in outputs]

    return Symbol(rebuilt(heads_of(symbol), change)) if nodes else symbol


class _Named:
    """Composes operators under names that are the same each time."""

    def __init__(self, name: str) -> None:
        self._name, self._count = name, 0

    def __call__(self, operator: str, *inputs: Symbol, **attributes: Any) -> Symbol:
        self._count += 1
        name = f"{self._name}_{operator.strip('_').lower()}{self._count}"
        return compose(operator, *inputs, name=name, **attributes)


def _recurrent(op: Recurrent, add: _Named, data: Symbol, **inputs: Symbol) -> list[Symbol]:
    def time_first(x: Symbol) -> Symbol:
        return x if op.layout == "TNC" else add("SwapAxis", x, dim1=0, dim2=1)

    data = time_first(data)
    arrays = (add("Reshape", inputs.pop(name), shape=(-1,)) for name in op.array_shapes(0))
    packed = add("Concat", *arrays, dim=0)
    if not op.use_state:
        column = add("zeros_like", add("slice", data, begin=(0, None, 0), end=(1, None, 1)))
        inputs |= {s: add("tile", column, reps=op.state_shape(1, s)) for s in op.states}
    output, *states = add("RNN", data, packed, **inputs, **op.shared_attributes())
    return [time_first(output), *states]


def _attention(op: Attention, add: _Named, **inputs: Symbol) -> list[Symbol]:
    def by_head(x: Symbol) -> Symbol:
        return add("SwapAxis", add("Reshape", x, shape=(0, 0, op.num_heads, -1)), dim1=1, dim2=2)

    query, key, value = (by_head(inputs[name]) for name in ("query", "key", "value"))
    share = add("sum", add("ones_like", query), axis=3, keepdims=True)
    products = add("batch_dot", query, key, transpose_b=True)
    scores = add("broadcast_div", products, add("sqrt", share))
    seen = add("ones_like", scores)
    for allowed in _allowed(op, add, scores, inputs):
        seen = add("broadcast_mul", seen, allowed)
    hidden = add("_plus_scalar", add("zeros_like", scores), scalar=_FAR_BELOW)
    weights = add("elemwise_mul", add("softmax", add("where", seen, scores, hidden)), seen)
    sums = add("batch_dot", add("Dropout", weights, p=op.p), value)
    output = add("Reshape", add("SwapAxis", sums, dim1=1, dim2=2), shape=(0, 0, -1))
    return [output, weights] if op.output_weights else [output]


def _allowed(op: Attention, add: _Named, scores: Symbol, inputs: dict[str, Symbol]) -> list[Symbol]:
    """Arrays of 0 and 1 that broadcast to the scores."""

    def positions(axis: int, shape: Shape) -> Symbol:
        return add("Reshape", add("_contrib_arange_like", scores, axis=axis), shape=shape)

    def from_the_end(steps: Symbol) -> Symbol:
        return add("broadcast_sub", add("max", steps, keepdims=True), steps)

    keys, found = positions(3, (1, 1, 1, -1)), []
    if op.causal:
        queries = positions(2, (1, 1, -1, 1))
        found.append(add("broadcast_greater_equal", from_the_end(keys), from_the_end(queries)))
    if op.use_valid_length:
        lengths = add("floor", add("Cast", inputs["valid_length"], dtype="float32"))
        found.append(add("broadcast_lesser", keys, add("Reshape", lengths, shape=(-1, 1, 1, 1))))
    if op.use_mask:
        mask = add("_not_equal_scalar", add("Cast", inputs["mask"], dtype="float32"), scalar=0)
        by_key = add("Reshape", add("SwapAxis", mask, dim1=1, dim2=-1), shape=(0, 0, -1))
        found.append(add("expand_dims", add("SwapAxis", by_key, dim1=1, dim2=2), axis=1))
    return found


def _ensemble(op: Ensemble, add: _Named, data: Symbol) -> list[Symbol]:
    """It predicts alike. Trained on in MXNet, its members learn from their mean."""
    return [add("mean", data, axis=1)]


_SPELLINGS: dict[type, Callable[..., list[Symbol]]] = {
    Recurrent: _recurrent,
    Attention: _attention,
    Ensemble: _ensemble,
}
