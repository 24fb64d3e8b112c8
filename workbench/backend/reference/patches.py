"""Cutting images into windows, and adding windows back into images."""

from itertools import product

from workbench.backend.arrays import Array, library_of, new_array
from workbench.backend.window import Window


def patches_of(images: Array, window: Window, padding: float = 0) -> Array:
    """Every window of the padded images, as (N, C, OH, OW, KH, KW)."""
    padded = _padding_for(images, window, padding)
    window.interior(padded, images.shape)[...] = images
    return window.patches(padded, window.output_size(images.shape[2:]))


def sum_patches(images: Array, patches: Array, window: Window) -> None:
    """The transpose of `patches_of`: each pixel gets the sum of its copies."""
    padded = _padding_for(images, window, 0)
    targets = window.patches(padded, patches.shape[2:4])
    for row, column in product(*map(range, window.kernel)):  # within one tap nothing overlaps
        targets[..., row, column] += patches[..., row, column]
    images[...] = window.interior(padded, images.shape)


def stack_slices(images: Array, volumes: Array, window: Window) -> None:
    """An image for each place of the window along the depth, with the slices that it covers as
    further channels: (N, C, D, H, W) becomes (N·OD, C·KD, H, W)."""
    patches = patches_of(volumes.reshape(*volumes.shape[:3], -1), window)[..., 0]
    images[...] = patches.transpose(0, 2, 1, 4, 3).reshape(images.shape)


def sum_slices(volumes: Array, images: Array, window: Window) -> None:
    """The transpose of `stack_slices`."""
    count, channels, depth, height, width = volumes.shape
    patches = images.reshape(count, -1, channels, window.kernel[0], height * width)
    sums = library_of(images).empty((count, channels, depth, height * width), images.dtype)
    sum_patches(sums, patches.transpose(0, 2, 1, 4, 3)[..., None], window)
    volumes[...] = sums.reshape(volumes.shape)


def _padding_for(images: Array, window: Window, value: float) -> Array:
    padded = new_array(library_of(images), window.padded_shape(images.shape), images.dtype)
    padded.fill(value)
    return padded
