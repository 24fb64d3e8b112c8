"""A graph that only predicts, and so needs no label."""

from collections.abc import Container, Sequence
from dataclasses import replace
from typing import Literal

from workbench.graph.node import Node, Value, rebuilt, variable_roles
from workbench.ops.activation import Increasing
from workbench.ops.indexing import Indexing
from workbench.ops.joining import Split
from workbench.ops.operator import Operator, create_operator
from workbench.ops.outputs import LogisticRegressionOutput
from workbench.ops.reshaping import Copying
from workbench.ops.softmax import Softmax, SoftmaxActivation
from workbench.ops.softmax_output import SoftmaxOutput


def without_labels(heads: Sequence[Value]) -> list[Value]:
    """Each loss gives way to the function that it outputs."""

    def change(_: Node, node: Node) -> Node:
        if node.operator is None or not node.is_loss:
            return node
        return replace(node, operator=_output_of(node.operator), inputs=node.inputs[:1])

    return rebuilt(heads, change)


def data_input(heads: Sequence[Value], filled: Container[str]) -> str:
    """The one variable, apart from labels, that has no values."""
    roles = {n: role for n, role in variable_roles(heads).items() if n not in filled}
    if lacking := [name for name, role in roles.items() if role not in ("data", "label")]:
        more = f", and for {len(lacking) - 1} more arrays" * (len(lacking) > 1)
        raise ValueError(f"The parameters have no values for {lacking[0]!r}{more}")
    if len(names := [name for name, role in roles.items() if role == "data"]) != 1:
        raise ValueError(f"The network needs one input without values, but has {names}")
    return names[0]


def last_computation(head: Value) -> Value:
    """The value that `head` is a copy or a part of, or else `head` itself."""
    while only_moves_values(head.operator):
        head = head.inputs[0]
    return head


def only_moves_values(operator: Operator | None) -> bool:
    return isinstance(operator, Copying | Indexing | Split)


def probability_function(operator: Operator | None) -> Literal["sigmoid", "softmax"] | None:
    """How the operator turns scores into probabilities, if it does."""
    if isinstance(operator, Increasing) and operator.act_type == "sigmoid":
        return "sigmoid"
    return "softmax" if isinstance(operator, Softmax | SoftmaxActivation) else None


def _output_of(loss: Operator) -> Operator:
    if isinstance(loss, SoftmaxOutput):
        return create_operator("softmax", {"axis": 1 if loss.multi_output else -1})
    return create_operator("sigmoid" if isinstance(loss, LogisticRegressionOutput) else "_copy", {})
