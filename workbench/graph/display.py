"""A graph as a notebook shows it."""

from collections.abc import Sequence

from workbench.base import html
from workbench.base.settings import settings_of
from workbench.graph.node import Value, in_order
from workbench.ops.operator import Operator


def graph_html(heads: Sequence[Value]) -> str:
    variables = [node.name for node in in_order(heads) if node.operator is None]
    outputs = html.listed(head.name for head in heads)
    return html.card(
        "Symbol", outputs, "", html.facts({"Variables": html.listed(variables)}), layers(heads)
    )


def layers(heads: Sequence[Value]) -> html.Html | None:
    """A row for each operator, with the settings that are not its defaults."""
    rows = [
        (node.name, operator.op_name, _settings(operator), html.listed(v.name for v in node.inputs))
        for node in in_order(heads)
        if (operator := node.operator)
    ]
    return html.table(["Layer", "Operator", "Settings", "Inputs"], rows)


def _settings(operator: Operator) -> str:
    settings = (s for s in settings_of(type(operator)).values() if s.type is not object)
    return ", ".join(
        f"{s.name}={value}" for s in settings if (value := getattr(operator, s.name)) != s.default
    )
