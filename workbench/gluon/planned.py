"""Calls of a traced block, through executors, as single steps on the tape."""

import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.devices import Device
from workbench.backend.launching import overwrite
from workbench.backend.transfers import copy_to
from workbench.base.notes import warn
from workbench.base.recent import Recent, take_one
from workbench.eager.creation import zeros
from workbench.eager.ndarray import NDArray, common_device, is_tracked, unwrap
from workbench.eager.scopes import current_mode
from workbench.eager.tape import Output, Step
from workbench.gluon.nesting import nested_like
from workbench.gluon.tracing import Traced
from workbench.graph.dtypes import gradient_dtype, rounded_variables
from workbench.graph.executor import Executor

_MOST_TRACES = 64  # one for each mode and each value of the arguments that are no arrays
_MOST_KINDS = 16  # of trace, input shapes and device


@dataclass(frozen=True)
class _Bound:
    executor: Executor
    rounded: set[str]  # the integer inputs that it computes on as float32


class Plans:
    """A block's recent graphs, and their idle executors. A call takes one for itself, and keeps
    it for as long as a backward pass may still need what it holds."""

    def __init__(self, below: Sequence[object] = ()) -> None:
        self._below = below  # the blocks that were traced: held, so that their ids stay their own
        self.traces: Recent[Traced | None] = Recent(_MOST_TRACES)
        self._idle: Recent[list[_Bound]] = Recent(_MOST_KINDS)

    def call(self, traced: Traced, args: Sequence[Any]) -> Any:
        device = common_device([arg for arg in args if isinstance(arg, NDArray)])
        inputs = {name: args[position] for name, position in traced.inputs.items()}
        parameters = {name: p.data(device) for name, p in traced.parameters.items()}
        tracked = {name: a for name, a in (inputs | parameters).items() if is_tracked(a)}
        kind = (
            tuple((array.shape, array.dtype) for array in inputs.values()),
            tuple(id(unwrap(array)) for array in parameters.values()),
            (traced, device, tuple(tracked)),
        )
        idle = self._idle.get(kind, list)
        bound = take_one(idle) or _bind(traced, inputs, parameters, tracked, device)
        executor = bound.executor
        for name, array in inputs.items():
            overwrite(unwrap(executor.arg_dict[name]), unwrap(array))
            if name in bound.rounded:
                _warn_if_rounded(unwrap(array))
        executor._forward(current_mode())

        def pull(arriving: list[Array | None]) -> list[Array]:
            executor._backward([0 if gradient is None else gradient for gradient in arriving])
            return [executor._gradients[name] for name in tracked]

        weakref.finalize(pull, idle.append, bound)
        step = Step([array._source for array in tracked.values()], pull, len(executor.outputs))
        outputs = [
            NDArray(copy_to(unwrap(output), device), device, Output(step, i) if tracked else None)
            for i, output in enumerate(executor.outputs)
        ]
        return nested_like(traced.result, outputs)


def _bind(
    traced: Traced,
    inputs: dict[str, NDArray],
    parameters: dict[str, NDArray],
    tracked: dict[str, NDArray],
    device: Device,
) -> _Bound:
    own_inputs = {name: zeros(array.shape, device, array.dtype) for name, array in inputs.items()}
    gradients = {
        name: zeros(a.shape, device, gradient_dtype(a.dtype)) for name, a in tracked.items()
    }
    executor = Executor(traced.heads, device, own_inputs | parameters, gradients, set(), {})
    floats = {a.dtype for a in (inputs | parameters).values() if np.dtype(a.dtype).kind == "f"}
    if floats == {np.float16} and any(output.dtype == np.float32 for output in executor.outputs):
        warn("A hybridized block computes in float32, not in float16")
    dtypes = {name: array.dtype for name, array in executor.arg_dict.items()}
    return _Bound(executor, rounded_variables(traced.heads, dtypes))


def _warn_if_rounded(integers: Array) -> None:
    is_on_host = isinstance(integers, np.ndarray)  # a GPU would have to be waited for
    if is_on_host and (integers.astype(np.float32).astype(integers.dtype) != integers).any():
        warn("A hybridized block computes in float32, which rounds these large integers")
