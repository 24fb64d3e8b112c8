"""ReLU, tanh and sigmoid."""

from workbench.backend.arrays import Array
from workbench.backend.cpu.native.language import Floats, Task, share
from workbench.backend.cpu.native.target import LANES
from workbench.backend.cpu.native.vectors import at_least, exp, expm1, load, store, where
from workbench.backend.cpu.program import CpuProgram, overrides
from workbench.backend.packing import packed, packed_output
from workbench.backend.reference import activation

_RELU, _TANH, _SIGMOID = range(3)
_KINDS = {"relu": _RELU, "tanh": _TANH, "sigmoid": _SIGMOID}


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
