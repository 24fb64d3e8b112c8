"""Two-dimensional convolution, as one matrix product for each group of channels.

The weight is (filters, C / groups, KH, KW), and is not flipped.
"""

from workbench.backend.arrays import Array
from workbench.backend.reference.patches import patches_of, sum_patches
from workbench.backend.window import Window


def forward(out: Array, data: Array, weight: Array, bias: Array | None, window: Window) -> None:
    groups, (images, filters, *size) = groups_of(data, weight), out.shape
    product = _filters(weight, groups) @ _by_pixel(patches_of(data, window), groups)
    out[...] = product.reshape(filters, images, *size).swapaxes(0, 1)
    if bias is not None:
        add_bias(out, bias)


def add_bias(out: Array, bias: Array) -> None:
    out += bias.reshape(-1, *[1] * (out.ndim - 2))


def data_gradient(d_data: Array, d_out: Array, weight: Array, window: Window) -> None:
    groups, (images, _, *size) = groups_of(d_data, weight), d_out.shape
    product = _filters(weight, groups).swapaxes(1, 2) @ _by_pixel(d_out, groups)
    d_patches = product.reshape(-1, *window.kernel, images, *size).transpose(3, 0, 4, 5, 1, 2)
    sum_patches(d_data, d_patches, window)


def weight_gradient(d_weight: Array, d_out: Array, data: Array, window: Window) -> None:
    groups = groups_of(data, d_weight)
    patches = _by_pixel(patches_of(data, window), groups)
    d_weight[...] = (_by_pixel(d_out, groups) @ patches.swapaxes(1, 2)).reshape(d_weight.shape)


def bias_gradient(d_bias: Array, d_out: Array) -> None:
    d_bias[...] = d_out.sum(axis=(0, 2, 3))


def groups_of(data: Array, weight: Array) -> int:
    return int(data.shape[1] // weight.shape[1])


def _filters(weight: Array, groups: int) -> Array:
    """(groups, filters of a group, its channels and taps)."""
    return weight.reshape(groups, len(weight) // groups, -1)


def _by_pixel(array: Array, groups: int) -> Array:
    """Images or their patches as (groups, a group's channels and taps, all pixels)."""
    images, _, height, width, *_ = array.shape
    by_channel = array.transpose(1, *range(4, array.ndim), 0, 2, 3)
    return by_channel.reshape(groups, -1, images * height * width)
