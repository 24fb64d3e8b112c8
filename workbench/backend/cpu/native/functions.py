"""The functions of a formula, for vectors. Infinities and NaN give what they do in NumPy."""

import math
import operator
from typing import Any

from workbench.backend.cpu.native import vectors
from workbench.backend.cpu.native.language import Builder, Vector, helper, primitive
from workbench.backend.cpu.native.llvm_ir import INT_VECTOR, VECTOR, VECTOR_SUFFIX, call
from workbench.backend.cpu.native.vectors import splat, where

_HUGE, _ALL_WHOLE = 2.0**100, 2.0**23
_LOG_HUGE = math.log(_HUGE)


@primitive
def _absolute(b: Builder, x: Vector) -> Vector:
    return call(b, f"llvm.fabs.{VECTOR_SUFFIX}", VECTOR, x)


@primitive
def _rounded(b: Builder, x: Vector) -> Vector:
    return call(b, f"llvm.arithmetic.fence.{VECTOR_SUFFIX}", VECTOR, x)


@primitive
def _truncated(b: Builder, x: Vector) -> Vector:
    return b.sitofp(b.fptosi(x, INT_VECTOR), VECTOR)


@primitive
def _pair(b: Builder, low: Vector, high: Vector) -> Vector:
    """The bits of both as bfloat16, each the nearest, or of two the even one. NaN stays NaN."""

    def each(number: int) -> Any:
        return INT_VECTOR([number] * INT_VECTOR.count)

    def upper_half(x: Any) -> Any:
        bits = b.bitcast(x, INT_VECTOR)
        raised = b.add(bits, b.add(each(0x7FFF), b.and_(b.lshr(bits, each(16)), each(1))))
        return b.lshr(b.select(b.fcmp_unordered("uno", x, x), each(-1), raised), each(16))

    return b.bitcast(b.or_(b.shl(upper_half(high), each(16)), upper_half(low)), VECTOR)


@helper
def _floor(x: Vector) -> Vector:
    """LLVM's own needs the C library on an older processor."""
    whole = _truncated(x)
    return where(_absolute(x) < _ALL_WHOLE, where(whole > x, whole - 1, whole), x)


@helper
def _where(condition: Vector, chosen: Vector, otherwise: Vector) -> Vector:
    return where(condition != 0, chosen, otherwise)


@helper
def maximum(x: Vector, y: Vector) -> Vector:
    return where((x < y) | (y != y), y, x)


@helper
def _minimum(x: Vector, y: Vector) -> Vector:
    return where((x > y) | (y != y), y, x)


@helper
def _clip(x: Vector, low: Vector, high: Vector) -> Vector:
    return _minimum(maximum(x, low), high)


@helper
def _sign(x: Vector) -> Vector:
    return where(x > 0, 1, where(x < 0, -1, x))


@helper
def _exp(x: Vector) -> Vector:
    return vectors.exp(where(x > 88, x - 1, x)) * where(x > 88, math.e, splat(1))


@helper
def _expm1(x: Vector) -> Vector:
    return vectors.expm1(where(x > 88, x - 1, x)) * where(x > 88, math.e, splat(1))


@helper
def _log(x: Vector) -> Vector:
    usual = vectors.log(where(x > _HUGE, x / _HUGE, x)) + where(x > _HUGE, _LOG_HUGE, 0)
    return where(x > 0, where(x < math.inf, usual, x), where(x == 0, -math.inf, math.nan))


@helper
def _log1p(x: Vector) -> Vector:
    """The quotient makes up for the rounding of 1 + x."""
    whole = _rounded(1 + x)
    return where((whole == 1) | (x == math.inf), x, _log(whole) * (x / (whole - 1)))


@helper
def _tanh(x: Vector) -> Vector:
    growth = vectors.expm1(x + x)
    return growth / (growth + 2)


@helper
def _sigmoid(x: Vector) -> Vector:
    return 1 / (1 + vectors.exp(0 - x))


@helper
def _softplus(x: Vector) -> Vector:
    return maximum(x, splat(0)) + _log1p(vectors.exp(-_absolute(x)))


OPERATORS: dict[str, Any] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
}
COMPARISONS: dict[str, Any] = {
    "less": operator.lt,
    "less_equal": operator.le,
    "equal": operator.eq,
    "not_equal": operator.ne,
}
FUNCTIONS: dict[str, Any] = OPERATORS | {
    function.__name__.lstrip("_"): function
    for function in [
        *(_absolute, _rounded, _floor, _where, maximum, _minimum, _sign, _clip),
        *(vectors.sqrt, _exp, _expm1, _log, _log1p, _tanh, _sigmoid, _softplus, _pair),
    ]
}
