"""`wb.viz`: a symbol as a table, and as a Graphviz drawing."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import workbench
from workbench.backend.arrays import Shape
from workbench.compat.namespaces import add, new_namespace
from workbench.graph.dtypes import infer_dtypes
from workbench.graph.node import Node, Value, in_order, variable_roles
from workbench.graph.shapes import infer_partly
from workbench.graph.symbol import Symbol, heads_of
from workbench.ops.operator import WITHOUT_GRADIENT

_HEADINGS = "Layer (type)", "Output Shape", "Param #", "Previous Layer"
_SHOWN_SETTINGS = "act_type", "pool_type", "op_type", "kernel", "stride", "num_filter", "num_hidden"
_VARIABLE, _WEIGHTED, _OTHER = "#cfe8cf", "#f6c9a8", "#cfe0f3"


def print_summary(
    symbol: Symbol,
    shape: Mapping[str, Shape] | None = None,
    line_length: int = 120,
    positions: Sequence[float] = (0.44, 0.64, 0.74, 1.0),
) -> None:
    """Print a row for each layer, with the shape of one sample and the number of parameters.

    Args:
        symbol: The network.
        shape: The shapes of its data by name. Without them, shapes and counts are left out.
        line_length: The width of the table in characters.
        positions: Where each of the four columns ends, as a share of that width or in characters.
    """
    shapes, roles = infer_partly(heads_of(symbol), shape or {}), variable_roles(heads_of(symbol))
    learned = {name for name, role in roles.items() if role not in ("data", *WITHOUT_GRADIENT)}
    ends = [int(end * line_length if positions[-1] <= 1 else end) for end in positions]
    counts: dict[str, int] = {}

    def row(cells: Sequence[object]) -> str:
        line = ""
        for cell, end in zip(cells, ends, strict=True):
            line = f"{line}{cell} ".ljust(end)
        return line.rstrip()

    lines = [row(_HEADINGS), "=" * line_length]
    for node in in_order(heads_of(symbol)):
        if _is_shown(node, roles):
            own = {
                v.name: math.prod(shapes[v] or [0])
                for v in node.inputs
                if v.name in learned and not v.operator
            }
            before = ", ".join(v.name for v in node.inputs if _is_shown(v.node, roles))
            title = f"{node.name}({node.operator.op_name if node.operator else 'null'})"
            count = sum(own.values()) if shape else ""
            lines.append(row([title, _sample(shapes[Value(node)]), count, before]))
            counts |= own
    total = [f"Total params: {sum(counts.values())}"] if shape else []
    print("\n".join([*lines, "=" * line_length, *total]))


def plot_network(
    symbol: Symbol,
    title: str = "plot",
    save_format: str = "pdf",
    shape: Mapping[str, Shape] | None = None,
    dtype: Mapping[str, Any] | None = None,
    node_attrs: Mapping[str, str] | None = None,
    hide_weights: bool = True,
) -> Any:
    """The network as a `graphviz.Digraph`. It needs the package graphviz, and showing it needs
    the program of that name. A symbol at the end of a cell shows its layers without either.

    Args:
        symbol: The network.
        title: The name of the graph, and of the file that its `render` writes.
        save_format: The format of that file.
        shape: The shapes of the data by name, to label each edge with that of one sample.
        dtype: The dtypes of the data by name, to label each edge with its own.
        node_attrs: Graphviz's attributes for all nodes, such as `{"shape": "oval"}`.
        hide_weights: Whether parameters and statistics are left out.
    """
    try:
        import graphviz
    except ImportError:
        raise ImportError(
            "plot_network needs `pip install graphviz`. print_summary does not, and neither does "
            "a symbol at the end of a notebook cell."
        ) from None
    heads = heads_of(symbol)
    roles, shapes = variable_roles(heads), infer_partly(heads, shape or {})
    dtypes = infer_dtypes(heads, dtype).of_values if dtype else {}
    style = {"shape": "box", "style": "filled", **(node_attrs or {})}
    drawing = graphviz.Digraph(
        title, format=save_format, graph_attr={"rankdir": "BT"}, node_attr=style
    )
    nodes = (
        node for node in in_order(heads) if not hide_weights or _is_shown(node, roles, "label")
    )
    ids = {node: str(number) for number, node in enumerate(nodes)}  # names need not be unique
    for node, own in ids.items():
        label = "\n".join(map(graphviz.escape, _caption(node)))
        drawing.node(own, graphviz.nohtml(label), fillcolor=style.get("fillcolor", _colour(node)))
        for source in (source for source in node.inputs if source.node in ids):
            label = f"{_sample(shapes[source]) if shape else ''} {dtypes.get(source, '')}"
            drawing.edge(ids[source.node], own, label.strip())
    return drawing


def _is_shown(node: Node, roles: Mapping[str, str], *also: str) -> bool:
    return node.operator is not None or roles[node.name] in ("data", *also)


def _sample(shape: Shape) -> str:
    return "x".join(map(str, shape[1:]))


def _caption(node: Node) -> list[str]:
    if node.operator is None:
        return [node.name]
    settings = vars(node.operator)
    shown = (f"{key}={settings[key]}" for key in _SHOWN_SETTINGS if settings.get(key))
    return [node.name, node.operator.op_name, *shown]


def _colour(node: Node) -> str:
    if node.operator is None:
        return _VARIABLE
    return _WEIGHTED if "weight" in node.operator.inputs().values() else _OTHER


_viz = new_namespace(
    "viz", "Looking at a symbol.", plot_network=plot_network, print_summary=print_summary
)
add(workbench, viz=_viz, visualization=_viz)
