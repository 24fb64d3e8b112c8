"""ReLU, tanh, sigmoid and GELU."""

import math

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.cpu.native.language import Floats, Task, share
from workbench.backend.cpu.native.target import LANES
from workbench.backend.cpu.native.vectors import at_least, exp, expm1, load, splat, store, where
from workbench.backend.cpu.program import CpuProgram, overrides
from workbench.backend.packing import packed, packed_output
from workbench.backend.reference import activation

_RELU, _TANH, _SIGMOID = range(3)
_KINDS = {"relu": _RELU, "tanh": _TANH, "sigmoid": _SIGMOID}
_MILLS_RATIO = np.array(activation.mills_ratio(4), np.float32)
_PEAK_DENSITY = 1 / math.sqrt(2 * math.pi)


@overrides(activation.forward, when=lambda out, data, kind: kind in _KINDS)
def forward(program: CpuProgram, out: Array, data: Array, kind: str) -> None:
    tasks, size = program.split_flat(out.size)
    with packed_output(program, out) as values:
        program.launch(_forward, tasks, values, packed(program, data), _KINDS[kind], size, out.size)


@overrides(activation.gradient, when=lambda d_data, d_out, out, kind: kind in _KINDS)
def gradient(program: CpuProgram, d_data: Array, d_out: Array, out: Array, kind: str) -> None:
    tasks, size = program.split_flat(out.size)
    inputs = packed(program, d_out), packed(program, out)
    with packed_output(program, d_data) as values:
        program.launch(_gradient, tasks, values, *inputs, _KINDS[kind], size, out.size)


@overrides(activation.gelu)
def gelu(program: CpuProgram, out: Array, data: Array) -> None:
    _launch_gelu(program, out, data, data, is_gradient=False)


@overrides(activation.gelu_gradient)
def gelu_gradient(program: CpuProgram, d_data: Array, d_out: Array, data: Array) -> None:
    _launch_gelu(program, d_data, d_out, data, is_gradient=True)


def _launch_gelu(
    program: CpuProgram, out: Array, factor: Array, data: Array, is_gradient: bool
) -> None:
    tasks, size = program.split_flat(out.size)
    inputs = packed(program, factor), packed(program, data), _MILLS_RATIO, len(_MILLS_RATIO)
    with packed_output(program, out) as values:
        program.launch(_gelu, tasks, values, *inputs, int(is_gradient), size, out.size)


def _forward(task: Task, out: Floats, data: Floats, kind: int, size: int, total: int) -> None:
    start, end = share(task, size, total)
    for i in range(start, end, LANES):
        x = load(data, i, end - i)
        if kind == _RELU:
            y = where(x < 0, 0, x)
        elif kind == _TANH:
            growth = expm1(x + x)
            y = growth / (growth + 2)
        else:
            y = 1 / (1 + exp(0 - x))
        store(out, i, end - i, y)


def _gradient(
    task: Task, d_data: Floats, d_out: Floats, out: Floats, kind: int, size: int, total: int
) -> None:
    start, end = share(task, size, total)
    for i in range(start, end, LANES):
        y = load(out, i, end - i)
        if kind == _RELU:
            slope = where(y > 0, 1, at_least(y, 0.0))  # keeps NaN
        elif kind == _TANH:
            slope = 1 - y * y
        else:
            slope = y * (1 - y)
        store(d_data, i, end - i, load(d_out, i, end - i) * slope)


def _gelu(
    task: Task,
    out: Floats,
    factor: Floats,
    data: Floats,
    mills_ratio: Floats,
    terms: int,
    is_gradient: int,
    size: int,
    total: int,
) -> None:
    start, end = share(task, size, total)
    for i in range(start, end, LANES):
        x = load(data, i, end - i)
        t = 4 / (4 + where(x < 0, 0 - x, x))
        ratio = splat(0.0)
        for term in range(terms):
            ratio = ratio * (t - 0.5) + mills_ratio[term]
        # Further out it would be subnormal, which is slow.
        density = where(x * x > 150, 0, exp(at_least(x * x * -0.5, -75.0)) * _PEAK_DENSITY)
        tail = ratio * t * density
        slope = where(x < 0, tail, 1 - tail)
        if is_gradient:
            slope = slope + x * density
        store(out, i, end - i, load(factor, i, end - i) * slope)
