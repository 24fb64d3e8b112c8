"""What the operators that slice or transpose share."""

from abc import abstractmethod
from typing import Any

from workbench.backend.arrays import Array
from workbench.backend.reference import movement
from workbench.ops.operator import Backward, Operator
from workbench.ops.plan import Plan


class Viewing(Operator):
    """Its output is a copy of a view of its first input."""

    _takes_integers = True
    _moves_values = True

    @abstractmethod
    def _view(self, data: Array, *others: Any, **unused: Any) -> Array:
        """`others` are the shapes of any further inputs."""

    def apply(self, plan: Plan, out: Array, data: Array, *others: Array) -> Backward:
        shapes = [other.shape for other in others]

        def view(array: Array) -> Array:
            return self._view(array, *shapes)

        def backward(d_out: Array, d_data: Array, *d_others: Array) -> None:
            for zeros in (*d_others, d_data if out.size < data.size else None):
                if zeros is not None:
                    plan.launch(movement.fill, zeros, 0.0)
            if d_data is not None:
                plan.launch(movement.write_view, d_data, d_out, view)

        plan.launch(movement.read_view, out, data, view)
        return backward
