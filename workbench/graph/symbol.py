"""Symbol: a network described before any data exists."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from workbench.backend.arrays import Shape
from workbench.backend.devices import Device, as_device
from workbench.base.files import PathLike, write_atomically
from workbench.base.notes import warn
from workbench.eager.creation import zeros
from workbench.eager.ndarray import NDArray, check_grad_req, unwrap
from workbench.graph.executor import Executor, advice
from workbench.graph.footprint import require_memory, working_bytes
from workbench.graph.node import Node, Value, fresh_name, in_order, variable_roles
from workbench.graph.serialize import to_json
from workbench.graph.shapes import infer
from workbench.ops.calling import split_arguments
from workbench.ops.operand import Operand
from workbench.ops.operator import STATISTICS, Operator

T = TypeVar("T")
ByName = Mapping[str, T] | Sequence[T]
"""One value per variable, by name or in the listed order."""


class Symbol(Operand):
    """One or more outputs of a graph. Made by `sym.Variable`, the operators and `sym.load`."""

    def __init__(self, heads: Sequence[Value]) -> None:
        self._heads = tuple(heads)

    @property
    def name(self) -> str | None:
        """The name of the node that gives the outputs, or None for a group."""
        node = self._heads[0].node
        return node.name if len(self._heads) == 1 or self._heads == node.outputs else None

    def list_arguments(self) -> list[str]:
        """The inputs and learned parameters, in the order of their first use."""
        return [
            name for name, role in variable_roles(self._heads).items() if role not in STATISTICS
        ]

    def list_auxiliary_states(self) -> list[str]:
        """The variables that hold running statistics."""
        return [name for name, role in variable_roles(self._heads).items() if role in STATISTICS]

    def list_outputs(self) -> list[str]:
        """Names such as "fc1_output", or "split0_output1" where an operator has several."""
        return [head.output_name for head in self._heads]

    def get_internals(self) -> "Symbol":
        """A group of every value; pick one as in `net.get_internals()["fc1_output"]`."""
        return Symbol([value for node in in_order(self._heads) for value in node.outputs])

    def infer_shape(
        self, *args: Shape | None, **kwargs: Shape
    ) -> tuple[list[Shape], list[Shape], list[Shape]]:
        """The shapes of the arguments, outputs and auxiliary states, from those of the data."""
        positional = zip(self.list_arguments(), args, strict=False)
        shapes = infer(self._heads, {name: s for name, s in positional if s is not None} | kwargs)
        variables = {value.name: shape for value, shape in shapes.items() if not value.operator}
        return (
            [variables[name] for name in self.list_arguments()],
            [shapes[head] for head in self._heads],
            [variables[name] for name in self.list_auxiliary_states()],
        )

    def simple_bind(
        self,
        ctx: Device,
        grad_req: str | ByName[str] = "write",
        type_dict: Mapping[str, Any] | None = None,
        **shapes: Shape,
    ) -> Executor:
        """Bind to new arrays of zeros, sized from the data's `shapes`. All have one dtype: float32,
        or float64 if `type_dict` needs it. A request there that is not met gives a warning."""
        argument_shapes, _, statistic_shapes = self.infer_shape(**shapes)
        requests = self._requests(grad_req)
        names = *self.list_arguments(), *self.list_auxiliary_states()
        dtype = _one_dtype(type_dict or {}, names)
        self._check_fits(
            as_device(ctx),
            dict(zip(names, argument_shapes + statistic_shapes, strict=True)),
            shapes,
            requests,
            dtype,
        )
        arguments = [zeros(shape, ctx, dtype) for shape in argument_shapes]
        gradients = {
            name: argument.copy()
            for name, argument in zip(self.list_arguments(), arguments, strict=True)
            if name in requests
        }
        statistics = [zeros(shape, ctx, dtype) for shape in statistic_shapes]
        return self.bind(ctx, arguments, gradients, grad_req, statistics)

    def bind(
        self,
        ctx: Device,
        args: ByName[NDArray],
        args_grad: ByName[NDArray | None] | None = None,
        grad_req: str | ByName[str] = "write",
        aux_states: ByName[NDArray] | None = None,
    ) -> Executor:
        """Bind to the caller's arrays. `grad_req` is "write", "add" or "null"."""
        device, names = as_device(ctx), self.list_arguments()
        arguments = _arrays("args", args, names, device)
        statistics = _arrays("aux_states", aux_states or {}, self.list_auxiliary_states(), device)
        offered, requests = _by_name("args_grad", args_grad or {}, names), self._requests(grad_req)
        wanted = [name for name in requests if offered.get(name) is not None]
        gradients = _arrays("args_grad", offered, wanted, device)
        for name, gradient in gradients.items():
            if (gradient.shape, gradient.dtype) != (arguments[name].shape, arguments[name].dtype):
                raise ValueError(f"The gradient of {name} needs its shape and dtype")
            if isinstance(values := unwrap(gradient), np.ndarray) and not values.flags.writeable:
                raise ValueError(f"The gradient of {name} is read-only; bind a copy")
        accumulate = {name for name in gradients if requests[name] == "add"}
        return Executor(self._heads, device, arguments, gradients, accumulate, statistics)

    def tojson(self) -> str:
        """The graph in MXNet's format."""
        return to_json(self._heads)

    def save(self, fname: PathLike) -> None:
        write_atomically(Path(fname), self.tojson().encode())

    def __getitem__(self, index: int | str) -> "Symbol":
        if isinstance(index, str):
            names = self.list_outputs()
            if names.count(index) != 1:
                raise ValueError(f"{index!r} must name one output of: {', '.join(names)}")
            index = names.index(index)
        return Symbol([self._heads[index]])

    def __iter__(self) -> Iterator["Symbol"]:
        return (Symbol([head]) for head in self._heads)

    def __len__(self) -> int:
        return len(self._heads)

    def __repr__(self) -> str:
        return f"<Symbol {', '.join(head.name for head in self._heads)}>"

    def __bool__(self) -> bool:
        raise TypeError("A symbol has no values yet, so it is neither true nor false")

    def __getstate__(self) -> dict[str, Any]:
        # With each node after its inputs, pickle never has to recurse through a deep graph.
        return {"_nodes": in_order(self._heads)} | vars(self)

    @classmethod
    def _from_outputs(cls, outputs: Sequence[Value]) -> Any:
        """What the call of an operator returns."""
        return cls(outputs)

    def _apply(self, operator: Operator, *others: "Symbol") -> "Symbol":
        return _joined(operator, None, dict(zip(operator.inputs(), (self, *others), strict=True)))

    def _as_operand(self, other: Any) -> "Symbol | None":
        return other if isinstance(other, Symbol) else None

    def _call(self, name: str, /, *args: Any, **kwargs: Any) -> "Symbol":
        return compose(name, self, *args, **kwargs)

    def _check_fits(
        self,
        device: Device,
        shapes: Mapping[str, Shape],
        batched: Collection[str],
        learned: Collection[str],
        dtype: Any,
    ) -> None:
        nbytes = {
            name: math.prod(s) * dtype.itemsize * (1 + (name in learned))
            for name, s in shapes.items()
        }
        per_batch = sum(map(nbytes.pop, batched)) + working_bytes(
            self._heads, shapes, learned, dtype
        )
        require_memory("This graph", device, sum(nbytes.values()), per_batch, advice)

    def _requests(self, grad_req: str | ByName[str]) -> dict[str, str]:
        """The arguments that get a gradient, each with "write" or "add"."""
        names = self.list_arguments()
        given = [grad_req] * len(names) if isinstance(grad_req, str) else grad_req
        requests = _by_name("grad_req", given, names)
        for request in requests.values():
            check_grad_req(request)
        return {name: requests[name] for name in names if requests.get(name, "null") != "null"}


