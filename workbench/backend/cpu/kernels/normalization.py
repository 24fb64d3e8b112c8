"""Batch normalization, over a packed matrix of pixels by channels.

Sums go in two rounds: each task leaves partial results for its rows, and one task joins them.
"""

from typing import Any, NamedTuple

from workbench.backend.arrays import Array
from workbench.backend.cpu.layout import Rows, rows_of
from workbench.backend.cpu.native.language import Floats, Task, Vector, helper, share
from workbench.backend.cpu.native.target import LANES
from workbench.backend.cpu.native.vectors import at_least, floor_for, load, splat, sqrt, store
from workbench.backend.cpu.program import CpuProgram, overrides
from workbench.backend.packing import packed, packed_output
from workbench.backend.reference import normalization
from workbench.backend.tuning import all_contiguous

_BLOCK = 32  # rows that stay in the L1 cache while each vector of channels passes over them


class _Moments(NamedTuple):
    mean: Floats
    variance: Floats
    eps: float


def _has_channels_last(*args: Any) -> bool:
    *arrays, axis = (arg for arg in args if not isinstance(arg, float))
    rank = max(array.ndim for array in arrays)
    return axis == 1 and rank in (2, 4) and all_contiguous(*(a for a in arrays if a.ndim == 1))


@overrides(normalization.moments, when=_has_channels_last)
def moments(program: CpuProgram, mean: Array, variance: Array, data: Array, axis: int) -> None:
    rows = rows_of(program, data)
    parts = program.scratch((rows.tasks, 2, rows.channels))
    program.launch(_partial_moments, rows.tasks, parts, packed(program, data), rows)
    program.launch(_join_moments, 1, mean, variance, parts, rows)


@overrides(normalization.track, when=lambda running, latest, _: all_contiguous(running, latest))
def track(program: CpuProgram, running: Array, latest: Array, momentum: float) -> None:
    program.launch(_track, 1, running, latest, momentum, 1 - momentum, running.size)


@overrides(normalization.forward, when=_has_channels_last)
def forward(
    program: CpuProgram,
    out: Array,
    data: Array,
    mean: Array,
    variance: Array,
    gamma: Array,
    beta: Array,
    eps: float,
    axis: int,
    rectify: bool = False,
) -> None:
    floor = floor_for(rectify)
    rows, known, x = rows_of(program, data), _Moments(mean, variance, eps), packed(program, data)
    with packed_output(program, out) as values:
        program.launch(_forward, rows.tasks, values, x, known, gamma, beta, floor, rows)


@overrides(normalization.parameter_gradients, when=_has_channels_last)
def parameter_gradients(
    program: CpuProgram,
    d_gamma: Array,
    d_beta: Array,
    d_out: Array,
    data: Array,
    mean: Array,
    variance: Array,
    eps: float,
    axis: int,
) -> None:
    rows, inputs = rows_of(program, data), (packed(program, d_out), packed(program, data))
    parts = program.scratch((rows.tasks, 2, rows.channels))
    program.launch(_partial_sums, rows.tasks, parts, *inputs, mean, rows)
    program.launch(_join_sums, 1, d_gamma, d_beta, parts, _Moments(mean, variance, eps), rows)


@overrides(normalization.data_gradient, when=_has_channels_last)
def data_gradient(
    program: CpuProgram,
    d_data: Array,
    d_out: Array,
    data: Array,
    mean: Array,
    variance: Array,
    gamma: Array,
    d_gamma: Array,
    d_beta: Array,
    part: float,
    eps: float,
    axis: int,
) -> None:
    rows, inputs = rows_of(program, data), (packed(program, d_out), packed(program, data))
    per_channel = _Moments(mean, variance, eps), gamma, d_gamma, d_beta
    with packed_output(program, d_data) as values:
        program.launch(_data_gradient, rows.tasks, values, *inputs, *per_channel, part, rows)


@helper
def _sigma(known: _Moments, channel: int, lanes: int) -> Vector:
    return sqrt(load(known.variance, channel, lanes) + known.eps)


@helper
def _merged(
    mean: Vector, squares: Vector, count: int, new_mean: Vector, new_squares: Vector, more: int
) -> tuple[Vector, Vector]:
    """The mean and the squared deviations of two sets together. No large sums cancel."""
    gap, weight = new_mean - mean, more / (count + more)
    return mean + gap * weight, squares + new_squares + gap * (count * weight) * gap


