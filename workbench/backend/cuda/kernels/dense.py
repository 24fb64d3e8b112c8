"""Fully connected layers: one product for each pass."""

from typing import Any

from workbench.backend.arrays import Array
from workbench.backend.cuda.cublas import multiply
from workbench.backend.cuda.program import CudaProgram, overrides
from workbench.backend.packing import packed, packed_output
from workbench.backend.reference import activation, dense, elementwise, reductions
from workbench.backend.reference.fused import RECTIFIED


@overrides(dense.forward)
def forward(
    program: CudaProgram, out: Array, data: Array, weight: Array, bias: Any, rectify: bool = False
) -> None:
    with packed_output(program, out, by_rows=True) as result:
        result, data = result.reshape(-1, len(weight)), _rows(program, data, weight.shape[1])
        multiply(program, result, data, weight.T)
        launch_bias(program, result, bias, rectify)


@overrides(dense.data_gradient)
def data_gradient(program: CudaProgram, d_data: Array, d_out: Array, weight: Array) -> None:
    outputs, inputs = weight.shape
    with packed_output(program, d_data, by_rows=True) as result:
        multiply(program, result.reshape(-1, inputs), _rows(program, d_out, outputs), weight)


@overrides(dense.weight_gradient)
def weight_gradient(program: CudaProgram, d_weight: Array, d_out: Array, data: Array) -> None:
    outputs, inputs = d_weight.shape
    multiply(program, d_weight, _rows(program, d_out, outputs).T, _rows(program, data, inputs))


@overrides(dense.bias_gradient)
def bias_gradient(program: CudaProgram, d_bias: Array, d_out: Array) -> None:
    program.add(reductions.total, d_bias, _rows(program, d_out, len(d_bias)), (0,), 1)


def launch_bias(program: CudaProgram, matrix: Array, bias: Array | None, rectify: bool) -> None:
    if bias is not None:
        add = RECTIFIED[elementwise.add] if rectify else elementwise.add
        program.add(add, matrix, matrix, bias)
    elif rectify:
        program.add(activation.forward, matrix, matrix, "relu")


def _rows(program: CudaProgram, array: Array, width: int) -> Array:
    return packed(program, array, by_rows=True).reshape(-1, width)
