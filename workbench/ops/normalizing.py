"""What the operators that normalize by a mean and a variance share."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from workbench.backend.arrays import Array
from workbench.backend.reference import movement
from workbench.ops.operator import Backward, Operator
from workbench.ops.plan import Plan


class Normalizing(Operator):
    """With `output_mean_var`, its moments are further outputs. As in MXNet, no gradient passes
    through those."""

    _moment_names: ClassVar[tuple[str, str]] = "mean", "std"

    output_mean_var: bool = False

    @abstractmethod
    def _normalize(
        self, plan: Plan, out: Array, moments: Sequence[Array], *inputs: Any, **unused: Any
    ) -> Backward:
        """Like `apply`. It also fills the `moments`, if there are any."""

    def apply(self, plan: Plan, out: Array, *arrays: Array) -> Backward:
        if not self.output_mean_var:
            return self._normalize(plan, out, (), *arrays)
        way_back = self._normalize(plan, out, arrays[:2], *arrays[2:])

        def backward(d_out: Array, d_mean: Array, d_spread: Array, *d_inputs: Array) -> None:
            if d_out is None:
                plan.launch(movement.fill, d_out := plan.empty(out.shape, out.dtype), 0.0)
            way_back(d_out, *d_inputs)

        return backward

    def _output_names(self) -> tuple[str, ...]:
        return ("output", *self._moment_names) if self.output_mean_var else ("output",)
