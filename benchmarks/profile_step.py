"""Show where a training step spends its time, by replaying each kernel on its own."""

import argparse
import math
import tempfile
import time
from collections import Counter

import numpy as np
from networks import ALL_NETWORKS

from workbench.backend import cpu
from workbench.backend.cpu import CpuProgram
from workbench.backend.window import Window


class TimedProgram(CpuProgram):
    """Gives each kernel a program of its own, and keeps its shortest time."""

    newest = None

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._arguments, self.kernels, self.seconds = arguments, [], {}

    def add(self, kernel, *args):
        program = CpuProgram(*self._arguments)
        program.add(kernel, *args)
        self.kernels.append((kernel, args, program))
        if not program.native_calls():
            print(f"{name_of(kernel)} runs on NumPy")

    def run(self, times=1):
        TimedProgram.newest = self
        for _ in range(times):
            for number, (*_, program) in enumerate(self.kernels):
                started = time.perf_counter()
                program.run()
                elapsed = time.perf_counter() - started
                self.seconds[number] = min(elapsed, self.seconds.get(number, math.inf))


def name_of(kernel):
    return f"{kernel.__module__.rpartition('.')[2]}.{kernel.__name__}"


def describe(kernel, args, seconds):
    arrays = [arg for arg in args if isinstance(arg, np.ndarray)][:3]
    words = ["×".join(map(str, array.shape)) for array in arrays]
    words += [f"{arg.kernel}/{arg.stride[0]}" for arg in args if isinstance(arg, Window)]
    family, action = name_of(kernel).split(".")
    if family in ("convolution", "dense") and action != "bias_gradient":
        weight = arrays[0 if action == "weight_gradient" else 2]
        flops = 2 * arrays[not action.startswith("forward")].size * weight[0].size
        words.append(f"{flops / seconds / 1e9:.0f} GFLOP/s")
    return "  ".join(words)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=ALL_NETWORKS)
    parser.add_argument("--calls", type=int, default=20, help="how many of the slowest to list")
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--precision", default=argparse.SUPPRESS, help="as in Run")
    options = parser.parse_args()
    settings = {
        name: getattr(options, name) for name in ("threads", "precision") if name in options
    }
    cpu.CpuProgram = TimedProgram
    with tempfile.TemporaryDirectory() as folder:
        run = ALL_NETWORKS[options.network].run(folder, **settings)
        run.step()
        run.start()
        time.sleep(options.seconds)
        run.stop()
    program, totals = TimedProgram.newest, Counter()
    for number, (kernel, *_) in enumerate(program.kernels):
        totals[name_of(kernel)] += program.seconds[number]
    print(f"{totals.total() * 1e3:9.3f} ms in all")
    for name, seconds in totals.most_common():
        if seconds > totals.total() / 500:
            print(f"{seconds * 1e3:9.3f} ms {seconds / totals.total():4.0%}  {name}")
    print()
    for number, seconds in Counter(program.seconds).most_common(options.calls):
        kernel, args, _ = program.kernels[number]
        print(f"{seconds * 1e3:9.3f} ms  {name_of(kernel)}  {describe(kernel, args, seconds)}")


if __name__ == "__main__":
    main()
