"""Each optimizer's step as one launch."""

from functools import partial

from workbench.backend.arrays import Array
from workbench.backend.cuda.program import CudaProgram, overrides
from workbench.backend.program import Kernel
from workbench.backend.reference import updates
from workbench.backend.tuning import all_contiguous


def _override(*references: Kernel, slots: int) -> None:
    for reference in references:
        launch = partial(_launch, f"updates.{reference.__name__}", slots)
        overrides(reference, when=all_contiguous)(launch)


def _launch(name: str, slots: int, program: CudaProgram, *arrays: Array) -> None:
    """The weight, its gradient and the coefficients, and then up to `slots` arrays of state."""
    unused = [None] * (3 + slots - len(arrays))
    program.launch_each(name, arrays[0].size, arrays[0].size, *arrays, *unused)


_override(updates.sgd, updates.nag, updates.adagrad, updates.asgd, slots=1)
_override(updates.adam, updates.adadelta, updates.rprop, slots=2)
_override(updates.rmsprop, slots=3)
