"""An optimizer's step as a function of `nd`, for optimizers of one's own.

Each returns the new weights, and changes the state that it is given in place.
"""

import math

from workbench import nd
from workbench.backend.launching import run_once
from workbench.backend.program import Kernel
from workbench.backend.reference import updates
from workbench.backend.transfers import copy_to
from workbench.base.errors import MXNetValueError
from workbench.compat.namespaces import adds_to
from workbench.eager.creation import array, zeros
from workbench.eager.ndarray import NDArray, unwrap


@adds_to(nd)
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
    """The weights after one step of `optimizer.SGD`.

    Args:
        weight: The values before the step.
        grad: Their gradient.
        lr: The size of the step.
        wd: The weight decay.
        rescale_grad: What the gradient is multiplied by.
        clip_gradient: If not negative, each of its values is held within ± this.
        lazy_update: Has no effect, as it concerns sparse gradients.
        out: Where the new values go, which is usually `weight` itself.

    Examples:
        >>> wb.nd.sgd_update(wb.nd.ones(2), wb.nd.array([1, -1]), lr=0.5).asnumpy().tolist()
        [0.5, 1.5]
    """
    rest = zeros(weight.shape, weight.context, weight.dtype)
    return sgd_mom_update(weight, grad, rest, lr, 0, wd, rescale_grad, clip_gradient, out=out)


@adds_to(nd)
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
    """The weights after one step of `optimizer.SGD` with momentum.

    Args:
        weight: The values before the step.
        grad: Their gradient.
        mom: The last step, which is changed in place.
        lr: The size of the step.
        momentum: The share of the last step that carries over.
        wd: The weight decay.
        rescale_grad: What the gradient is multiplied by.
        clip_gradient: If not negative, each of its values is held within ± this.
        lazy_update: Has no effect, as it concerns sparse gradients.
        out: Where the new values go, which is usually `weight` itself.
    """
    coefficients = lr, wd, rescale_grad, _limit(clip_gradient), momentum
    return _stepped(updates.sgd, coefficients, out, weight, grad, mom)


@adds_to(nd)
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
    """The weights after one step of `optimizer.Adam`, with no correction for the averages' start.

    Args:
        weight: The values before the step.
        grad: Their gradient.
        mean: The average of the gradient, which is changed in place.
        var: That of its square, likewise.
        lr: The size of the step.
        beta1: How slowly the average of the gradient moves.
        beta2: How slowly the average of its square moves.
        epsilon: Keeps a division away from 0.
        wd: The weight decay.
        rescale_grad: What the gradient is multiplied by.
        clip_gradient: If not negative, each of its values is held within ± this.
        lazy_update: Has no effect, as it concerns sparse gradients.
        out: Where the new values go, which is usually `weight` itself.
    """
    coefficients = lr, wd, rescale_grad, _limit(clip_gradient), 1 - beta1, 1 - beta2, epsilon, 1
    return _stepped(updates.adam, coefficients, out, weight, grad, mean, var)


@adds_to(nd)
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
    """The weights after one step of `optimizer.RMSProp`.

    Args:
        weight: The values before the step.
        grad: Their gradient.
        n: The average of the gradient's square, which is changed in place.
        lr: The size of the step.
        gamma1: How slowly that moves.
        epsilon: Keeps a division away from 0.
        wd: The weight decay.
        rescale_grad: What the gradient is multiplied by.
        clip_gradient: If not negative, each of its values is held within ± this.
        clip_weights: If not negative, each weight is held within ± this.
        out: Where the new values go, which is usually `weight` itself.
    """
    own = 1 - gamma1, 0, epsilon, _limit(clip_weights)
    coefficients = lr, wd, rescale_grad, _limit(clip_gradient), *own
    return _stepped(updates.rmsprop, coefficients, out, weight, grad, n)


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
