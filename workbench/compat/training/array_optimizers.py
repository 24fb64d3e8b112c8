"""MXNet's further optimizers that need each array by itself, such as for its norm."""

import functools
import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from workbench import nd, optimizer
from workbench.backend.arrays import Array
from workbench.backend.devices import using
from workbench.backend.transfers import to_device
from workbench.base.settings import check_range
from workbench.compat.namespaces import adds_to
from workbench.compat.training.optimizers import check_betas
from workbench.eager.creation import zeros
from workbench.eager.ndarray import NDArray, unwrap
from workbench.optim.optimizer import OPTIMIZERS, Optimizer
from workbench.optim.updater import arrays_in

_NEGLIGIBLE = 1e-20


class _PerArray(Optimizer):
    _state_arrays = 2

    @abstractmethod
    def _step(self, index: Hashable, weight: Array, grad: Array, state: list[Array]) -> None:
        """`grad` is rescaled already, and the update has been counted."""

    def create_state(self, index: Hashable, weight: NDArray) -> Any:
        return tuple(
            zeros(weight.shape, weight.context, weight.dtype) for _ in range(self._state_arrays)
        )

    def update(self, index: Hashable, weight: NDArray, grad: NDArray, state: Any) -> None:
        if grad.shape != weight.shape:
            raise ValueError(f"The gradient has shape {grad.shape}, but its weight {weight.shape}")
        self._update_count(index)
        with using(weight.context):
            rescaled = self.rescale_grad * to_device(unwrap(grad), weight.context)
            self._step(index, unwrap(weight), rescaled, list(arrays_in(state)))

    def _clipped(self, grad: Array) -> Array:
        return grad.clip(-self.clip_gradient, self.clip_gradient) if self.clip_gradient else grad


@adds_to(optimizer)
@OPTIMIZERS.named("nadam", is_listed=False)
class Nadam(_PerArray):
    """Adam with Nesterov's momentum, which rises from half of beta1 towards all of it.

    As in MXNet, the correction for the average's start at 0 fades with every array's update.

    Args:
        learning_rate: The size of a step.
        beta1: How slowly the average of the gradient moves.
        beta2: How slowly the average of its square moves.
        epsilon: Keeps a division away from 0.
        schedule_decay: How quickly the momentum rises.
        **kwargs: The settings of every `Optimizer`.
    """

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        schedule_decay: float = 0.004,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        check_betas(beta1, beta2)
        check_range("epsilon", epsilon, above=0)
        check_range("schedule_decay", schedule_decay, at_least=0)
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon
        self.schedule_decay = schedule_decay

    def _step(self, index: Hashable, weight: Array, grad: Array, state: list[Array]) -> None:
        (mean, variance), update = state, self._index_update_count[index]
        rise = self.beta1, self.schedule_decay
        now, then = _nadam_momentum(*rise, update), _nadam_momentum(*rise, update + 1)
        # It follows from the counts alone, so that it is the same after resuming.
        faded = math.prod(
            _nadam_product(*rise, self.begin_num_update, count) ** arrays
            for count, arrays in Counter(self._index_update_count.values()).items()
        )
        grad = self._clipped(grad + self._get_wd(index) * weight)
        mean += (1 - self.beta1) * (grad - mean)
        variance += (1 - self.beta2) * (grad * grad - variance)
        ahead = (1 - now) / (1 - faded) * grad + then / (1 - faded * then) * mean
        spread = np.sqrt(variance / (1 - self.beta2**update)) + self.epsilon
        weight -= self._get_lr(index) * ahead / spread


