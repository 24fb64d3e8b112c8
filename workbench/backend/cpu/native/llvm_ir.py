"""Small pieces of LLVM IR that primitives are built from."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from llvmlite import ir

from workbench.backend.cpu.native.language import Builder
from workbench.backend.cpu.native.target import LANES

BOOL, I8, I32, I64 = map(ir.IntType, (1, 8, 32, 64))
VOID, F32, F64 = ir.VoidType(), ir.FloatType(), ir.DoubleType()
FLOATS, INTS = F32.as_pointer(), I64.as_pointer()
VECTOR = ir.VectorType(F32, LANES)
INT_VECTOR = ir.VectorType(I32, LANES)
VECTOR_SUFFIX = f"v{LANES}f32"


class _BFloat16(ir.Type):  # type: ignore[misc]
    def _to_string(self) -> str:
        return "bfloat"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _BFloat16)

    __hash__ = None  # type: ignore[assignment]


def call(b: Builder, name: str, returns: Any, *args: Any) -> Any:
    """Call one of LLVM's own intrinsics."""
    signature = ir.FunctionType(returns, [arg.type for arg in args])
    return b.call(b.module.globals.get(name) or ir.Function(b.module, signature, name), args)


def call_address(b: Builder, address: Any, returns: Any, *args: Any) -> None:
    signature = ir.FunctionType(returns, [arg.type for arg in args])
    b.call(b.inttoptr(address, signature.as_pointer()), args)


@contextlib.contextmanager
def routine(module: Any, name: str, *kinds: Any) -> Iterator[tuple[Builder, Any]]:
    """Define a function that returns nothing. Yields a builder and the arguments."""
    function = ir.Function(module, ir.FunctionType(VOID, kinds), name)
    function.attributes.add("nounwind")
    b = ir.IRBuilder(function.append_basic_block())
    yield b, function.args
    b.ret_void()


def floats(lanes: int) -> Any:
    """The type of any number of lanes. LLVM finds registers for it, and touches no more memory."""
    return ir.VectorType(F32, lanes)


def shuffle(b: Builder, first: Any, second: Any, picks: Sequence[int]) -> Any:
    """A vector of the lanes at `picks`, counting through `first` and then `second`."""
    return b.shuffle_vector(first, second, ir.VectorType(I32, len(picks))(list(picks)))


def broadcast(b: Builder, scalar: Any, lanes: int = LANES) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, lanes), None)
    return shuffle(b, b.insert_element(empty, scalar, I32(0)), empty, [0] * lanes)


def element(b: Builder, array: Any, index: Any) -> Any:
    return b.load(b.gep(array, [I64(index) if isinstance(index, int) else index]))


def read(b: Builder, source: Any, index: Any, lanes: int) -> Any:
    return b.load(vector_at(b, source, index, lanes), align=4)


def write(b: Builder, target: Any, index: Any, value: Any) -> None:
    b.store(value, vector_at(b, target, index, value.type.count), align=4)


def multiply_add(b: Builder, x: Any, y: Any, total: Any) -> Any:
    return call(b, f"llvm.fmuladd.v{x.type.count}f32", x.type, x, y, total)


def multiply_add_pairs(b: Builder, x: Any, y: Any, total: Any) -> Any:
    """Each lane of x and y holds two bfloat16. Both of their products are added to `total`."""
    lanes, halves = total.type.count, ir.VectorType(_BFloat16(), 2 * LANES)
    picks = [min(lane, lanes) for lane in range(LANES)]
    x, y, total = (shuffle(b, v, v.type(ir.Undefined), picks) for v in (x, y, total))
    factors = b.bitcast(x, halves), b.bitcast(y, halves)
    sums = call(b, "llvm.x86.avx512bf16.dpbf16ps.512", VECTOR, total, *factors)
    return shuffle(b, sums, sums, range(lanes))


def at_least(b: Builder, value: Any, floor: Any) -> Any:
    """NaN passes through."""
    floors = broadcast(b, floor, value.type.count)
    return b.select(b.fcmp_ordered("<", value, floors), floors, value)


def vector_at(b: Builder, array: Any, index: Any, lanes: int = LANES) -> Any:
    """The address of the vector that starts at `array[index]`."""
    return b.bitcast(b.gep(array, [index]), floats(lanes).as_pointer())


def variable(b: Builder, kind: Any, count: int = 1) -> Any:
    """Stack memory, placed where LLVM can turn it into registers."""
    with b.goto_entry_block():
        return b.alloca(kind, count)


@contextlib.contextmanager
def while_true(b: Builder, condition: Callable[[], Any]) -> Iterator[None]:
    test, body, after = (b.append_basic_block() for _ in range(3))
    b.branch(test)
    b.position_at_end(test)
    b.cbranch(condition(), body, after)
    b.position_at_end(body)
    yield
    b.branch(test)
    b.position_at_end(after)


@contextlib.contextmanager
def repeat(b: Builder, times: Any, initial: list[Any]) -> Iterator[tuple[Any, list[Any]]]:
    """A loop that runs at least once. Yields its counter and a list of the values that it
    carries; the body replaces those, and afterwards the list holds the final ones."""
    before, body, after = b.block, b.append_basic_block(), b.append_basic_block()
    b.branch(body)
    b.position_at_end(body)
    counter, *carried = phis = [b.phi(value.type) for value in (I64(0), *initial)]
    yield counter, carried
    following = b.add(counter, I64(1))
    for phi, first, later in zip(phis, (I64(0), *initial), (following, *carried), strict=True):
        phi.add_incoming(first, before)
        phi.add_incoming(later, b.block)
    b.cbranch(b.icmp_signed("<", following, times), body, after)
    b.position_at_end(after)
