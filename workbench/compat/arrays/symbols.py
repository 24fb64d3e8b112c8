"""The further methods of symbols: composing, attributes, and partial inference."""

from dataclasses import replace
from typing import Any

import numpy as np

from workbench import nd, sym
from workbench.backend.arrays import Shape
from workbench.backend.devices import Device, as_device
from workbench.base.errors import raises_mxnet_errors
from workbench.compat.namespaces import add, adds_to, new_namespace
from workbench.eager.ndarray import NDArray
from workbench.graph.dtypes import infer_dtypes
from workbench.graph.naming import KNOWN_ANNOTATIONS, marked, on_node
from workbench.graph.node import Node, Value, in_order, rebuilt, variable_roles
from workbench.graph.shapes import infer_partly
from workbench.graph.symbol import Symbol, heads_of


@adds_to(Symbol)
@raises_mxnet_errors
def __call__(self: Symbol, *args: Symbol, name: str | None = None, **kwargs: Symbol) -> Symbol:
    """A copy of this graph in which other symbols take the place of some variables.

    Args:
        *args: Symbols for the first arguments, in the order of `list_arguments`.
        name: A new name for the last node.
        **kwargs: Symbols for the variables of those names.

    Examples:
        >>> doubled = wb.sym.var("x") * 2
        >>> doubled(x=wb.sym.var("a") + wb.sym.var("b")).list_arguments()
        ['a', 'b']
    """
    given, names = self._given(args, kwargs), list_inputs(self)
    if len(args) > len(self.list_arguments()) or given.keys() - names:
        raise ValueError(f"This symbol only has the variables {', '.join(names)}")
    for key, symbol in given.items():
        if not isinstance(symbol, Symbol) or len(heads_of(symbol)) != 1:
            raise TypeError(f"{key} must be a symbol with one output, not {symbol!r}")

    def change(old: Node, new: Node) -> Node | Value:
        if old.operator is None:
            return heads_of(given[old.name])[0] if old.name in given else new
        return replace(new, name=name) if name and old is _node_of(self) else new

    kind = type(next(iter(given.values()), self))
    composed: Symbol = kind._from_outputs(rebuilt(heads_of(self), change))
    return composed


@adds_to(Symbol)
def list_inputs(self: Symbol) -> list[str]:
    """The arguments and the auxiliary states together, in the order of their first use."""
    return list(variable_roles(heads_of(self)))


@adds_to(Symbol)
def get_children(self: Symbol) -> Symbol | None:
    """A group of the inputs of the last node, or None for a variable."""
    nodes = dict.fromkeys(head.node for head in heads_of(self))
    children = [source for node in nodes for source in node.inputs]
    return Symbol(children) if children else None


@adds_to(Symbol)
def list_attr(self: Symbol) -> dict[str, str]:
    """The settings and attributes of the last node, as texts."""
    node = _node_of(self)
    return _attributes(node) if node else {}


@adds_to(Symbol)
def attr(self: Symbol, key: str) -> str | None:
    """A setting or an attribute of the last node as text, or None if it has no such.

    Args:
        key: Its name, such as "num_hidden" or "lr_mult".
    """
    found = list_attr(self)
    return self.name if key == "name" else found.get(key, found.get(marked(key)))


@adds_to(Symbol)
def attr_dict(self: Symbol) -> dict[str, dict[str, str]]:
    """The settings and attributes of every node that has any, by the node's name."""
    found: dict[str, dict[str, str]] = {}
    for node in in_order(heads_of(self)):
        if own := _attributes(node):
            found.setdefault(node.name, {}).update(own)
    return found


@adds_to(Symbol)
def infer_shape_partial(
    self: Symbol, *args: Shape | None, **kwargs: Shape
) -> tuple[list[Shape], list[Shape], list[Shape]]:
    """Like `infer_shape`. A side that cannot be known is 0, and a whole such shape is ().

    Args:
        *args: Shapes in the order of the arguments, with None for unknown.
        **kwargs: Shapes by name.
    """
    return self._listed(infer_partly(heads_of(self), self._given(args, kwargs)))


@adds_to(Symbol)
@raises_mxnet_errors
def infer_type_partial(
    self: Symbol, *args: Any, **kwargs: Any
) -> tuple[list[Any], list[Any], list[Any]]:
    """Like `infer_type`, with None where that would fall back on a default.

    Args:
        *args: Dtypes in the order of the arguments, with None for unknown.
        **kwargs: Dtypes by name.
    """
    given, defaults = self._given(args, kwargs), map(np.dtype, ("float32", "float64"))
    narrow, wide = (infer_dtypes(heads_of(self), given, usual).of_values for usual in defaults)
    return self._listed({v: t.type if t == wide[v] else None for v, t in narrow.items()})


def _evaluate(self: Symbol, ctx: Device | None = None, **kwargs: NDArray) -> list[NDArray]:
    """Bind, and compute the outputs once.

    Args:
        ctx: The device, by default the current one.
        **kwargs: An array for each variable.

    Examples:
        >>> (wb.sym.var("x") + 1).eval(x=wb.nd.ones(2))[0].tolist()
        [2.0, 2.0]
    """
    return self.bind(as_device(ctx), kwargs, aux_states=kwargs).forward()


@adds_to(Symbol)
def debug_str(self: Symbol) -> str:
    """A line for each node, with its inputs."""
    return "\n".join(
        node.describe()
        + f"({', '.join(source.name for source in node.inputs)})" * bool(node.inputs)
        for node in in_order(heads_of(self))
    )


@adds_to(Symbol)
def _set_attr(self: Symbol, **attributes: str) -> None:
    """Private in MXNet too, but its examples use it."""
    if (node := _node_of(self)) is None or not isinstance(node.annotations, dict):
        raise ValueError("A group has no attributes; pick one of its outputs")
    node.annotations.update(on_node(attributes, is_operator=node.operator is not None))


def _node_of(symbol: Symbol) -> Node | None:
    first, *others = (head.node for head in heads_of(symbol))
    return first if all(node is first for node in others) else None


def _attributes(node: Node) -> dict[str, str]:
    settings, notes = node.operator._stored_settings() if node.operator else {}, node.annotations
    return {
        **settings,
        **{k: notes[marked(k)] for k in KNOWN_ANNOTATIONS if marked(k) in notes},
        **notes,
    }


add(Symbol, eval=_evaluate)
# MXNet's inner modules, whose paths programs copy from a printed type. They stay unlisted.
vars(nd)["ndarray"] = new_namespace("nd.ndarray", "The class of arrays.", NDArray=NDArray)
vars(sym)["symbol"] = new_namespace("sym.symbol", "The class of symbols.", Symbol=Symbol)
