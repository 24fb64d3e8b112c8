"""Optimizer steps, each one pass over a flat buffer."""

from collections.abc import Callable
from typing import NamedTuple

from workbench.backend.arrays import Array
from workbench.backend.cpu.native.language import Floats, Task, Vector, helper, share
from workbench.backend.cpu.native.target import LANES
from workbench.backend.cpu.native.vectors import clip, load, splat, sqrt, store
from workbench.backend.cpu.program import CpuProgram, overrides
from workbench.backend.program import Kernel
from workbench.backend.reference import updates
from workbench.backend.tuning import all_contiguous


class _Step(NamedTuple):
    weight: Floats
    grad: Floats
    coefficients: Floats
    per_task: int
    total: int


def _twin_of(reference: Kernel, states: int) -> Callable[[Kernel], Kernel]:
    """Use a native kernel for `reference`, when that is given so many arrays of state."""

    def register(native: Kernel) -> Kernel:
        @overrides(reference, when=lambda *args: len(args) == 3 + states and all_contiguous(*args))
        def launch(
            program: CpuProgram, weight: Array, grad: Array, coefficients: Array, *state: Array
        ) -> None:
            tasks, size = program.split_flat(weight.size)
            program.launch(
                native, tasks, _Step(weight, grad, coefficients, size, weight.size), *state
            )

        return native

    return register


@helper
def _clipped(step: _Step, i: int, lanes: int, addend: Vector) -> Vector:
    rescale, limit = step.coefficients[2], step.coefficients[3]
    return clip(rescale * load(step.grad, i, lanes) + addend, -limit, limit)


@_twin_of(updates.sgd, states=1)
def _sgd(task: Task, step: _Step, velocity: Floats) -> None:
    (start, end), c = share(task, step.per_task, step.total), step.coefficients
    lr, wd, momentum = c[0], c[1], c[4]
    for i in range(start, end, LANES):
        lanes = end - i
        w = load(step.weight, i, lanes)
        v = momentum * load(velocity, i, lanes) - lr * (_clipped(step, i, lanes, 0) + wd * w)
        store(velocity, i, lanes, v)
        store(step.weight, i, lanes, w + v)


@_twin_of(updates.nag, states=1)
def _nag(task: Task, step: _Step, velocity: Floats) -> None:
    (start, end), c = share(task, step.per_task, step.total), step.coefficients
    lr, wd, momentum = c[0], c[1], c[4]
    for i in range(start, end, LANES):
        lanes = end - i
        w, g = load(step.weight, i, lanes), _clipped(step, i, lanes, 0)
        v = momentum * load(velocity, i, lanes)
        w = w + (momentum * v - (1 + momentum) * lr * (g + wd * w))
        store(velocity, i, lanes, v - lr * (g + wd * w))
        store(step.weight, i, lanes, w)


@_twin_of(updates.adam, states=2)
def _adam(task: Task, step: _Step, mean: Floats, variance: Floats) -> None:
    (start, end), c = share(task, step.per_task, step.total), step.coefficients
    lr, wd, mean_rate, variance_rate, epsilon, shrink = c[0], c[1], c[4], c[5], c[6], c[7]
    for i in range(start, end, LANES):
        lanes = end - i
        w, m, v = load(step.weight, i, lanes), load(mean, i, lanes), load(variance, i, lanes)
        g = _clipped(step, i, lanes, wd * w)
        m = m + mean_rate * (g - m)
        v = v + variance_rate * (g * g - v)
        store(mean, i, lanes, m)
        store(variance, i, lanes, v)
        store(step.weight, i, lanes, shrink * w - lr * m / (sqrt(v) + epsilon))


@_twin_of(updates.rmsprop, states=1)
def _rmsprop(task: Task, step: _Step, square: Floats) -> None:
    (start, end), c = share(task, step.per_task, step.total), step.coefficients
    lr, wd, rate, epsilon, weight_limit = c[0], c[1], c[4], c[6], c[7]
    for i in range(start, end, LANES):
        lanes = end - i
        w, s = load(step.weight, i, lanes), load(square, i, lanes)
        g = _clipped(step, i, lanes, wd * w)
        s = s + rate * (g * g - s)
        store(square, i, lanes, s)
        store(
            step.weight, i, lanes, clip(w - lr * g / sqrt(s + epsilon), -weight_limit, weight_limit)
        )


@_twin_of(updates.adagrad, states=1)
def _adagrad(task: Task, step: _Step, squares: Floats) -> None:
    (start, end), c = share(task, step.per_task, step.total), step.coefficients
    lr, wd, epsilon = c[0], c[1], c[4]
    for i in range(start, end, LANES):
        lanes = end - i
        w, g = load(step.weight, i, lanes), _clipped(step, i, lanes, 0)
        s = load(squares, i, lanes) + g * g
        store(squares, i, lanes, s)
        store(step.weight, i, lanes, w - lr * (g / sqrt(s + epsilon) + wd * w))


@_twin_of(updates.adadelta, states=2)
def _adadelta(task: Task, step: _Step, grad_square: Floats, step_square: Floats) -> None:
    (start, end), c = share(task, step.per_task, step.total), step.coefficients
    wd, rate, epsilon = c[1], c[4], c[5]
    for i in range(start, end, LANES):
        lanes = end - i
        w, g = load(step.weight, i, lanes), _clipped(step, i, lanes, 0)
        grads, steps = load(grad_square, i, lanes), load(step_square, i, lanes)
        grads = grads + rate * (g * g - grads)
        change = g * sqrt((steps + epsilon) / (grads + epsilon))
        store(grad_square, i, lanes, grads)
        store(step_square, i, lanes, steps + rate * (change * change - steps))
        store(step.weight, i, lanes, w - (change + wd * w))


@overrides(updates.clip_by_norm, when=lambda grad, *_: all_contiguous(grad))
def clip_by_norm(program: CpuProgram, grad: Array, limit: float, rescale: float) -> None:
    tasks, size = program.split_flat(grad.size)
    sums = program.scratch((tasks * LANES,))
    program.launch(_sum_squares, tasks, sums, grad, size, grad.size)
    epsilon = updates.NORM_EPSILON
    program.launch(_shrink, tasks, grad, sums, sums.size, limit, rescale, epsilon, size, grad.size)


def _sum_squares(task: Task, sums: Floats, grad: Floats, size: int, total: int) -> None:
    (start, end), squares = share(task, size, total), splat(0.0)
    for i in range(start, end, LANES):
        values = load(grad, i, end - i)
        squares = squares + values * values
    store(sums, task.number * LANES, LANES, squares)


def _shrink(
    task: Task,
    grad: Floats,
    sums: Floats,
    count: int,
    limit: float,
    rescale: float,
    epsilon: float,
    size: int,
    total: int,
) -> None:
    (start, end), squares = share(task, size, total), 0.0
    for i in range(count):
        squares += sums[i]
    factor = clip(limit / (rescale * sqrt(squares) + epsilon), 0.0, 1.0)
    for i in range(start, end, LANES):
        store(grad, i, end - i, load(grad, i, end - i) * factor)
