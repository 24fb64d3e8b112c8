"""A symbol bound to arrays."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.devices import Device, cpu
from workbench.backend.program import Program
from workbench.backend.randomness import draw_seed, shared_generator
from workbench.backend.reference import movement
from workbench.backend.transfers import to_host, write
from workbench.base.errors import MXNetError, raises_mxnet_errors
from workbench.base.notes import warn
from workbench.eager.creation import array, zeros
from workbench.eager.ndarray import NDArray, unwrap
from workbench.graph.dtypes import gradient_dtype, infer_dtypes
from workbench.graph.footprint import require_memory, working_bytes
from workbench.graph.node import Value, in_order
from workbench.graph.passes import ForwardPass
from workbench.graph.shapes import infer
from workbench.graph.trace import Trace
from workbench.ops.plan import Mode


def advice(parts: int) -> str:
    return f"Cut the batch into {parts} parts, and add up their gradients with grad_req='add'."


class _Passes(NamedTuple):
    forward: Program
    backward: Program
    seed: Array


class Executor:
    """Made by `Symbol.bind` or `Symbol.simple_bind`.

    It uses the bound arrays themselves: write into one, as in `w[:] = 2`, and the next pass
    sees the change. `arg_dict`, `grad_dict` and `aux_dict` hold them by name.

    Args:
        heads: The outputs of the graph.
        device: Where it runs.
        arguments: The array of each argument.
        gradients: An array for each gradient that is wanted.
        accumulate: The arguments whose gradients are added to, rather than replaced.
        statistics: The array of each auxiliary state.
    """

    def __init__(
        self,
        heads: Sequence[Value],
        device: Device,
        arguments: dict[str, NDArray],
        gradients: dict[str, NDArray],
        accumulate: set[str],
        statistics: dict[str, NDArray],
    ) -> None:
        self._heads, self._device, self._accumulate = heads, device, accumulate
        self._variables, self._gradients = _unwrapped(arguments | statistics), _unwrapped(gradients)
        given = {name: a.shape for name, a in self._variables.items()}
        bound = {name: a.dtype for name, a in self._variables.items()}
        shapes, dtypes = infer(heads, given), infer_dtypes(heads, bound).of_values
        self._working_bytes = working_bytes(heads, given, gradients, np.float32, bound)
        require_memory("This graph", device, 0, self._working_bytes, advice)
        self.arg_dict = arguments
        self.grad_dict = {name: gradients.get(name) for name in arguments}
        self.aux_dict = statistics
        self.outputs = [zeros(shapes[head], device, dtypes[head]) for head in heads]
        self._head_gradients = [
            None
            if _disregards_gradient(head) or dtypes[head].kind != "f"
            else unwrap(zeros(shapes[head], device, gradient_dtype(dtypes[head])))
            for head in heads
        ]
        self._plans: dict[Mode, _Passes] = {}
        self._last: _Passes | None = None

    @property
    def arg_arrays(self) -> list[NDArray]:
        """The arguments' arrays, in the order of `list_arguments`."""
        return list(self.arg_dict.values())

    @property
    def grad_arrays(self) -> list[NDArray | None]:
        """Their gradients, with None where there is none."""
        return list(self.grad_dict.values())

    @property
    def aux_arrays(self) -> list[NDArray]:
        """The auxiliary states' arrays, in the order of `list_auxiliary_states`."""
        return list(self.aux_dict.values())

    @raises_mxnet_errors
    def forward(self, is_train: bool = False, **inputs: Any) -> list[NDArray]:
        """Compute `outputs`, and return them.

        Args:
            is_train: Whether layers such as Dropout act as they do in training.
            **inputs: Values to copy first into the arguments of those names.
        """
        _copy_into(self.arg_dict, inputs, allow_extra=False)
        self._forward(Mode(bool(is_train)))
        return self.outputs

    @raises_mxnet_errors
    def backward(
        self,
        out_grads: NDArray | Sequence[NDArray] | Mapping[str, NDArray] | None = None,
        is_train: bool = True,
    ) -> None:
        """Compute the gradients of the last forward pass.

        Args:
            out_grads: The gradient of each output, in a list or by name. Losses and integers need
                none, nor do steps such as comparisons and `argmax`.
            is_train: Unused: the layers go back in the mode of that pass.
        """
        if isinstance(out_grads, Mapping):
            out_grads = [out_grads[head.output_name] for head in self._heads]
        given = [out_grads] if isinstance(out_grads, NDArray) else list(out_grads or ())
        if len(given) > len(self.outputs):
            raise ValueError(f"out_grads has {len(given)} arrays for {len(self.outputs)} outputs")
        if self._last is None:
            raise MXNetError("Call forward before backward")
        for position, slot in enumerate(self._head_gradients):
            if slot is not None:
                if position >= len(given):
                    name = self._heads[position].name
                    raise ValueError(f"{name!r} is no loss, so backward needs out_grads for it")
                if (shape := given[position].shape) != slot.shape:
                    raise ValueError(f"Cannot copy shape {shape} into shape {slot.shape}")
        self._backward(list(map(unwrap, given)))

    @raises_mxnet_errors
    def copy_params_from(
        self,
        arg_params: Mapping[str, NDArray],
        aux_params: Mapping[str, NDArray] | None = None,
        allow_extra_params: bool = False,
    ) -> None:
        """Copy values into the bound arrays of the same names.

        Args:
            arg_params: Arrays for arguments, by name.
            aux_params: Arrays for auxiliary states, by name.
            allow_extra_params: Whether names that the graph lacks are skipped, rather than refused.
        """
        _copy_into(self.arg_dict, arg_params, allow_extra_params)
        _copy_into(self.aux_dict, aux_params or {}, allow_extra_params)

    def __getstate__(self) -> dict[str, Any]:
        # The nodes come first as in Symbol. The plans hold these arrays' addresses.
        return {"_nodes": in_order(self._heads)} | vars(self) | {"_plans": {}, "_last": None}

    def _forward(self, mode: Mode) -> None:
        if mode not in self._plans:
            self._plans[mode] = self._plan(mode)
        self._last = self._plans[mode]
        if self._last.seed is not None:
            write(self._last.seed, draw_seed(shared_generator()))
        self._last.forward.run()

    def _backward(self, arriving: Sequence[Array]) -> None:
        assert self._last is not None
        for slot, gradient in zip(self._head_gradients, arriving, strict=False):
            if slot is not None:
                write(slot, gradient)
        self._last.backward.run()

    def _plan(self, mode: Mode) -> _Passes:
        trace = Trace(self._device, np.float32, mode)
        forward = ForwardPass(trace, self._heads, self._variables)
        for output, value in zip(self.outputs, forward.outputs, strict=True):
            trace.launch(movement.copy, unwrap(output), value)
        trace.next_phase()
        forward.backward(self._gradients, self._head_gradients, self._accumulate)
        there, back = trace.build()
        return _Passes(there, back, trace.seed)


