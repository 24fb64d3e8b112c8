"""Local response normalization, a pixel at a time.

What is summed over neighbouring channels goes into a row of the workspace, between zeros.
"""

from workbench.backend.arrays import Array
from workbench.backend.cpu.layout import Rows, rows_of
from workbench.backend.cpu.native.language import (
    WORKSPACE_FLOATS,
    Floats,
    Task,
    Vector,
    helper,
    share,
)
from workbench.backend.cpu.native.target import LANES
from workbench.backend.cpu.native.vectors import exp, load, log, splat, store
from workbench.backend.cpu.program import CpuProgram, overrides
from workbench.backend.packing import packed, packed_output
from workbench.backend.reference import lrn
from workbench.backend.reference.lrn import Rule


def _is_regular(out: Array, *args: Array) -> bool:
    rule = args[-1]
    fits = 2 * (out.shape[1] + 2 * rule.reach) <= WORKSPACE_FLOATS
    return bool(fits and rule.constant > 0 and rule.weight >= 0)


@overrides(lrn.forward, when=_is_regular)
def forward(program: CpuProgram, out: Array, data: Array, rule: Rule) -> None:
    pixels = rows_of(program, data)
    with packed_output(program, out) as values:
        program.launch(_forward, pixels.tasks, pixels, values, packed(program, data), rule)


@overrides(lrn.gradient, when=_is_regular)
def gradient(program: CpuProgram, d_data: Array, d_out: Array, data: Array, rule: Rule) -> None:
    inputs = packed(program, d_out), packed(program, data)
    pixels = rows_of(program, data)
    with packed_output(program, d_data) as values:
        program.launch(_gradient, pixels.tasks, pixels, values, *inputs, rule)


def _forward(task: Task, pixels: Rows, out: Floats, data: Floats, rule: Rule) -> None:
    (start, end), channels = share(task, pixels.per_task, pixels.total), pixels.channels
    _clear(task, channels + 2 * rule.reach)
    for pixel in range(start, end):
        _note_squares(task, data, pixel * channels, channels, rule)
        for channel in range(0, channels, LANES):
            i, lanes = pixel * channels + channel, channels - channel
            base = rule.constant + _neighbourhood(task, channel, lanes, rule)
            store(out, i, lanes, load(data, i, lanes) * exp(-rule.power * log(base)))


def _gradient(
    task: Task, pixels: Rows, d_data: Floats, d_out: Floats, data: Floats, rule: Rule
) -> None:
    (start, end), channels = share(task, pixels.per_task, pixels.total), pixels.channels
    second_row = channels + 2 * rule.reach
    _clear(task, 2 * second_row)
    for pixel in range(start, end):
        _note_squares(task, data, pixel * channels, channels, rule)
        for channel in range(0, channels, LANES):
            i, lanes = pixel * channels + channel, channels - channel
            base = rule.constant + _neighbourhood(task, channel, lanes, rule)
            direct = load(d_out, i, lanes) * exp(-rule.power * log(base))
            store(d_data, i, lanes, direct)
            spread = direct * load(data, i, lanes) / base
            store(task.workspace, second_row + rule.reach + channel, lanes, spread)
        for channel in range(0, channels, LANES):
            i, lanes = pixel * channels + channel, channels - channel
            indirect = load(data, i, lanes) * _neighbourhood(
                task, second_row + channel, lanes, rule
            )
            store(d_data, i, lanes, load(d_data, i, lanes) - 2 * rule.power * indirect)


@helper
def _clear(task: Task, size: int) -> None:
    for i in range(size):
        task.workspace[i] = 0


@helper
def _note_squares(task: Task, data: Floats, first: int, channels: int, rule: Rule) -> None:
    for channel in range(0, channels, LANES):
        x = load(data, first + channel, channels - channel)
        store(task.workspace, rule.reach + channel, channels - channel, x * x)


@helper
def _neighbourhood(task: Task, first: int, lanes: int, rule: Rule) -> Vector:
    total = splat(0)
    for i in range(first, first + 2 * rule.reach + 1):
        total = total + load(task.workspace, i, lanes)
    return rule.weight * total
