"""Pooling, a vector of channels at a time.

In both directions each pixel gathers from those that it is linked to, so that there is nothing to
pad or to clear, and each result is written once.
"""

from typing import NamedTuple

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.cpu.layout import packed, packed_output
from workbench.backend.cpu.native.language import Floats, Ints, Task, helper, share
from workbench.backend.cpu.native.target import LANES
from workbench.backend.cpu.native.vectors import load, splat, store, where
from workbench.backend.cpu.program import CpuProgram, overrides
from workbench.backend.reference import pooling
from workbench.backend.reference.patches import patches_of
from workbench.backend.window import Window

_LOWEST = np.finfo(np.float32).min


class _Links(NamedTuple):
    """Pixel p of each image has the links from `starts[p]` to `starts[p + 1]`."""

    starts: Ints
    offsets: Ints  # of the other pixel, within its image
    tags: Floats  # the number of the tap, or a weight
    other_image: int  # the size of one
    pixels: int  # in one image
    channels: int
    per_task: int
    total: int


@overrides(pooling.maximum)
def maximum(program: CpuProgram, out: Array, winners: Array, data: Array, window: Window) -> None:
    windows, pixels, taps = _incidence(data.shape, window)
    tasks, links = _links(program, out, data, windows, pixels, taps)
    with packed_output(program, out) as values, packed_output(program, winners) as won:
        program.launch(_maximum, tasks, links, values, won, packed(program, data))


@overrides(pooling.maximum_gradient)
def maximum_gradient(
    program: CpuProgram,
    d_data: Array,
    d_out: Array,
    winners: Array,
    window: Window,
    add: bool = False,
) -> None:
    windows, pixels, taps = _incidence(d_data.shape, window)
    tasks, links = _links(program, d_data, d_out, pixels, windows, taps)
    inputs = packed(program, d_out), packed(program, winners)
    with packed_output(program, d_data, add) as values:
        program.launch(_maximum_gradient, tasks, links, values, *inputs, add)


@overrides(pooling.total)
def total(program: CpuProgram, out: Array, data: Array, window: Window, divide_by: str) -> None:
    windows, pixels, _ = _incidence(data.shape, window)
    tasks, links = _links(program, out, data, windows, pixels, np.ones(len(pixels)))
    divisors = pooling.divisors(data, window, divide_by)
    with packed_output(program, out) as values:
        program.launch(_weighted_sum, tasks, links, values, packed(program, data), divisors, False)


@overrides(pooling.total_gradient)
def total_gradient(
    program: CpuProgram,
    d_data: Array,
    d_out: Array,
    window: Window,
    divide_by: str,
    add: bool = False,
) -> None:
    windows, pixels, _ = _incidence(d_data.shape, window)
    weights = 1 / pooling.divisors(d_data, window, divide_by).ravel()[windows]
    tasks, links = _links(program, d_data, d_out, pixels, windows, weights)
    ones = np.ones(links.pixels, np.float32)
    with packed_output(program, d_data, add) as values:
        program.launch(_weighted_sum, tasks, links, values, packed(program, d_out), ones, add)


def _incidence(shape: Shape, window: Window) -> tuple[Ints, Ints, Ints]:
    """For each tap that falls on a real pixel of an image: the window, the pixel and the tap."""
    numbers = np.arange(shape[2] * shape[3]).reshape(1, 1, *shape[2:])
    covered = patches_of(numbers, window, -1).reshape(-1, window.kernel[0] * window.kernel[1])
    windows, taps = np.nonzero(covered >= 0)
    return windows, covered[windows, taps], taps


def _links(
    program: CpuProgram, out: Array, source: Array, own: Ints, others: Ints, tags: Floats
) -> tuple[int, _Links]:
    (images, channels, height, width), order = out.shape, np.argsort(own, kind="stable")
    starts = np.searchsorted(own[order], np.arange(height * width + 1))
    tables = starts.astype(np.int64), others[order] * np.int64(channels), tags[order].astype("f4")
    total = images * height * width
    tasks, per_task = program.split(total, channels * (1 + len(own) // (height * width)))
    return tasks, _Links(*tables, source[0].size, height * width, channels, per_task, total)


@helper
def _next(links: _Links, origin: int, pixel: int) -> tuple[int, int]:
    """Where the other image starts, and the pixel's number in its own, after one step."""
    return (origin + links.other_image, 0) if pixel + 1 == links.pixels else (origin, pixel + 1)


def _maximum(task: Task, links: _Links, out: Floats, winners: Floats, data: Floats) -> None:
    start, end = share(task, links.per_task, links.total)
    origin, pixel = start // links.pixels * links.other_image, start % links.pixels
    for number in range(start, end):
        first, stop = links.starts[pixel], links.starts[pixel + 1]
        for channel in range(0, links.channels, LANES):
            lanes, best, winner = links.channels - channel, splat(_LOWEST), splat(0)
            if first < stop:
                best = load(data, origin + links.offsets[first] + channel, lanes)
                winner = splat(links.tags[first])
            for link in range(first + 1, stop):
                value = load(data, origin + links.offsets[link] + channel, lanes)
                better = (value > best) | (value != value)  # NaN wins, to stay visible
                best, winner = where(better, value, best), where(better, links.tags[link], winner)
            store(out, number * links.channels + channel, lanes, best)
            store(winners, number * links.channels + channel, lanes, winner)
        origin, pixel = _next(links, origin, pixel)


def _maximum_gradient(
    task: Task, links: _Links, d_data: Floats, d_out: Floats, winners: Floats, add: int
) -> None:
    start, end = share(task, links.per_task, links.total)
    origin, pixel = start // links.pixels * links.other_image, start % links.pixels
    for number in range(start, end):
        first, stop = links.starts[pixel], links.starts[pixel + 1]
        for channel in range(0, links.channels, LANES):
            i, lanes = number * links.channels + channel, links.channels - channel
            total = load(d_data, i, lanes) if add else splat(0)
            for link in range(first, stop):
                other = origin + links.offsets[link] + channel
                has_lost = load(winners, other, lanes) != links.tags[link]
                total = total + where(has_lost, 0, load(d_out, other, lanes))
            store(d_data, i, lanes, total)
        origin, pixel = _next(links, origin, pixel)


def _weighted_sum(
    task: Task, links: _Links, out: Floats, source: Floats, divisors: Floats, add: int
) -> None:
    start, end = share(task, links.per_task, links.total)
    origin, pixel = start // links.pixels * links.other_image, start % links.pixels
    for number in range(start, end):
        first, stop, divisor = links.starts[pixel], links.starts[pixel + 1], divisors[pixel]
        for channel in range(0, links.channels, LANES):
            i, lanes = number * links.channels + channel, links.channels - channel
            total = load(out, i, lanes) if add else splat(0)
            for link in range(first, stop):
                value = load(source, origin + links.offsets[link] + channel, lanes)
                total = total + links.tags[link] * value
            store(out, i, lanes, total / divisor)
        origin, pixel = _next(links, origin, pixel)
