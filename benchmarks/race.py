"""Contenders in processes of their own, which take turns so that noise falls on all alike."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

SETTLE_SECONDS = 0.25  # lets the last contender's threads stop spinning


class Contender:
    def __init__(self, python, library, folder, batch_size, threads, *modes):
        script = Path(__file__).with_name("contenders") / f"with_{library}.py"
        self._errors = tempfile.TemporaryFile("w+", encoding="utf-8")  # noqa: SIM115
        self._process = subprocess.Popen(
            [python, script, folder, str(batch_size), str(threads), *modes],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            text=True,
            env=os.environ | {"OMP_NUM_THREADS": str(threads or "")},
        )
        self.speeds, self.loss, self.memory = [], None, None

    @property
    def speed(self):
        return statistics.median(self.speeds)

    def train(self, seconds):
        time.sleep(SETTLE_SECONDS)
        print(seconds, file=self._process.stdin, flush=True)
        answer = self._answer()
        self.loss = answer["loss"]
        return answer["speed"]

    def finish(self):
        self._process.stdin.close()
        self.memory = self._answer()["memory"]
        self._process.wait()

    def _answer(self):
        line = self._process.stdout.readline()
        if not line:
            self._errors.seek(0)
            raise RuntimeError(f"{self._process.args} failed:\n{self._errors.read()}")
        return json.loads(line)


def prepare(network, folder, **settings):
    """Write what all contenders start from."""
    x, y = network.data()
    np.save(folder / "x.npy", x)
    np.save(folder / "y.npy", y)
    network.symbol().save(folder / "graph.json")
    np.savez(folder / "weights.npz", **network.run(folder / "run", **settings).params)


def race(contenders, rounds, seconds):
    for contender in contenders:
        contender.train(0)  # compiles
        contender.train(seconds / 2)
    for _ in range(rounds):
        for contender in contenders:
            contender.speeds.append(contender.train(seconds))
    for contender in contenders:
        contender.finish()
