"""A training step: the compiled forward pass, and after it the backward pass and the update."""

from collections.abc import Mapping

from workbench.backend.arrays import Array
from workbench.graph.passes import ForwardPass
from workbench.graph.trace import Trace
from workbench.runs.model.graph import Model
from workbench.runs.model.losses import WEIGHT
from workbench.runs.step.optimizer_step import ClippedUpdate
from workbench.runs.step.parameters import Parameters
from workbench.trained.compiled import CompiledPass


class CompiledStep(CompiledPass):
    """Without an `update` it only adds to the gradients, for a `share` of the whole batch."""

    def __init__(
        self,
        model: Model,
        parameters: Parameters,
        arrays: Mapping[str, Array],
        batch_size: int,
        update: ClippedUpdate | None,
        share: float = 1.0,
    ) -> None:
        self._gradients, self._update = parameters.gradients, update
        heads, mode = model.objective(WEIGHT in arrays, share), parameters.training_mode
        super().__init__(parameters.place, heads, model.variables, arrays, batch_size, mode)

    def _kept(self, forward: ForwardPass) -> list[Array]:
        return forward.outputs[:1]

    def _finish(self, trace: Trace, forward: ForwardPass) -> None:
        adding = () if self._update else self._gradients
        forward.backward(self._gradients, [None] * len(forward.outputs), accumulate=adding)
        if self._update:
            self._update.launch(trace, self._cursor)
