"""Optimizer steps. Coefficients come in an array, so they can change without a new plan."""

from workbench.backend.arrays import Array, library_of


def sgd(weight: Array, grad: Array, coefficients: Array, velocity: Array) -> None:
    lr, wd, rescale, clip, momentum = coefficients
    velocity *= momentum
    velocity -= lr * ((rescale * grad).clip(-clip, clip) + wd * weight)
    weight += velocity


def adam(weight: Array, grad: Array, coefficients: Array, mean: Array, variance: Array) -> None:
    """`lr` includes the bias correction; the rates are 1 − beta1 and 1 − beta2."""
    lr, wd, rescale, clip, mean_rate, variance_rate, epsilon = coefficients
    grad = (rescale * grad + wd * weight).clip(-clip, clip)
    mean += mean_rate * (grad - mean)
    variance += variance_rate * (grad * grad - variance)
    weight -= lr * mean / (library_of(weight).sqrt(variance) + epsilon)
