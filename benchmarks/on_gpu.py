"""Train beside eager PyTorch on the first GPU. Exits with 1 if a speed misses its target.

Both keep the data on the GPU, and do the same work as in training.py.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from gauge import judge
from networks import NETWORKS
from race import Contender, prepare, race

import workbench as wb

TARGETS = dict.fromkeys(NETWORKS, 0.7) | {"mlp": 1.5, "lenet": 1.5}
LARGE = {"batch_size": 64, "samples": 4096}  # the CPU's batch of 16 would leave a GPU idle


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=1.0, help="of each turn")
    parser.add_argument("--tf32", action="store_true", help="for both")
    options, met = parser.parse_args(), []
    if wb.auto_device().device == wb.cpu():
        parser.error(wb.auto_device().reason)
    modes = ["gpu", *["tf32"] * options.tf32]
    for network in map(NETWORKS.get, options.networks):
        network = network._replace(**LARGE) if network.batch_size == 16 else network
        with tempfile.TemporaryDirectory() as folder:
            prepare(network, Path(folder), device="gpu")
            ours, theirs = contenders = [
                Contender(sys.executable, library, folder, network.batch_size, 2, *modes)
                for library in ("workbench", "pytorch")
            ]
            race(contenders, options.rounds, options.seconds)
        print(f"\n{network.name}, batch {network.batch_size}")
        for name, contender in (("Workbench", ours), ("PyTorch eager", theirs)):
            print(f"  {name:16}{contender.speed:10,.0f} samples/s, loss {contender.loss:.2f}")
        ratios = [own / peer for own, peer in zip(ours.speeds, theirs.speeds, strict=True)]
        met.append(judge("  Speed", ratios, at_least=TARGETS[network.name]))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
