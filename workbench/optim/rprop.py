"""Resilient backpropagation."""

from typing import Any

from workbench.backend.reference import updates
from workbench.optim.optimizer import OPTIMIZERS, KernelOptimizer


@OPTIMIZERS.register
class Rprop(KernelOptimizer):
    """Follows only the gradient's sign. It suits large batches.

    Each weight's step starts at lr. It grows by etas[1] while the sign holds; when the sign flips
    it shrinks by etas[0] and the weight rests once. It always stays within `step_sizes`.

    Args:
        learning_rate: The size of the first step.
        etas: What a step shrinks by, and what it grows by.
        step_sizes: The smallest step and the largest.
        **kwargs: The settings of every `Optimizer`.
    """

    _kernel = updates.rprop
    _state_arrays = 2

    def __init__(
        self,
        learning_rate: float = 0.1,
        etas: tuple[float, float] = (0.5, 1.2),
        step_sizes: tuple[float, float] = (1e-6, 50.0),
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.etas, self.step_sizes = _pair("etas", etas), _pair("step_sizes", step_sizes)
        if not self.etas[0] < 1 < self.etas[1]:
            raise ValueError(f"etas must lie either side of 1, not {etas}")

    def _coefficients(self, lr: float, wd: float, update: int) -> tuple[float, ...]:
        return *self._common(lr, wd), *self.etas, *self.step_sizes


def _pair(name: str, value: Any) -> tuple[float, float]:
    match value:
        case (int() | float() as low, int() | float() as high) if 0 < low <= high:
            return low, high
    raise ValueError(f"{name} must be two positive numbers, the smaller first, not {value!r}")
