"""Winograd's transforms: Y = M X Mᵀ for a small square X whose cells are rows of channels.

Convolving is multiplying polynomials, which takes one multiplication for each point where both
factors are evaluated. Correlation is the transpose of that, so with Vandermonde matrices V,

    outputs  = Vᵀ  (V·taps      ⊙ V⁻ᵀ·inputs)
    d_taps   = Vᵀ  (V·d_outputs ⊙ V⁻ᵀ·inputs)
    d_inputs = V⁻¹ (V·taps      ⊙ V·d_outputs)
"""

from typing import Any, NamedTuple

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.cpu.cuts import Range, length
from workbench.backend.cpu.native import llvm_ir
from workbench.backend.cpu.native.cache import address_of_routine
from workbench.backend.cpu.native.calls import Job, NativeCall
from workbench.backend.cpu.native.language import (
    Builder,
    Floats,
    Ints,
    Private,
    Task,
    helper,
    primitive,
)
from workbench.backend.cpu.native.llvm_ir import F32, FLOATS, I64, INTS, VOID
from workbench.backend.cpu.native.target import LANES
from workbench.backend.cpu.native.vectors import floor_for

EVALUATE, SPREAD, COLLECT, INTERPOLATE = range(4)
"""M is V or V⁻ᵀ on the way in, and Vᵀ or V⁻¹ on the way out."""

_WAYS_OUT = COLLECT, INTERPOLATE

OUTSIDE = -1
"""The offset of a cell that reads as zero, or is not written."""

# Infinity is the last point. The usual 0, ±1 and ±2 would round twice as much.
_POINTS = {4: (0, 1, -1), 6: (0, 5 / 8, -5 / 8, 3 / 2, -3 / 2)}

TILE_SIDES = tuple(_POINTS)


class Form(NamedTuple):
    """A kind of transform, for polynomials of so many `terms` at `side` points."""

    kind: int
    side: int
    terms: int


class Squares(NamedTuple):
    """Square n is number n % per_image of image n // per_image. `cells` has its offsets there."""

    data: Floats
    cells: Ints
    size: int
    per_image: int
    image_pitch: int


class _Square(NamedTuple):
    data: Floats
    start: int
    cells: Ints
    first_cell: int
    outside: Floats  # stands in for such cells


class _Share(NamedTuple):
    routine: int
    first: int
    end: int
    vectors: int
    source_shift: int
    target_shift: int
    channel: int


class _Ending(NamedTuple):
    bias: Floats
    accumulate: int
    floor: float


class Transform:
    """Makes the jobs of one transform.

    The start of the private workspace takes what is written outside, a row of `channels` long.
    Only the ways out add to a bias or to their target, and rectify.
    """

    def __init__(
        self,
        form: Form,
        target: Squares,
        source: Squares,
        channels: int,
        bias: Array | None = None,
        rectify: bool = False,
        add: bool = False,
    ) -> None:
        self._form, zeros = form, np.zeros(channels, np.float32)
        ending = _Ending(zeros if bias is None else bias, add, floor_for(rectify))
        self._call = NativeCall(_transform, target, source, zeros, Private(), ending)

    def jobs(
        self, squares: Range, channels: Range, target_shift: int = 0, source_shift: int = 0
    ) -> list[Job]:
        whole, rest = divmod(length(channels), LANES)
        pieces = (channels[0], whole, LANES), (channels[1] - rest, 1, rest)
        return [
            Job(self._call, _Share(routine, *squares, count, source_shift, target_shift, channel))
            for channel, count, lanes in pieces
            if count and lanes
            for routine in [address_of_routine(_emit_transform, *self._form, lanes)]
        ]


def _transform(
    task: Task,
    target: Squares,
    source: Squares,
    zeros: Floats,
    nowhere: Floats,
    ending: _Ending,
    share: _Share,
) -> None:
    for square in range(share.first, share.end):
        writing = _locate(target, square, share.target_shift + share.channel, nowhere)
        reading = _locate(source, square, share.source_shift + share.channel, zeros)
        _call_routine(share, writing, reading, ending)


