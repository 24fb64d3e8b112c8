"""A step whose batch is cut into pieces, for one device or several."""

from collections.abc import Mapping, Sequence

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.devices import Device, library_for, using, zeros_on
from workbench.backend.transfers import copy_to, to_device, write
from workbench.runs.model.graph import Model
from workbench.runs.step.compiled_step import CompiledStep
from workbench.runs.step.optimizer_step import ClippedUpdate
from workbench.runs.step.parameters import Parameters


class PiecewiseStep:
    """Adds up the gradients of a batch's pieces on the first device, and then updates once.

    Further GPUs get the parameters anew in each step, so they hold no state of their own.
    """

    capacity = 1

    def __init__(
        self,
        model: Model,
        replicas: Mapping[Device, Parameters],
        arrays: Mapping[Device, Mapping[str, Array]],
        pieces: Sequence[tuple[Device, int]],
        update: ClippedUpdate,
    ) -> None:
        total, self._pieces = sum(size for _, size in pieces), pieces
        self._first, *self._others = (replicas[device] for device in dict(pieces))
        self._plans = {
            (device, size): CompiledStep.of(
                model, replicas[device], arrays[device], size, None, share=size / total
            )
            for device, size in dict.fromkeys(pieces)
        }
        trace = self._first.place.new_trace(self._first.training_mode)
        with using(self._first.device):
            update.launch(trace, zeros_on(self._first.device, 1, np.int64))
        self._update = self._first.place.build(trace)

    def run(self, rows: Array, seed: int) -> list[Array]:
        home, start, outputs = self._first.device, 0, []
        # A copy between GPUs waits for both, so all of them come before or after the work.
        rows_on = {replica.device: to_device(rows, replica.device) for replica in self._replicas}
        for replica in self._others:
            write(replica.flat_values, self._first.flat_values)
            write(replica.flat_statistics, self._first.flat_statistics)
        for replica in self._replicas:
            write(replica.flat_gradients, 0)
        for piece_seed, (device, size) in enumerate(self._pieces, seed * len(self._pieces)):
            (own,) = self._plans[device, size].run(
                rows_on[device][start : start + size], piece_seed
            )
            outputs.append(copy_to(own, device))
            start += size
        with using(home):
            if self._others:
                self._pool_results(home)
            self._update.run()
            return [library_for(home).concatenate([to_device(own, home) for own in outputs])]

    @property
    def _replicas(self) -> list[Parameters]:
        return [self._first, *self._others]

    def _pool_results(self, home: Device) -> None:
        """Gradients add up. Statistics are averaged, such that frozen ones stay bit-identical."""
        first, drift = self._first, 0
        for replica in self._others:
            first.flat_gradients += to_device(replica.flat_gradients, home)
            drift += to_device(replica.flat_statistics, home) - first.flat_statistics
        first.flat_statistics += drift / len(self._replicas)
