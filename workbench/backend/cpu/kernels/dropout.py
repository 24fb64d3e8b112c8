"""Drawing a dropout mask."""

from workbench.backend.arrays import Array
from workbench.backend.cpu.native.language import Floats, Ints, Task, helper, share
from workbench.backend.cpu.program import CpuProgram, overrides
from workbench.backend.packing import packed_output
from workbench.backend.reference import dropout
from workbench.backend.reference.dropout import LOW_BITS
from workbench.backend.tuning import INTEGERS

_mix = helper(dropout.mix)


@overrides(dropout.mask, also=INTEGERS)
def mask(program: CpuProgram, out: Array, seed: Array, layer: int, keep: float) -> None:
    tasks, size = program.split_flat(out.size)
    limit = int(keep * LOW_BITS)
    with packed_output(program, out) as values:
        program.launch(_mask, tasks, values, seed, layer, limit, 1 / keep, size, out.size)


def _mask(
    task: Task, out: Floats, seed: Ints, layer: int, limit: int, kept: float, size: int, total: int
) -> None:
    key = _mix((_mix(seed[0] & LOW_BITS) + layer) & LOW_BITS)
    start, end = share(task, size, total)
    for i in range(start, end):
        out[i] = kept if _mix(_mix(i & LOW_BITS) ^ key) < limit else 0.0
