"""Nodes to MXNet's JSON and back."""

from collections.abc import Sequence

from workbench.base.settings import settings_of
from workbench.formats.graph_json import VARIABLE, NodeRecord, decode_graph, encode_graph
from workbench.graph.node import Node, in_order
from workbench.ops.operator import OPERATORS, create_operator

_BARE_ANNOTATIONS = {"lr_mult", "wd_mult", "ctx_group"}  # older spellings of __lr_mult__ and so on


def to_json(heads: Sequence[Node]) -> str:
    index = {node: position for position, node in enumerate(in_order(heads))}
    records = [
        NodeRecord(
            node.operator.op_name if node.operator else VARIABLE,
            node.name,
            {**_attributes(node), **node.annotations},
            tuple(index[source] for source in node.inputs),
        )
        for node in index
    ]
    return encode_graph(records, [index[head] for head in heads])


def from_json(text: str | bytes) -> list[Node]:
    records, heads = decode_graph(text)
    nodes: list[Node] = []
    for record in records:
        try:
            nodes.append(_node(record, tuple(nodes[index] for index in record.inputs)))
        except ValueError as error:
            raise ValueError(f"Node {len(nodes)} ({record.name!r}): {error}") from None
    return [nodes[index] for index in heads]


def unknown_operators(text: str | bytes) -> dict[str, str]:
    """Those in a graph that are not registered, each with the name of a node that uses it."""
    records, _ = decode_graph(text)
    return {r.op: r.name for r in records if r.op != VARIABLE and r.op not in OPERATORS}


def _attributes(node: Node) -> dict[str, str]:
    if node.operator is None:
        return {}
    # Defaults are written too: those of a user's operator may have changed by the next reading.
    settings = settings_of(type(node.operator)).values()
    return {s.name: str(getattr(node.operator, s.name)) for s in settings if s.type is not object}


def _node(record: NodeRecord, inputs: tuple[Node, ...]) -> Node:
    given = {f"__{k}__" if k in _BARE_ANNOTATIONS else k: v for k, v in record.attributes.items()}
    annotations = {k: v for k, v in given.items() if k.startswith("__") and k.endswith("__")}
    if record.op == VARIABLE:  # its other keys are stray copies of its operator's
        return Node(record.name, annotations=annotations)
    operator = create_operator(record.op, {k: v for k, v in given.items() if k not in annotations})
    if len(inputs) != len(operator.inputs()):
        raise ValueError(f"{record.op} takes {len(operator.inputs())} inputs, not {len(inputs)}")
    return Node(record.name, operator, inputs, annotations)
