"""A graph that only predicts, and so needs no label."""

from collections.abc import Container, Sequence
from dataclasses import replace

from workbench.graph.node import Node, rebuilt, variable_roles
from workbench.ops.operator import Operator, create_operator
from workbench.ops.outputs import LogisticRegressionOutput
from workbench.ops.softmax_output import SoftmaxOutput


def without_labels(heads: Sequence[Node]) -> list[Node]:
    """Each loss gives way to the function that it outputs."""

    def change(_: Node, node: Node) -> Node:
        if node.operator is None or not node.is_loss:
            return node
        return replace(node, operator=_output_of(node.operator), inputs=node.inputs[:1])

    return rebuilt(heads, change)


def data_input(heads: Sequence[Node], filled: Container[str]) -> str:
    """The one variable, apart from labels, that has no values."""
    roles = {n: role for n, role in variable_roles(heads).items() if n not in filled}
    if lacking := [name for name, role in roles.items() if role not in ("data", "label")]:
        more = f", and for {len(lacking) - 1} more arrays" * (len(lacking) > 1)
        raise ValueError(f"The parameters have no values for {lacking[0]!r}{more}")
    if len(names := [name for name, role in roles.items() if role == "data"]) != 1:
        raise ValueError(f"The network needs one input without values, but has {names}")
    return names[0]


def _output_of(loss: Operator) -> Operator:
    if isinstance(loss, SoftmaxOutput):
        return create_operator("softmax", {"axis": 1 if loss.multi_output else -1})
    return create_operator("sigmoid" if isinstance(loss, LogisticRegressionOutput) else "_copy", {})
