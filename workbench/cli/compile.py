"""Compile the CPU's kernels that serve any network, to shorten the first start."""

import argparse

from workbench.backend.launching import compile_kernels


def add_command(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "NUMBA_CPU_NAME, such as x86-64-v3, names another processor than this one."


def run(options: argparse.Namespace) -> int:
    from workbench.backend.cpu import ahead
    from workbench.backend.cpu.native import cache, target

    compile_kernels()
    if any(ahead.missing_kernels()):
        raise OSError(
            f"Could not write to {cache.folder()}; WORKBENCH_CACHE_DIR names another place"
        )
    print(f"The kernels for {target.NAME} are in {cache.folder()}")
    return 0
