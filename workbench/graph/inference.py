"""A graph that only predicts, and so needs no label."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import replace
from typing import Literal

from workbench.graph.node import Node, Value, in_order, rebuilt, variable_roles
from workbench.ops.activation import Increasing
from workbench.ops.embedding import Embedding
from workbench.ops.indexing import Indexing, Subscript
from workbench.ops.joining import Split
from workbench.ops.operator import Operator, create_operator
from workbench.ops.outputs import LogisticRegressionOutput
from workbench.ops.reshaping import Copying
from workbench.ops.softmax import Softmax, SoftmaxActivation
from workbench.ops.softmax_output import SoftmaxOutput


def without_labels(heads: Sequence[Value]) -> list[Value]:
    return rebuilt(heads, lambda _, node: without_label(node))


def without_label(node: Node) -> Node:
    """A loss gives way to the function that it outputs."""
    if node.operator is None or not node.is_loss:
        return node
    return replace(node, operator=_output_of(node.operator), inputs=node.inputs[:1])


def data_inputs(heads: Sequence[Value], filled: Container[str], most: int) -> list[str]:
    """The variables, apart from labels, that have no values. There may be `most` of them."""
    roles = {n: role for n, role in variable_roles(heads).items() if n not in filled}
    if lacking := [name for name, role in roles.items() if role not in ("data", "label")]:
        more = f", and for {len(lacking) - 1} more arrays" * (len(lacking) > 1)
        raise ValueError(f"The parameters have no values for {lacking[0]!r}{more}")
    if not 1 <= len(names := [name for name, role in roles.items() if role == "data"]) <= most:
        count = "one input" if most == 1 else f"{most} inputs"
        raise ValueError(f"The network needs {count} without values, but has {names}")
    return names


def index_inputs(heads: Sequence[Value]) -> dict[str, int]:
    """The variables that `heads` use only as indices, each with the most rows that it may index.
    On the way there, they may pass through operators that move or cast values. They may also be
    tested for being a number, such as the one that pads."""
    nodes = in_order(heads)
    # What each value is used for: so many rows, or None for anything but indexing.
    uses: dict[Value | str, set[int | None]] = defaultdict(set)
    for head in heads:
        uses[head if head.operator else head.name].add(None)
    for node in reversed(nodes):
        if (operator := node.operator) is None:
            continue
        onward = set().union(*(uses[value] for value in node.outputs))
        for key, source in zip(operator.inputs(), node.inputs, strict=True):
            found = uses[source if source.operator else source.name]
            if isinstance(operator, Embedding) and key == "data":
                found.add(operator.input_dim)
            elif operator.op_name not in ("_equal_scalar", "_not_equal_scalar"):
                found |= (
                    onward if operator._moves_values and key not in operator._selectors else {None}
                )
    names = (node.name for node in nodes if node.operator is None)
    return {n: max(filter(None, uses[n])) for n in names if uses[n] and None not in uses[n]}


def last_computation(head: Value) -> Value:
    """The value that `head` is a copy or a part of, or else `head` itself."""
    while only_moves_values(head.operator):
        head = head.inputs[0]
    return head


def only_moves_values(operator: Operator | None) -> bool:
    return isinstance(operator, Copying | Indexing | Subscript | Split)


def probability_function(operator: Operator | None) -> Literal["sigmoid", "softmax"] | None:
    """How the operator turns scores into probabilities, if it does."""
    if isinstance(operator, Increasing) and operator.act_type == "sigmoid":
        return "sigmoid"
    return "softmax" if isinstance(operator, Softmax | SoftmaxActivation) else None


def _output_of(loss: Operator) -> Operator:
    if loss._takes_any_arguments:
        raise ValueError(
            "Only its own code knows what a Custom loss outputs, and that needs labels. Give the "
            "network without it, or train with wb.mod.Module."
        )
    if isinstance(loss, SoftmaxOutput):
        return create_operator("softmax", {"axis": 1 if loss.multi_output else -1})
    return create_operator("sigmoid" if isinstance(loss, LogisticRegressionOutput) else "_copy", {})
