"""Many small products, each done whole by one thread."""

import math
from collections.abc import Iterator

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.cpu.cuts import Range, in_pieces
from workbench.backend.cpu.gemm import tiles
from workbench.backend.cpu.gemm.blocks import (
    Multiplier,
    Panels,
    Shifts,
    packed_panels,
    panel_columns,
)
from workbench.backend.cpu.gemm.copying import Copier
from workbench.backend.cpu.gemm.matrix import as_matrix
from workbench.backend.cpu.gemm.product import TERMS_PER_ELEMENT, multiply
from workbench.backend.cpu.native.calls import Job
from workbench.backend.cpu.native.language import Private
from workbench.backend.cpu.program import CpuProgram

_LARGEST_RIGHT = 1 << 16  # values, which stay in the L2 cache


def multiply_stacks(program: CpuProgram, out: Array, left: Array, right: Array) -> None:
    """out = left @ right, over the same leading axes. The rows of `out` are consecutive."""
    *stack, height, width = out.shape
    depth, count = right.shape[-2], math.prod(stack)
    if count < program.threads or depth * max(width, tiles.WIDEST) > _LARGEST_RIGHT:
        for index in np.ndindex(*stack):
            multiply(
                program, as_matrix(out[index]), as_matrix(left[index]), as_matrix(right[index])
            )
        return
    starts = [as_matrix(array[..., 0, 0], 0).columns.tolist() for array in (out, left, right)]
    result, first, second = (as_matrix(array[(0,) * len(stack)]) for array in (out, left, right))
    columns, packer = panel_columns((0, width)), None
    if right.strides[-1] == right.itemsize:
        pitch = right.strides[-2] // right.itemsize
        panels = Panels(right, columns, [start for start, _ in columns], pitch)
    else:
        panels = packed_panels(Private(), columns, depth)
        packer = Copier(panels.as_matrix(depth), second)
    multiplier, whole = (
        Multiplier(result, first, panels),
        ((0, height), (0, len(columns)), (0, depth)),
    )

    def jobs(share: Range) -> Iterator[Job]:
        for number in range(*share):
            shifts = Shifts(*(offsets[number] for offsets in starts))
            if packer:
                yield from (packer.job((0, depth), part, (0, shifts.right)) for part in columns)
                shifts = shifts._replace(right=0)
            yield multiplier.job(*whole, accumulate=False, shifts=shifts)

    tasks = program.task_count(out.size * depth // TERMS_PER_ELEMENT)
    program.launch_chains(map(jobs, in_pieces((0, count), tasks)))
