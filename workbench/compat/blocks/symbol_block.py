"""SymbolBlock: a graph as a block."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from workbench.base.files import PathLike
from workbench.eager.ndarray import NDArray
from workbench.gluon.hybrid import HybridBlock
from workbench.gluon.nesting import leaves, nested_like
from workbench.gluon.parameter import Devices, Parameter
from workbench.gluon.parameter_dict import ParameterDict
from workbench.graph.compose import Group, Variable, load
from workbench.graph.dtypes import infer_dtypes
from workbench.graph.inference import without_label
from workbench.graph.node import Node, Value, in_order, rebuilt, variable_roles
from workbench.graph.shapes import declared_shape
from workbench.graph.symbol import Symbol, heads_of
from workbench.ops.operator import STATISTICS
from workbench.optim.initializers import create

_STARTS = {"bias": "zeros", "beta": "zeros", "mean": "zeros", "gamma": "ones", "variance": "ones"}


class SymbolBlock(HybridBlock):
    """A graph as a block, whose parameters are the variables that are not its inputs.

    It always runs as a planned graph. An output operator such as `SoftmaxOutput` only predicts,
    unless its label is among the inputs.

    Args:
        outputs: The symbol that a call computes, or a list of them.
        inputs: The variable that a call gives values to, or a list of them.
        params: Parameters to share, such as those of the block that made the symbol.

    Examples:
        >>> x = wb.sym.var("x")
        >>> net = wb.gluon.SymbolBlock(wb.sym.FullyConnected(x, num_hidden=3, name="fc"), x)
        >>> net.initialize()
        >>> net(wb.nd.ones((4, 5))).shape, list(net.collect_params())
        ((4, 3), ['fc_weight', 'fc_bias'])
    """

    def __init__(
        self,
        outputs: Symbol | Sequence[Symbol],
        inputs: Symbol | Sequence[Symbol],
        params: Mapping[str, Parameter] | None = None,
    ) -> None:
        super().__init__(prefix="")
        self.prefix, self.params = "", ParameterDict("", params)
        given = _variables(inputs)
        self._input_names, self._last_call = tuple(given), tuple(map(Variable, given))
        if len(symbols := _symbols("outputs", outputs)) == 1:
            outputs = symbols[0]
        # The results have this nesting, in which a group counts as a list.
        self._nesting = nested_like(outputs, [[0] * len(s) if len(s) > 1 else 0 for s in symbols])
        self._heads = rebuilt(heads_of(Group(symbols)), lambda _, node: _predicting(node, given))
        self._add_parameters(given)
        self._is_active = True

    @staticmethod
    def imports(
        symbol_file: PathLike,
        input_names: str | Sequence[str],
        param_file: PathLike | None = None,
        ctx: Devices = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
    ) -> "SymbolBlock":
        """Read what a block's `export` or a Module's `save_checkpoint` wrote.

        Args:
            symbol_file: The `-symbol.json` file.
            input_names: The name of the input, usually "data", or a list of names.
            param_file: The `.params` file. Without it, initialize the block or load it later.
            ctx, allow_missing, ignore_extra: As for `load_parameters`.
        """
        names = [input_names] if isinstance(input_names, str) else input_names
        block = SymbolBlock(load(symbol_file), [Variable(name) for name in names])
        if param_file is not None:
            block.load_parameters(param_file, ctx, allow_missing, ignore_extra, True, "saved")
        return block

    def forward(self, *args: Any) -> Any:
        given = leaves(args)
        kind = NDArray if given and isinstance(given[0], NDArray) else Symbol
        if len(given) != len(self._input_names) or not all(isinstance(a, kind) for a in given):
            names = ", ".join(self._input_names)
            raise TypeError(f"This SymbolBlock takes an NDArray or a Symbol for each of: {names}")
        if kind is NDArray and any(p._deferred for p in self._own.values()):
            self.infer_shape(*given)
            for parameter in self._own.values():
                parameter._finish_deferred()
                parameter._ready()
        return super().forward(*given)

    def hybrid_forward(self, F: Any, /, *args: Any, **variables: Any) -> Any:
        sources = variables | dict(zip(self._input_names, args, strict=True))

        def substituted(_: Node, node: Node) -> Node | Value:
            return node if node.operator else heads_of(sources[node.name])[0]

        kind = type(args[0])
        return nested_like(self._nesting, (kind([v]) for v in rebuilt(self._heads, substituted)))

    def hybridize(self, active: bool = True, **hints: int) -> None:
        super().hybridize(True, **hints)

    def _add_parameters(self, inputs: dict[str, Node]) -> None:
        def as_declared(_: Node, node: Node) -> Node:
            own = inputs.get(node.name) if node.operator is None else None
            return (
                replace(node, annotations={**node.annotations, **own.annotations}) if own else node
            )

        heads = rebuilt(self._heads, as_declared)
        roles, dtypes = variable_roles(heads), infer_dtypes(heads, {}).of_values
        if inputs.keys().isdisjoint(roles):
            first = next(iter(roles), None)
            raise ValueError(f"The graph uses none of {list(inputs)}; its first input is {first!r}")
        for node in in_order(heads):
            if node.operator is None and node.name not in inputs:
                role, dtype, notes = roles[node.name], dtypes[Value(node)], node.annotations
                self._own[node.name] = self.params.get(
                    node.name,
                    shape=declared_shape(node),
                    dtype=dtype.type,
                    lr_mult=float(notes.get("__lr_mult__", 1)),
                    wd_mult=float(notes.get("__wd_mult__", 1)),
                    init=_initializer(notes.get("__init__")) or _STARTS.get(role),
                    allow_deferred_init=True,
                    differentiable=role not in STATISTICS and dtype.kind == "f",
                )
        self._common_start = os.path.commonprefix(list(self._own))  # noqa: RUF071

    def _stored_name(self, name: str) -> str:
        return name.removeprefix(self._common_start)

    def _describe(self) -> str:
        outputs = ", ".join(head.name for head in self._heads)
        return f"\n  {', '.join(self._input_names)} -> {outputs}\n"


def _symbols(what: str, given: Any) -> list[Symbol]:
    if not (found := leaves(given)) or not all(isinstance(part, Symbol) for part in found):
        raise TypeError(f"A SymbolBlock's {what} must be a Symbol or a list of them, not {given!r}")
    return found


def _variables(inputs: Any) -> dict[str, Node]:
    nodes = [head.node for head in heads_of(Group(_symbols("inputs", inputs)))]
    if computed := [node for node in nodes if node.operator]:
        raise ValueError(f"A SymbolBlock's inputs must be variables, not {computed[0].describe()}")
    return {node.name: node for node in nodes}


def _predicting(node: Node, inputs: Mapping[str, Node]) -> Node:
    """Without its loss, if that has a label that no call will give."""
    labels = node.inputs[1:] if node.is_loss else ()
    is_unlabelled = any(not label.operator and label.name not in inputs for label in labels)
    return without_label(node) if is_unlabelled else node


def _initializer(annotation: str | None) -> Any:
    """A graph may name one that only the program that wrote it had, and still be loaded."""
    try:
        return annotation and create(annotation)
    except (ValueError, TypeError):
        return None
