"""Kernels that move values without computing on them."""

from collections.abc import Callable

from workbench.backend.arrays import Array


def copy(out: Array, source: Array) -> None:
    """Copy in row-major order; the shapes need only have the same size."""
    out[...] = source.reshape(out.shape)


def convert(out: Array, source: Array) -> None:
    """Copy to another dtype."""
    out[...] = source


def add_to(out: Array, source: Array) -> None:
    out += source


def fill(out: Array, value: float) -> None:
    out[...] = value


def place(whole: Array, part: Array, axis: int, start: int) -> None:
    section(whole, part, axis, start)[...] = part


def extract(part: Array, whole: Array, axis: int, start: int) -> None:
    part[...] = section(whole, part, axis, start)


def section(whole: Array, part: Array, axis: int, start: int) -> Array:
    """The view of `whole` that is shaped like `part`, from `start` on along `axis`. A part
    one element long may lack that axis."""
    along = start if part.ndim < whole.ndim else slice(start, start + part.shape[axis])
    return whole[(slice(None),) * axis + (along,)]


def read_view(out: Array, source: Array, view: Callable[[Array], Array]) -> None:
    out[...] = view(source)


def write_view(out: Array, part: Array, view: Callable[[Array], Array]) -> None:
    view(out)[...] = part


def take(out: Array, source: Array, indices: Array) -> None:
    """Pick samples as they are, which keeps large integers exact."""
    out[...] = source[indices].reshape(out.shape)


def gather(out: Array, source: Array, indices: Array, scale: float) -> None:
    """Pick samples, converting and scaling them on the way."""
    out[...] = source[indices].reshape(out.shape)
    out *= scale


def gather_centred(out: Array, source: Array, indices: Array, mean: Array, factor: Array) -> None:
    """Like `gather`, with a mean and a factor for each value of a sample."""
    out[...] = ((source[indices] - mean) * factor).reshape(out.shape)


# A cursor lets one replay run many steps, each with its own row of inputs and results.


def read_row(out: Array, table: Array, cursor: Array) -> None:
    out[...] = table[cursor][0]


def write_row(table: Array, row: Array, cursor: Array) -> None:
    table[cursor] = row


def advance(cursor: Array) -> None:
    cursor += 1
