"""Calls of a traced block, through executors, as single steps on the tape."""

import weakref
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.transfers import copy_to, write
from workbench.eager.creation import zeros
from workbench.eager.ndarray import NDArray, common_device, is_tracked, unwrap
from workbench.eager.scopes import current_mode
from workbench.eager.tape import Output, Step
from workbench.gluon.tracing import Traced
from workbench.graph.executor import Executor

_MOST_KINDS = 8  # of batch size, device and mode


class Planned:
    """An executor is busy for as long as a backward pass may still need what it holds."""

    def __init__(self, traced: Traced) -> None:
        self.traced = traced
        self._idle: dict[Hashable, list[Executor]] = {}

    def __call__(self, args: Sequence[Any]) -> Any:
        device = common_device([arg for arg in args if isinstance(arg, NDArray)])
        inputs = {name: args[position] for name, position in self.traced.inputs.items()}
        parameters = {name: p.data(device) for name, p in self.traced.parameters.items()}
        tracked = {name: a for name, a in (inputs | parameters).items() if is_tracked(a)}
        kind = (
            tuple((array.shape, array.dtype) for array in inputs.values()),
            tuple(id(unwrap(array)) for array in parameters.values()),
            (device, tuple(tracked)),
        )
        idle = self._idle[kind] = self._idle.pop(kind, [])  # last, as the most recently used
        if len(self._idle) > _MOST_KINDS:
            del self._idle[next(iter(self._idle))]
        executor = idle.pop() if idle else self._bind(inputs, parameters, tracked, device)
        for name, array in inputs.items():
            write(unwrap(executor.arg_dict[name]), unwrap(array))
        executor._forward(current_mode())

        def pull(arriving: list[Array | None]) -> list[Array]:
            executor.backward(
                [
                    zeros(output.shape, device) if gradient is None else NDArray(gradient, device)
                    for output, gradient in zip(executor.outputs, arriving, strict=True)
                ]
            )
            return [copy_to(unwrap(executor.grad_dict[name]), device) for name in tracked]

        weakref.finalize(pull, idle.append, executor)
        step = Step([array._source for array in tracked.values()], pull, len(executor.outputs))
        outputs = [
            NDArray(copy_to(unwrap(output), device), device, Output(step, i) if tracked else None)
            for i, output in enumerate(executor.outputs)
        ]
        return self.traced.container(outputs) if self.traced.container else outputs[0]

    def _bind(
        self,
        inputs: dict[str, NDArray],
        parameters: dict[str, NDArray],
        tracked: dict[str, NDArray],
        device: Any,
    ) -> Executor:
        floats = (a.dtype for a in (inputs | parameters).values() if np.dtype(a.dtype).kind == "f")
        dtype = np.result_type(np.float32, *floats)
        own_inputs = {name: zeros(array.shape, device, dtype) for name, array in inputs.items()}
        gradients = {name: zeros(array.shape, device, dtype) for name, array in tracked.items()}
        return Executor(self.traced.heads, device, own_inputs | parameters, gradients, set(), {})
