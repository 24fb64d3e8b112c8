"""MXNet's further optimizers whose step is one elementwise kernel."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from workbench import optimizer
from workbench.backend.arrays import Array
from workbench.base.settings import check_range
from workbench.compat.namespaces import adds_to
from workbench.eager.ndarray import NDArray
from workbench.optim.optimizer import OPTIMIZERS, KernelOptimizer


def check_betas(beta1: float, beta2: float) -> None:
    check_range("beta1", beta1, at_least=0, below=1)
    check_range("beta2", beta2, at_least=0, below=1)


@adds_to(optimizer)
@OPTIMIZERS.named("adamax", is_listed=False)
class Adamax(KernelOptimizer):
    """Adam, with the largest recent gradient in place of the root of the mean square.

    With g = clip(rescale_grad·g + wd·w):  m ← β₁m + (1−β₁)g;  u ← max(β₂u, |g|);
    w ← w − lr/(1−β₁ᵗ) · m/u. Where u is 0 the weight rests, whereas MXNet's becomes NaN.

    Args:
        learning_rate: The size of a step.
        beta1: How slowly the average of the gradient moves.
        beta2: How slowly the largest gradient fades.
        **kwargs: The settings of every `Optimizer`.
    """

    _state_arrays = 2

    def __init__(
        self, learning_rate: float = 0.002, beta1: float = 0.9, beta2: float = 0.999, **kwargs: Any
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        check_betas(beta1, beta2)
        self.beta1, self.beta2 = beta1, beta2

    def _coefficients(self, lr: float, wd: float, update: int) -> tuple[float, ...]:
        beta1 = self._momentum_at(update, self.beta1)
        return *self._common(lr / (1 - beta1**update), wd), 1 - beta1, self.beta2

    @staticmethod
    def _kernel(weight: Array, grad: Array, coefficients: Array, mean: Array, peak: Array) -> None:
        lr, wd, rescale, clip, rate, fading = coefficients
        grad = (rescale * grad + wd * weight).clip(-clip, clip)
        mean += rate * (grad - mean)
        peak[...] = np.maximum(fading * peak, abs(grad))
        weight -= lr * mean / np.where(peak == 0, 1, peak)


@adds_to(optimizer)
@OPTIMIZERS.named("ftml", is_listed=False)
class FTML(KernelOptimizer):
    """Follow the moving leader: the weights that best suit the recent gradients.

    With g = clip(rescale_grad·g + wd·w):  v ← β₂v + (1−β₂)g²;  e = (1−β₁ᵗ)/lr · (√(v/(1−β₂ᵗ)) + ε);
    z ← β₁z + (1−β₁)g − (e − β₁d)·w;  d ← e;  w ← −z/d

    Args:
        beta1: How slowly the average of the gradient moves.
        beta2: How slowly the average of its square moves.
        epsilon: Keeps a division away from 0.
        **kwargs: The settings of every `Optimizer`.
    """

    _state_arrays = 3

    def __init__(
        self, beta1: float = 0.6, beta2: float = 0.999, epsilon: float = 1e-8, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        check_betas(beta1, beta2)
        check_range("epsilon", epsilon, above=0)
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon

    def _coefficients(self, lr: float, wd: float, update: int) -> tuple[float, ...]:
        corrections = 1 - self.beta1**update, 1 - self.beta2**update
        return *self._common(lr, wd), self.beta1, 1 - self.beta2, self.epsilon, *corrections

    @staticmethod
    def _kernel(
        weight: Array, grad: Array, coefficients: Array, d: Array, v: Array, z: Array
    ) -> None:
        lr, wd, rescale, clip, beta1, rate, epsilon, first, second = coefficients
        grad = (rescale * grad + wd * weight).clip(-clip, clip)
        v += rate * (grad * grad - v)
        stiffness = first / _divisor(lr) * (np.sqrt(v / second) + epsilon)
        pull = beta1 * z + (1 - beta1) * grad - (stiffness - beta1 * d) * weight
        _unless_resting(lr, (z, pull), (d, stiffness), (weight, -pull / stiffness))


@adds_to(optimizer)
@OPTIMIZERS.named("ftrl", is_listed=False)
class Ftrl(KernelOptimizer):
    """Follow the regularized leader, which sets many weights to exactly 0.

    With g = clip(rescale_grad·g):  z ← z + g − (√(n + g²) − √n)·w/lr;  n ← n + g²;
    w ← (clip(z, ±lamda1) − z)/((beta + √n)/lr + wd)

    Args:
        lamda1: The strength of the L1 penalty.
        learning_rate: The size of a step.
        beta: Keeps the first steps small.
        **kwargs: The settings of every `Optimizer`.
    """

    _state_arrays = 2

    def __init__(
        self, lamda1: float = 0.01, learning_rate: float = 0.1, beta: float = 1.0, **kwargs: Any
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        check_range("lamda1", lamda1, at_least=0)
        check_range("beta", beta, at_least=0)
        self.lamda1, self.beta = lamda1, beta

    def _coefficients(self, lr: float, wd: float, update: int) -> tuple[float, ...]:
        return *self._common(lr, wd), self.lamda1, self.beta

    @staticmethod
    def _kernel(weight: Array, grad: Array, coefficients: Array, z: Array, n: Array) -> None:
        lr, wd, rescale, clip, lamda1, beta = coefficients
        grad = (rescale * grad).clip(-clip, clip)
        squares = n + grad * grad
        pull = z + grad - (np.sqrt(squares) - np.sqrt(n)) * weight / _divisor(lr)
        stiffness = (beta + np.sqrt(squares)) / _divisor(lr) + wd
        best = (pull.clip(-lamda1, lamda1) - pull) / _divisor(stiffness)
        _unless_resting(lr, (z, pull), (n, squares), (weight, best))


@adds_to(optimizer)
@OPTIMIZERS.named("signum", is_listed=False)
class Signum(KernelOptimizer):
    """Steps of one size, against the sign of the gradient's running average.

    m ← momentum·m − (1−momentum)(clip(rescale_grad·g) + wd·w);  w ← (1 − lr·wd_lh)·w + lr·sign(m).
    As in MXNet, without momentum `wd` acts in the place of `wd_lh`.

    Args:
        learning_rate: The size of a step.
        momentum: How slowly the average moves.
        wd_lh: Weight decay that stays out of the average.
        **kwargs: The settings of every `Optimizer`.
    """

    def __init__(
        self, learning_rate: float = 0.01, momentum: float = 0.9, wd_lh: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        check_range("momentum", momentum, at_least=0, below=1)
        check_range("wd_lh", wd_lh, at_least=0)
        self.momentum, self.wd_lh = momentum, wd_lh

    def create_state(self, index: Hashable, weight: NDArray) -> Any:
        return super().create_state(index, weight)[0]

    def _coefficients(self, lr: float, wd: float, update: int) -> tuple[float, ...]:
        momentum = self._momentum_at(update, self.momentum)
        inner, outer = (wd, self.wd_lh) if momentum else (0, wd + self.wd_lh)
        return *self._common(lr, inner), momentum, 1 - lr * outer

    @staticmethod
    def _kernel(weight: Array, grad: Array, coefficients: Array, mean: Array) -> None:
        lr, wd, rescale, clip, momentum, shrink = coefficients
        mean *= momentum
        mean -= (1 - momentum) * ((rescale * grad).clip(-clip, clip) + wd * weight)
        weight[...] = shrink * weight + lr * np.sign(mean)


@adds_to(optimizer)
@OPTIMIZERS.named("dcasgd", is_listed=False)
class DCASGD(KernelOptimizer):
    """Gradient descent that makes up for gradients which arrive one update late.

    With g = clip(rescale_grad·g), and p the weight before the last update:
    m ← momentum·m − lr·(g + wd·w + lamda·g²·(w − p));  w ← w + m

    Args:
        momentum: The share of the last step that carries over.
        lamda: The strength of the correction.
        **kwargs: The settings of every `Optimizer`.
    """

    _state_arrays = 2

    def __init__(self, momentum: float = 0.0, lamda: float = 0.04, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        check_range("momentum", momentum, at_least=0, at_most=1)
        check_range("lamda", lamda, at_least=0)
        self.momentum, self.lamda = momentum, lamda

    def _coefficients(self, lr: float, wd: float, update: int) -> tuple[float, ...]:
        lamda = self.lamda if update > self.begin_num_update + 1 else 0
        return *self._common(lr, wd), self._momentum_at(update, self.momentum), lamda

    @staticmethod
    def _kernel(
        weight: Array, grad: Array, coefficients: Array, velocity: Array, previous: Array
    ) -> None:
        lr, wd, rescale, clip, momentum, lamda = coefficients
        grad = (rescale * grad).clip(-clip, clip)
        velocity *= momentum
        velocity -= lr * (grad + wd * weight + lamda * grad * grad * (weight - previous))
        previous[...] = weight
        weight += velocity


def _divisor(values: Array) -> Array:
    return np.where(values == 0, 1, values)


def _unless_resting(lr: Array, *changes: tuple[Array, Array]) -> None:
    """A rate of 0, as at the end of a schedule, leaves everything as it is."""
    for array, values in changes:
        array[...] = np.where(lr == 0, array, values)
