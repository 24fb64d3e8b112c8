"""Fully connected layers, as matrix products."""

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.cpu.gemm.copying import copy_matrix
from workbench.backend.cpu.gemm.matrix import as_matrix, with_columns
from workbench.backend.cpu.gemm.product import multiply, sum_rows
from workbench.backend.cpu.program import CpuProgram, overrides
from workbench.backend.reference import activation, dense


@overrides(dense.forward)
def forward(
    program: CpuProgram,
    out: Array,
    data: Array,
    weight: Array,
    bias: Array | None,
    rectify: bool = False,
) -> None:
    outputs, inputs = weight.shape
    x, y = with_columns(data, inputs), with_columns(out, outputs)
    rows = len(x.rows)
    if 2 * rows * (inputs + 4 * outputs) > weight.size:
        multiply(program, y, x, as_matrix(weight.T), bias, rectify)
        return
    # For a small batch, transposing the data and the result costs less than the weight would.
    if bias is not None:
        copy_matrix(program, y, as_matrix(np.broadcast_to(bias, y.shape)))
    multiply(program, y.transposed(), as_matrix(weight), x.transposed(), add=bias is not None)
    if rectify:
        program.add(activation.forward, out, out, "relu")


@overrides(dense.data_gradient)
def data_gradient(program: CpuProgram, d_data: Array, d_out: Array, weight: Array) -> None:
    outputs, inputs = weight.shape
    multiply(program, with_columns(d_data, inputs), with_columns(d_out, outputs), as_matrix(weight))


@overrides(dense.weight_gradient)
def weight_gradient(program: CpuProgram, d_weight: Array, d_out: Array, data: Array) -> None:
    outputs, inputs = d_weight.shape
    factors = with_columns(d_out, outputs).transposed(), with_columns(data, inputs)
    multiply(program, as_matrix(d_weight), *factors)


@overrides(dense.bias_gradient)
def bias_gradient(program: CpuProgram, d_bias: Array, d_out: Array) -> None:
    sum_rows(program, d_bias, with_columns(d_out, len(d_bias)))
