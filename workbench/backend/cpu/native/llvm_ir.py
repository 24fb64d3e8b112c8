"""Small pieces of LLVM IR that primitives are built from."""

import contextlib
from collections.abc import Iterator
from typing import Any

from llvmlite import ir

from workbench.backend.cpu.native.language import Builder
from workbench.backend.cpu.native.target import LANES

VOID, I32, I64 = ir.VoidType(), ir.IntType(32), ir.IntType(64)
VECTOR = ir.VectorType(ir.FloatType(), LANES)
INT_VECTOR = ir.VectorType(I32, LANES)
MASK = ir.VectorType(ir.IntType(1), LANES)
VECTOR_SUFFIX = f"v{LANES}f32"


def call(b: Builder, name: str, returns: Any, *args: Any) -> Any:
    """Call one of LLVM's own intrinsics."""
    signature = ir.FunctionType(returns, [arg.type for arg in args])
    return b.call(b.module.globals.get(name) or ir.Function(b.module, signature, name), args)


def broadcast(b: Builder, scalar: Any) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, LANES), None)
    return b.shuffle_vector(b.insert_element(empty, scalar, I32(0)), empty, INT_VECTOR(None))


def vector_at(b: Builder, floats: Any, index: Any) -> Any:
    """The address of the vector that starts at `floats[index]`."""
    return b.bitcast(b.gep(floats, [index]), VECTOR.as_pointer())


def variable(b: Builder, kind: Any, count: int = 1) -> Any:
    """Stack memory, placed where LLVM can turn it into registers."""
    with b.goto_entry_block():
        return b.alloca(kind, count)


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
