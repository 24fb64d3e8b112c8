"""Arithmetic and activations."""

from typing import Any

from workbench.backend.arrays import Array
from workbench.backend.cuda.layout import has_few_axes, launch_map
from workbench.backend.cuda.program import CudaProgram, overrides
from workbench.backend.packing import packed
from workbench.backend.reference import activation, elementwise


def _is_common(*args: Any) -> bool:
    return has_few_axes(*args) and args[-1] in ("relu", "tanh", "sigmoid")


@overrides(activation.forward, when=_is_common)
def activate(program: CudaProgram, out: Array, data: Array, kind: str) -> None:
    launch_map(program, f"{kind}_forward", out, data, data)


@overrides(activation.gradient, when=_is_common)
def gradient(program: CudaProgram, d_data: Array, d_out: Array, out: Array, kind: str) -> None:
    launch_map(program, f"{kind}_gradient", d_data, d_out, out)


@overrides(activation.gelu, when=has_few_axes)
def gelu(program: CudaProgram, out: Array, data: Array) -> None:
    launch_map(program, "gelu_forward", out, data, data)


@overrides(activation.gelu_gradient, when=has_few_axes)
def gelu_gradient(program: CudaProgram, d_data: Array, d_out: Array, data: Array) -> None:
    launch_map(program, "gelu_gradient", d_data, d_out, data)


@overrides(elementwise.add, when=has_few_axes)
def add(program: CudaProgram, out: Array, left: Array, right: Array, rectify: bool = False) -> None:
    launch_map(program, "add", out, left, right, rectify)


@overrides(elementwise.multiply, when=has_few_axes)
def multiply(program: CudaProgram, out: Array, left: Array, right: Array) -> None:
    launch_map(program, "multiply", out, left, right)


@overrides(elementwise.leak, when=has_few_axes)
def leak(program: CudaProgram, out: Array, values: Array, gate: Array, slope: float) -> None:
    launch_map(program, "leak", out, values, gate, float(slope))


@overrides(elementwise.residual, when=has_few_axes)
def residual(
    program: CudaProgram, out: Array, outputs: Array, labels: Array, scale: float, sign_only: bool
) -> None:
    labels = packed(program, labels, by_rows=True).reshape(outputs.shape)
    launch_map(program, "residual", out, outputs, labels, float(scale), sign_only)
