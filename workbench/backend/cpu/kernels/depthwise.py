"""Convolution in which each filter sees one channel, a vector of channels at a time."""

import math

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.cpu.gemm.copying import sum_parts
from workbench.backend.cpu.gemm.matrix import as_matrix
from workbench.backend.cpu.kernels.links import (
    Links,
    first_pixel,
    from_windows,
    next_pixel,
    to_windows,
)
from workbench.backend.cpu.layout import transfer
from workbench.backend.cpu.native.language import Floats, Task
from workbench.backend.cpu.native.target import LANES
from workbench.backend.cpu.native.vectors import at_least, floor_for, load, splat, store
from workbench.backend.cpu.program import CpuProgram
from workbench.backend.packing import packed, packed_output
from workbench.backend.window import Window


def forward(
    program: CpuProgram,
    out: Array,
    data: Array,
    weight: Array,
    bias: Array | None,
    window: Window,
    rectify: bool,
) -> None:
    tasks, links = to_windows(program, out, data, window)
    inputs = packed(program, data), _by_tap(program, weight)
    start = np.zeros(len(weight), np.float32) if bias is None else packed(program, bias)
    floor = floor_for(rectify)
    with packed_output(program, out) as values:
        program.launch(_gather, tasks, links, values, *inputs, start, False, floor)


def data_gradient(
    program: CpuProgram, d_data: Array, d_out: Array, weight: Array, window: Window, add: bool
) -> None:
    tasks, links = from_windows(program, d_data, d_out, window)
    inputs = packed(program, d_out), _by_tap(program, weight), np.zeros(len(weight), np.float32)
    with packed_output(program, d_data, add) as values:
        program.launch(_gather, tasks, links, values, *inputs, add, -math.inf)


def weight_gradient(
    program: CpuProgram, d_weight: Array, d_out: Array, data: Array, window: Window
) -> None:
    tasks, links = to_windows(program, d_out, data, window)
    inputs = packed(program, d_out), packed(program, data)
    parts = program.scratch((tasks, d_weight[0].size, len(d_weight)))
    program.launch(_partial_gradient, tasks, links, parts, parts[0].size, *inputs)
    sum_parts(program, as_matrix(d_weight).transposed(), as_matrix(parts[0]), tasks, add=False)


def _by_tap(program: CpuProgram, weight: Array) -> Array:
    taps = program.scratch((*weight.shape[2:], len(weight)))
    transfer(program, taps, weight[:, 0].transpose(1, 2, 0))
    return taps


def _gather(
    task: Task,
    links: Links,
    out: Floats,
    source: Floats,
    weights: Floats,
    bias: Floats,
    add: int,
    floor: float,
) -> None:
    start, end, origin, pixel = first_pixel(task, links)
    for number in range(start, end):
        first, stop = links.starts[pixel], links.starts[pixel + 1]
        for channel in range(0, links.channels, LANES):
            i, lanes = number * links.channels + channel, links.channels - channel
            total = load(out, i, lanes) if add else load(bias, channel, lanes)
            for link in range(first, stop):
                weight = load(weights, links.taps[link] * links.channels + channel, lanes)
                total = total + weight * load(source, origin + links.offsets[link] + channel, lanes)
            store(out, i, lanes, at_least(total, floor))
        origin, pixel = next_pixel(links, origin, pixel)


def _partial_gradient(
    task: Task, links: Links, parts: Floats, size: int, d_out: Floats, data: Floats
) -> None:
    start, end, origin, pixel = first_pixel(task, links)
    for i in range(0, size, LANES):
        store(parts, task.number * size + i, size - i, splat(0))
    for number in range(start, end):
        for link in range(links.starts[pixel], links.starts[pixel + 1]):
            to, other = task.number * size + links.taps[link] * links.channels, links.offsets[link]
            for channel in range(0, links.channels, LANES):
                lanes = links.channels - channel
                term = load(d_out, number * links.channels + channel, lanes)
                term = term * load(data, origin + other + channel, lanes)
                store(parts, to + channel, lanes, load(parts, to + channel, lanes) + term)
        origin, pixel = next_pixel(links, origin, pixel)
