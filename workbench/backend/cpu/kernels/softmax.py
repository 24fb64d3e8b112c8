"""Softmax and the gradient of its cross-entropy."""

from workbench.backend.arrays import Array
from workbench.backend.cpu.native.language import Floats, Task, share
from workbench.backend.cpu.native.target import LANES
from workbench.backend.cpu.native.vectors import exp, load, store
from workbench.backend.cpu.program import CpuProgram, overrides
from workbench.backend.packing import packed, packed_output
from workbench.backend.reference import softmax


@overrides(softmax.forward, when=lambda out, scores, axis: (out.ndim, axis) == (2, 1))
def forward(program: CpuProgram, out: Array, scores: Array, axis: int) -> None:
    tasks, size = program.split(*out.shape)
    with packed_output(program, out) as values:
        program.launch(_forward, tasks, values, packed(program, scores), size, *out.shape)


@overrides(softmax.loss_gradient, when=lambda out, *others: (out.ndim, others[2]) == (2, 1))
def loss_gradient(
    program: CpuProgram,
    d_scores: Array,
    probabilities: Array,
    labels: Array,
    axis: int,
    scale: float,
    smoothing: float,
) -> None:
    rows, classes = d_scores.shape
    tasks, size = program.split(rows, classes)
    inputs = packed(program, probabilities), packed(program, labels)
    targets = 1 - smoothing, smoothing / max(classes - 1, 1)
    with packed_output(program, d_scores) as values:
        program.launch(_loss_gradient, tasks, values, *inputs, scale, *targets, size, rows, classes)


def _forward(task: Task, out: Floats, scores: Floats, size: int, rows: int, classes: int) -> None:
    first_row, end_row = share(task, size, rows)
    for row in range(first_row, end_row):
        start, end = row * classes, (row + 1) * classes
        highest, total = scores[start], 0.0
        for i in range(start, end):
            highest = scores[i] if scores[i] > highest else highest
        for i in range(start, end, LANES):
            store(out, i, end - i, exp(load(scores, i, end - i) - highest))
        for i in range(start, end):
            total += out[i]
        for i in range(start, end, LANES):
            store(out, i, end - i, load(out, i, end - i) / total)


def _loss_gradient(
    task: Task,
    d_scores: Floats,
    probabilities: Floats,
    labels: Floats,
    scale: float,
    right: float,
    wrong: float,
    size: int,
    rows: int,
    classes: int,
) -> None:
    start, end = share(task, size, rows)
    for row in range(start, end):
        for column in range(classes):
            i, is_label = row * classes + column, column <= labels[row] < column + 1
            d_scores[i] = scale * (probabilities[i] - (right if is_label else wrong))
