"""Convolution: depthwise, by Winograd's method where that is cheaper, or else direct.

Direct convolution is a product of pixels, patches and filters in all three passes.
"""

from collections.abc import Iterator

from workbench.backend.arrays import Array
from workbench.backend.cpu.gemm.bfloat16 import as_factor, multiplies_pairs
from workbench.backend.cpu.gemm.matrix import Matrix, as_matrix
from workbench.backend.cpu.gemm.product import multiply, scatter_product, sum_rows
from workbench.backend.cpu.kernels import depthwise
from workbench.backend.cpu.layout import padded, padded_sums
from workbench.backend.cpu.program import CpuProgram, overrides
from workbench.backend.cpu.winograd import passes as winograd
from workbench.backend.cpu.winograd.tiling import Tiling, best_tiling
from workbench.backend.packing import channels_last, packed, packed_output
from workbench.backend.reference import convolution
from workbench.backend.window import Window

_POINTWISE = Window((1, 1))


@overrides(convolution.forward)
def forward(
    program: CpuProgram,
    out: Array,
    data: Array,
    weight: Array,
    bias: Array | None,
    window: Window,
    rectify: bool = False,
) -> None:
    tiling, pairs = _method(program, out, data, weight, window)
    data, weight = (as_factor(program, a, 1 if pairs else None) for a in (data, weight))
    if _is_depthwise(data, weight):
        depthwise.forward(program, out, data, weight, bias, window, rectify)
        return
    images = packed(program, data) if tiling else padded(program, data, window)
    bias = None if bias is None else packed(program, bias)
    with packed_output(program, out) as values:
        for channels, filters in _groups(data, weight):
            y, x, w = values[:, filters], images[:, channels], weight[filters]
            b = None if bias is None else bias[filters]
            if tiling:
                winograd.forward(program, tiling, y, x, w, b, rectify)
            else:
                factors = _patches(x, window, y), _filters(w).transposed()
                multiply(program, _pixels(y), *factors, b, rectify, pairs=pairs)


@overrides(convolution.data_gradient)
def data_gradient(
    program: CpuProgram,
    d_data: Array,
    d_out: Array,
    weight: Array,
    window: Window,
    add: bool = False,
) -> None:
    tiling, pairs = _method(program, d_out, d_data, weight, window)
    d_out = as_factor(program, d_out, 1 if pairs else None)
    weight = as_factor(program, weight, 0 if pairs else None)
    if _is_depthwise(d_data, weight):
        depthwise.data_gradient(program, d_data, d_out, weight, window, add)
        return
    arriving = packed(program, d_out)
    if window == _POINTWISE:
        for channels, filters in _groups(d_data, weight):
            factors = _pixels(arriving[:, filters]), _filters(weight[filters])
            multiply(program, _pixels(d_data[:, channels]), *factors, add=add, pairs=pairs)
        return
    with padded_sums(program, d_data, _POINTWISE if tiling else window, add) as sums:
        for channels, filters in _groups(d_data, weight):
            d_x, d_y, w = sums[:, channels], arriving[:, filters], weight[filters]
            if tiling:
                winograd.data_gradient(program, tiling, d_x, d_y, w)
            else:  # adding each patch's gradient in place wastes no work on strides
                matrices = _patches(d_x, window, d_y), _pixels(d_y), _filters(w)
                scatter_product(program, *matrices, d_y[0, 0].size, pairs)


@overrides(convolution.weight_gradient)
def weight_gradient(
    program: CpuProgram, d_weight: Array, d_out: Array, data: Array, window: Window
) -> None:
    tiling, pairs = _method(program, d_out, data, d_weight, window)
    d_out, data = (as_factor(program, a, 0 if pairs else None) for a in (d_out, data))
    if _is_depthwise(data, d_weight):
        depthwise.weight_gradient(program, d_weight, d_out, data, window)
        return
    images = packed(program, data) if tiling else padded(program, data, window)
    arriving = packed(program, d_out)
    for channels, filters in _groups(data, d_weight):
        d_w, d_y, x = d_weight[filters], arriving[:, filters], images[:, channels]
        if tiling:
            winograd.weight_gradient(program, tiling, d_w, d_y, x)
        else:
            factors = _patches(x, window, d_y).transposed(), _pixels(d_y)
            multiply(program, _filters(d_w).transposed(), *factors, pairs=pairs)


@overrides(convolution.bias_gradient)
def bias_gradient(program: CpuProgram, d_bias: Array, d_out: Array) -> None:
    sum_rows(program, d_bias, _pixels(d_out))


def _is_depthwise(images: Array, weight: Array) -> bool:
    return bool(weight.shape[1] == 1 and len(weight) == images.shape[1] > 1)


def _method(
    program: CpuProgram, out: Array, images: Array, weight: Array, window: Window
) -> tuple[Tiling | None, bool]:
    """Winograd's tiling, if that is the cheapest, and whether to multiply pairs of bfloat16. The
    transforms would magnify its rounding, so they only start from rounded values."""
    if _is_depthwise(images, weight):
        return None, False
    channels, filters = next(_groups(images, weight))
    pairs = multiplies_pairs(program) and convolution.groups_of(images, weight) == 1
    tiling = best_tiling(out[:, filters].shape, channels.stop, window, pairs)
    return tiling, pairs and not tiling


def _groups(images: Array, weight: Array) -> Iterator[tuple[slice, slice]]:
    """The channels and the filters of each group."""
    groups = convolution.groups_of(images, weight)
    channels, filters = weight.shape[1], len(weight) // groups
    for n in range(groups):
        yield slice(n * channels, (n + 1) * channels), slice(n * filters, (n + 1) * filters)


def _pixels(images: Array) -> Matrix:
    """(N, H, W) by channels."""
    return as_matrix(channels_last(images), 3)


def _filters(weight: Array) -> Matrix:
    """Filters by (KH, KW, C)."""
    return as_matrix(channels_last(weight))


def _patches(images: Array, window: Window, out: Array) -> Matrix:
    """(N, OH, OW) by (KH, KW, C)."""
    return as_matrix(window.patches(images, out.shape[2:]).transpose(0, 2, 3, 4, 5, 1), 3)
