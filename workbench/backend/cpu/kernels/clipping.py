"""Clipping gradients by their norm."""

from workbench.backend.arrays import Array
from workbench.backend.cpu.native.language import Floats, Task, share
from workbench.backend.cpu.native.target import LANES
from workbench.backend.cpu.native.vectors import clip, load, splat, sqrt, store
from workbench.backend.cpu.program import CpuProgram, overrides
from workbench.backend.reference import updates
from workbench.backend.tuning import all_contiguous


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
