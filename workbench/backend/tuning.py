"""What the devices' programs share: tuned overrides of reference kernels, and scratch memory."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, TypeVar

import numpy as np

from workbench.backend.arrays import Array, Shape, lay_out
from workbench.backend.formula import Untraceable, trace
from workbench.backend.memory import Lender
from workbench.backend.program import Kernel, Precision, Program
from workbench.backend.reference import formulas, fused, movement

Tuned = TypeVar("Tuned", bound=Callable[..., None])

INTEGERS = np.int64, np.uint8
"""Those of row numbers and of stored samples."""


class Overrides(dict[Kernel, tuple[Callable[..., None], Callable[..., bool]]]):
    """For a reference kernel, its override and a test of its arguments. Every array among those
    must also be `usable`."""

    def __init__(self, usable: Callable[[Array], bool]) -> None:
        self._usable = usable

    def overrides(
        self,
        reference: Kernel,
        when: Callable[..., bool] = lambda *args: True,
        also: tuple[type, ...] = (),
    ) -> Callable[[Tuned], Tuned]:
        """Use the decorated function in place of `reference`, for arguments that `when` accepts.
        Arrays must be float32, or of a dtype in `also`.

        It takes the program and then the reference's arguments, and launches kernels. If the
        reference has a fused form, it also takes `rectify` or `add`.
        """
        dtypes = np.float32, *also

        def accepts(*args: Any) -> bool:
            arrays = (arg for arg in args if hasattr(arg, "data") and not np.isscalar(arg))
            are_usable = all(a.size and a.dtype in dtypes and self._usable(a) for a in arrays)
            return are_usable and when(*args)

        def register(tuned: Tuned) -> Tuned:
            self[reference] = tuned, accepts
            for option, kernels in (("rectify", fused.RECTIFIED), ("add", fused.ADDING)):
                if reference in kernels:
                    self[kernels[reference]] = partial(tuned, **{option: True}), accepts
            return tuned

        return register


COMPOSED = Overrides(usable=lambda array: True)
"""Those that serve any device which has none of its own."""


class TunedProgram(Program):
    _overrides: ClassVar[Overrides]

    def __init__(self, pool: Lender, precision: Precision) -> None:
        super().__init__()
        self._pool, self.precision = pool, precision
        self._borrowed: list[Array] = []

    def add(self, kernel: Kernel, *args: Any) -> None:
        """An override may add other kernels in turn."""
        held = len(self._borrowed)
        for tuned, accepts in (t[kernel] for t in (self._overrides, COMPOSED) if kernel in t):
            if accepts(*args):
                tuned(self, *args)
                break
        else:
            (self.add_formula if kernel in formulas.TRACEABLE else self._add_untuned)(kernel, *args)
        while len(self._borrowed) > held:
            self._pool.give_back(self._borrowed.pop())

    def add_formula(self, kernel: Kernel, *args: Any) -> None:
        """Append the formula of any array code, or failing that the code itself."""
        try:
            *how, arrays = trace(kernel, *args)
        except Untraceable:
            self._add_untuned(kernel, *args)
        else:
            self.add(formulas.evaluate, *how, *arrays)

    def scratch(self, shape: Shape) -> Array:
        """Float32 memory that is free for other uses after the kernel now being added."""
        self._borrowed.append(self._pool.take(math.prod(shape), np.float32))
        return lay_out(self._borrowed[-1], shape)

    def copy(self, out: Array, source: Array) -> None:
        """For an override: append a copy between two layouts of one shape."""
        self.add(movement.copy, out, source)

    def _add_untuned(self, kernel: Kernel, *args: Any) -> None:
        super().add(kernel, *args)


def all_contiguous(*arrays: Array) -> bool:
    return all(array.flags.c_contiguous for array in arrays)
