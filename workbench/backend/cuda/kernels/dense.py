"""Fully connected layers: one product for each pass."""

from typing import Any

from workbench.backend.arrays import Array
from workbench.backend.cuda.kernels.normalization import launch_totals
from workbench.backend.cuda.layout import has_few_axes, launch_map
from workbench.backend.cuda.program import CudaProgram, overrides
from workbench.backend.packing import packed, packed_output
from workbench.backend.reference import dense


@overrides(dense.forward, when=has_few_axes)
def forward(
    program: CudaProgram, out: Array, data: Array, weight: Array, bias: Any, rectify: bool = False
) -> None:
    with packed_output(program, out, by_rows=True) as result:
        result, data = result.reshape(-1, len(weight)), _rows(program, data, weight.shape[1])
        program.multiply(result, data, packed(program, weight).T)
        launch_bias(program, result, bias, rectify)


@overrides(dense.data_gradient, when=has_few_axes)
def data_gradient(program: CudaProgram, d_data: Array, d_out: Array, weight: Array) -> None:
    outputs, inputs = weight.shape
    with packed_output(program, d_data, by_rows=True) as result:
        factors = _rows(program, d_out, outputs), packed(program, weight)
        program.multiply(result.reshape(-1, inputs), *factors)


@overrides(dense.weight_gradient, when=has_few_axes)
def weight_gradient(program: CudaProgram, d_weight: Array, d_out: Array, data: Array) -> None:
    outputs, inputs = d_weight.shape
    with packed_output(program, d_weight) as result:
        program.multiply(result, _rows(program, d_out, outputs).T, _rows(program, data, inputs))


@overrides(dense.bias_gradient, when=has_few_axes)
def bias_gradient(program: CudaProgram, d_bias: Array, d_out: Array) -> None:
    launch_totals(program, d_bias, _rows(program, d_out, len(d_bias)))


def launch_bias(program: CudaProgram, matrix: Array, bias: Array | None, rectify: bool) -> None:
    if bias is not None:
        launch_map(program, "add", matrix, matrix, bias, rectify)
    elif rectify:
        launch_map(program, "relu_forward", matrix, matrix, matrix)


def _rows(program: CudaProgram, array: Array, width: int) -> Array:
    return packed(program, array, by_rows=True).reshape(-1, width)
