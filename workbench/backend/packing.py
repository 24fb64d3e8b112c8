"""Copies into the layout of a plan's own buffers, so that a tuned kernel needs to know no other."""

import contextlib
from collections.abc import Iterator

from workbench.backend.arrays import Array
from workbench.backend.tuning import TunedProgram


def channels_last(array: Array) -> Array:
    """View (N, C, H, W) as (N, H, W, C). Anything but images stays as it is."""
    return array.transpose(0, 2, 3, 1) if array.ndim == 4 else array


def is_packed(array: Array, by_rows: bool = False) -> bool:
    """Whether it has no gaps, and is laid out as in a plan, or else `by_rows`."""
    return bool((array if by_rows else channels_last(array)).flags.c_contiguous)


def packed(program: TunedProgram, array: Array, by_rows: bool = False) -> Array:
    """`array` itself if it is packed, or else a packed copy."""
    if (room := _room_for(program, array, by_rows)) is not array:
        program.copy(room, array)
    return room


@contextlib.contextmanager
def packed_output(
    program: TunedProgram, out: Array, keep: bool = False, by_rows: bool = False
) -> Iterator[Array]:
    """A packed array whose contents end up in `out`. With `keep`, it starts with those of `out`."""
    target = (packed if keep else _room_for)(program, out, by_rows)
    yield target
    if target is not out:
        program.copy(out, target)


def _room_for(program: TunedProgram, array: Array, by_rows: bool) -> Array:
    if is_packed(array, by_rows):
        return array
    if by_rows:
        return program.scratch((array.size,)).reshape(array.shape)
    return program.scratch(array.shape)
