"""Batch normalization of images and of rows."""

from typing import Any

from workbench.backend.arrays import Array
from workbench.backend.cuda.layout import as_matrix, launch_map, launch_sums
from workbench.backend.cuda.program import CudaProgram, overrides
from workbench.backend.packing import packed, packed_output
from workbench.backend.reference import normalization


def _has_channels_last(*args: Any) -> bool:
    return args[-1] == 1 and max(getattr(arg, "ndim", 0) for arg in args) in (2, 4)


def launch_totals(program: CudaProgram, out: Array, matrix: Array, scale: float = 1.0) -> None:
    """`scale` times the sum of each column of a packed matrix."""
    with packed_output(program, out) as result:
        rows, columns = matrix.shape
        launch_sums(program, "normalization.totals", rows, columns, result, matrix, scale)


@overrides(normalization.moments, when=_has_channels_last)
def moments(program: CudaProgram, mean: Array, variance: Array, data: Array, axis: int) -> None:
    rows, channels = (matrix := as_matrix(packed(program, data))).shape
    launch_totals(program, mean, matrix, 1 / rows)
    with packed_output(program, variance) as result:
        arguments = result, matrix, packed(program, mean), 1 / rows
        launch_sums(program, "normalization.variances", rows, channels, *arguments)


@overrides(normalization.track)
def track(program: CudaProgram, running: Array, latest: Array, momentum: float) -> None:
    launch_map(program, "blend", running, running, latest, float(momentum), 1.0 - momentum)


@overrides(normalization.forward, when=_has_channels_last)
def forward(program: CudaProgram, out: Array, *args: Any, rectify: bool = False) -> None:
    *inputs, eps, _ = args
    with packed_output(program, out) as result:
        arrays = result, *(packed(program, array) for array in inputs)
        numbers = out.size, out.shape[1], float(eps), rectify
        program.launch_each("normalization.forward", out.size, *arrays, *numbers)


@overrides(normalization.parameter_gradients, when=_has_channels_last)
def parameter_gradients(program: CudaProgram, d_gamma: Array, d_beta: Array, *args: Any) -> None:
    *inputs, eps, _ = args
    size = inputs[0].size // len(d_gamma), len(d_gamma)
    with packed_output(program, d_gamma) as slopes, packed_output(program, d_beta) as levels:
        arrays = slopes, levels, *(packed(program, array) for array in inputs)
        launch_sums(program, "normalization.parameter_gradients", *size, *arrays, float(eps))


@overrides(normalization.data_gradient, when=_has_channels_last)
def data_gradient(program: CudaProgram, d_data: Array, *args: Any) -> None:
    *inputs, share, eps, _ = args
    with packed_output(program, d_data) as result:
        arrays = result, *(packed(program, array) for array in inputs)
        numbers = d_data.size, d_data.shape[1], float(share), float(eps)
        program.launch_each("normalization.data_gradient", d_data.size, *arrays, *numbers)
