"""A symbol bound to arrays."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from workbench.backend.devices import Device
from workbench.backend.program import Program
from workbench.backend.reference import movement
from workbench.eager.creation import array, zeros
from workbench.eager.ndarray import NDArray, unwrap
from workbench.graph.node import Node, infer
from workbench.graph.passes import ForwardPass
from workbench.graph.trace import Trace


class Executor:
    """Made by `Symbol.bind` or `Symbol.simple_bind`.

    It uses the bound arrays themselves: write into one, as in `w[:] = 2`, and the next pass
    sees the change.
    """

    def __init__(
        self,
        heads: Sequence[Node],
        device: Device,
        arguments: dict[str, NDArray],
        gradients: dict[str, NDArray],
        accumulate: set[str],
        statistics: dict[str, NDArray],
    ) -> None:
        self._heads, self._device, self._accumulate = heads, device, accumulate
        self._variables = arguments | statistics
        self._gradients = dict(gradients)
        self._dtype = np.result_type(np.float32, *(a.dtype for a in self._variables.values()))
        shapes = infer(heads, {name: a.shape for name, a in self._variables.items()})
        self.arg_dict = arguments
        self.grad_dict = {name: gradients.get(name) for name in arguments}
        self.aux_dict = statistics
        self.outputs = [zeros(shapes[head], device, self._dtype) for head in heads]
        self._head_gradients = [
            None if head.is_loss else output.copy()
            for head, output in zip(heads, self.outputs, strict=True)
        ]
        self._has_run = False

    @property
    def arg_arrays(self) -> list[NDArray]:
        return list(self.arg_dict.values())

    @property
    def grad_arrays(self) -> list[NDArray | None]:
        return list(self.grad_dict.values())

    @property
    def aux_arrays(self) -> list[NDArray]:
        return list(self.aux_dict.values())

    def forward(self, is_train: bool = False, **inputs: Any) -> list[NDArray]:
        """Copy `inputs` into the arguments of those names, then compute `outputs`."""
        _copy_into(self.arg_dict, inputs, allow_extra=False)
        self._programs[0].run()
        self._has_run = True
        return self.outputs

    def backward(self, out_grads: NDArray | Sequence[NDArray] | None = None) -> None:
        """Compute the gradients of the last forward pass. Outputs that are losses need no
        entry in `out_grads`."""
        if not self._has_run:
            raise RuntimeError("Call forward before backward")
        given = [out_grads] if isinstance(out_grads, NDArray) else list(out_grads or ())
        if len(given) > len(self.outputs):
            raise ValueError(f"out_grads has {len(given)} arrays for {len(self.outputs)} outputs")
        for position, (head, slot) in enumerate(
            zip(self._heads, self._head_gradients, strict=True)
        ):
            if slot is not None:
                if position >= len(given):
                    raise ValueError(
                        f"{head.name!r} is no loss, so backward needs out_grads for it"
                    )
                given[position].copyto(slot)
        self._programs[1].run()

    def copy_params_from(
        self,
        arg_params: Mapping[str, NDArray],
        aux_params: Mapping[str, NDArray] | None = None,
        allow_extra_params: bool = False,
    ) -> None:
        """Copy values into the bound arrays of the same names."""
        _copy_into(self.arg_dict, arg_params, allow_extra_params)
        _copy_into(self.aux_dict, aux_params or {}, allow_extra_params)

    @cached_property
    def _programs(self) -> list[Program]:
        trace = Trace(self._device, self._dtype)
        forward = ForwardPass(trace, self._heads, _unwrapped(self._variables))
        for output, value in zip(self.outputs, forward.outputs, strict=True):
            trace.launch(movement.copy, unwrap(output), value)
        trace.next_phase()
        head_gradients = list(map(unwrap, self._head_gradients))
        forward.backward(_unwrapped(self._gradients), head_gradients, self._accumulate)
        return trace.build()


def _unwrapped(arrays: Mapping[str, NDArray]) -> dict[str, Any]:
    return {name: unwrap(value) for name, value in arrays.items()}


def _copy_into(bound: Mapping[str, NDArray], values: Mapping[str, Any], allow_extra: bool) -> None:
    copies = []
    for name, value in values.items():
        if name in bound:
            source = value if isinstance(value, NDArray) else array(value, dtype=bound[name].dtype)
            if source.shape != bound[name].shape:
                raise ValueError(
                    f"{name} is bound with shape {bound[name].shape}, not {source.shape}"
                )
            copies.append((source, bound[name]))
        elif not allow_extra:
            raise ValueError(f"No array is bound as {name!r}; there are: {', '.join(bound)}")
    for source, target in copies:
        source.copyto(target)
