"""Batch normalization of images and of rows."""

from typing import Any

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.cuda.layout import as_matrix, launch_sums
from workbench.backend.cuda.program import CudaProgram, overrides
from workbench.backend.packing import packed, packed_output
from workbench.backend.reference import elementwise, normalization, reductions


def _has_channels_last(*args: Any) -> bool:
    return args[-1] == 1 and max(getattr(arg, "ndim", 0) for arg in args) in (2, 4)


@overrides(normalization.moments, when=_has_channels_last)
def moments(program: CudaProgram, mean: Array, variance: Array, data: Array, axis: int) -> None:
    rows, channels = (matrix := as_matrix(packed(program, data))).shape
    program.add(reductions.total, mean, matrix, (0,), rows)
    with packed_output(program, variance) as result:
        arguments = result, matrix, packed(program, mean), 1 / rows
        launch_sums(program, "normalization.variances", rows, channels, *arguments)


@overrides(normalization.track)
def track(program: CudaProgram, running: Array, latest: Array, momentum: float) -> None:
    program.add_formula(normalization.track, running, latest, momentum)


@overrides(normalization.forward)
def forward(
    program: CudaProgram, out: Array, data: Array, *args: Any, rectify: bool = False
) -> None:
    *vectors, eps, axis = args

    def normalized(x: Array, mean: Array, variance: Array, gamma: Array, beta: Array) -> Array:
        value = (x - mean) * (gamma / np.sqrt(variance + eps)) + beta
        return np.maximum(value, 0) if rectify else value

    program.add_formula(elementwise.apply, out, normalized, data, *_along(data, axis, vectors))


@overrides(normalization.parameter_gradients, when=_has_channels_last)
def parameter_gradients(program: CudaProgram, d_gamma: Array, d_beta: Array, *args: Any) -> None:
    *inputs, eps, _ = args
    size = inputs[0].size // len(d_gamma), len(d_gamma)
    with packed_output(program, d_gamma) as slopes, packed_output(program, d_beta) as levels:
        arrays = slopes, levels, *(packed(program, array) for array in inputs)
        launch_sums(program, "normalization.parameter_gradients", *size, *arrays, float(eps))


@overrides(normalization.data_gradient)
def data_gradient(
    program: CudaProgram, d_data: Array, d_out: Array, data: Array, *args: Any
) -> None:
    *vectors, share, eps, axis = args

    def gradient(d_out: Array, x: Array, *by_channel: Array) -> Array:
        mean, variance, gamma, d_gamma, d_beta = by_channel
        scale = 1 / np.sqrt(variance + eps)
        return gamma * scale * (d_out - share * (d_beta + d_gamma * scale * (x - mean)))

    given = d_out, data, *_along(data, axis, vectors)
    program.add_formula(elementwise.apply, d_data, gradient, *given)


def _along(data: Array, axis: int, vectors: list[Array]) -> list[Array]:
    return [vector.reshape(-1, *[1] * (data.ndim - axis - 1)) for vector in vectors]
