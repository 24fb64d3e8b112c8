"""The steps of the rarer optimizers as functions of `nd`, on those optimizers' own kernels."""

import inspect
from collections.abc import Callable
from typing import Any

from workbench import nd
from workbench.backend.reference import updates
from workbench.compat.namespaces import adds_to
from workbench.compat.training.optimizers import FTML, Ftrl, Signum
from workbench.compat.training.updates import _limit, _stepped
from workbench.eager.ndarray import NDArray

_MEANINGS = {
    "weight": "The values before the step",
    "grad": "Their gradient",
    "lr": "The size of the step",
    "t": "The number of this step, counted from 1",
    "wd": "The weight decay",
    "rescale_grad": "What the gradient is multiplied by",
    "clip_gradient": "If not negative, each of its values is held within ± this",
    "clip_grad": "If not negative, each of its values is held within ± this",
    "clip_weights": "If not negative, each weight is held within ± this",
    "out": "Where the new values go, which is usually `weight` itself",
}


def _step(function: Callable[..., NDArray]) -> Any:
    """Add it to `nd`, with its arguments described."""
    function.__doc__ = f"{function.__doc__}\n\nArgs:"
    for name, parameter in inspect.signature(function).parameters.items():
        is_state = parameter.annotation is NDArray
        usual = "A state, which is changed in place" if is_state else "As for that optimizer"
        function.__doc__ += f"\n    {name}: {_MEANINGS.get(name, usual)}."
    return adds_to(nd)(function)


@_step
def nag_mom_update(
    weight: NDArray,
    grad: NDArray,
    mom: NDArray,
    lr: float,
    momentum: float = 0.0,
    wd: float = 0.0,
    rescale_grad: float = 1.0,
    clip_gradient: float = -1.0,
    out: NDArray | None = None,
) -> NDArray:
    """The weights after one step of `optimizer.NAG`."""
    coefficients = lr, wd, rescale_grad, _limit(clip_gradient), momentum
    return _stepped(updates.nag, coefficients, out, weight, grad, mom)


@_step
def signum_update(
    weight: NDArray,
    grad: NDArray,
    mom: NDArray,
    lr: float,
    momentum: float = 0.0,
    wd: float = 0.0,
    rescale_grad: float = 1.0,
    clip_gradient: float = -1.0,
    wd_lh: float = 0.0,
    out: NDArray | None = None,
) -> NDArray:
    """The weights after one step of `optimizer.Signum`."""
    coefficients = lr, wd, rescale_grad, _limit(clip_gradient), momentum, 1 - lr * wd_lh
    return _stepped(Signum._kernel, coefficients, out, weight, grad, mom)


@_step
def signsgd_update(
    weight: NDArray,
    grad: NDArray,
    lr: float,
    wd: float = 0.0,
    rescale_grad: float = 1.0,
    clip_gradient: float = -1.0,
    out: NDArray | None = None,
) -> NDArray:
    """The weights after one step of `optimizer.Signum` without momentum."""
    coefficients = lr, 0, rescale_grad, _limit(clip_gradient), 0, 1 - lr * wd
    return _stepped(Signum._kernel, coefficients, out, weight, grad, nd.zeros_like(weight))


@_step
def ftrl_update(
    weight: NDArray,
    grad: NDArray,
    z: NDArray,
    n: NDArray,
    lr: float,
    lamda1: float = 0.01,
    beta: float = 1.0,
    wd: float = 0.0,
    rescale_grad: float = 1.0,
    clip_gradient: float = -1.0,
    out: NDArray | None = None,
) -> NDArray:
    """The weights after one step of `optimizer.Ftrl`."""
    coefficients = lr, wd, rescale_grad, _limit(clip_gradient), lamda1, beta
    return _stepped(Ftrl._kernel, coefficients, out, weight, grad, z, n)


@_step
def ftml_update(
    weight: NDArray,
    grad: NDArray,
    d: NDArray,
    v: NDArray,
    z: NDArray,
    lr: float,
    beta1: float = 0.6,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    t: int = 1,
    wd: float = 0.0,
    rescale_grad: float = 1.0,
    clip_grad: float = -1.0,
    out: NDArray | None = None,
) -> NDArray:
    """The weights after one step of `optimizer.FTML`."""
    own = beta1, 1 - beta2, epsilon, 1 - beta1**t, 1 - beta2**t
    coefficients = lr, wd, rescale_grad, _limit(clip_grad), *own
    return _stepped(FTML._kernel, coefficients, out, weight, grad, d, v, z)


@_step
def rmspropalex_update(
    weight: NDArray,
    grad: NDArray,
    n: NDArray,
    g: NDArray,
    delta: NDArray,
    lr: float,
    gamma1: float = 0.95,
    gamma2: float = 0.9,
    epsilon: float = 1e-8,
    wd: float = 0.0,
    rescale_grad: float = 1.0,
    clip_gradient: float = -1.0,
    clip_weights: float = -1.0,
    out: NDArray | None = None,
) -> NDArray:
    """The weights after one step of `optimizer.RMSProp` with `centered=True`."""
    own = 1 - gamma1, gamma2, epsilon, _limit(clip_weights)
    coefficients = lr, wd, rescale_grad, _limit(clip_gradient), *own
    return _stepped(updates.rmsprop, coefficients, out, weight, grad, n, g, delta)