@helper
def _locate(squares: Squares, square: int, shift: int, outside: Floats) -> _Square:
    image, number = divmod(square, squares.per_image)
    start = shift + image * squares.image_pitch
    return _Square(squares.data, start, squares.cells, number * squares.size, outside)


@primitive
def _call_routine(
    b: Builder, share: _Share, target: _Square, source: _Square, end: _Ending
) -> None:
    def pointers(square: _Square) -> tuple[Any, ...]:
        cells = b.gep(square.cells, [square.first_cell])
        return b.gep(square.data, [square.start]), cells, square.outside

    rest = share.vectors, b.gep(end.bias, [share.channel]), end.accumulate, end.floor
    llvm_ir.call_address(b, share.routine, VOID, *pointers(target), *pointers(source), *rest)


def _factors(kind: int, side: int, terms: int) -> list[np.ndarray]:
    """Sparse matrices that make M when applied in turn. Opposite points share their work."""
    vandermonde = np.vstack([np.vander(_POINTS[side], terms, increasing=True), np.eye(terms)[-1]])
    matrix = np.linalg.inv(vandermonde).T if kind in (SPREAD, INTERPOLATE) else vandermonde
    butterflies = np.eye(side)
    for point in range(1, side - 1, 2):
        butterflies[point : point + 2, point : point + 2] = [[1, 1], [1, -1]]
    halves = np.linalg.solve(butterflies, matrix).round(12)
    return [butterflies, halves.T] if kind in _WAYS_OUT else [halves, butterflies]


def _emit_transform(module: Any, name: str, kind: int, side: int, terms: int, lanes: int) -> None:
    factors = _factors(kind, side, terms)
    outputs, inputs = len(factors[-1]), factors[0].shape[1]
    kinds = FLOATS, INTS, FLOATS, FLOATS, INTS, FLOATS, I64, FLOATS, I64, F32
    with llvm_ir.routine(module, name, *kinds) as (b, args):
        vectors, bias, accumulate, floor = args[6:]
        targets, sources = _cells(b, outputs, *args[:3]), _cells(b, inputs, *args[3:6])

        def times_m(values: list[Any]) -> list[Any]:
            for factor in factors:
                values = [_weighted_sum(b, row, values) for row in factor]
            return values

        with llvm_ir.repeat(b, vectors, []) as (vector, _):
            at = b.mul(vector, I64(lanes))
            rows = [times_m([llvm_ir.read(b, cell, at, lanes) for cell in row]) for row in sources]
            for j in range(outputs):
                for row, value in zip(targets, times_m([row[j] for row in rows]), strict=True):
                    if kind in _WAYS_OUT:
                        addend = b.select(b.icmp_signed("!=", accumulate, I64(0)), row[j], bias)
                        total = b.fadd(value, llvm_ir.read(b, addend, at, lanes))
                        value = llvm_ir.at_least(b, total, floor)
                    llvm_ir.write(b, row[j], at, value)


def _cells(b: Builder, side: int, data: Any, offsets: Any, outside: Any) -> list[list[Any]]:
    def address(cell: int) -> Any:
        offset = llvm_ir.element(b, offsets, cell)
        return b.select(b.icmp_signed("==", offset, I64(OUTSIDE)), outside, b.gep(data, [offset]))

    return [[address(i * side + j) for j in range(side)] for i in range(side)]


def _weighted_sum(b: Builder, weights: np.ndarray, values: list[Any]) -> Any:
    """LLVM turns a weight of ±1 into a plain addition or subtraction."""
    terms = [(float(w), value) for w, value in zip(weights, values, strict=True) if w]
    total = None
    for weight, value in sorted(terms, key=lambda term: term[0] != 1):
        factor = value.type([weight] * value.type.count)
        if total is None:
            total = b.fmul(value, factor)
        else:
            total = llvm_ir.multiply_add(b, value, factor, total)
    return total
