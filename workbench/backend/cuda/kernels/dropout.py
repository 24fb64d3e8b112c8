"""Dropout's masks."""

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.cuda.program import CudaProgram, overrides
from workbench.backend.packing import packed_output
from workbench.backend.reference import dropout
from workbench.backend.tuning import INTEGERS


@overrides(dropout.mask, also=INTEGERS)
def mask(program: CudaProgram, out: Array, seed: Array, layer: int, keep: float) -> None:
    with packed_output(program, out) as result:
        numbers = out.size, layer, np.uint32(int(keep * dropout.LOW_BITS)), 1 / keep
        program.launch_each("dropout.mask", out.size, result, seed, *numbers)
