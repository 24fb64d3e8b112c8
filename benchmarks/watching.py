"""What a call of `watch.step` costs a loop, with and without a panel. Exits with 1 if a target is
missed. PyTorch's values are left out unless it is installed."""

import argparse
import importlib.util
import sys
import tempfile
import time

import numpy as np
from gauge import judge

import workbench as wb
from workbench_widgets import Workbench

MOST_MICROSECONDS = 20


def kinds():
    """By name, a value for each of the two names that a step logs."""
    yield "floats", 0.5
    yield "NumPy scalars", np.float32(0.5)
    yield "NDArray scalars", wb.nd.ones(1)
    yield "NDArray batches of 128", wb.nd.ones(128)
    if importlib.util.find_spec("torch"):
        import torch

        yield "PyTorch scalars", torch.ones((), requires_grad=True) * 2


def microseconds(value, has_panel, calls, work_seconds=0):
    """The mean over a whole loop, with its first call and its log. It is the processor's time on
    the loop's thread, which other programs change little."""
    with tempfile.TemporaryDirectory() as folder:
        watch = wb.watch(None, wb.optimizer.create("sgd"), dir=f"{folder}/loop")
        panel, spent = Workbench(watch) if has_panel else None, 0
        for _ in range(calls):
            busy_until = time.perf_counter() + work_seconds
            while time.perf_counter() < busy_until:
                pass
            before, started = time.thread_time(), time.thread_time()
            watch.step(loss=value, accuracy=value)
            spent += time.thread_time() - started - (started - before)  # less the clock's own
        watch.finish()
        if panel:
            panel.close()
    return 1e6 * spent / calls


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--work", type=float, default=0, help="seconds between two calls")
    options = parser.parse_args()
    loop = options.calls, options.work
    verdicts = [
        judge(
            f"Two {name}{', with a panel' * has_panel}",
            (microseconds(value, has_panel, *loop) for _ in range(options.rounds)),
            at_most=MOST_MICROSECONDS,
            unit=" μs",
        )
        for name, value in kinds()
        for has_panel in (False, True)
    ]
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
