"""Averaged stochastic gradient descent."""

from typing import Any

from workbench.backend.reference import updates
from workbench.base.settings import check_range
from workbench.optim.optimizer import OPTIMIZERS, KernelOptimizer


@OPTIMIZERS.register
class ASGD(KernelOptimizer):
    """Gradient descent with a falling rate. Its state is the average of the weights after t0.

    With g = clip(rescale_grad·g) + wd·w, after s earlier updates:  η = lr/(1 + lambd·lr·s)^alpha;
    w ← w·(1 − lambd·η) − η·g;  average ← average + (w − average)/max(1, s − t0)

    Args:
        learning_rate: The size of a step.
        lambd: How quickly the rate falls, and the weights shrink.
        alpha: The power by which the rate falls.
        t0: The update after which averaging starts.
        **kwargs: The settings of every `Optimizer`.
    """

    _kernel = updates.asgd

    def __init__(
        self,
        learning_rate: float = 0.1,
        lambd: float = 1e-4,
        alpha: float = 0.75,
        t0: float = 1e6,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        for name, value in {"lambd": lambd, "alpha": alpha, "t0": t0}.items():
            check_range(name, value, at_least=0)
        self.lambd, self.alpha, self.t0 = lambd, alpha, t0

    def _coefficients(self, lr: float, wd: float, update: int) -> tuple[float, ...]:
        eta = lr / (1 + self.lambd * lr * (update - 1)) ** self.alpha
        return *self._common(eta, wd), self.lambd, 1 / max(1, update - 1 - self.t0)
