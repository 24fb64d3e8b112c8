"""AdaDelta."""

from typing import Any

from workbench.backend.reference import updates
from workbench.base.settings import check_range
from workbench.optim.optimizer import OPTIMIZERS, KernelOptimizer


@OPTIMIZERS.register
class AdaDelta(KernelOptimizer):
    """Sizes each step by the earlier ones, so the learning rate has no effect.

    With g = clip(rescale_grad·g):  n ← rho·n + (1−rho)g²;  d = g·√(u + ε)/√(n + ε);
    u ← rho·u + (1−rho)d²;  w ← w − d − wd·w

    Args:
        rho: How slowly the two averages move.
        epsilon: Keeps a division away from 0.
        **kwargs: The settings of every `Optimizer`.
    """

    _kernel = updates.adadelta
    _state_arrays = 2

    def __init__(self, rho: float = 0.9, epsilon: float = 1e-5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_range("rho", rho, at_least=0, below=1)
        check_range("epsilon", epsilon, above=0)
        self.rho, self.epsilon = rho, epsilon

    def _coefficients(self, lr: float, wd: float, update: int) -> tuple[float, ...]:
        return *self._common(lr, wd), 1 - self.rho, self.epsilon
