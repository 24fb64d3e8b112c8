"""Speed and memory under other conditions than a quiet machine. Exits with 1 on a missed target.

This needs Linux, for CPU affinity, and at least two cores.
"""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import psutil
from gauge import ENDLESS, judge, paired_ratios, speed_of
from networks import NETWORKS
from race import Contender, prepare, race

SMALL = "mlp", "lenet", "convnet"
SECONDS = 1.5
MNIST = """
import sys, workbench as wb
wb.Run("lenet", sys.argv[1], epochs=1, dir=sys.argv[2]).fit(progress=False)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def threads(options, folder):
    for name in options.networks or list(NETWORKS)[1:]:
        one, two = _race(name, folder, options.rounds, [(1, None), (2, None)])
        ratios = (b / a for a, b in zip(one, two, strict=True))
        yield judge(f"{name}, two threads against one", ratios, at_least=1.6)


def affinity(options, folder):
    last = {max(os.sched_getaffinity(0))}
    for name in options.networks or SMALL:
        asked, confined = _race(name, folder, options.rounds, [(1, None), (0, last)])
        ratios = (b / a for a, b in zip(asked, confined, strict=True))
        yield judge(f"{name}, confined to one CPU against one thread", ratios, at_least=0.95)


def neighbours(options, folder):
    for name in options.networks or SMALL:
        run = NETWORKS[name].run(folder / f"busy-{name}", **ENDLESS)
        run.start()
        alone = partial(speed_of, run, SECONDS)
        alone()  # compiles
        for beside, measure in ("a busy cell", _beside_python), ("a busy process", _beside_process):
            ratios = paired_ratios(partial(measure, run), alone, options.rounds)
            yield judge(f"{name} beside {beside}", ratios, at_least=1 / 3)
        delays = [_pause_beside_python(run) for _ in range(options.rounds)]
        yield judge(f"{name}, Pause beside a busy cell", delays, at_most=1, unit=" s")
        run.stop()


def growth(options, folder):
    for name in options.networks or SMALL[:2]:
        run, sizes = NETWORKS[name].run(folder / f"long-{name}", **ENDLESS), []
        run.start()
        for steps in 1000, 11_000:
            while run.progress.step < steps and run.state == "running":
                time.sleep(0.05)
            sizes.append(psutil.Process().memory_info().rss)
        run.stop()
        yield judge(f"{name}, memory after 10,000 more steps", [sizes[1] / sizes[0]], at_most=1.02)


def mnist(options, folder):
    kilobytes = _python(MNIST, options.mnist, folder / "mnist")
    yield judge("LeNet on MNIST, peak memory", [kilobytes * 1024 / 1e6], at_most=500, unit=" MB")


def importing(options, folder):
    code = "import time; t = time.perf_counter(); import workbench; print(time.perf_counter() - t)"
    with_bytecode = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
    _, *seconds = (_python(code, **with_bytecode) for _ in range(1 + options.rounds))
    yield judge("import workbench", seconds, at_most=0.5, unit=" s")


def _race(name, folder, rounds, setups):
    """The speeds for each pair of a number of threads, 0 for the default, and a set of CPUs."""
    network, start = NETWORKS[name], Path(tempfile.mkdtemp(dir=folder))
    prepare(network, start)
    contenders = []
    for count, cpus in setups:
        with _confined(cpus):
            contenders.append(
                Contender(sys.executable, "workbench", start, network.batch_size, count)
            )
    race(contenders, rounds, SECONDS)
    return [contender.speeds for contender in contenders]


@contextlib.contextmanager
def _confined(cpus):
    """Processes that start within the block keep this affinity."""
    usual = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cpus or usual)
    try:
        yield
    finally:
        os.sched_setaffinity(0, usual)


def _spin(seconds):
    deadline = time.perf_counter() + seconds
    while time.perf_counter() < deadline:
        pass


def _beside_python(run):
    return speed_of(run, SECONDS, meanwhile=_spin)


def _beside_process(run):
    with _confined({max(os.sched_getaffinity(0))}):
        process = subprocess.Popen([sys.executable, "-c", "while True: pass"])
    try:
        return speed_of(run, SECONDS)
    finally:
        process.kill()
        process.wait()


def _pause_beside_python(run):
    """The button's callback has a thread of its own, as in ipykernel 7."""
    _spin(0.3)
    with ThreadPoolExecutor() as button:
        started, paused = time.perf_counter(), button.submit(run.pause)
        while not paused.done():
            pass
    delay = time.perf_counter() - started
    assert run.state == "paused"
    run.resume()
    return delay


def _python(code, *arguments, **environment):
    command = [sys.executable, "-c", code, *arguments]
    return float(subprocess.check_output(command, env=os.environ | environment))


def main():
    checks = {f.__name__: f for f in (growth, threads, affinity, neighbours, mnist, importing)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checks", nargs="+", choices=checks, default=list(checks))
    parser.add_argument(
        "--networks", nargs="+", choices=NETWORKS, help="in place of the usual ones"
    )
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--mnist", default="mnist", help="a folder of its files, if not to download"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        met = [is_met for name in options.checks for is_met in checks[name](options, Path(folder))]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
