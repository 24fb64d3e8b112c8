"""Programs for a device. Each back end is imported when it is first used, as that takes long."""

from typing import Any

from workbench.backend.devices import Device, as_device, new_pool, using
from workbench.backend.limits import usable_cpus
from workbench.backend.memory import Pool
from workbench.backend.program import Kernel, Program


def new_program(
    device: Device, pool: Pool, threads: int | None = None, tf32: bool = False
) -> Program:
    """An empty program that uses the best kernels that `device` has, and scratch from `pool`."""
    if as_device(device).device_type == "gpu":
        import workbench.backend.cuda.kernels  # noqa: F401 (it registers the overrides)
        from workbench.backend.cuda.program import CudaProgram

        return CudaProgram(device.device_id, pool, tf32)
    from workbench.backend.cpu import CpuProgram

    return CpuProgram(threads or usable_cpus(), pool)


def run_once(device: Device, kernel: Kernel, *args: Any) -> None:
    """One call of a kernel, or of its override."""
    with using(device):
        program = new_program(device, new_pool(device))
        program.add(kernel, *args)
        program.run()
