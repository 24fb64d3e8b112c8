"""HybridBlock: a block written once for both arrays and symbols."""

import contextlib
from operator import attrgetter
from typing import Any

from workbench import nd, sym
from workbench.base.files import PathLike
from workbench.base.notes import warn
from workbench.eager.ndarray import NDArray
from workbench.eager.scopes import is_training, predict_mode
from workbench.gluon.block import Block
from workbench.gluon.nesting import leaves, nested_like
from workbench.gluon.parameter_dict import ParameterDict, values_of
from workbench.gluon.planned import Plans
from workbench.gluon.tracing import Traced, trace
from workbench.graph.checkpoint_files import save_checkpoint
from workbench.graph.compose import Variable
from workbench.graph.for_mxnet import in_mxnets_operators
from workbench.graph.naming import Prefix
from workbench.graph.symbol import Symbol
from workbench.ops.operand import Operand

# Every plan is static, and holds the whole graph.
_TUNING_HINTS = {
    "static_alloc",
    "static_shape",
    "inline_limit",
    "forward_bulk_size",
    "backward_bulk_size",
}
_INPUT = Variable("data")
_deferred = attrgetter("_deferred")


class _NodeNames(Prefix):
    """A block's nodes are named after it, unless they were given a name of their own. That of
    every layer written for MXNet is "fwd", which is thus none."""

    def get(self, name: str | None, hint: str) -> str:
        return name if name and name != "fwd" else super().get(name, hint)


class HybridBlock(Block):
    """A block that works on both arrays and symbols, so that it can be hybridized and exported.

    Subclass it and write `hybrid_forward`.

    Args:
        prefix, params: As for `Block`.

    Examples:
        >>> class Scale(wb.gluon.HybridBlock):
        ...     def __init__(self):
        ...         super().__init__()
        ...         self.factor = self.params.get("factor", shape=2, init="ones")
        ...
        ...     def hybrid_forward(self, F, x, factor):
        ...         return F.relu(x * factor)
        >>> net = Scale()
        >>> net.initialize()
        >>> net.hybridize()
        >>> net(wb.nd.array([[-1, 2]])).tolist()
        [[0.0, 2.0]]
    """

    _input_names: tuple[str, ...] = ()  # in an export, if not the usual ones

    def __init__(self, prefix: str | None = None, params: ParameterDict | None = None) -> None:
        super().__init__(prefix, params)
        self._is_active = False
        self._plans = Plans()
        self._structure: list[int] = []
        self._last_call: tuple[Any, ...] = (_INPUT,)  # its arguments, which an export's graph has

    def hybrid_forward(self, F: Any, /, *args: Any, **kwargs: Any) -> Any:
        """What a call of the block computes. A subclass writes it.

        Args:
            F: `nd` or `sym`, whichever has the operators for these inputs.
            *args: The inputs.
            **kwargs: The block's own parameters, each under the name of its attribute.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a hybrid_forward method")

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """Call `hybrid_forward` with the parameters, or run the planned graph.

        Args:
            *args, **kwargs: The arguments of the call.
        """
        given = leaves(args)
        is_usual = given and isinstance(given[0], NDArray)
        first = given[0] if is_usual else next((a for a in given if isinstance(a, Operand)), None)
        if first is None:
            kind = type(args[0]).__name__ if args else "nothing"
            raise TypeError(f"{self.name} takes an NDArray or a Symbol, not {kind}; use nd.array")
        if not isinstance(first, NDArray):
            variables = {name: parameter.var() for name, parameter in self._own.items()}
            with _NodeNames(self.prefix) if self._opens_scope else contextlib.nullcontext():
                return self.hybrid_forward(sym, *args, **variables, **kwargs)
        stand_ins = [_INPUT if isinstance(arg, NDArray) else arg for arg in given]
        vars(self)["_last_call"] = nested_like(args, stand_ins)
        traced = self._traced(args) if self._is_active and not kwargs else None
        # While shapes are unknown, a call goes layer by layer, so that each can work out its own.
        if traced and not any(map(_deferred, traced.parameters.values())):
            return self._plans.call(traced, given)
        if any(map(_deferred, self._own.values())):
            self.infer_shape(*args)
            for parameter in self._own.values():
                parameter._finish_deferred()
        values = {name: parameter.data(first._context) for name, parameter in self._own.items()}
        return self.hybrid_forward(nd, *args, **values, **kwargs)

    def infer_shape(self, *args: Any) -> None:
        """Give the parameters their shapes. Override it where the operators cannot tell them.

        Args:
            *args: Inputs like those of a call.
        """
        trace(self.forward, args, self._by_path()).settle_shapes(args)

    def hybridize(self, active: bool = True, **hints: int) -> None:
        if unknown := hints.keys() - _TUNING_HINTS:
            raise ValueError(f"hybridize has no option {min(unknown)!r}")
        super().hybridize(active and not self._is_traceable(), **hints)
        self._is_active, self._plans, self._structure = active, Plans(), []

    def export(
        self, path: PathLike, epoch: int = 0, remove_amp_cast: bool = True
    ) -> tuple[str, str]:
        """Write the graph and its parameters as MXNet reads them, and return the two files' names.

        Args:
            path: The start of the names: "net" gives `net-symbol.json` and `net-0000.params`.
            epoch: The number in the second.
            remove_amp_cast: It has no effect, as no casts are put in for mixed precision.
        """
        with predict_mode():
            traced = trace(self.forward, self._last_call, self.collect_params(), self._input_names)
        arrays = values_of(traced.parameters)
        graph = in_mxnets_operators(Symbol(traced.heads), {n: a.shape for n, a in arrays.items()})
        statistics = {name: arrays.pop(name) for name in graph.list_auxiliary_states()}
        save_checkpoint(path, epoch, graph, arrays, statistics)
        return f"{path}-symbol.json", f"{path}-{epoch:04d}.params"

    def _is_traceable(self) -> bool:
        return all(child._is_traceable() for child in self._children.values())

    def _traced(self, args: tuple[Any, ...]) -> Traced | None:
        """None if the block cannot be traced, or if a hook waits for the values within it."""
        blocks = list(self._blocks())
        for block in blocks[1:]:
            if block._hooks_before or block._hooks_after:
                return None
        if (structure := list(map(id, blocks))) != self._structure:
            self._plans, self._structure = Plans(below=blocks[1:]), structure
        given = leaves(args)
        if not all(isinstance(arg, NDArray | int | float | str | None) for arg in given):
            return None
        constants: list[Any] = [NDArray if isinstance(a, NDArray) else (type(a), a) for a in given]
        key = is_training(), repr(nested_like(args, [0] * len(given))), *constants
        return self._plans.traces.get(key, lambda: self._try_tracing(args))

    def _try_tracing(self, args: tuple[Any, ...]) -> Traced | None:
        try:
            if not self._is_traceable():
                raise TypeError("it holds a Block that is no HybridBlock, or that keeps a state")
            return trace(self.forward, args, self._by_path())
        except (TypeError, AttributeError) as error:
            warn(f"{self.name} cannot be traced, and runs eagerly: {error}")
            return None
