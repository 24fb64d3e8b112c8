"""Factors in bfloat16.

The processor multiplies two pairs of them and adds both products to a float32. A pair takes the
room of one float32, so a product of pairs is an ordinary one of half the depth, with another tile.
Which terms make a pair does not matter, so the first half of an axis is paired with the second.
"""

import math

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.cpu.native.target import HAS_BFLOAT16
from workbench.backend.cpu.program import CpuProgram
from workbench.backend.formula import READ, Formula, Step
from workbench.backend.reference import formulas

_PAIR = Formula((Step(READ, (1,)), Step(READ, (2,)), Step("pair", (0, 1))), (2,))
_ZERO = np.zeros(1, np.float32)


def multiplies_pairs(program: CpuProgram) -> bool:
    return program.precision == "bfloat16" and HAS_BFLOAT16


def as_factor(program: CpuProgram, array: Array, summed_axis: int | None) -> Array:
    """At the program's precision: in pairs along the `summed_axis`, or without one only rounded."""
    if program.precision != "bfloat16":
        return array
    if summed_axis is None:  # beside a low half of 0, the high one reads as a float32
        rounded = _room_like(program, array, array.shape)
        program.add(formulas.evaluate, _PAIR, (), None, rounded, _ZERO, array)
        return rounded
    shape = list(array.shape)
    half = shape[summed_axis] = math.ceil(shape[summed_axis] / 2)
    pairs = _room_like(program, array, shape)
    target, source = (np.moveaxis(a, summed_axis, 0) for a in (pairs, array))
    whole = len(source) - half
    for part, high in (slice(whole), source[half:]), (slice(whole, half), _ZERO):
        if target[part].size:
            program.add(formulas.evaluate, _PAIR, (), None, target[part], source[part], high)
    return pairs


def _room_like(program: CpuProgram, array: Array, shape: list[int]) -> Array:
    """With its axes in the same order in memory."""
    order = np.argsort([-abs(stride) for stride in array.strides], kind="stable")
    flat = program.scratch((math.prod(shape),))
    return flat.reshape([shape[axis] for axis in order]).transpose(np.argsort(order))
