"""Maximum, sum, average and norm pooling."""

from dataclasses import replace

from workbench.backend.arrays import Array, library_of
from workbench.backend.reference.movement import place
from workbench.backend.reference.patches import patches_of, sum_patches
from workbench.backend.window import Window


def maximum(out: Array, winners: Array, data: Array, window: Window) -> None:
    """Also notes in `winners` which tap of each window, in row order, held its first maximum."""
    lowest = library_of(data).finfo(data.dtype).min
    taps = patches_of(data, window, lowest).reshape(*out.shape, -1)
    out[...] = taps.max(axis=-1)
    winners[...] = taps.argmax(axis=-1)


def maximum_gradient(d_data: Array, d_out: Array, winners: Array, window: Window) -> None:
    xp = library_of(d_out)
    taps = xp.arange(window.kernel[0] * window.kernel[1]).reshape(window.kernel)
    d_patches = xp.where(winners[..., None, None] == taps, d_out[..., None, None], 0)
    sum_patches(d_data, d_patches, window)


def extend(wider: Array, data: Array, axis: int, start: int) -> None:
    """The data among values that no maximum takes."""
    wider[...] = library_of(data).finfo(data.dtype).min
    place(wider, data, axis, start)


def total(out: Array, data: Array, window: Window, divide_by: str) -> None:
    """Sum each window and divide by "one", its "real" pixels, or its "padded" pixels."""
    out[...] = patches_of(data, window).sum(axis=(4, 5)) / divisors(data, window, divide_by)


def total_gradient(d_data: Array, d_out: Array, window: Window, divide_by: str) -> None:
    share = (d_out / divisors(d_data, window, divide_by))[..., None, None]
    d_patches = library_of(d_out).broadcast_to(share, d_out.shape + window.kernel)
    sum_patches(d_data, d_patches, window)


def norm(out: Array, data: Array, window: Window, p: int) -> None:
    """(Σxᵖ)^(1/p). As in MXNet, an odd p keeps the signs."""
    sums = (patches_of(data, window) ** p).sum(axis=(4, 5))
    out[...] = library_of(data).sign(sums) * abs(sums) ** (1 / p)


def norm_gradient(
    d_data: Array, d_out: Array, out: Array, data: Array, window: Window, p: int
) -> None:
    norms = library_of(out).where(out == 0, 1, out)[..., None, None]
    slopes = (patches_of(data, window) / norms) ** (p - 1)
    sum_patches(d_data, d_out[..., None, None] * slopes, window)


def divisors(images: Array, window: Window, divide_by: str) -> Array:
    """One for each window, as (1, 1, OH, OW)."""
    xp = library_of(images)
    height, width = images.shape[2:]
    if divide_by == "one":
        return xp.ones((1, 1, *window.output_size((height, width))), images.dtype)
    if divide_by == "padded":  # padding counts, but the overhang of a rounded-up window does not
        height, width = height + 2 * window.pad[0], width + 2 * window.pad[1]
        window = replace(window, pad=(0, 0))
    counted = xp.ones((1, 1, height, width), images.dtype)
    return xp.maximum(patches_of(counted, window).sum(axis=(4, 5)), 1)
