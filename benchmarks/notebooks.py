"""Run each notebook on one CPU, as on Binder, and report its time and its kernel's peak memory.

The kernel cache starts empty. It needs Linux.
"""

import os
import re
import tempfile
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient

NOTEBOOKS = sorted(Path(__file__).parents[1].glob("notebooks/[0-9]*.ipynb"))


def measure(path, folder):
    notebook = nbformat.read(path, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell("print(open('/proc/self/status').read())"))
    started = time.perf_counter()
    NotebookClient(notebook, resources={"metadata": {"path": folder}}).execute()
    kilobytes = re.search(r"VmHWM:\s*(\d+)", notebook.cells[-1].outputs[0].text)[1]
    return time.perf_counter() - started, int(kilobytes) * 1024 / 1e6


def main():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"WORKBENCH_CACHE_DIR": f"{scratch}/cache", "NUMBA_CACHE_DIR": ""}
        total = 0
        for path in NOTEBOOKS:
            seconds, megabytes = measure(path, scratch)
            total += seconds
            print(f"{path.stem:20} {seconds:5.0f} s {megabytes:6.0f} MB", flush=True)
    print(f"{'all':20} {total:5.0f} s")


if __name__ == "__main__":
    main()
