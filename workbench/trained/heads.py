"""A network's head: the last layer with weights, which has some of them for each output."""

from dataclasses import replace

from workbench.gluon.opaque import OpaqueBlock
from workbench.graph.compose import Variable
from workbench.graph.inference import last_computation, probability_function, without_labels
from workbench.graph.node import Node, Value, in_order, rebuilt
from workbench.graph.symbol import Symbol, compose, heads_of
from workbench.ops.embedding import Embedding

_SIZES = {
    "FullyConnected": "num_hidden",
    "Convolution": "num_filter",
    "Deconvolution": "num_filter",
}
_FEATURES = "__features__"
_SOFTMAXES = "softmax", "log_softmax", "SoftmaxActivation"


def as_headless(symbol: Symbol) -> Symbol:
    """Marked as giving features, so that fine-tuning adds a head and replaces no layer."""
    (end,) = heads_of(symbol)
    return Symbol([Value(replace(end.node, annotations={**end.node.annotations, _FEATURES: "1"}))])


def head_of(symbol: Symbol) -> Node | None:
    if _is_headless(symbol):
        return None
    layers = (node for node in reversed(in_order(heads_of(symbol))) if node.operator)
    return next((node for node in layers if _name(node) in _SIZES), None)


def head_size(symbol: Symbol) -> int | None:
    head = head_of(symbol)
    return None if head is None else getattr(head.operator, _SIZES[_name(head)])


def head_arrays(symbol: Symbol) -> set[str]:
    """Those of the head, and of any layers after it."""
    head = head_of(symbol)
    after = {head} if head else set()
    for node in in_order(heads_of(symbol)):
        if after.intersection(source.node for source in node.inputs):
            after.add(node)
    return {
        source.name
        for node in after
        for source, role in zip(
            node.inputs, node.operator.inputs().values() if node.operator else (), strict=True
        )
        if source.operator is None and role not in ("data", "label")
    }


def final_function(symbol: Symbol) -> str | None:
    """Whether the network's predictions come from a "sigmoid" or a "softmax"."""
    last = last_computation(without_labels(heads_of(symbol))[0]).operator
    return probability_function(last.last if isinstance(last, OpaqueBlock) else last)


def with_outputs(symbol: Symbol, count: int) -> Symbol:
    """The network with a head of that size, ending in its scores: without any loss or softmax."""
    if _is_headless(symbol):
        start = Variable("head_weight", init="zero")  # at random, it would have much to unlearn
        return compose("FullyConnected", symbol, start, num_hidden=count, name="head")
    head, resized = head_of(symbol), head_arrays(symbol)
    if len(symbol) != 1 or head is None or head.operator is None:
        raise ValueError(
            "To train on, a network needs one output that comes from a dense or convolution "
            f"layer, but this one has {symbol.list_outputs()}. To train it as it is, give its "
            "symbol as the model, and the trained model as params"
        )
    operator = replace(head.operator, **{_SIZES[_name(head)]: count})  # type: ignore[type-var]

    def change(old: Node, new: Node) -> Node:
        if old.operator is None and old.name in resized:
            return replace(
                new, annotations={k: v for k, v in new.annotations.items() if k != "__shape__"}
            )
        if isinstance(old.operator, Embedding) and old.inputs[1].name in resized:  # a tied one
            return replace(new, operator=replace(old.operator, input_dim=count))
        return replace(new, operator=operator) if old is head else new

    (scores,) = rebuilt(heads_of(symbol), change)
    while scores.is_loss or _name(scores.node) in _SOFTMAXES:
        scores = scores.inputs[0]
    return Symbol([scores])


def _is_headless(symbol: Symbol) -> bool:
    return _FEATURES in heads_of(symbol)[0].node.annotations


def _name(node: Node) -> str:
    return node.operator.op_name if node.operator else ""
