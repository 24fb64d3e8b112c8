"""Each batch's sums for the usual metrics."""

from workbench.backend.arrays import Array
from workbench.backend.cuda.program import CudaProgram, overrides
from workbench.backend.packing import packed, packed_output
from workbench.backend.reference import scores
from workbench.backend.tuning import INTEGERS, all_contiguous

_BLOCK = (128,)


def _suits(sums: Array, outputs: Array, *tables: Array | None) -> bool:
    return all_contiguous(*(table for table in tables if table is not None))


@overrides(scores.of_classes, when=_suits, also=INTEGERS)
def of_classes(program: CudaProgram, sums: Array, outputs: Array, *tables: Array | None) -> None:
    _launch(program, "scores.of_classes", sums, outputs, *tables)


@overrides(scores.of_targets, when=_suits, also=INTEGERS)
def of_targets(program: CudaProgram, sums: Array, outputs: Array, *tables: Array) -> None:
    _launch(program, "scores.of_targets", sums, outputs, *tables)


def _launch(program: CudaProgram, name: str, sums: Array, outputs: Array, *tables: Array) -> None:
    sizes = len(outputs) // len(sums), outputs.shape[1]
    with packed_output(program, sums) as result:
        program.launch(
            name, (len(sums),), _BLOCK, result, packed(program, outputs), *tables, *sizes
        )