def heads_of(symbol: Symbol) -> tuple[Value, ...]:
    return symbol._heads


def compose(operator_name: str, /, *args: Any, name: str | None = None, **kwargs: Any) -> Symbol:
    """`sym.<operator_name>`. Inputs left out become variables called `<name>_<input>`."""
    operator, given = split_arguments(operator_name, args, kwargs, Symbol)
    return _joined(operator, name, given)


def _joined(operator: Operator, name: str | None, given: Mapping[str, Symbol]) -> Symbol:
    name = name or fresh_name(operator)
    inputs = []
    for key in operator.inputs():
        heads = heads_of(given[key]) if key in given else Node(f"{name}_{key}").outputs
        if len(heads) != 1:
            raise ValueError(
                f"{operator.op_name} {name}: the input {key} is a group; pick one output"
            )
        inputs.append(heads[0])
    kind = next((type(symbol) for symbol in given.values() if type(symbol) is not Symbol), Symbol)
    result: Symbol = kind._from_outputs(Node(name, operator, tuple(inputs)).outputs)
    return result


def _one_dtype(type_dict: Mapping[str, Any], names: Sequence[str]) -> np.dtype:
    dtype = np.result_type(np.float32, *type_dict.values())
    for name, wanted in type_dict.items():
        if name not in names:
            warn(f"type_dict has {name!r}, which is no variable")
        elif np.dtype(wanted) != dtype:
            warn(
                f"{name} is bound as {dtype}, not {np.dtype(wanted)}: a graph computes in one "
                "precision, float32 or float64"
            )
    return dtype


def _by_name(what: str, values: ByName[T], names: list[str]) -> Mapping[str, T]:
    if isinstance(values, Mapping):
        return values
    if len(values) != len(names):
        raise ValueError(f"{what} has {len(values)} entries, but needs one for each of {names}")
    return dict(zip(names, values, strict=True))


def _arrays(what: str, values: ByName[Any], names: list[str], device: Device) -> dict[str, NDArray]:
    arrays = _by_name(what, values, names)
    for name in names:
        if not isinstance(arrays.get(name), NDArray):
            raise ValueError(f"{what} needs an NDArray for {name!r}")
        if arrays[name].dtype not in (np.float32, np.float64):
            raise ValueError(
                f"{name} must be float32 or float64, not {np.dtype(arrays[name].dtype)}"
            )
        if arrays[name].context != device:
            raise ValueError(f"{name} is on {arrays[name].context}, not on {device}")
    return {name: arrays[name] for name in names}
