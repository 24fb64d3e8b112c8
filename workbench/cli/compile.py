"""Compile the CPU's kernels now, so that no run has to wait for that."""

import argparse


def add_command(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "NUMBA_CPU_NAME, such as x86-64-v3, names another processor than this one."


def run(options: argparse.Namespace) -> int:
    from tqdm import tqdm

    from workbench.backend.cpu import ahead
    from workbench.backend.cpu.native import cache, target

    kernels = list(ahead.all_kernels())
    for kernel in tqdm(kernels, unit="kernel", leave=False, disable=None):
        cache.address_of(kernel)
    if not all(map(cache.is_stored, kernels)):
        raise OSError(
            f"Could not write to {cache.folder()}; WORKBENCH_CACHE_DIR names another place"
        )
    print(f"{len(kernels)} kernels for {target.NAME} are in {cache.folder()}")
    return 0
