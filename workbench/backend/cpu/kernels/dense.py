"""Fully connected layers, as matrix products."""

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.cpu.gemm.bfloat16 import as_factor, multiplies_pairs
from workbench.backend.cpu.gemm.copying import copy_matrix
from workbench.backend.cpu.gemm.matrix import Matrix, as_matrix, row_axes, with_columns
from workbench.backend.cpu.gemm.product import multiply, sum_rows
from workbench.backend.cpu.native.vectors import floor_for
from workbench.backend.cpu.program import CpuProgram, overrides
from workbench.backend.reference import activation, dense, elementwise
from workbench.backend.tuning import all_contiguous


@overrides(dense.forward)
def forward(
    program: CpuProgram,
    out: Array,
    data: Array,
    weight: Array,
    bias: Array | None,
    rectify: bool = False,
) -> None:
    (outputs, inputs), pairs = weight.shape, multiplies_pairs(program)
    if data.size == inputs and all_contiguous(out, data, weight):  # one sample would waste a tile
        x, w = (as_factor(program, array, None) for array in (data.reshape(1, -1), weight))
        rest = 0 if bias is None else bias[:, None], floor_for(rectify)
        program.add_formula(elementwise.apply, out.reshape(-1, 1), _of_one_sample, x, w, *rest)
        return
    y, (x, w) = with_columns(out, outputs), _over_columns(program, data, weight)
    if 2 * len(x.rows) * (inputs + 4 * outputs) > weight.size:
        multiply(program, y, x, w.transposed(), bias, rectify, pairs=pairs)
        return
    # For a small batch, transposing the data and the result costs less than the weight would.
    if bias is not None:
        copy_matrix(program, y, as_matrix(np.broadcast_to(bias, y.shape)))
    multiply(program, y.transposed(), w, x.transposed(), add=bias is not None, pairs=pairs)
    if rectify:
        program.add(activation.forward, out, out, "relu")


@overrides(dense.data_gradient)
def data_gradient(program: CpuProgram, d_data: Array, d_out: Array, weight: Array) -> None:
    d_x, (d_y, w) = with_columns(d_data, weight.shape[1]), _over_columns(program, d_out, weight.T)
    multiply(program, d_x, d_y, w.transposed(), pairs=multiplies_pairs(program))


@overrides(dense.weight_gradient)
def weight_gradient(program: CpuProgram, d_weight: Array, d_out: Array, data: Array) -> None:
    given, pairs = (d_out, data), multiplies_pairs(program)
    axes = [row_axes(array, side) for array, side in zip(given, d_weight.shape, strict=True)]
    pairs = pairs and min(axes) > 0 and len(data) > 1
    d_y, x = (
        as_matrix(as_factor(program, array, 0 if pairs else None), count)
        for array, count in zip(given, axes, strict=True)
    )
    multiply(program, as_matrix(d_weight), d_y.transposed(), x, pairs=pairs)


@overrides(dense.bias_gradient)
def bias_gradient(program: CpuProgram, d_bias: Array, d_out: Array) -> None:
    sum_rows(program, d_bias, with_columns(d_out, len(d_bias)))


def _of_one_sample(sample: Array, weight: Array, bias: Array, floor: float) -> Array:
    return ((sample * weight).sum(1, keepdims=True) + bias).clip(floor, None)


def _over_columns(program: CpuProgram, data: Array, weight: Array) -> tuple[Matrix, Matrix]:
    """Both as factors that are summed over the columns of `weight`."""
    data = data[..., None]  # so that even a single column has an axis
    axes = min(row_axes(data, weight.shape[1]), data.ndim - 1)
    summed = axes + int(np.argmax(data.shape[axes:])) - data.ndim
    x, w = (
        as_factor(program, array, summed if multiplies_pairs(program) else None)
        for array in (data, weight.reshape(len(weight), *data.shape[axes:]))
    )
    return as_matrix(x, axes), as_matrix(w)
