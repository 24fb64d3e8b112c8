"""Convolution as one 2-D product for each pass, over as many images as fit a memory budget."""

import math
from collections.abc import Iterator
from typing import Any

from workbench.backend.arrays import Array
from workbench.backend.cuda.cublas import multiply
from workbench.backend.cuda.kernels.dense import launch_bias
from workbench.backend.cuda.layout import as_matrix, geometry, power_of_two
from workbench.backend.cuda.program import MOST_VALUES, CudaProgram, overrides
from workbench.backend.packing import packed, packed_output
from workbench.backend.reference import convolution, reductions
from workbench.backend.window import Window

COLUMN_VALUES = 1 << 26
"""The budget for the windows of a chunk of images: 256 MiB."""


def _suits(images: Array, weight: Array, window: Window) -> bool:
    is_grouped = convolution.groups_of(images, weight) > 1
    return not is_grouped and _values_per_image(images, window) <= MOST_VALUES


@overrides(convolution.forward, when=lambda out, x, w, b, window: _suits(x, w, window))
def forward(
    program: CudaProgram,
    out: Array,
    data: Array,
    weight: Array,
    bias: Any,
    window: Window,
    rectify: bool = False,
) -> None:
    filters = _filters(packed(program, weight))
    with packed_output(program, out) as result:
        for images, outputs, columns in _chunks(program, packed(program, data), result, window):
            _im2col(program, columns, images, window)
            multiply(program, outputs, columns, filters.T)
        launch_bias(program, as_matrix(result), bias, rectify)


@overrides(convolution.data_gradient, when=lambda d_x, d_out, w, window: _suits(d_x, w, window))
def data_gradient(
    program: CudaProgram,
    d_data: Array,
    d_out: Array,
    weight: Array,
    window: Window,
    add: bool = False,
) -> None:
    filters = _filters(packed(program, weight))
    with packed_output(program, d_data, keep=add) as result:
        for images, outputs, columns in _chunks(program, result, packed(program, d_out), window):
            multiply(program, columns, outputs, filters, add and _is_pointwise(window))
            if not _is_pointwise(window):
                arguments = images, columns, geometry(images.shape, window), add
                program.launch_each("convolution.col2im", images.size, *arguments)


@overrides(convolution.weight_gradient, when=lambda d_w, d_out, x, window: _suits(x, d_w, window))
def weight_gradient(
    program: CudaProgram, d_weight: Array, d_out: Array, data: Array, window: Window
) -> None:
    with packed_output(program, d_weight) as result:
        chunks = _chunks(program, packed(program, data), packed(program, d_out), window)
        for number, (images, outputs, columns) in enumerate(chunks):
            _im2col(program, columns, images, window)
            multiply(program, _filters(result), outputs.T, columns, add=number > 0)


@overrides(convolution.bias_gradient)
def bias_gradient(program: CudaProgram, d_bias: Array, d_out: Array) -> None:
    program.add(reductions.total, d_bias, d_out, (0, 2, 3), 1)


def _chunks(
    program: CudaProgram, images: Array, outputs: Array, window: Window
) -> Iterator[tuple[Array, Array, Array]]:
    """Some of the images, the matrix of their outputs, and that of their windows."""
    if _is_pointwise(window):
        yield images, as_matrix(outputs), as_matrix(images)
        return
    each = _values_per_image(images, window)
    size = math.ceil(len(images) / math.ceil(len(images) / max(1, COLUMN_VALUES // each)))
    # In powers of two, the pool needs few sizes for all layers.
    room = program.scratch((power_of_two(size * each),))
    for start in range(0, len(images), size):
        some, matrix = images[start : start + size], as_matrix(outputs[start : start + size])
        yield some, matrix, room[: len(some) * each].reshape(len(matrix), -1)


def _im2col(program: CudaProgram, columns: Array, images: Array, window: Window) -> None:
    if not _is_pointwise(window):
        count = len(columns) * images.shape[1]
        program.launch_each(
            "convolution.im2col", count, columns, images, geometry(images.shape, window)
        )


def _filters(weight: Array) -> Array:
    """Packed like images, a filter has its values in the order of a window's."""
    return as_matrix(weight).reshape(len(weight), -1)


def _is_pointwise(window: Window) -> bool:
    return (window.kernel, window.stride, window.pad) == ((1, 1), (1, 1), (0, 0))


def _values_per_image(images: Array, window: Window) -> int:
    return int(math.prod((*window.output_size(images.shape[2:]), *window.kernel, images.shape[1])))
