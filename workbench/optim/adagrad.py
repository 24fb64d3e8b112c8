"""AdaGrad."""

from typing import Any

from workbench.backend.reference import updates
from workbench.base.settings import check_range
from workbench.optim.optimizer import OPTIMIZERS, KernelOptimizer


@OPTIMIZERS.register
class AdaGrad(KernelOptimizer):
    """Steps that shrink as a weight's squared gradients add up.

    With g = clip(rescale_grad·g):  n ← n + g²;  w ← w − lr·(g/√(n + eps) + wd·w)

    Args:
        eps: Keeps a division away from 0.
        **kwargs: The settings of every `Optimizer`.
    """

    _kernel = updates.adagrad

    def __init__(self, eps: float = 1e-7, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_range("eps", eps, above=0)
        self.eps = eps

    def _coefficients(self, lr: float, wd: float, update: int) -> tuple[float, ...]:
        return *self._common(lr, wd), self.eps
