"""An optimizer's step as a function of `nd`, for optimizers of one's own.

Each returns the new weights, and changes the state that it is given in place.
"""

import inspect
import math
from collections.abc import Callable

from workbench import nd
from workbench.backend.launching import run_once
from workbench.backend.program import Kernel
from workbench.backend.reference import updates
from workbench.backend.transfers import copy_to
from workbench.base.errors import MXNetValueError
from workbench.compat.namespaces import adds_to
from workbench.compat.training.optimizers import FTML, Ftrl, Signum
from workbench.eager.creation import array, zeros
from workbench.eager.ndarray import NDArray, unwrap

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
    "lazy_update": "Has no effect, as it concerns sparse gradients",
    "out": "Where the new values go, which is usually `weight` itself",
}


def _step(function: Callable[..., NDArray]) -> Callable[..., NDArray]:
    """Add it to `nd`, with its arguments described."""
    function.__doc__ = f"{function.__doc__}\n\nArgs:"
    for name, parameter in inspect.signature(function).parameters.items():
        is_state = parameter.annotation is NDArray
        usual = "A state, which is changed in place" if is_state else "As for that optimizer"
        function.__doc__ += f"\n    {name}: {_MEANINGS.get(name, usual)}."
    return adds_to(nd)(function)


@_step
def sgd_update(
    weight: NDArray,
    grad: NDArray,
    lr: float,
    wd: float = 0.0,
    rescale_grad: float = 1.0,
    clip_gradient: float = -1.0,
    lazy_update: bool = True,
    out: NDArray | None = None,
) -> NDArray:
    """The weights after one step of `optimizer.SGD`."""
    rest = zeros(weight.shape, weight.context, weight.dtype)
    return sgd_mom_update(weight, grad, rest, lr, 0, wd, rescale_grad, clip_gradient, out=out)


@_step
def sgd_mom_update(
    weight: NDArray,
    grad: NDArray,
    mom: NDArray,
    lr: float,
    momentum: float = 0.0,
    wd: float = 0.0,
    rescale_grad: float = 1.0,
    clip_gradient: float = -1.0,
    lazy_update: bool = True,
    out: NDArray | None = None,
) -> NDArray:
    """The weights after one step of `optimizer.SGD` with momentum."""
    coefficients = lr, wd, rescale_grad, _limit(clip_gradient), momentum
    return _stepped(updates.sgd, coefficients, out, weight, grad, mom)


@_step
def adam_update(
    weight: NDArray,
    grad: NDArray,
    mean: NDArray,
    var: NDArray,
    lr: float,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
    wd: float = 0.0,
    rescale_grad: float = 1.0,
    clip_gradient: float = -1.0,
    lazy_update: bool = True,
    out: NDArray | None = None,
) -> NDArray:
    """The weights after one step of `optimizer.Adam`, not corrected for the averages' start."""
    coefficients = lr, wd, rescale_grad, _limit(clip_gradient), 1 - beta1, 1 - beta2, epsilon, 1
    return _stepped(updates.adam, coefficients, out, weight, grad, mean, var)


@_step
def rmsprop_update(
    weight: NDArray,
    grad: NDArray,
    n: NDArray,
    lr: float,
    gamma1: float = 0.95,
    epsilon: float = 1e-8,
    wd: float = 0.0,
    rescale_grad: float = 1.0,
    clip_gradient: float = -1.0,
    clip_weights: float = -1.0,
    out: NDArray | None = None,
) -> NDArray:
    """The weights after one step of `optimizer.RMSProp`."""
    own = 1 - gamma1, 0, epsilon, _limit(clip_weights)
    coefficients = lr, wd, rescale_grad, _limit(clip_gradient), *own
    return _stepped(updates.rmsprop, coefficients, out, weight, grad, n)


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


def _limit(given: float) -> float:
    return given if given >= 0 else math.inf


def _stepped(
    kernel: Kernel,
    coefficients: tuple[float, ...],
    out: NDArray | None,
    weight: NDArray,
    *others: NDArray,
) -> NDArray:
    device, dtype = weight.context, weight.dtype
    for other in (*others, weight if out is None else out):
        if (other.shape, other.dtype, other.context) != (weight.shape, dtype, device):
            raise MXNetValueError(
                "An update's arrays need the same shape, dtype and device as its weight"
            )
    result = weight if out is weight else array(weight, device)
    values, grad, *state = map(unwrap, (result, *others))
    run_once(device, kernel, values, grad, copy_to(coefficients, device, dtype), *state)
    if out is None or out is weight:
        return result
    out[:] = result
    return out
