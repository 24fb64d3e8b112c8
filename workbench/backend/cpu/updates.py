"""Optimizer steps, each one pass over a flat buffer."""

from workbench.backend.arrays import Array
from workbench.backend.cpu.native.language import Floats, Task, share
from workbench.backend.cpu.native.target import LANES
from workbench.backend.cpu.native.vectors import clip, load, sqrt, store
from workbench.backend.cpu.program import CpuProgram, all_contiguous, overrides
from workbench.backend.reference import updates


@overrides(updates.sgd, when=all_contiguous)
def sgd(
    program: CpuProgram, weight: Array, grad: Array, coefficients: Array, velocity: Array
) -> None:
    tasks, size = program.split_flat(weight.size)
    program.launch(_sgd, tasks, weight, grad, coefficients, velocity, size, weight.size)


@overrides(updates.adam, when=all_contiguous)
def adam(
    program: CpuProgram,
    weight: Array,
    grad: Array,
    coefficients: Array,
    mean: Array,
    variance: Array,
) -> None:
    tasks, size = program.split_flat(weight.size)
    program.launch(_adam, tasks, weight, grad, coefficients, mean, variance, size, weight.size)


def _sgd(
    task: Task, weight: Floats, grad: Floats, c: Floats, velocity: Floats, size: int, total: int
) -> None:
    lr, wd, rescale, limit, momentum = c[0], c[1], c[2], c[3], c[4]
    start, end = share(task, size, total)
    for i in range(start, end, LANES):
        lanes = end - i
        w = load(weight, i, lanes)
        g = clip(rescale * load(grad, i, lanes), -limit, limit) + wd * w
        v = momentum * load(velocity, i, lanes) - lr * g
        store(velocity, i, lanes, v)
        store(weight, i, lanes, w + v)


def _adam(
    task: Task,
    weight: Floats,
    grad: Floats,
    c: Floats,
    mean: Floats,
    variance: Floats,
    size: int,
    total: int,
) -> None:
    lr, wd, rescale, limit = c[0], c[1], c[2], c[3]
    mean_rate, variance_rate, epsilon, shrink = c[4], c[5], c[6], c[7]
    start, end = share(task, size, total)
    for i in range(start, end, LANES):
        lanes = end - i
        w, m, v = load(weight, i, lanes), load(mean, i, lanes), load(variance, i, lanes)
        g = clip(rescale * load(grad, i, lanes) + wd * w, -limit, limit)
        m = m + mean_rate * (g - m)
        v = v + variance_rate * (g * g - v)
        store(mean, i, lanes, m)
        store(variance, i, lanes, v)
        store(weight, i, lanes, shrink * w - lr * m / (sqrt(v) + epsilon))
