"""Compiles a kernel or a routine to an object file. Only a cache miss imports this."""

import itertools
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir

from workbench.backend.cpu.native import llvm_ir, target
from workbench.backend.cpu.native.language import Fixed, Task
from workbench.backend.cpu.native.llvm_ir import F32, FLOATS, I8, I32, I64, INTS
from workbench.backend.cpu.native.translator import inlined

_TYPES = {
    int: I64,
    float: F32,
    "float32": FLOATS,
    "int64": INTS,
    "int32": I32.as_pointer(),
    "uint8": I8.as_pointer(),
}


def compile_kernel(symbol: str, kernel: Callable[..., None], *kinds: Any) -> bytes:
    """Object code for `void symbol(int64 *arguments, int64 task, float *workspace)`. The
    arguments are one 64-bit word for each plain value among the `kinds`."""
    module, positions = _new_module(), itertools.count()
    with llvm_ir.routine(module, symbol, INTS, I64, FLOATS) as (b, (words, number, workspace)):

        def argument(kind: Any) -> Any:
            if isinstance(kind, Fixed):
                return kind.value
            if isinstance(kind, tuple):
                return getattr(kind, "_make", tuple)(map(argument, kind))
            word = b.gep(words, [I64(next(positions))])
            value = b.load(b.bitcast(word, _TYPES[kind].as_pointer()))
            if kind != "float32":
                return value
            is_private = b.icmp_signed("<", b.load(word), I64(0))
            return b.select(is_private, b.gep(workspace, [b.not_(b.load(word))]), value)

        inlined(b, kernel, Task(number, workspace), *map(argument, kinds))
    parsed, machine = llvm.parse_assembly(str(module)), target.new_machine()
    parsed.data_layout = str(machine.target_data)
    parsed.verify()
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
    builder.getModulePassManager().run(parsed, builder)
    return bytes(machine.emit_object(parsed))


def compile_routine(symbol: str, emit: Callable[..., None], *variant: int) -> bytes:
    """Object code for what `emit` writes, which is taken as it is."""
    emit(module := _new_module(), symbol, *variant)
    return bytes(target.new_machine().emit_object(llvm.parse_assembly(str(module))))


def _new_module() -> Any:
    module = ir.Module()
    module.triple = llvm.get_process_triple()
    return module
