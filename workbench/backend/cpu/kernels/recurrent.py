"""Recurrent layers. The weight is packed once, and the threads share out the units: each keeps its
part of the weight in its own cache, and they meet once in each step."""

from collections.abc import Iterator
from typing import Any

from workbench.backend.arrays import Array
from workbench.backend.cpu.cuts import Range, in_blocks, in_pieces
from workbench.backend.cpu.gemm.blocks import (
    Multiplier,
    Shifts,
    packed_panels,
    packed_size,
    panel_columns,
)
from workbench.backend.cpu.gemm.matrix import as_matrix
from workbench.backend.cpu.gemm.product import TERMS_PER_ELEMENT, pack
from workbench.backend.cpu.kernels.formulas import Evaluator
from workbench.backend.cpu.native.calls import Job
from workbench.backend.cpu.native.target import LANES
from workbench.backend.cpu.program import CpuProgram, overrides
from workbench.backend.formula import trace
from workbench.backend.packing import packed
from workbench.backend.program import Kernel
from workbench.backend.reference import recurrent
from workbench.backend.reference.recurrent import Sweep, parts
from workbench.backend.walk import axes_of

_DEPTH = 256  # that a tile sums over at a time


def _has_rows(*args: Any) -> bool:
    """Only the weight, the bias and the lengths may have any layout."""
    return all(a.strides[2] == a.itemsize for a in args if getattr(a, "ndim", 0) == 3)


@overrides(recurrent.forward, when=_has_rows)
def forward(
    program: CpuProgram,
    out: Array,
    gates: Array,
    before: Array,
    memory: Array,
    weight: Array,
    bias: Array,
    lengths: Array | None,
    sweep: Sweep,
    *states: Array,
) -> None:
    reach, (first, *cell) = sweep.reach(lengths, out), (state[sweep.layer] for state in states)
    gates, (batch, size) = sweep.in_order(gates), first.shape
    # Other threads may still be reading a step's hidden state, so the next gets a place of its own.
    hidden, share = program.scratch((len(gates) + 1, batch, size)), program.scratch(gates.shape[1:])
    product = _Product(program, share, hidden, weight.T, size, packed(program, bias))
    written = sweep.own_columns(out, size), sweep.in_order(before), sweep.in_order(memory)
    through = parts(gates, size), parts(share, size), (hidden[:-1], *cell), (hidden[1:], *cell)
    cells = _evaluator(recurrent.step, sweep.mode, *written, *through, reach)
    program.copy(hidden[0], first)
    for t in range(len(gates)):
        rows = t * batch, (t + 1) * batch
        program.launch_chains([*product.jobs(t, u), cells.job(rows, u)] for u in product.units)
    program.copy(first, hidden[-1])


@overrides(recurrent.gradient, when=_has_rows)
def gradient(
    program: CpuProgram,
    d_gates: Array,
    d_recurrent: Array,
    d_out: Array,
    gates: Array,
    before: Array,
    memory: Array,
    weight: Array,
    lengths: Array | None,
    sweep: Sweep,
    *d_states: Array,
) -> None:
    reach, d_now = sweep.reach(lengths, d_out), [d_state[sweep.layer] for d_state in d_states]
    (batch, size), steps = d_now[0].shape, gates.shape[sweep.time_axis]
    wide = (parts(sweep.in_order(array), size) for array in (d_gates, d_recurrent, gates))
    narrow = sweep.own_columns(d_out, size), sweep.in_order(before), sweep.in_order(memory)
    cells = _evaluator(recurrent.step_back, sweep.mode, *wide, *narrow, d_now, reach)
    product = _Product(program, d_now[0], sweep.in_order(d_recurrent), weight, size, None)

    def jobs(t: int, units: Range) -> Iterator[Job]:
        if t < steps:
            yield from product.jobs(t, units)
        if t > 0:
            yield cells.job(((t - 1) * batch, t * batch), units)

    for t in range(steps, -1, -1):
        program.launch_chains(jobs(t, units) for units in product.units)


class _Product:
    """out = left[t] @ right + bias, or without a bias out += left[t] @ right. The columns of `out`
    are one or more runs of `size` units."""

    def __init__(
        self, program: CpuProgram, out: Array, left: Array, right: Array, size: int, bias: Any
    ) -> None:
        (depth, width), terms = right.shape, len(out) * right.size
        tasks = min(program.task_count(terms // TERMS_PER_ELEMENT), program.threads)
        self.units = in_pieces((0, size), tasks, LANES)
        columns: list[Range] = []
        self._panels: dict[Range, Range] = {}
        for first, end in self.units:
            runs = [(run + first, run + end) for run in range(0, width, size)]
            own = [panel for run in runs for panel in panel_columns(run)]
            self._panels[first, end] = len(columns), len(columns) + len(own)
            columns += own
        panels = packed_panels(program.scratch((packed_size(columns, depth),)), columns, depth)
        pack(program, panels, as_matrix(right))
        self._multiplier = Multiplier(as_matrix(out), as_matrix(left[0]), panels, bias)
        self._rows, self._slices = (0, len(out)), in_blocks((0, depth), _DEPTH)
        self._adds, self._step = bias is None, left.strides[0] // left.itemsize

    def jobs(self, t: int, units: Range) -> Iterator[Job]:
        shifts = Shifts(left=t * self._step)
        for k in self._slices:
            adds = self._adds or k[0] > 0
            yield self._multiplier.job(self._rows, self._panels[units], k, adds, shifts=shifts)


def _evaluator(kernel: Kernel, *args: Any) -> Evaluator:
    """Its rows are each sample of each step, and its columns the units."""
    formula, numbers, _, arrays = trace(kernel, *args)
    return Evaluator(formula, numbers, arrays, axes_of(arrays))
