"""Train beside PyTorch, JAX and MXNet. Exits with 1 if speed or memory misses its target.

Every contender gathers and scales bytes, runs forward and backward in float32, updates with
momentum, and counts accuracy and loss, from the same graph and starting weights.
"""

import argparse
import os
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
from networks import NETWORKS
from race import Contender, prepare, race

from workbench.backend.limits import usable_cpus

OURS = "Workbench"
CONTENDERS = {
    OURS: ("workbench",),
    "PyTorch eager": ("pytorch",),
    "PyTorch channels-last": ("pytorch", "channels-last"),
    "PyTorch compiled": ("pytorch", "compiled"),
    "PyTorch compiled, channels-last": ("pytorch", "compiled", "channels-last"),
    "JAX jitted": ("jax",),
    "JAX jitted, scanned": ("jax", "scanned"),
    "MXNet": ("mxnet",),
}


def sgemm_peak(side=3072):
    """NumPy's best FLOP/s on large square matrices."""
    a, b, out = np.random.default_rng(0).random((3, side, side), np.float32)
    return 2 * side**3 / min(timeit.repeat(lambda: np.matmul(a, b, out=out), number=1, repeat=7))


def is_worth_trying(network, modes):
    """Layouts matter only to convolutions, and the cost of a call only without them."""
    return ("channels-last" if network.name == "mlp" else "scanned") not in modes


def report(network, contenders, peak):
    """Print the results, and return whether they meet the targets."""
    print(f"\n{network.name}, batch {network.batch_size}, {'×'.join(map(str, network.shape))}")
    print(f"  {'':32}{'samples/s':>10} {'(slowest to fastest)':24}of peak   memory   loss")
    for name, contender in contenders.items():
        speeds = contender.speed, min(contender.speeds), max(contender.speeds)
        median, low, high = (f"{speed:,.{int(speed < 100)}f}" for speed in speeds)
        share, megabytes = contender.speed * network.flops() / peak, contender.memory / 1e6
        figures = f"{share:7.0%} {megabytes:5,.0f} MB {contender.loss:6.2f}"
        print(f"  {name:32}{median:>10} {f'({low} to {high})':24}{figures}")
    ours, peers = contenders[OURS], {name: c for name, c in contenders.items() if name != OURS}
    fastest = max(peers, key=lambda name: peers[name].speed)
    speed = ours.speed / peers[fastest].speed
    memory = ours.memory / min(c.memory for name, c in peers.items() if "PyTorch" in name)
    print(f"  Speed {speed:.2f}× {fastest}, the fastest peer (target {network.target}×)")
    print(f"  Memory {memory:.2f}× PyTorch's least (target at most 1×)", flush=True)
    return speed >= network.target and memory <= 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=1.5, help="of each turn")
    parser.add_argument("--peers", default=".venv/peers/bin/python", help="has PyTorch and JAX")
    parser.add_argument("--mxnet", default=".venv/mxnet/bin/python", help="has MXNet; '' for none")
    options = parser.parse_args()
    pythons = {"workbench": sys.executable, "pytorch": options.peers, "jax": options.peers}
    pythons["mxnet"] = options.mxnet
    for python in filter(None, pythons.values()):
        if not os.access(python, os.X_OK):
            parser.error(f"there is no {python}; `make benchmark` installs the peers")
    threads, peak, met = usable_cpus(), sgemm_peak(), []
    print(f"{threads} threads; sgemm peak {peak / 1e9:.0f} GFLOP/s")
    for network in map(NETWORKS.get, options.networks):
        with tempfile.TemporaryDirectory() as folder:
            prepare(network, Path(folder))
            setup = folder, network.batch_size, threads
            contenders = {
                name: Contender(pythons[library], library, *setup, *modes)
                for name, (library, *modes) in CONTENDERS.items()
                if pythons[library] and is_worth_trying(network, modes)
            }
            race(contenders.values(), options.rounds, options.seconds)
        met.append(report(network, contenders, peak))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
