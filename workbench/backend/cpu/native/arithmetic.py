"""Python's operators on a kernel's values, which are LLVM's or constants.

Operands meet in the wider type: bytes, float32, then float64, which is that of a Python float and
of an integer beside a float32. Any number beside a vector fills its lanes. `//` and `%` are for
integers that are not negative.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir

from workbench.backend.cpu.native import llvm_ir
from workbench.backend.cpu.native.language import Builder
from workbench.backend.cpu.native.llvm_ir import BOOL, F32, F64, I8, I64, VECTOR

_OF_INTEGERS = {
    operator.add: "add",
    operator.sub: "sub",
    operator.mul: "mul",
    operator.floordiv: "sdiv",
    operator.mod: "srem",
    operator.lshift: "shl",
    operator.rshift: "ashr",
}
_OF_BITS = {operator.and_: "and_", operator.or_: "or_", operator.xor: "xor"}
_OF_FLOATS = {
    operator.add: "fadd",
    operator.sub: "fsub",
    operator.mul: "fmul",
    operator.truediv: "fdiv",
}
_COMPARISONS = {
    operator.lt: "<",
    operator.le: "<=",
    operator.gt: ">",
    operator.ge: ">=",
    operator.eq: "==",
    operator.ne: "!=",
}


def is_constant(value: Any) -> bool:
    return not isinstance(value, ir.Value)


def as_value(value: Any) -> Any:
    if not is_constant(value):
        return value
    if isinstance(value, np.float32):
        return F32(float(value))
    return (
        BOOL(value) if isinstance(value, bool) else (I64 if isinstance(value, int) else F64)(value)
    )


def combined(b: Builder, function: Any, left: Any, right: Any) -> Any:
    """`function` is from the module `operator`."""
    if is_constant(left) and is_constant(right):
        return function(left, right)
    if function not in _OF_BITS:
        left, right = _as_number(b, left), _as_number(b, right)
    left, right = _alike(b, left, right, as_floats=function is operator.truediv)
    is_integer = isinstance(left.type, ir.IntType)
    if function in _COMPARISONS:
        of_floats = b.fcmp_unordered if function is operator.ne else b.fcmp_ordered
        return (b.icmp_signed if is_integer else of_floats)(_COMPARISONS[function], left, right)
    if function in _OF_BITS:
        return getattr(b, _OF_BITS[function])(left, right)
    if is_integer:
        return getattr(b, _OF_INTEGERS[function])(left, right)
    # "contract" lets a multiplication and an addition become one instruction.
    flags = ["contract"] if left.type == VECTOR else []
    return getattr(b, _OF_FLOATS[function])(left, right, flags=flags)


def negated(b: Builder, value: Any) -> Any:
    if is_constant(value):
        return -value
    return b.neg(converted(b, value, I64)) if isinstance(value.type, ir.IntType) else b.fneg(value)


def truth(b: Builder, value: Any) -> Any:
    value = as_value(value)
    return value if value.type == BOOL else combined(b, operator.ne, value, 0)


def chosen(b: Builder, condition: Any, first: Any, second: Any) -> Any:
    """`first if condition else second`, of two values or two tuples."""
    if is_constant(condition):
        return first if condition else second
    if isinstance(first, tuple):
        return tuple(chosen(b, condition, *pair) for pair in zip(first, second, strict=True))
    return b.select(truth(b, condition), *_alike(b, first, second))


def converted(b: Builder, value: Any, kind: Any) -> Any:
    value = as_value(value)
    if value.type == kind:
        return value
    if kind == VECTOR:
        return llvm_ir.broadcast(b, converted(b, value, F32))
    if not isinstance(value.type, ir.IntType):
        change = b.fptosi if isinstance(kind, ir.IntType) else b.fpext if kind == F64 else b.fptrunc
        return change(value, kind)
    is_unsigned = value.type in (BOOL, I8)
    if not isinstance(kind, ir.IntType):
        return (b.uitofp if is_unsigned else b.sitofp)(value, kind)
    if kind.width < value.type.width:
        return b.trunc(value, kind)
    return (b.zext if is_unsigned else b.sext)(value, kind)


def _as_number(b: Builder, value: Any) -> Any:
    """To LLVM, a true bit is −1."""
    return converted(b, value, I8) if as_value(value).type == BOOL else value


def _alike(b: Builder, left: Any, right: Any, as_floats: bool = False) -> tuple[Any, Any]:
    left, right = as_value(left), as_value(right)
    kinds = {left.type, right.type}
    if VECTOR in kinds:
        kind = VECTOR
    elif F32 in kinds:
        kind = F32 if kinds <= {F32, I8, BOOL} else F64
    elif as_floats or F64 in kinds:
        kind = F64
    else:
        kind = left.type if len(kinds) == 1 and left.type != I8 else I64
    return converted(b, left, kind), converted(b, right, kind)
