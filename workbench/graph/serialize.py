"""Nodes to MXNet's JSON and back."""

from collections.abc import Sequence

from workbench.base.errors import MXNetValueError
from workbench.formats.graph_json import VARIABLE, Link, NodeRecord, decode_graph, encode_graph
from workbench.formats.graph_upgrades import for_input, upgraded
from workbench.graph.node import Node, Value, in_order
from workbench.ops.operator import OPERATORS, create_operator


def to_json(heads: Sequence[Value]) -> str:
    index = {node: position for position, node in enumerate(in_order(heads))}
    records = [
        NodeRecord(
            node.operator.op_name if node.operator else VARIABLE,
            node.name,
            {**_attributes(node), **node.annotations},
            tuple(Link(index[source.node], source.index) for source in node.inputs),
        )
        for node in index
    ]
    return encode_graph(records, [Link(index[head.node], head.index) for head in heads])


def from_json(text: str | bytes) -> list[Value]:
    records, heads = upgraded(*decode_graph(text))
    if unknown := _unknown(records):
        listed = ", ".join(f"{op} (node {name!r})" for op, name in unknown.items())
        raise MXNetValueError(
            f"The graph uses operators that the workbench lacks: {listed}. "
            "wb.operator.register can add each under its name."
        )
    nodes: list[Node] = []
    for record in records:
        try:
            nodes.append(_node(record, tuple(_value(nodes, link) for link in record.inputs)))
        except ValueError as error:
            raise ValueError(f"Node {len(nodes)} ({record.name!r}): {error}") from None
    return [_value(nodes, link) for link in heads]


def unknown_operators(text: str | bytes) -> dict[str, str]:
    """Those in a graph that are not registered, each with the name of a node that uses it."""
    return _unknown(decode_graph(text)[0])


def _unknown(records: Sequence[NodeRecord]) -> dict[str, str]:
    return {r.op: r.name for r in records if r.op != VARIABLE and r.op not in OPERATORS}


def _value(nodes: Sequence[Node], link: Link) -> Value:
    node = nodes[link.node]
    if link.output >= (len(node.operator._output_names()) if node.operator else 1):
        raise ValueError(f"{node.describe()} has no output {link.output}")
    return Value(node, link.output)


def _attributes(node: Node) -> dict[str, str]:
    return node.operator._stored_settings() if node.operator else {}


def _node(record: NodeRecord, inputs: tuple[Value, ...]) -> Node:
    given = record.attributes
    annotations = {k: v for k, v in given.items() if k.startswith("__") and k.endswith("__")}
    if record.op == VARIABLE:  # its other keys are stray copies of its operator's
        return Node(record.name, annotations=annotations)
    handed_on = {key: meaning for key in given if (meaning := for_input(key))}
    own = {k: v for k, v in given.items() if k not in annotations and k not in handed_on}
    operator = create_operator(record.op, own)
    count = getattr(operator, "num_args", None) or len(operator.inputs())  # lists no false count
    if len(inputs) != count:
        raise ValueError(f"{record.op} takes {count} inputs, not {len(inputs)}")
    sources = dict(zip(operator.inputs(), inputs, strict=True))
    for key, (role, annotation) in handed_on.items():
        if role in sources and isinstance(notes := sources[role].node.annotations, dict):
            notes[annotation] = given[key]
    return Node(record.name, operator, inputs, annotations)
