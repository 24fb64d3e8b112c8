"""Which pixels a sliding window joins, as tables that a kernel walks in either direction.

Each pixel gathers from those that it is linked to, so there is nothing to pad or to clear, and
each result is written once.
"""

from typing import NamedTuple

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.cpu.native.language import Ints, Task, helper, share
from workbench.backend.cpu.program import CpuProgram
from workbench.backend.reference.patches import patches_of
from workbench.backend.window import Window


class Links(NamedTuple):
    """Pixel p of each packed image has the links from `starts[p]` to `starts[p + 1]`."""

    starts: Ints
    offsets: Ints  # of the other pixel, within its image
    taps: Ints
    other_image: int  # the size of one
    pixels: int  # in one image
    channels: int
    per_task: int
    total: int


def to_windows(program: CpuProgram, out: Array, data: Array, window: Window) -> tuple[int, Links]:
    """The number of tasks, and for each window the real pixels under it."""
    windows, pixels, taps = _incidence(data.shape, window)
    return _links(program, out, data, windows, pixels, taps)


def from_windows(program: CpuProgram, data: Array, out: Array, window: Window) -> tuple[int, Links]:
    """The number of tasks, and for each pixel the windows over it."""
    windows, pixels, taps = _incidence(data.shape, window)
    return _links(program, data, out, pixels, windows, taps)


@helper
def first_pixel(task: Task, links: Links) -> tuple[int, int, int, int]:
    """The start and end of this task's pixels, counted over all images. For the first, also where
    the other image starts, and its number in its own."""
    start, end = share(task, links.per_task, links.total)
    return start, end, start // links.pixels * links.other_image, start % links.pixels


@helper
def next_pixel(links: Links, origin: int, pixel: int) -> tuple[int, int]:
    return (origin + links.other_image, 0) if pixel + 1 == links.pixels else (origin, pixel + 1)


def _incidence(shape: Shape, window: Window) -> tuple[Ints, Ints, Ints]:
    numbers = np.arange(shape[2] * shape[3]).reshape(1, 1, *shape[2:])
    covered = patches_of(numbers, window, -1).reshape(-1, window.kernel[0] * window.kernel[1])
    windows, taps = np.nonzero(covered >= 0)
    return windows, covered[windows, taps], taps


def _links(
    program: CpuProgram, target: Array, source: Array, own: Ints, others: Ints, taps: Ints
) -> tuple[int, Links]:
    (images, channels, height, width), order = target.shape, np.argsort(own, kind="stable")
    pixels = height * width
    tables = (
        np.searchsorted(own[order], np.arange(pixels + 1)),
        others[order] * channels,
        taps[order],
    )
    tasks, per_task = program.split(images * pixels, channels * (1 + len(own) // pixels))
    sizes = source[0].size, pixels, channels, per_task, images * pixels
    starts, offsets, taps = (table.astype(np.int64) for table in tables)
    return tasks, Links(starts, offsets, taps, *sizes)