def _partial_moments(task: Task, parts: Floats, data: Floats, rows: Rows) -> None:
    (start, end), width = share(task, rows.per_task, rows.total), rows.channels
    for first in range(start, end, _BLOCK):
        last = min(first + _BLOCK, end)
        for channel in range(0, width, LANES):
            lanes, slot = width - channel, 2 * task.number * width + channel
            mean, squares = splat(0), splat(0)
            for row in range(first, last):
                mean = mean + load(data, row * width + channel, lanes)
            mean = mean / (last - first)
            for row in range(first, last):
                deviation = load(data, row * width + channel, lanes) - mean
                squares = squares + deviation * deviation
            if first > start:
                before = load(parts, slot, lanes), load(parts, slot + width, lanes)
                mean, squares = _merged(
                    before[0], before[1], first - start, mean, squares, last - first
                )
            store(parts, slot, lanes, mean)
            store(parts, slot + width, lanes, squares)


def _join_moments(task: Task, means: Floats, variances: Floats, parts: Floats, rows: Rows) -> None:
    width = rows.channels
    for channel in range(0, width, LANES):
        lanes, mean, squares = width - channel, splat(0), splat(0)
        for part in range(rows.tasks):
            slot, done = 2 * part * width + channel, part * rows.per_task
            new = load(parts, slot, lanes), load(parts, slot + width, lanes)
            more = min(rows.per_task, rows.total - done)
            mean, squares = _merged(mean, squares, done, new[0], new[1], more)
        store(means, channel, lanes, mean)
        store(variances, channel, lanes, squares / rows.total)


def _track(task: Task, running: Floats, latest: Floats, old: float, new: float, size: int) -> None:
    for i in range(size):
        running[i] = old * running[i] + new * latest[i]


def _forward(
    task: Task,
    out: Floats,
    data: Floats,
    known: _Moments,
    gamma: Floats,
    beta: Floats,
    floor: float,
    rows: Rows,
) -> None:
    (start, end), width = share(task, rows.per_task, rows.total), rows.channels
    for first in range(start, end, _BLOCK):
        for channel in range(0, width, LANES):
            lanes = width - channel
            centre, shift = load(known.mean, channel, lanes), load(beta, channel, lanes)
            gain = load(gamma, channel, lanes) / _sigma(known, channel, lanes)
            for row in range(first, min(first + _BLOCK, end)):
                i = row * width + channel
                store(
                    out, i, lanes, at_least((load(data, i, lanes) - centre) * gain + shift, floor)
                )


def _partial_sums(
    task: Task, parts: Floats, d_out: Floats, data: Floats, mean: Floats, rows: Rows
) -> None:
    (start, end), width = share(task, rows.per_task, rows.total), rows.channels
    for first in range(start, end, _BLOCK):
        for channel in range(0, width, LANES):
            lanes, slot = width - channel, 2 * task.number * width + channel
            centre, plain, weighted = load(mean, channel, lanes), splat(0), splat(0)
            for row in range(first, min(first + _BLOCK, end)):
                term = load(d_out, row * width + channel, lanes)
                plain = plain + term
                weighted = weighted + term * (load(data, row * width + channel, lanes) - centre)
            if first > start:
                plain = plain + load(parts, slot, lanes)
                weighted = weighted + load(parts, slot + width, lanes)
            store(parts, slot, lanes, plain)
            store(parts, slot + width, lanes, weighted)


def _join_sums(
    task: Task, d_gamma: Floats, d_beta: Floats, parts: Floats, known: _Moments, rows: Rows
) -> None:
    width = rows.channels
    for channel in range(0, width, LANES):
        lanes, plain, weighted = width - channel, splat(0), splat(0)
        for part in range(rows.tasks):
            plain = plain + load(parts, 2 * part * width + channel, lanes)
            weighted = weighted + load(parts, (2 * part + 1) * width + channel, lanes)
        store(d_beta, channel, lanes, plain)
        store(d_gamma, channel, lanes, weighted / _sigma(known, channel, lanes))


def _data_gradient(
    task: Task,
    d_data: Floats,
    d_out: Floats,
    data: Floats,
    known: _Moments,
    gamma: Floats,
    d_gamma: Floats,
    d_beta: Floats,
    part: float,
    rows: Rows,
) -> None:
    (start, end), width = share(task, rows.per_task, rows.total), rows.channels
    for first in range(start, end, _BLOCK):
        for channel in range(0, width, LANES):
            lanes = width - channel
            centre, sigma = load(known.mean, channel, lanes), _sigma(known, channel, lanes)
            gain = load(gamma, channel, lanes) / sigma
            slope = load(d_gamma, channel, lanes) * part / sigma
            level = load(d_beta, channel, lanes) * part
            for row in range(first, min(first + _BLOCK, end)):
                i = row * width + channel
                explained = level + slope * (load(data, i, lanes) - centre)
                store(d_data, i, lanes, gain * (load(d_out, i, lanes) - explained))
