"""Writes the loops that work out a formula for one row of its arrays.

Each sum or maximum takes a loop of its own, which computes again what it needs rather than store
it. The last loop writes the results.
"""

import contextlib
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from llvmlite import ir

from workbench.backend.cpu.native import llvm_ir
from workbench.backend.cpu.native.arithmetic import combined, converted
from workbench.backend.cpu.native.functions import COMPARISONS, FUNCTIONS, maximum
from workbench.backend.cpu.native.language import Builder, Constant, Floats, primitive
from workbench.backend.cpu.native.llvm_ir import F32, F64, I32, I64, VECTOR
from workbench.backend.cpu.native.target import LANES
from workbench.backend.cpu.native.translator import called
from workbench.backend.cpu.native.vectors import first_lanes, load, store, where
from workbench.backend.formula import NUMBER, READ, REDUCTIONS, Formula

_SUMS = ir.VectorType(F64, LANES)  # so that a long row loses no digits


class Operand(NamedTuple):
    data: Floats
    strides: tuple[int, ...]  # of the axes that count the rows
    varies: Constant  # along a row


@primitive
def evaluate_row(
    b: Builder, formula: Formula, numbers: Any, operands: Any, sides: Any, row: int, columns: Any
) -> None:
    indices = []
    for side in sides[:0:-1]:
        indices.append(b.urem(row, side))
        row = b.udiv(row, side)
    starts = [operand.data for operand in operands]
    for axis, index in enumerate([row, *indices[::-1]][: len(sides)]):
        steps = (b.mul(index, operand.strides[axis]) for operand in operands)
        starts = [b.gep(start, [step]) for start, step in zip(starts, steps, strict=True)]
    _Row(b, formula, numbers, starts, [operand.varies for operand in operands], columns).write()


class _Row:
    def __init__(
        self, b: Builder, formula: Formula, numbers: Any, starts: Any, varies: Any, columns: Any
    ) -> None:
        self._b, self._formula, self._numbers = b, formula, numbers
        self._starts, self._varies, self._columns = starts, varies, columns
        self._fixed: dict[int, Any] = {}  # the values of the steps that do not vary along the row

    def write(self) -> None:
        b = self._b
        for position, (function, operands) in enumerate(self._formula.steps):
            if function == NUMBER:
                self._fixed[position] = converted(b, self._numbers[operands[0]], VECTOR)
            elif function in REDUCTIONS:
                self._fixed[position] = converted(b, self._reduced(function, *operands), VECTOR)
            elif function == READ:
                if not self._varies[operands[0]]:
                    self._fixed[position] = converted(b, b.load(self._starts[operands[0]]), VECTOR)
            elif all(operand in self._fixed for operand in operands):
                self._fixed[position] = self._applied(function, [self._fixed[o] for o in operands])
        results, (first, end) = list(self._formula.results), self._columns
        with self._vectors(first, end, []) as (column, count, _):
            for array, value in enumerate(self._values(results, column, count)):
                place = (column, count) if self._varies[array] else (0, 1)
                called(b, store, self._starts[array], *place, value)

    def _reduced(self, function: str, step: int) -> Any:
        b, is_sum = self._b, function == "sum"
        neutral = VECTOR([0 if is_sum else -math.inf] * LANES)

        def joined(first: Any, second: Any) -> Any:
            return b.fadd(first, second) if is_sum else called(b, maximum, first, second)

        def widened(value: Any) -> Any:
            return b.fpext(value, _SUMS) if is_sum else value

        # Only the last vector gets a mask, which without AVX-512 costs more than the sum itself.
        (first, end), start = self._columns, widened(neutral)
        last = b.sub(end, b.add(b.srem(b.sub(b.sub(end, first), I64(1)), I64(LANES)), I64(1)))
        b.store(start, so_far := llvm_ir.variable(b, start.type))
        with b.if_then(b.icmp_signed("<", first, last)):
            with self._vectors(first, last, [start]) as (column, _, carried):
                carried[0] = joined(carried[0], widened(*self._values([step], column, I64(LANES))))
            b.store(carried[0], so_far)
        count = b.sub(end, last)
        rest = b.select(first_lanes(b, count), *self._values([step], last, count), neutral)
        total, distance = joined(b.load(so_far), widened(rest)), LANES
        while distance := distance // 2:
            partners = [lane ^ distance for lane in range(LANES)]
            total = joined(total, llvm_ir.shuffle(b, total, total, partners))
        return converted(b, b.extract_element(total, I32(0)), F32)

    @contextlib.contextmanager
    def _vectors(
        self, first: Any, end: Any, initial: list[Any]
    ) -> Iterator[tuple[Any, Any, list[Any]]]:
        """A loop over columns. Yields the column, how many are left, and what it carries."""
        b = self._b
        times = b.udiv(b.add(b.sub(end, first), I64(LANES - 1)), I64(LANES))
        with llvm_ir.repeat(b, times, initial) as (number, carried):
            column = b.add(first, b.mul(number, I64(LANES)))
            yield column, b.sub(end, column), carried

    def _values(self, wanted: list[int], column: Any, count: Any) -> list[Any]:
        steps, values, needed = self._formula.steps, dict(self._fixed), set(wanted)
        for position in range(max(wanted), -1, -1):
            if position in needed and position not in values and steps[position].function != READ:
                needed.update(steps[position].operands)
        for position in sorted(needed - values.keys()):
            function, operands = steps[position]
            if function == READ:
                values[position] = called(self._b, load, self._starts[operands[0]], column, count)
            else:
                values[position] = self._applied(function, [values[o] for o in operands])
        return [values[position] for position in wanted]

    def _applied(self, function: str, operands: list[Any]) -> Any:
        b = self._b
        if function in COMPARISONS:
            return called(b, where, combined(b, COMPARISONS[function], *operands), 1, 0)
        return called(b, FUNCTIONS[function], *operands)
