"""Adam and AdamW."""

import math
from typing import Any

from workbench.backend.reference import updates
from workbench.base.settings import check_range
from workbench.optim.optimizer import OPTIMIZERS, KernelOptimizer


@OPTIMIZERS.register
class Adam(KernelOptimizer):
    """Steps scaled by running averages of the gradient and its square.

    With g = clip(rescale_grad·g + wd·w):  m ← β₁m + (1−β₁)g;  v ← β₂v + (1−β₂)g²;
    w ← w − lr·√(1−β₂ᵗ)/(1−β₁ᵗ) · m/(√v + ε)

    Args:
        learning_rate: The size of a step.
        beta1: How slowly the average of the gradient moves.
        beta2: How slowly the average of its square moves.
        epsilon: Keeps a division away from 0.
        lazy_update: Has no effect, as it concerns sparse gradients.
        **kwargs: The settings of every `Optimizer`.
    """

    _kernel = updates.adam
    _state_arrays = 2

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        lazy_update: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        check_range("beta1", beta1, at_least=0, below=1)
        check_range("beta2", beta2, at_least=0, below=1)
        check_range("epsilon", epsilon, above=0)
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon

    def _coefficients(self, lr: float, wd: float, update: int) -> tuple[float, ...]:
        beta1 = self._momentum_at(update, self.beta1)
        lr *= math.sqrt(1 - self.beta2**update) / (1 - beta1**update)
        return *self._common(lr, wd), 1 - beta1, 1 - self.beta2, self.epsilon, 1.0


@OPTIMIZERS.register
class AdamW(Adam):
    """Adam whose weight decay stays out of the averages, as in PyTorch.

    With g = clip(rescale_grad·g), and m̂ and v̂ corrected for their start at 0:
    w ← w·(1 − lr·wd) − lr·m̂/(√v̂ + ε)

    Args:
        learning_rate: The size of a step.
        wd: The weight decay.
        **kwargs: The other settings of `Adam`.
    """

    def __init__(self, learning_rate: float = 0.001, *, wd: float = 0.01, **kwargs: Any) -> None:
        super().__init__(learning_rate, wd=wd, **kwargs)

    def _coefficients(self, lr: float, wd: float, update: int) -> tuple[float, ...]:
        *as_in_adam, epsilon, _ = super()._coefficients(lr, 0, update)
        return *as_in_adam, epsilon * math.sqrt(1 - self.beta2**update), 1 - lr * wd
