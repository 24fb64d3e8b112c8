"""Instructions that threads need: atomics, calls by address, and the floating-point mode."""

from workbench.backend.cpu.native import llvm_ir
from workbench.backend.cpu.native.language import Builder, Bytes, Floats, Ints, primitive
from workbench.backend.cpu.native.llvm_ir import I32, I64, VOID
from workbench.backend.cpu.native.target import IS_ARM, IS_X86

FLUSH_DENORMALS = 1 << 24 if IS_ARM else 0x8040
"""The bits of the floating-point mode that treat denormal numbers, which can be slow, as 0."""

_YIELD, _WHOLE_SYSTEM = 1, 15  # the operands of ARM's `hint` and `isb`


@primitive
def atomic_read(b: Builder, words: Ints, index: int) -> int:
    return b.load_atomic(b.gep(words, [index]), "acquire", 8)


@primitive
def atomic_swap(b: Builder, words: Ints, index: int, value: int) -> int:
    """Returns the value before."""
    return b.atomic_rmw("xchg", b.gep(words, [index]), value, "acq_rel")


@primitive
def atomic_add(b: Builder, words: Ints, index: int, amount: int) -> int:
    """Returns the value before."""
    return b.atomic_rmw("add", b.gep(words, [index]), amount, "acq_rel")


@primitive
def relax(b: Builder) -> None:
    """Tell the core that this loop is only waiting."""
    if IS_X86:
        llvm_ir.call(b, "llvm.x86.sse2.pause", VOID)
    elif IS_ARM:  # on most cores a yield takes no time, so the barrier makes the pause
        llvm_ir.call(b, "llvm.aarch64.hint", VOID, I32(_YIELD))
        llvm_ir.call(b, "llvm.aarch64.isb", VOID, I32(_WHOLE_SYSTEM))


@primitive
def prefetch(b: Builder, memory: Bytes, index: int) -> None:
    """Start to bring a cache line in. Any address is harmless."""
    llvm_ir.call(b, "llvm.prefetch.p0", VOID, b.gep(memory, [index]), I32(0), I32(3), I32(1))


@primitive
def call_kernel(b: Builder, entry: int, arguments: int, number: int, workspace: Floats) -> None:
    llvm_ir.call_address(b, entry, VOID, arguments, number, workspace)


@primitive
def address_at(b: Builder, words: Ints, index: int) -> int:
    return b.ptrtoint(b.gep(words, [index]), I64)


@primitive
def word_at(b: Builder, address: int) -> int:
    return b.load(b.inttoptr(address, llvm_ir.INTS))


@primitive
def set_word_at(b: Builder, address: int, word: int) -> None:
    b.store(word, b.inttoptr(address, llvm_ir.INTS))


@primitive
def acquire_lock(b: Builder, function: int, lock: int) -> None:
    """Call `PyThread_acquire_lock`, and wait without limit."""
    llvm_ir.call_address(b, function, I32, lock, I32(1))


@primitive
def release_lock(b: Builder, function: int, lock: int) -> None:
    """Call `PyThread_release_lock`."""
    llvm_ir.call_address(b, function, VOID, lock)


@primitive
def float_mode(b: Builder) -> int:
    if IS_ARM:
        return llvm_ir.call(b, "llvm.aarch64.get.fpcr", I64)
    if not IS_X86:
        return I64(0)
    slot = llvm_ir.variable(b, I32)
    llvm_ir.call(b, "llvm.x86.sse.stmxcsr", VOID, slot)
    return b.zext(b.load(slot), I64)


@primitive
def set_float_mode(b: Builder, mode: int) -> None:
    if IS_X86:
        slot = llvm_ir.variable(b, I32)
        b.store(b.trunc(mode, I32), slot)
        llvm_ir.call(b, "llvm.x86.sse.ldmxcsr", VOID, slot)
    elif IS_ARM:
        llvm_ir.call(b, "llvm.aarch64.set.fpcr", VOID, mode)
