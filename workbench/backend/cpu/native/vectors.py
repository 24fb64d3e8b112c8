"""Vector instructions for kernels. Arithmetic and comparisons use Python's operators."""

import math
from typing import Any

from workbench.backend.cpu.native import llvm_ir
from workbench.backend.cpu.native.language import Builder, Floats, Mask, Vector, helper, primitive
from workbench.backend.cpu.native.llvm_ir import I32, I64, INT_VECTOR, VECTOR, VECTOR_SUFFIX, VOID
from workbench.backend.cpu.native.target import LANES

_LN2, _SQRT_2 = math.log(2), math.sqrt(2)
_LOG2_E = 1 / _LN2
_LN2_HIGH = 0.693359375  # few enough bits that multiples of it are exact
_LN2_LOW = _LN2 - _LN2_HIGH
_ROUNDER = 1.5 * 2**23  # adding it rounds a float32 to a whole number, held in the low bits


@primitive
def splat(b: Builder, value: Vector) -> Vector:
    """A number in every lane."""
    return value


@primitive
def load(b: Builder, source: Floats, index: int, count: int) -> Vector:
    """Up to `count` values from `source[index]` on. Other lanes are 0, and touch no memory."""
    address, result = llvm_ir.vector_at(b, source, index), llvm_ir.variable(b, VECTOR)
    with b.if_else(b.icmp_signed(">=", count, I64(LANES))) as (whole, partial):
        with whole:
            b.store(b.load(address, align=4), result)
        with partial:
            arguments = address, I32(4), first_lanes(b, count), VECTOR(None)
            name = f"llvm.masked.load.{VECTOR_SUFFIX}.p0"
            b.store(llvm_ir.call(b, name, VECTOR, *arguments), result)
    return b.load(result)


@primitive
def store(b: Builder, target: Floats, index: int, count: int, value: Vector) -> None:
    """Write up to `count` lanes from `target[index]` on."""
    address = llvm_ir.vector_at(b, target, index)
    with b.if_else(b.icmp_signed(">=", count, I64(LANES))) as (whole, partial):
        with whole:
            b.store(value, address, align=4)
        with partial:
            name = f"llvm.masked.store.{VECTOR_SUFFIX}.p0"
            llvm_ir.call(b, name, VOID, value, address, I32(4), first_lanes(b, count))


@primitive
def where(b: Builder, mask: Mask, chosen: Vector, otherwise: Vector) -> Vector:
    return b.select(mask, chosen, otherwise)


@primitive
def sqrt(b: Builder, value: Vector) -> Vector:
    return llvm_ir.call(b, f"llvm.sqrt.{VECTOR_SUFFIX}", VECTOR, value)


@primitive
def at_least(b: Builder, value: Vector, floor: float) -> Vector:
    return llvm_ir.at_least(b, value, floor)


def floor_for(rectify: bool) -> float:
    """What makes `at_least` a ReLU, or else lets every value through."""
    return 0 if rectify else -math.inf


@helper
def clip(value: Vector, low: float, high: float) -> Vector:
    """NaN passes through, so that divergence stays visible."""
    raised = where(value < low, low, value)
    return where(raised > high, high, raised)


@helper
def exp(x: Vector) -> Vector:
    power, rest = _split_exp(x)
    return power * rest + power


@helper
def expm1(x: Vector) -> Vector:
    """exp(x) − 1, accurate near 0."""
    power, rest = _split_exp(x)
    return power * rest + (power - 1.0)


@helper
def log(x: Vector) -> Vector:
    """For positive x. With x = 2ⁿ·m and s = (m − 1)/(m + 1), log m is 2·atanh s."""
    n = _exponent(x * _SQRT_2)
    m = x / _power_of_two(n + _ROUNDER)
    s = (m - 1) / (m + 1)
    q = s * s
    return n * _LN2 + s * (2 + q * (2 / 3 + q * (2 / 5 + q * (2 / 7 + q * (2 / 9)))))


@helper
def _split_exp(x: Vector) -> tuple[Vector, Vector]:
    """2ⁿ and p such that exp(x) = 2ⁿ(1 + p). Taylor's series gives p, since |r| < 0.35."""
    x = clip(x, -88.0, 88.0)
    rounded = x * _LOG2_E + _ROUNDER
    n = rounded - _ROUNDER
    r = x - n * _LN2_HIGH - n * _LN2_LOW
    tail = 1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040)))
    return _power_of_two(rounded), r + r * r * (1 / 2 + r * (1 / 6 + r * tail))


@primitive
def _exponent(b: Builder, x: Vector) -> Vector:
    biased = b.lshr(b.bitcast(x, INT_VECTOR), INT_VECTOR([23] * LANES))
    return b.sitofp(b.sub(biased, INT_VECTOR([127] * LANES)), VECTOR)


@primitive
def _power_of_two(b: Builder, rounded: Vector) -> Vector:
    exponent = b.add(b.bitcast(rounded, INT_VECTOR), INT_VECTOR([127] * LANES))
    return b.bitcast(b.shl(exponent, INT_VECTOR([23] * LANES)), VECTOR)


def first_lanes(b: Builder, count: int) -> Any:
    fewer = b.select(b.icmp_signed("<", count, I64(LANES)), count, I64(LANES))
    limit = llvm_ir.broadcast(b, b.trunc(fewer, I32))
    return b.icmp_signed("<", INT_VECTOR(list(range(LANES))), limit)