def _disregards_gradient(head: Value) -> bool:
    return head.operator is not None and (head.is_loss or head.operator._is_stepwise)


def _unwrapped(arrays: Mapping[str, NDArray]) -> dict[str, Array]:
    return {name: unwrap(value) for name, value in arrays.items()}


def _copy_into(bound: Mapping[str, NDArray], values: Mapping[str, Any], allow_extra: bool) -> None:
    copies = []
    for name, value in values.items():
        if name in bound:
            source = value if isinstance(value, NDArray) else array(value, cpu(), bound[name].dtype)
            if source.shape != bound[name].shape:
                raise ValueError(
                    f"{name} is bound with shape {bound[name].shape}, not {source.shape}"
                )
            if np.dtype(bound[name].dtype).kind != "f":
                _check_exact(name, value, bound[name].dtype)
            copies.append((source, bound[name]))
        elif not allow_extra:
            raise ValueError(f"No array is bound as {name!r}; there are: {', '.join(bound)}")
    for source, target in copies:
        write(unwrap(target), unwrap(source))


def _check_exact(name: str, value: Any, dtype: Any) -> None:
    if getattr(value, "dtype", None) != dtype:
        given = to_host(unwrap(value) if isinstance(value, NDArray) else value)
        with np.errstate(invalid="ignore"):
            changed = given[given.astype(dtype) != given]
        if changed.size:
            warn(f"{name} is bound as {np.dtype(dtype)}, which cannot hold {changed[0]}")
