"""Symbol: a network described before any data exists."""

import builtins
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from workbench.backend.arrays import Shape
from workbench.backend.devices import Device, as_device
from workbench.base.errors import (
    MXNetValueError,
    NotImplementedForSymbol,
    check_dense,
    raises_mxnet_errors,
)
from workbench.base.files import PathLike, write_atomically
from workbench.base.notes import warn
from workbench.eager.creation import zeros
from workbench.eager.ndarray import NDArray, check_grad_req, unwrap
from workbench.graph.display import graph_html
from workbench.graph.dtypes import checked_dtype, infer_dtypes
from workbench.graph.executor import Executor, advice
from workbench.graph.footprint import require_memory, working_bytes
from workbench.graph.naming import annotations_for, is_annotation, name_for
from workbench.graph.node import Node, Value, in_order, variable_roles
from workbench.graph.serialize import to_json
from workbench.graph.shapes import infer
from workbench.ops.calling import split_arguments
from workbench.ops.operand import Operand
from workbench.ops.operator import STATISTICS, Operator

T = TypeVar("T")
ByName = Mapping[str, T] | Sequence[T]
"""One value per variable, by name or in the listed order."""


class Symbol(Operand):
    """One or more outputs of a graph. Made by `sym.Variable`, the operators and `sym.load`.

    Args:
        heads: The values of the graph that are its outputs.

    Examples:
        >>> net = wb.sym.FullyConnected(wb.sym.Variable("data"), num_hidden=4, name="fc")
        >>> net.list_arguments()
        ['data', 'fc_weight', 'fc_bias']
    """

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

    @raises_mxnet_errors
    def infer_shape(
        self, *args: Shape | None, **kwargs: Shape
    ) -> tuple[list[Shape], list[Shape], list[Shape]]:
        """The shapes of the arguments, outputs and auxiliary states, from those of the data.

        Args:
            *args: Shapes in the order of the arguments, with None for unknown.
            **kwargs: Shapes by name.

        Examples:
            >>> net = wb.sym.FullyConnected(wb.sym.Variable("data"), num_hidden=4)
            >>> net.infer_shape(data=(8, 3))
            ([(8, 3), (4, 3), (4,)], [(8, 4)], [])
        """
        return self._listed(infer(self._heads, self._given(args, kwargs)))

    @raises_mxnet_errors
    def infer_type(self, *args: Any, **kwargs: Any) -> tuple[list[Any], list[Any], list[Any]]:
        """The dtypes of the arguments, outputs and auxiliary states. A variable that is given
        none is as it was declared, or else float32, or float64 where it meets that.

        Args:
            *args: Dtypes in the order of the arguments, with None for unknown.
            **kwargs: Dtypes by name.
        """
        dtypes = infer_dtypes(self._heads, self._given(args, kwargs)).of_values
        return self._listed({value: dtype.type for value, dtype in dtypes.items()})

    @raises_mxnet_errors
    def simple_bind(
        self,
        ctx: Device,
        grad_req: str | ByName[str] = "write",
        type_dict: Mapping[str, Any] | None = None,
        stype_dict: Mapping[str, str] | None = None,
        group2ctx: Mapping[str, Device] | None = None,
        shared_arg_names: Collection[str] | None = None,
        shared_exec: Executor | None = None,
        shared_buffer: Mapping[str, NDArray] | None = None,
        **shapes: Shape,
    ) -> Executor:
        """Bind to new arrays of zeros.

        Args:
            ctx: The device.
            grad_req: "write", "add" or "null", for all arguments or for each in a dict or a list.
            type_dict: Dtypes of variables by name. `infer_type` gives the rest.
            stype_dict: Storage types by name. Only "default", since all arrays are dense.
            group2ctx: Unused: the whole graph runs on `ctx`.
            shared_arg_names: The arguments that take the arrays and gradients of `shared_exec`.
            shared_exec: An executor whose auxiliary states, and those arguments, are shared.
            shared_buffer: Unused. It is a hint for saving memory.
            **shapes: The shapes of the data by name, from which the others follow.

        Examples:
            >>> executor = (wb.sym.var("x") * 2).simple_bind(wb.cpu(), x=(2,))
            >>> executor.forward(x=[1, 2])[0].tolist()
            [2.0, 4.0]
        """
        for stype in (stype_dict or {}).values():
            check_dense(stype)
        names = *self.list_arguments(), *self.list_auxiliary_states()
        for name in [name for name in shapes if name not in names]:
            warn(f"simple_bind passes over {name!r}, which is none of: {', '.join(names)}")
            del shapes[name]
        argument_shapes, _, statistic_shapes = self.infer_shape(**shapes)
        requests = self._requests(grad_req)
        given = {name: dtype for name, dtype in (type_dict or {}).items() if name in names}
        for name in (name for name in type_dict or () if name not in names):
            warn(f"type_dict has {name!r}, which is no variable")
        argument_types, _, statistic_types = self._listed(
            infer_dtypes(self._heads, given).of_values
        )
        self._check_fits(
            as_device(ctx),
            dict(zip(names, argument_shapes + statistic_shapes, strict=True)),
            shapes,
            requests,
            dict(zip(names, argument_types + statistic_types, strict=True)),
        )
        layouts = zip(
            argument_shapes + statistic_shapes, argument_types + statistic_types, strict=True
        )
        arrays = {n: zeros(s, ctx, t) for n, (s, t) in zip(names, layouts, strict=True)}
        gradients: dict[str, NDArray | None] = {name: arrays[name].copy() for name in requests}
        if shared_exec is not None:
            arrays |= shared_exec.aux_dict
            for name in shared_exec.arg_dict.keys() & set(shared_arg_names or ()):
                arrays[name] = shared_exec.arg_dict[name]
                if shared_exec.grad_dict[name] is not None:
                    gradients[name] = shared_exec.grad_dict[name]
        return self.bind(ctx, arrays, gradients, grad_req, arrays)

    @raises_mxnet_errors
    def bind(
        self,
        ctx: Device,
        args: ByName[NDArray],
        args_grad: ByName[NDArray | None] | None = None,
        grad_req: str | ByName[str] = "write",
        aux_states: ByName[NDArray] | None = None,
        group2ctx: Mapping[str, Device] | None = None,
        shared_exec: Executor | None = None,
    ) -> Executor:
        """Bind to the caller's arrays, each in its own dtype.

        Args:
            ctx: The device, which all the arrays must be on.
            args: An array for each argument, in a dict or a list.
            args_grad: Arrays for the gradients that are wanted. That of integers is 0.
            grad_req: "write", "add" or "null", for all arguments or for each in a dict or a list.
            aux_states: An array for each auxiliary state, in a dict or a list.
            group2ctx: Unused: the whole graph runs on `ctx`.
            shared_exec: Unused. It is a hint for saving memory.
        """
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
        """Write the graph in MXNet's format.

        Args:
            fname: The file's path, which usually ends in "-symbol.json".
        """
        write_atomically(Path(fname), self.tojson().encode())

    def __getitem__(self, index: int | str | builtins.slice) -> "Symbol":
        if isinstance(index, slice):
            return Symbol(self._heads[index])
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

    def _repr_html_(self) -> str:
        return graph_html(self._heads)

    def __bool__(self) -> bool:
        raise NotImplementedForSymbol("A symbol has no values yet, so it is neither true nor false")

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

    def _given(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        given = {**dict(zip(self.list_arguments(), args, strict=False)), **kwargs}
        return {name: value for name, value in given.items() if value is not None}

    def _listed(self, found: Mapping[Value, T]) -> tuple[list[T], list[T], list[T]]:
        """What was `found` for the arguments, the outputs and the auxiliary states."""
        variables = {value.name: each for value, each in found.items() if not value.operator}
        return (
            [variables[name] for name in self.list_arguments()],
            [found[head] for head in self._heads],
            [variables[name] for name in self.list_auxiliary_states()],
        )

    def _check_fits(
        self,
        device: Device,
        shapes: Mapping[str, Shape],
        batched: Collection[str],
        learned: Collection[str],
        dtypes: Mapping[str, np.dtype],
    ) -> None:
        nbytes = {
            name: math.prod(s) * dtypes[name].itemsize * (1 + (name in learned))
            for name, s in shapes.items()
        }
        per_batch = sum(map(nbytes.pop, batched)) + working_bytes(
            self._heads, shapes, learned, np.float32, dtypes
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


def compose(
    operator_name: str,
    /,
    *args: Any,
    name: str | None = None,
    attr: Mapping[str, str] | None = None,
    **kwargs: Any,
) -> Symbol:
    """`sym.<operator_name>`. Inputs left out become variables called `<name>_<input>`."""
    notes = {key: str(kwargs.pop(key)) for key in list(filter(is_annotation, kwargs))}
    operator, given = split_arguments(operator_name, args, kwargs, Symbol)
    return _joined(operator, name, given, {**(attr or {}), **notes})


def _joined(
    operator: Operator,
    name: str | None,
    given: Mapping[str, Symbol],
    attr: Mapping[str, str] | None = None,
) -> Symbol:
    name = name_for(operator, name)
    notes = annotations_for(attr, is_operator=True)
    inputs = []
    for key in operator.inputs():
        variable = Node(f"{name}_{key}", annotations={**operator._annotations(key), **notes})
        heads = heads_of(given[key]) if key in given else variable.outputs
        if len(heads) != 1:
            raise MXNetValueError(
                f"{operator.op_name} {name}: the input {key} is a group; pick one output"
            )
        inputs.append(heads[0])
    kind = next((type(symbol) for symbol in given.values() if type(symbol) is not Symbol), Symbol)
    result: Symbol = kind._from_outputs(Node(name, operator, tuple(inputs), notes).outputs)
    return result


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
        checked_dtype(name, arrays[name].dtype)
        if arrays[name].context != device:
            raise ValueError(f"{name} is on {arrays[name].context}, not on {device}")
    return {name: arrays[name] for name in names}
