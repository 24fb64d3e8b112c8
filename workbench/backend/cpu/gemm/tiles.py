"""The innermost loop of a matrix product: a tile of the result stays in registers.

The left factor is read in place through its offset tables, which is why a convolution needs no
im2col. Each shape of tile gets its own machine code, so none works on padding.
"""

from typing import Any, NamedTuple

from workbench.backend.cpu.gemm.matrix import Matrix
from workbench.backend.cpu.native import llvm_ir
from workbench.backend.cpu.native.cache import address_of_routine
from workbench.backend.cpu.native.language import Builder, Floats, primitive
from workbench.backend.cpu.native.llvm_ir import F32, FLOATS, I64, INTS, VOID
from workbench.backend.cpu.native.target import LANES, REGISTERS

# The sums, a line of the right factor and one left value must all fit in the registers.
_HEIGHT_BY_VECTORS = {1: 8, 2: 8, 3: 8, 4: 6} if REGISTERS == 32 else {1: 8, 2: 6, 3: 4}

WIDEST = max(_HEIGHT_BY_VECTORS) * LANES
TALLEST = max(_HEIGHT_BY_VECTORS.values())
ROW_MULTIPLE = 24  # a whole number of tiles, whatever their width


class Left(NamedTuple):
    matrix: Matrix
    shift: int
    first_k: int
    depth: int


class Right(NamedTuple):
    """Consecutive rows, `pitch` apart."""

    data: Floats
    start: int
    pitch: int


class Result(NamedTuple):
    """Becomes max(product + (itself if `accumulate` else bias), floor). Rows are consecutive."""

    matrix: Matrix
    shift: int
    bias: Floats
    column: int
    accumulate: int
    floor: float


def height_for(width: int) -> int:
    return _HEIGHT_BY_VECTORS[-(-width // LANES)]


def tile_address(height: int, width: int, pairs: bool) -> int:
    """With `pairs`, each element of the factors is two bfloat16."""
    return address_of_routine(_emit_tile, height, width, pairs)


@primitive
def call_tile(b: Builder, address: int, row: int, left: Left, right: Right, out: Result) -> None:
    """Multiply the rows from `row` on, as many as the tile at `address` is high."""
    arguments = [
        (left.matrix.data, left.shift),
        (left.matrix.rows, row),
        (left.matrix.columns, left.first_k),
        (right.data, right.start),
        (out.matrix.data, out.shift),
        (out.matrix.rows, row),
        (out.bias, out.column),
    ]
    pointers = (b.gep(array, [index]) for array, index in arguments)
    numbers = left.depth, right.pitch, out.accumulate, out.floor
    llvm_ir.call_address(b, address, VOID, *pointers, *numbers)


def _emit_tile(module: Any, name: str, height: int, width: int, pairs: int) -> None:
    multiply_add = llvm_ir.multiply_add_pairs if pairs else llvm_ir.multiply_add
    kinds = FLOATS, INTS, INTS, FLOATS, FLOATS, INTS, FLOATS, I64, I64, I64, F32
    pieces = [(I64(start), min(LANES, width - start)) for start in range(0, width, LANES)]
    with llvm_ir.routine(module, name, *kinds) as (b, args):
        left, rows, columns, right, out, out_rows, bias, depth, pitch, accumulate, floor = args
        starts = [b.gep(left, [llvm_ir.element(b, rows, i)]) for i in range(height)]
        zeros = [llvm_ir.floats(lanes)(None) for _ in starts for _, lanes in pieces]

        with llvm_ir.repeat(b, depth, [right, *zeros]) as (k, carried):
            line, *sums = carried
            offset = llvm_ir.element(b, columns, k)
            factors = [llvm_ir.read(b, line, *piece) for piece in pieces]
            carried[:] = [b.gep(line, [pitch])]
            for start in starts:
                value = llvm_ir.broadcast(b, llvm_ir.element(b, start, offset))
                for factor in factors:
                    narrowed = llvm_ir.shuffle(b, value, value, range(factor.type.count))
                    carried.append(multiply_add(b, narrowed, factor, sums.pop(0)))

        _, *sums = carried
        for i in range(height):
            target = b.gep(out, [llvm_ir.element(b, out_rows, i)])
            addend = b.select(b.icmp_signed("!=", accumulate, I64(0)), target, bias)
            for start, lanes in pieces:
                total = b.fadd(sums.pop(0), llvm_ir.read(b, addend, start, lanes))
                llvm_ir.write(b, target, start, llvm_ir.at_least(b, total, floor))
