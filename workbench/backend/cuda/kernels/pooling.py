"""Maximum, sum and average pooling."""

from workbench.backend.arrays import Array
from workbench.backend.cuda.layout import geometry
from workbench.backend.cuda.program import CudaProgram, overrides
from workbench.backend.packing import packed, packed_output
from workbench.backend.reference import pooling
from workbench.backend.window import Window

_DIVIDE_BY = "one", "real", "padded"


@overrides(pooling.maximum)
def maximum(program: CudaProgram, out: Array, winners: Array, data: Array, window: Window) -> None:
    with packed_output(program, out) as result, packed_output(program, winners) as taps:
        arguments = result, taps, packed(program, data), geometry(data.shape, window)
        program.launch_each("pooling.maximum", out.size, *arguments)


@overrides(pooling.maximum_gradient)
def maximum_gradient(
    program: CudaProgram,
    d_data: Array,
    d_out: Array,
    winners: Array,
    window: Window,
    add: bool = False,
) -> None:
    with packed_output(program, d_data, keep=add) as result:
        arrays = result, packed(program, d_out), packed(program, winners)
        how = geometry(d_data.shape, window), add
        program.launch_each("pooling.maximum_gradient", d_data.size, *arrays, *how)


@overrides(pooling.total)
def total(program: CudaProgram, out: Array, data: Array, window: Window, divide_by: str) -> None:
    with packed_output(program, out) as result:
        how = geometry(data.shape, window), _DIVIDE_BY.index(divide_by)
        program.launch_each("pooling.total", out.size, result, packed(program, data), *how)


@overrides(pooling.total_gradient)
def total_gradient(
    program: CudaProgram,
    d_data: Array,
    d_out: Array,
    window: Window,
    divide_by: str,
    add: bool = False,
) -> None:
    with packed_output(program, d_data, keep=add) as result:
        arrays = result, packed(program, d_out)
        how = geometry(d_data.shape, window), _DIVIDE_BY.index(divide_by), add
        program.launch_each("pooling.total_gradient", d_data.size, *arrays, *how)
