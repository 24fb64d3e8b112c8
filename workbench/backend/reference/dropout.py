"""Noise from a hash of each element's position, so that it needs no state, and is the same on
every device and with any number of threads."""

from typing import Any

from workbench.backend.arrays import Array, lay_out, library_of

LOW_BITS = (1 << 32) - 1


def mix(bits: Any) -> Any:
    """A permutation of 32-bit numbers in which every bit in affects every bit out."""
    bits = ((bits ^ (bits >> 16)) * 0x21F0AAAD) & LOW_BITS
    bits = ((bits ^ (bits >> 15)) * 0x735A2D97) & LOW_BITS
    return bits ^ (bits >> 15)


def uniform(out: Array, seed: Array, layer: int, low: float, high: float) -> None:
    out[...] = low + (high - low) * _bits(out, seed, layer) / (LOW_BITS + 1)


def mask(out: Array, seed: Array, layer: int, keep: float) -> None:
    """1/keep with probability `keep`, and otherwise 0."""
    out[...] = (_bits(out, seed, layer) < int(keep * LOW_BITS)) / keep


def _bits(out: Array, seed: Array, layer: int) -> Array:
    key = mix((mix(seed & LOW_BITS) + layer) & LOW_BITS)
    positions = library_of(out).arange(out.size, dtype="int64")
    return lay_out(mix(mix(positions & LOW_BITS) ^ key), out.shape)
