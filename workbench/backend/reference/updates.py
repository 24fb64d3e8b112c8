"""Optimizer steps. Coefficients come in an array, so they can change without a new plan.

Each starts with lr, wd, the gradient's scale and its limit. A `rate` is 1 − a decay factor.
"""

import numpy as np

from workbench.backend.arrays import Array

NORM_EPSILON = 1e-6  # as in PyTorch


def sgd(weight: Array, grad: Array, coefficients: Array, velocity: Array) -> None:
    lr, wd, rescale, clip, momentum = coefficients
    velocity *= momentum
    velocity -= lr * ((rescale * grad).clip(-clip, clip) + wd * weight)
    weight += velocity


def nag(weight: Array, grad: Array, coefficients: Array, velocity: Array) -> None:
    lr, wd, rescale, clip, momentum = coefficients
    grad = (rescale * grad).clip(-clip, clip)
    velocity *= momentum
    weight += momentum * velocity - (1 + momentum) * lr * (grad + wd * weight)
    velocity -= lr * (grad + wd * weight)  # MXNet decays by the new weight here


def adam(weight: Array, grad: Array, coefficients: Array, mean: Array, variance: Array) -> None:
    """`lr` includes the bias correction, and `shrink` is AdamW's decay."""
    lr, wd, rescale, clip, mean_rate, variance_rate, epsilon, shrink = coefficients
    grad = (rescale * grad + wd * weight).clip(-clip, clip)
    mean += mean_rate * (grad - mean)
    variance += variance_rate * (grad * grad - variance)
    weight *= shrink
    weight -= lr * mean / (np.sqrt(variance) + epsilon)


def rmsprop(
    weight: Array, grad: Array, coefficients: Array, square: Array, *centring: Array
) -> None:
    """The centred form also keeps a mean gradient and a velocity."""
    lr, wd, rescale, clip, rate, momentum, epsilon, weight_limit = coefficients
    grad = (rescale * grad + wd * weight).clip(-clip, clip)
    square += rate * (grad * grad - square)
    if centring:
        mean, velocity = centring
        mean += rate * (grad - mean)
        velocity *= momentum
        velocity -= lr * grad / ((square - mean * mean).clip(0, None) + epsilon) ** 0.5
        weight += velocity
    else:
        weight -= lr * grad / (square + epsilon) ** 0.5
    weight[...] = weight.clip(-weight_limit, weight_limit)


def adagrad(weight: Array, grad: Array, coefficients: Array, squares: Array) -> None:
    lr, wd, rescale, clip, epsilon = coefficients
    grad = (rescale * grad).clip(-clip, clip)
    squares += grad * grad
    weight -= lr * (grad / (squares + epsilon) ** 0.5 + wd * weight)


def adadelta(
    weight: Array, grad: Array, coefficients: Array, grad_square: Array, step_square: Array
) -> None:
    _, wd, rescale, clip, rate, epsilon = coefficients
    grad = (rescale * grad).clip(-clip, clip)
    grad_square += rate * (grad * grad - grad_square)
    step = grad * ((step_square + epsilon) / (grad_square + epsilon)) ** 0.5
    step_square += rate * (step * step - step_square)
    weight -= step + wd * weight


def asgd(weight: Array, grad: Array, coefficients: Array, average: Array) -> None:
    eta, wd, rescale, clip, lambd, rate = coefficients
    weight -= eta * ((rescale * grad).clip(-clip, clip) + (wd + lambd) * weight)
    average[...] = (1 - rate) * average + rate * weight


def rprop(weight: Array, grad: Array, coefficients: Array, step: Array, previous: Array) -> None:
    """A `step` of 0 has not been used yet, and starts at lr."""
    lr, wd, rescale, clip, shrink, grow, smallest, largest = coefficients
    direction = np.sign((rescale * grad).clip(-clip, clip) + wd * weight)
    agreement = direction * previous
    factor = np.where(agreement > 0, grow, np.where(agreement < 0, shrink, 1))
    step[...] = (np.where(step == 0, lr, step) * factor).clip(smallest, largest)
    previous[...] = np.where(agreement < 0, 0, direction)
    weight -= step * previous


def clip_by_norm(grad: Array, limit: float, rescale: float) -> None:
    """Shrink `grad` so that the norm of rescale·grad is at most `limit`."""
    norm = rescale * np.sqrt((grad * grad).sum())
    grad *= np.minimum(limit / (norm + NORM_EPSILON), 1)
