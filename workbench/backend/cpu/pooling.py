"""Pooling, a vector of channels at a time."""

from typing import NamedTuple

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.cpu.layout import packed, packed_output, padded, padded_sums
from workbench.backend.cpu.matrix import Matrix, as_matrix
from workbench.backend.cpu.native.language import Floats, Task, share
from workbench.backend.cpu.native.target import LANES
from workbench.backend.cpu.native.vectors import load, splat, store, where
from workbench.backend.cpu.program import CpuProgram, overrides
from workbench.backend.reference import pooling
from workbench.backend.window import Window


class _Windows(NamedTuple):
    """A row of `corners` is one window, and a column one tap, both at channel 0."""

    corners: Matrix
    total: int
    taps: int
    channels: int
    per_task: int


@overrides(pooling.maximum)
def maximum(program: CpuProgram, out: Array, winners: Array, data: Array, window: Window) -> None:
    images = padded(program, data, window, float(np.finfo(np.float32).min))
    with packed_output(program, out) as values, packed_output(program, winners) as taps:
        program.launch(_maximum, *_windows(program, images, window, out), values, taps)


@overrides(pooling.maximum_gradient)
def maximum_gradient(
    program: CpuProgram, d_data: Array, d_out: Array, winners: Array, window: Window
) -> None:
    inputs = packed(program, d_out), packed(program, winners)
    with padded_sums(program, d_data, window) as sums:
        program.launch(_maximum_gradient, *_windows(program, sums, window, d_out), *inputs)


@overrides(pooling.total)
def total(program: CpuProgram, out: Array, data: Array, window: Window, divide_by: str) -> None:
    images, divisors = padded(program, data, window, 0), pooling.divisors(data, window, divide_by)
    with packed_output(program, out) as values:
        tasks, windows = _windows(program, images, window, out)
        program.launch(_total, tasks, windows, values, divisors, divisors.size)


@overrides(pooling.total_gradient)
def total_gradient(
    program: CpuProgram, d_data: Array, d_out: Array, window: Window, divide_by: str
) -> None:
    shares, divisors = packed(program, d_out), pooling.divisors(d_data, window, divide_by)
    with padded_sums(program, d_data, window) as sums:
        tasks, windows = _windows(program, sums, window, d_out)
        program.launch(_total_gradient, tasks, windows, shares, divisors, divisors.size)


def _windows(
    program: CpuProgram, images: Array, window: Window, out: Array
) -> tuple[int, _Windows]:
    """Tasks take whole images, since the windows of one image may overlap."""
    corners = as_matrix(window.patches(images, out.shape[2:])[:, 0], 3)
    tasks, images_each = program.split(len(images), images[0].size)
    return tasks, _Windows(corners, *corners.shape, out.shape[1], images_each * out[0, 0].size)


def _maximum(task: Task, windows: _Windows, out: Floats, winners: Floats) -> None:
    (data, corners, taps), channels = windows.corners, windows.channels
    start, end = share(task, windows.per_task, windows.total)
    for pixel in range(start, end):
        for channel in range(0, channels, LANES):
            origin, lanes = corners[pixel] + channel, channels - channel
            best, winner = load(data, origin, lanes), splat(0)
            for tap in range(1, windows.taps):
                value = load(data, origin + taps[tap], lanes)
                better = (value > best) | (value != value)  # NaN wins, to stay visible
                best, winner = where(better, value, best), where(better, tap, winner)
            store(out, pixel * channels + channel, lanes, best)
            store(winners, pixel * channels + channel, lanes, winner)


def _maximum_gradient(task: Task, windows: _Windows, d_out: Floats, winners: Floats) -> None:
    (d_data, corners, taps), channels = windows.corners, windows.channels
    start, end = share(task, windows.per_task, windows.total)
    for pixel in range(start, end):
        corner = corners[pixel]
        for channel in range(channels):
            i = pixel * channels + channel
            d_data[corner + taps[int(winners[i])] + channel] += d_out[i]


def _total(task: Task, windows: _Windows, out: Floats, divisors: Floats, per_image: int) -> None:
    (data, corners, taps), channels = windows.corners, windows.channels
    start, end = share(task, windows.per_task, windows.total)
    for pixel in range(start, end):
        divisor = divisors[pixel % per_image]
        for channel in range(0, channels, LANES):
            origin, lanes = corners[pixel] + channel, channels - channel
            sums = splat(0)
            for tap in range(windows.taps):
                sums = sums + load(data, origin + taps[tap], lanes)
            store(out, pixel * channels + channel, lanes, sums / divisor)


def _total_gradient(
    task: Task, windows: _Windows, d_out: Floats, divisors: Floats, per_image: int
) -> None:
    (d_data, corners, taps), channels = windows.corners, windows.channels
    start, end = share(task, windows.per_task, windows.total)
    for pixel in range(start, end):
        divisor = divisors[pixel % per_image]
        for channel in range(0, channels, LANES):
            origin, lanes = corners[pixel] + channel, channels - channel
            term = load(d_out, pixel * channels + channel, lanes) / divisor
            for tap in range(windows.taps):
                at = origin + taps[tap]
                store(d_data, at, lanes, load(d_data, at, lanes) + term)
