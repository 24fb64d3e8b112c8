"""Pooling, a vector of channels at a time."""

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.cpu.kernels.links import (
    Links,
    first_pixel,
    from_windows,
    next_pixel,
    to_windows,
)
from workbench.backend.cpu.native.language import Floats, Task
from workbench.backend.cpu.native.target import LANES
from workbench.backend.cpu.native.vectors import load, splat, store, where
from workbench.backend.cpu.program import CpuProgram, overrides
from workbench.backend.packing import packed, packed_output
from workbench.backend.reference import pooling
from workbench.backend.window import Window

_LOWEST = np.finfo(np.float32).min


@overrides(pooling.maximum)
def maximum(program: CpuProgram, out: Array, winners: Array, data: Array, window: Window) -> None:
    tasks, links = to_windows(program, out, data, window)
    inputs = packed(program, data), links.taps.astype(np.float32)
    with packed_output(program, out) as values, packed_output(program, winners) as won:
        program.launch(_maximum, tasks, links, values, won, *inputs)


@overrides(pooling.maximum_gradient)
def maximum_gradient(
    program: CpuProgram,
    d_data: Array,
    d_out: Array,
    winners: Array,
    window: Window,
    add: bool = False,
) -> None:
    tasks, links = from_windows(program, d_data, d_out, window)
    inputs = packed(program, d_out), packed(program, winners), links.taps.astype(np.float32)
    with packed_output(program, d_data, add) as values:
        program.launch(_maximum_gradient, tasks, links, values, *inputs, add)


@overrides(pooling.total)
def total(program: CpuProgram, out: Array, data: Array, window: Window, divide_by: str) -> None:
    tasks, links = to_windows(program, out, data, window)
    factors = np.ones(len(links.taps), np.float32), pooling.divisors(data, window, divide_by)
    with packed_output(program, out) as values:
        program.launch(_weighted_sum, tasks, links, values, packed(program, data), *factors, False)


@overrides(pooling.total_gradient)
def total_gradient(
    program: CpuProgram,
    d_data: Array,
    d_out: Array,
    window: Window,
    divide_by: str,
    add: bool = False,
) -> None:
    tasks, links = from_windows(program, d_data, d_out, window)
    weights = 1 / pooling.divisors(d_data, window, divide_by).ravel()
    factors = weights[links.offsets // links.channels], np.ones(links.pixels, np.float32)
    with packed_output(program, d_data, add) as values:
        program.launch(_weighted_sum, tasks, links, values, packed(program, d_out), *factors, add)


def _maximum(
    task: Task, links: Links, out: Floats, winners: Floats, data: Floats, taps: Floats
) -> None:
    start, end, origin, pixel = first_pixel(task, links)
    for number in range(start, end):
        first, stop = links.starts[pixel], links.starts[pixel + 1]
        for channel in range(0, links.channels, LANES):
            lanes, best, winner = links.channels - channel, splat(_LOWEST), splat(0)
            if first < stop:
                best = load(data, origin + links.offsets[first] + channel, lanes)
                winner = splat(taps[first])
            for link in range(first + 1, stop):
                value = load(data, origin + links.offsets[link] + channel, lanes)
                better = (value > best) | (value != value)  # NaN wins, to stay visible
                best, winner = where(better, value, best), where(better, taps[link], winner)
            store(out, number * links.channels + channel, lanes, best)
            store(winners, number * links.channels + channel, lanes, winner)
        origin, pixel = next_pixel(links, origin, pixel)


def _maximum_gradient(
    task: Task, links: Links, d_data: Floats, d_out: Floats, winners: Floats, taps: Floats, add: int
) -> None:
    start, end, origin, pixel = first_pixel(task, links)
    for number in range(start, end):
        first, stop = links.starts[pixel], links.starts[pixel + 1]
        for channel in range(0, links.channels, LANES):
            i, lanes = number * links.channels + channel, links.channels - channel
            total = load(d_data, i, lanes) if add else splat(0)
            for link in range(first, stop):
                other = origin + links.offsets[link] + channel
                has_lost = load(winners, other, lanes) != taps[link]
                total = total + where(has_lost, 0, load(d_out, other, lanes))
            store(d_data, i, lanes, total)
        origin, pixel = next_pixel(links, origin, pixel)


def _weighted_sum(
    task: Task,
    links: Links,
    out: Floats,
    source: Floats,
    weights: Floats,
    divisors: Floats,
    add: int,
) -> None:
    start, end, origin, pixel = first_pixel(task, links)
    for number in range(start, end):
        first, stop, divisor = links.starts[pixel], links.starts[pixel + 1], divisors[pixel]
        for channel in range(0, links.channels, LANES):
            i, lanes = number * links.channels + channel, links.channels - channel
            total = load(out, i, lanes) if add else splat(0)
            for link in range(first, stop):
                value = load(source, origin + links.offsets[link] + channel, lanes)
                total = total + weights[link] * value
            store(out, i, lanes, total / divisor)
        origin, pixel = next_pixel(links, origin, pixel)
