"""What every contender shares. It runs in each one's own environment, so it needs only NumPy.

A contender reads a number of seconds on standard input, trains for about that long, and answers
with a line of JSON. At the end of its input it answers with its peak memory.
"""

import ast
import itertools
import json
import math
import resource
import sys
import time
from collections import namedtuple
from pathlib import Path

import numpy as np

Layer = namedtuple("Layer", "name op inputs settings")


class Contest:
    """The network, starting weights and data in the folder that the command line names.

    `loading` has arguments of `datasets.load`, and `training` those of `Run`.
    """

    def __init__(self):
        folder, batch_size, threads, *self.modes = sys.argv[1:]
        self.folder, self.batch_size, self.threads = Path(folder), int(batch_size), int(threads)
        self.graph = self.folder / "graph.json"
        self.x, self.y = np.load(self.folder / "x.npy"), np.load(self.folder / "y.npy")
        described = json.loads((self.folder / "contest.json").read_bytes())
        self.network, self.loading = described["network"], described["loading"]
        self.training = described["training"]

    def scaled(self):
        """All samples as a run's network would get them."""
        return self.x / np.float32(255) if self.x.dtype == np.uint8 else self.x

    def optimizer(self):
        """Its name and its settings in MXNet's words."""
        t = self.training
        momentum = {"momentum": t["momentum"]} if t["momentum"] else {}
        return t["optimizer"], {"learning_rate": t["lr"], "wd": t["wd"], **momentum}

    def weights(self):
        """Names and arrays in MXNet's layout, read one at a time."""
        with np.load(self.folder / "weights.npz") as arrays:
            yield from arrays.items()

    def layers(self):
        """The name of the input, and the layers from there to the scores."""
        layers = [node for node in self.nodes() if node.op not in ("null", "SoftmaxOutput")]
        return layers[0].inputs[0], layers

    def nodes(self):
        nodes = json.loads(self.graph.read_text(encoding="utf-8"))["nodes"]
        return [
            Layer(
                node["name"],
                node["op"],
                [nodes[source]["name"] for source, *_ in node["inputs"]],
                {key: _literal(text) for key, text in node.get("attrs", {}).items()},
            )
            for node in nodes
        ]

    def slices(self):
        """Whole batches, in order and without end."""
        size = self.batch_size
        return itertools.cycle(slice(end - size, end) for end in range(size, len(self.y) + 1, size))

    def batches(self):
        """The rows of whole batches, shuffled anew for each epoch."""
        generator, count = np.random.default_rng(0), len(self.y) // self.batch_size
        while True:
            order = generator.permutation(len(self.y))
            yield from order[: count * self.batch_size].reshape(count, -1)


def take_turns(step, summed_loss):
    """`step` trains, and returns on how many samples. `summed_loss` waits for all steps so far."""
    for seconds in sys.stdin:
        before, samples, started = summed_loss(), 0, time.perf_counter()
        while not samples or time.perf_counter() < started + float(seconds):
            samples += step()
        loss = (summed_loss() - before) / samples
        answer(speed=samples / (time.perf_counter() - started), loss=loss)
    answer(memory=peak_memory())


def take_turns_predicting(contest, predict):
    """`predict` gives the probabilities for a batch of one."""
    samples = itertools.cycle(zip(contest.x[:1000, None], contest.y.tolist(), strict=False))
    total_loss = 0.0

    def step():
        nonlocal total_loss
        sample, label = next(samples)
        total_loss -= math.log(predict(sample)[0, label])
        return 1

    take_turns(step, lambda: total_loss)


def answer(**values):
    print(json.dumps(values), flush=True)


def peak_memory():
    if sys.platform == "linux":  # there, `ru_maxrss` starts from the parent's
        status = Path("/proc/self/status").read_text(encoding="utf-8")
        return 1024 * int(status.split("VmHWM:")[1].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _literal(text):
    try:
        return ast.literal_eval(text)
    except ValueError:
        return text
