"""Stochastic gradient descent."""

from typing import Any

from workbench.backend.reference import updates
from workbench.base.settings import check_range
from workbench.optim.optimizer import OPTIMIZERS, KernelOptimizer


@OPTIMIZERS.register
class SGD(KernelOptimizer):
    """Gradient descent with momentum.

    m ← momentum·m − lr·(clip(rescale_grad·g) + wd·w);  w ← w + m

    Args:
        momentum: The share of the last step that carries over.
        lazy_update: Has no effect, as it concerns sparse gradients.
        **kwargs: The settings of every `Optimizer`.
    """

    _kernel = updates.sgd

    def __init__(self, momentum: float = 0.0, lazy_update: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_range("momentum", momentum, at_least=0, at_most=1)
        self.momentum = momentum

    def _coefficients(self, lr: float, wd: float, update: int) -> tuple[float, ...]:
        return *self._common(lr, wd), self._momentum_at(update, self.momentum)


@OPTIMIZERS.register
class ccSGD(SGD):
    """The same as sgd, under the name that MXNet's C++ programs use.

    Args:
        momentum: The share of the last step that carries over.
        lazy_update: Has no effect, as it concerns sparse gradients.
        **kwargs: The settings of every `Optimizer`.
    """


@OPTIMIZERS.register
class NAG(SGD):
    """Nesterov's momentum, which looks one step ahead.

    With h = clip(rescale_grad·g) + wd·w:  w ← w + momentum·(momentum·m − lr·h) − lr·h;
    then, with h from the new w:  m ← momentum·m − lr·h

    Args:
        momentum: The share of the last step that carries over.
        lazy_update: Has no effect, as it concerns sparse gradients.
        **kwargs: The settings of every `Optimizer`.
    """

    _kernel = updates.nag
