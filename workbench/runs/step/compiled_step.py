"""A training step: the compiled forward pass, and after it the backward pass and the update."""

from collections.abc import Callable, Mapping, Sequence

from workbench.backend.arrays import Array
from workbench.graph.node import Value
from workbench.graph.passes import ForwardPass
from workbench.graph.trace import Trace
from workbench.ops.plan import Mode, Plan
from workbench.runs.model.graph import Model
from workbench.runs.model.losses import WEIGHT
from workbench.runs.step.optimizer_step import ClippedUpdate
from workbench.runs.step.parameters import Parameters
from workbench.trained.compiled import CompiledPass, Variable, Workplace


class CompiledStep(CompiledPass):
    """Its `heads` are losses. Without `launch_update`, it only adds to the `gradients`."""

    def __init__(
        self,
        place: Workplace,
        heads: Sequence[Value],
        variables: Mapping[str, Variable],
        arrays: Mapping[str, Array],
        batch_size: int,
        mode: Mode,
        gradients: Mapping[str, Array],
        launch_update: Callable[[Plan, Array], None] | None,
    ) -> None:
        self._gradients, self._launch_update = gradients, launch_update
        super().__init__(place, heads, variables, arrays, batch_size, mode)

    @classmethod
    def of(
        cls,
        model: Model,
        parameters: Parameters,
        arrays: Mapping[str, Array],
        batch_size: int,
        update: ClippedUpdate | None,
        share: float = 1.0,
    ) -> "CompiledStep":
        """A run's, for a `share` of its whole batch."""
        return cls(
            parameters.place,
            model.objective(WEIGHT in arrays, share),
            model.variables,
            arrays,
            batch_size,
            parameters.training_mode,
            parameters.gradients,
            update.launch if update else None,
        )

    def _kept(self, forward: ForwardPass) -> list[Array]:
        return forward.outputs[:1]

    def _finish(self, trace: Trace, forward: ForwardPass) -> None:
        adding = () if self._launch_update else self._gradients
        forward.backward(self._gradients, [None] * len(forward.outputs), accumulate=adding)
        if self._launch_update:
            self._launch_update(trace, self._cursor)
