"""Time a training epoch beside PyTorch. Exits with 1 if a ratio misses its target.

Each contender has its own process, and they take turns, so that noise falls on all alike.
"""

import argparse
import multiprocessing
import statistics
import sys
import time

from contenders import CONTENDERS, NETWORKS, OURS, samples_for

from workbench.backend.limits import usable_cpus

TARGET = 1.0
SETTLE_SECONDS = 0.3  # lets the last contender's threads stop spinning


def serve(pipe, contender, network, threads):
    x, y = samples_for(network)
    train_one_epoch = CONTENDERS[contender](network, x, y, threads)
    while pipe.recv():
        started = time.perf_counter()
        accuracy = train_one_epoch()
        pipe.send((len(y) / (time.perf_counter() - started), accuracy))


def race(network, rounds, threads):
    """Each contender's samples per second in each round, and its last training accuracy."""
    context, pipes = multiprocessing.get_context("spawn"), {}
    for name in CONTENDERS:
        if NETWORKS[network].has_images or "channels-last" not in name:
            pipes[name], theirs = context.Pipe()
            context.Process(target=serve, args=(theirs, name, network, threads)).start()
            theirs.close()
    speeds, accuracies = {name: [] for name in pipes}, {}
    try:
        for _ in range(1 + rounds):
            for name, pipe in pipes.items():
                time.sleep(SETTLE_SECONDS)
                pipe.send(True)
                speed, accuracies[name] = pipe.recv()
                speeds[name].append(speed)
    finally:
        for pipe in pipes.values():
            pipe.send(False)
    return {name: values[1:] for name, values in speeds.items()}, accuracies  # the first compiles


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--threads", type=int, default=usable_cpus())
    options = parser.parse_args()
    ratios = []
    for network in options.networks:
        speeds, accuracies = race(network, options.rounds, options.threads)
        medians = {name: statistics.median(values) for name, values in speeds.items()}
        print(f"\n{network}, batch {NETWORKS[network].batch_size}, {options.threads} threads")
        for name, values in speeds.items():
            spread = f"({min(values):,.0f} to {max(values):,.0f})"
            speed = f"{medians[name]:9,.0f} samples/s {spread:23}"
            print(f"  {name:33}{speed} accuracy {accuracies[name]:.3f}")
        ours = medians.pop(OURS)
        ratios.append(ours / max(medians.values()))
        print(f"  {ratios[-1]:.2f}× PyTorch's best mode (target {TARGET}×)")
    return int(min(ratios) < TARGET)


if __name__ == "__main__":
    sys.exit(main())
