"""Local response normalization."""

from workbench.backend.arrays import Array
from workbench.backend.cuda.program import CudaProgram, overrides
from workbench.backend.packing import packed, packed_output
from workbench.backend.reference import lrn


@overrides(lrn.forward)
def forward(program: CudaProgram, out: Array, data: Array, rule: lrn.Rule) -> None:
    with packed_output(program, out) as result:
        _launch(program, "forward", rule, result, packed(program, data))


@overrides(lrn.gradient)
def gradient(
    program: CudaProgram, d_data: Array, d_out: Array, data: Array, rule: lrn.Rule
) -> None:
    data, pulls = packed(program, data), program.scratch(data.shape)
    with packed_output(program, d_data) as result:
        _launch(program, "direct_gradient", rule, result, pulls, packed(program, d_out), data)
        _launch(program, "add_pulls", rule, result, pulls, data)


def _launch(program: CudaProgram, name: str, rule: lrn.Rule, out: Array, *others: Array) -> None:
    numbers = out.size, out.shape[1], rule.reach, *map(float, rule[1:])
    program.launch_each(f"lrn.{name}", out.size, out, *others, *numbers)
