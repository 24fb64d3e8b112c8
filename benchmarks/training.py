"""Race PyTorch, JAX, MXNet and onnxruntime. Exits with 1 if speed or memory misses its target.

Within a row, all contenders have the same network, starting weights, data and optimizer.
"""

import argparse
import contextlib
import os
import sys
import tempfile
import timeit
from operator import attrgetter
from pathlib import Path

import llvmlite.binding as llvm
import numpy as np
from gauge import judge
from networks import ALL_NETWORKS, NETWORKS
from race import Contender, ContenderError, prepare, race
from rows import FURTHER_ROWS, ROWS

import workbench as wb
from workbench.backend.limits import usable_cpus

KNOWN_ROWS = ROWS | FURTHER_ROWS


def sgemm_peak(side=3072):
    """NumPy's best FLOP/s on large square matrices."""
    a, b, out = np.random.default_rng(0).random((3, side, side), np.float32)
    return 2 * side**3 / min(timeit.repeat(lambda: np.matmul(a, b, out=out), number=1, repeat=7))


def has_bfloat16():
    return any(map(llvm.get_host_cpu_features().get, ("avx512bf16", "amx-bf16", "bf16")))


def raced(row, options):
    """Our contenders and the peers, after their turns."""
    network = ALL_NETWORKS[row.network]
    pythons = dict.fromkeys(("pytorch", "pytorch_loop", "jax"), options.peers)
    pythons |= dict.fromkeys(("mxnet", "mxnet_module"), options.mxnet)
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as running:
        prepare(network, Path(folder), row.exports)
        ours, peers, setup = [], [], (folder, network.batch_size, usable_cpus())
        for side, entries in (ours, row.ours), (peers, row.peers):
            for entry in entries:
                library, *modes = entry.format(baseline=options.baseline).split()
                if python := pythons.get(library, sys.executable):
                    side.append(running.enter_context(Contender(python, library, *setup, *modes)))
        race(ours + peers, options.rounds, options.seconds)
    return ours, peers


def print_table(row, contenders, peak):
    has_flops = row.network in NETWORKS and not row.is_latency
    flops, unit = (
        has_flops and NETWORKS[row.network].flops(),
        "ms" if row.is_latency else "samples/s",
    )
    print(f"  {'':40}{unit:>10} {'(slowest to fastest)':24}of peak   memory   loss")
    for contender in contenders:
        speeds = contender.speed, min(contender.speeds), max(contender.speeds)
        values = (1000 / speed if row.is_latency else speed for speed in speeds)
        median, low, high = (
            f"{value:,.0f}" if value >= 100 else f"{value:#.3g}" for value in values
        )
        share = f"{contender.speed * flops / peak:.0%}" if flops else ""
        memory = f"{contender.memory / 1e6:,.0f} MB" if contender.memory else ""
        figures = f"{share:>7} {memory:>8} {contender.loss:6.2f}"
        print(f"  {contender.name:40}{median:>10} {f'({low} to {high})':24}{figures}")


def is_met(name, options, peak):
    """Print a row's results, and return whether they meet its targets."""
    row = KNOWN_ROWS[name]
    network = ALL_NETWORKS[row.network]
    batch = "" if row.is_latency else f", batch {network.batch_size}"
    print(f"\n{name}{batch}, {'×'.join(map(str, network.shape))}", flush=True)
    if "bfloat16" in " ".join(row.ours) and not has_bfloat16():
        print(f"== {name}: unmeasured, as this processor has no bfloat16 instructions")
        return True
    if not options.mxnet and all(peer.startswith("mxnet") for peer in row.peers):
        print(f"== {name}: unmeasured, as its only peer is MXNet")
        return True
    try:
        ours, peers = raced(row, options)
    except ContenderError as error:
        print(f"{error}== {name}: FAILED")
        return False
    print_table(row, ours + peers, peak)
    best, fastest = (max(side, key=attrgetter("speed")) for side in (ours, peers))
    met = judge(
        f"== {name}: speed against {fastest.name}", [best.speed / fastest.speed], row.target
    )
    if memories := [peer.memory for peer in peers if peer.name.startswith("pytorch")]:
        ratio = best.memory / min(memories)
        met &= judge(f"== {name}: memory against PyTorch's least", [ratio], at_most=1)
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--rows",
        "--networks",
        nargs="+",
        choices=KNOWN_ROWS,
        default=list(ROWS),
        metavar="ROW",
        help=f"default: {', '.join(ROWS)}. There are also {', '.join(FURTHER_ROWS)}",
    )
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=1.5, help="of each turn")
    parser.add_argument("--baseline", default="1cf2844", help="the commit that first-start races")
    parser.add_argument("--peers", default=".venv/peers/bin/python", help="has PyTorch and JAX")
    parser.add_argument("--mxnet", default=".venv/mxnet/bin/python", help="has MXNet; '' for none")
    options = parser.parse_args()
    for python in [options.peers, *filter(None, [options.mxnet])]:
        if not os.access(python, os.X_OK):
            parser.error(f"there is no {python}; `make benchmark` installs the peers")
    peak = sgemm_peak()
    print(f"{wb.__path__[0]}; {usable_cpus()} threads; sgemm peak {peak / 1e9:.0f} GFLOP/s")
    if missed := [name for name in options.rows if not is_met(name, options, peak)]:
        print(f"\nMissed: {', '.join(missed)}")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
