"""RMSProp."""

import math
from typing import Any

from workbench.backend.reference import updates
from workbench.base.settings import check_range
from workbench.optim.optimizer import OPTIMIZERS, KernelOptimizer


@OPTIMIZERS.register
class RMSProp(KernelOptimizer):
    """Steps scaled by a running average of the squared gradient.

    With g = clip(rescale_grad·g + wd·w):  n ← γ₁n + (1−γ₁)g²;  w ← w − lr·g/√(n + ε).
    If centered:  a ← γ₁a + (1−γ₁)g;  d ← γ₂d − lr·g/√(n − a² + ε);  w ← w + d

    Args:
        learning_rate: The size of a step.
        gamma1: How slowly the averages move.
        gamma2: The momentum, if centered.
        epsilon: Keeps a division away from 0.
        centered: Whether to scale by the gradient's variance, and not by its mean square.
        clip_weights: If given, each weight is held within ± this.
        **kwargs: The settings of every `Optimizer`.
    """

    _kernel = updates.rmsprop

    def __init__(
        self,
        learning_rate: float = 0.001,
        gamma1: float = 0.9,
        gamma2: float = 0.9,
        epsilon: float = 1e-8,
        centered: bool = False,
        clip_weights: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        check_range("gamma1", gamma1, at_least=0, below=1)
        check_range("gamma2", gamma2, at_least=0, below=1)
        check_range("epsilon", epsilon, above=0)
        check_range("clip_weights", clip_weights, above=0)
        self.gamma1, self.gamma2, self.epsilon = gamma1, gamma2, epsilon
        self.centered, self.clip_weights = centered, clip_weights
        self._state_arrays = 3 if centered else 1

    def _coefficients(self, lr: float, wd: float, update: int) -> tuple[float, ...]:
        momentum, limit = self._momentum_at(update, self.gamma2), self.clip_weights or math.inf
        return *self._common(lr, wd), 1 - self.gamma1, momentum, self.epsilon, limit
