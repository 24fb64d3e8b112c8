"""Programs for a device. Each back end is imported when it is first used, as that takes long."""

import functools
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.devices import Device, as_device, new_pool, using
from workbench.backend.limits import usable_cpus
from workbench.backend.memory import Pool
from workbench.backend.program import Kernel, Precision, Program
from workbench.backend.reference import movement
from workbench.backend.transfers import write

if TYPE_CHECKING:
    from workbench.backend.cpu.movable import Movable

_WORTH_SHARING = 1 << 15  # values

Layout = tuple[Shape, np.dtype, Shape]
"""An array's shape, dtype and strides."""


def new_program(
    device: Device, pool: Pool, threads: int | None = None, precision: Precision = "float32"
) -> Program:
    """An empty program that uses the best kernels that `device` has, and scratch from `pool`."""
    if as_device(device).device_type == "gpu":
        import workbench.backend.cuda.kernels  # noqa: F401 (it registers the overrides)
        from workbench.backend.cuda.program import CudaProgram

        return CudaProgram(device.device_id, pool, precision)
    from workbench.backend.cpu import CpuProgram

    return CpuProgram(threads or usable_cpus(), pool, precision)


def compile_kernels(progress: Callable[[str, int, int], object] | None = None) -> None:
    """Compile and store the CPU's kernels that serve any network, to shorten the first start.

    `progress` is called before each with what is being done, how many are done, and their number.
    """
    from workbench.backend.cpu import ahead
    from workbench.backend.cpu.native.cache import address_of

    for done, kernel in enumerate(missing := list(ahead.missing_kernels())):
        if progress:
            progress("Compiling kernels", done, len(missing))
        address_of(*kernel)


def gains_from_bfloat16(device: Device) -> bool:
    if device.device_type == "gpu":
        return True
    from workbench.backend.cpu.native.target import HAS_BFLOAT16

    return HAS_BFLOAT16


def run_once(device: Device, kernel: Kernel, *args: Any) -> None:
    """One call of a kernel, or of its override."""
    with using(device):
        program = new_program(device, new_pool(device))
        program.add(kernel, *args)
        program.run()


def new_movable() -> "Movable":
    """For planning a program of the CPU that then runs on any arrays of the same layouts."""
    from workbench.backend.cpu.movable import Movable

    return Movable()


def layouts_of(arrays: Iterable[np.ndarray]) -> list[Layout | None]:
    """None for an array that is read-only or not aligned, which machine code must not get."""
    return [(a.shape, a.dtype, a.strides) if a.flags.behaved else None for a in arrays]


def can_stand_in(layout: Layout) -> bool:
    shape, _, strides = layout
    return 0 not in shape and min(strides) >= 0


def overwrite(target: Array, source: Array) -> None:
    """`target[...] = source`, for two arrays of one shape that do not overlap. The threads share a
    large copy as they do other kernels, so each part stays in the cache that will want it."""
    is_large = type(target) is type(source) is np.ndarray and target.size >= _WORTH_SHARING
    if is_large and (copy := _planned_copy(*layouts_of((target, source)))):
        copy(target, source)
    else:
        write(target, source)


@functools.lru_cache(256)
def _planned_copy(target: Layout | None, source: Layout | None) -> Callable[..., None] | None:
    if not (target and target == source and target[1] == np.float32 and can_stand_in(target)):
        return None
    movable = new_movable()
    movable.program.add_formula(movement.copy, *(movable.stand_in(*target) for _ in range(2)))
    return movable.finish()