@adds_to(optimizer)
@OPTIMIZERS.named("lamb", is_listed=False)
class LAMB(_PerArray):
    """Adam for very large batches: each array moves by the share lr of its own length.

    With g = clip(rescale_grad·g), and Adam's averages of it:  d = m/(√v + ε) + wd·w;
    w ← w − lr·‖w‖/‖d‖·d

    Args:
        learning_rate: The size of a step.
        beta1: How slowly the average of the gradient moves.
        beta2: How slowly the average of its square moves.
        epsilon: Keeps a division away from 0.
        lower_bound: The least that ‖w‖ counts as.
        upper_bound: The most that it counts as.
        bias_correction: Whether the averages are corrected for their start at 0.
        **kwargs: The settings of every `Optimizer`.
    """

    def __init__(
        self,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-6,
        lower_bound: float | None = None,
        upper_bound: float | None = None,
        bias_correction: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(learning_rate=learning_rate, **kwargs)
        check_betas(beta1, beta2)
        check_range("epsilon", epsilon, above=0)
        check_range("upper_bound", upper_bound, at_least=lower_bound or 0)
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon
        self.lower_bound, self.upper_bound = lower_bound, upper_bound
        self.bias_correction = bias_correction

    def _step(self, index: Hashable, weight: Array, grad: Array, state: list[Array]) -> None:
        (mean, variance), grad = state, self._clipped(grad)
        mean += (1 - self.beta1) * (grad - mean)
        variance += (1 - self.beta2) * (grad * grad - variance)
        if self.bias_correction:
            update = self._index_update_count[index]
            mean, variance = mean / (1 - self.beta1**update), variance / (1 - self.beta2**update)
        direction = mean / (np.sqrt(variance) + self.epsilon) + self._get_wd(index) * weight
        length = min(max(_norm(weight), self.lower_bound or 0), self.upper_bound or math.inf)
        reach = _norm(direction)
        weight -= self._get_lr(index) * (length / reach if length and reach else 1) * direction


@adds_to(optimizer)
@OPTIMIZERS.named("lars", is_listed=False)
class LARS(_PerArray):
    """Gradient descent for very large batches, with a rate of its own for each layer.

    That is lr·eta·‖w‖/(‖g‖ + wd·‖w‖ + eps). Names that end in "bias", "gamma" or "beta" keep lr.

    Args:
        momentum: The share of the last step that carries over.
        lazy_update: Has no effect, as it concerns sparse gradients.
        eta: About the share of its length by which an array moves, at a rate of 1.
        eps: Keeps a division away from 0.
        momentum_correction: Whether what carries over is scaled along when the rate changes.
        **kwargs: The settings of every `Optimizer`.
    """

    _state_arrays = 1

    def __init__(
        self,
        momentum: float = 0.0,
        lazy_update: bool = True,
        eta: float = 0.001,
        eps: float = 0.0,
        momentum_correction: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        check_range("momentum", momentum, at_least=0, at_most=1)
        check_range("eta", eta, above=0)
        check_range("eps", eps, at_least=0)
        self.momentum, self.eta, self.eps = momentum, eta, eps
        self.momentum_correction = momentum_correction

    def set_wd_mult(self, args_wd_mult: Mapping[Any, float]) -> None:
        super().set_wd_mult(args_wd_mult)
        self.wd_mult = {
            n: 0.0 for n in self.idx2name.values() if n.endswith("_gamma")
        } | self.wd_mult

    def create_state(self, index: Hashable, weight: NDArray) -> Any:
        return *super().create_state(index, weight), zeros(1, weight.context)

    def _step(self, index: Hashable, weight: Array, grad: Array, state: list[Array]) -> None:
        (velocity, last_lr), lr, wd = state, self._get_lr(index), self._get_wd(index)
        before = float(last_lr[0]) if self.momentum_correction else 0
        velocity *= self._momentum_at(self.num_update, self.momentum) * (
            lr / before if before else 1
        )
        last_lr[...] = lr
        length, slope = _norm(weight), _norm(grad)
        is_exempt = str(self.idx2name.get(index, index)).endswith(("bias", "gamma", "beta"))
        if length and slope and not is_exempt:
            lr *= self.eta * length / (slope + wd * length + self.eps)
        velocity -= lr * (self._clipped(grad) + wd * weight)
        weight += velocity


@adds_to(optimizer)
@OPTIMIZERS.named("sgld", is_listed=False)
class SGLD(_PerArray):
    """Langevin dynamics: gradient descent with noise, whose weights sample their posterior.

    w ← w − lr/2·(clip(rescale_grad·g) + wd·w) + √lr·noise. The noise follows `wb.random.seed`, and
    not a run's seed.

    Args:
        **kwargs: The settings of every `Optimizer`.
    """

    _state_arrays = 0

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)

    def update(self, index: Hashable, weight: NDArray, grad: NDArray, state: Any) -> None:
        super().update(index, weight, grad, state)
        spread = math.sqrt(self._get_lr(index))
        weight += nd.random.normal(0, spread, weight.shape, weight.dtype, weight.context)

    def _step(self, index: Hashable, weight: Array, grad: Array, state: list[Array]) -> None:
        weight -= self._get_lr(index) / 2 * (self._clipped(grad) + self._get_wd(index) * weight)


def _norm(values: Array) -> float:
    return math.sqrt(float((values.astype(np.float64) ** 2).sum()))


def _nadam_momentum(beta1: float, decay: float, update: int) -> float:
    return beta1 * (1 - math.pow(0.96, update * decay) / 2)


@functools.lru_cache(16)
def _nadam_product(beta1: float, decay: float, skipped: int, last: int) -> float:
    """Of the momenta of all updates so far."""
    product = 1.0
    for update in range(skipped + 1, last + 1):
        if (product := product * _nadam_momentum(beta1, decay, update)) < _NEGLIGIBLE:
            return 0.0
    return product
