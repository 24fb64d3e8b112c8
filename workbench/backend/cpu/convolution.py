"""Direct convolution: all three passes are products of pixels, patches and filters."""

from workbench.backend.arrays import Array
from workbench.backend.cpu import winograd
from workbench.backend.cpu.layout import channels_last, packed, packed_output, padded, padded_sums
from workbench.backend.cpu.matrix import Matrix, as_matrix
from workbench.backend.cpu.product import multiply, scatter_product, sum_rows
from workbench.backend.cpu.program import CpuProgram, overrides
from workbench.backend.reference import convolution
from workbench.backend.window import Window

_POINTWISE = Window((1, 1))


def _is_ungrouped(images: Array, filters: Array) -> bool:
    return convolution.groups_of(images, filters) == 1


@overrides(convolution.forward, when=lambda out, data, weight, *_: _is_ungrouped(data, weight))
def forward(
    program: CpuProgram,
    out: Array,
    data: Array,
    weight: Array,
    bias: Array | None,
    window: Window,
    rectify: bool = False,
) -> None:
    if tiling := winograd.best_tiling(out.shape, data.shape[1], window):
        images, bias = packed(program, data), None if bias is None else packed(program, bias)
        with packed_output(program, out) as values:
            winograd.forward(program, tiling, values, images, weight, bias, rectify)
    else:
        patches = _patches(padded(program, data, window), window, out)
        multiply(program, _pixels(out), patches, _filters(weight).transposed(), bias, rectify)


@overrides(convolution.data_gradient, when=lambda d_x, d_y, w, _: _is_ungrouped(d_x, w))
def data_gradient(
    program: CpuProgram,
    d_data: Array,
    d_out: Array,
    weight: Array,
    window: Window,
    add: bool = False,
) -> None:
    if window == _POINTWISE:
        multiply(program, _pixels(d_data), _pixels(d_out), _filters(weight), add=add)
    elif tiling := winograd.best_tiling(d_out.shape, d_data.shape[1], window):
        with padded_sums(program, d_data, _POINTWISE, add) as sums:
            winograd.data_gradient(program, tiling, sums, packed(program, d_out), weight)
    else:  # adding each patch's gradient in place wastes no work on padding or strides
        pixels_per_image = d_out.shape[2] * d_out.shape[3]
        with padded_sums(program, d_data, window, add) as sums:
            d_patches = _patches(sums, window, d_out)
            scatter_product(program, d_patches, _pixels(d_out), _filters(weight), pixels_per_image)


@overrides(convolution.weight_gradient, when=lambda d_w, d_y, x, _: _is_ungrouped(x, d_w))
def weight_gradient(
    program: CpuProgram, d_weight: Array, d_out: Array, data: Array, window: Window
) -> None:
    if tiling := winograd.best_tiling(d_out.shape, data.shape[1], window):
        images = packed(program, d_out), packed(program, data)
        winograd.weight_gradient(program, tiling, d_weight, *images)
    else:
        patches = _patches(padded(program, data, window), window, d_out)
        multiply(program, _filters(d_weight).transposed(), patches.transposed(), _pixels(d_out))


@overrides(convolution.bias_gradient)
def bias_gradient(program: CpuProgram, d_bias: Array, d_out: Array) -> None:
    sum_rows(program, d_bias, _pixels(d_out))


def _pixels(images: Array) -> Matrix:
    """(N, H, W) by channels."""
    return as_matrix(channels_last(images), 3)


def _filters(weight: Array) -> Matrix:
    """Filters by (KH, KW, C)."""
    return as_matrix(channels_last(weight))


def _patches(images: Array, window: Window, out: Array) -> Matrix:
    """(N, OH, OW) by (KH, KW, C)."""
    return as_matrix(window.patches(images, out.shape[2:]).transpose(0, 2, 3, 4, 5, 1), 3)
