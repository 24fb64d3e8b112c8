"""Contenders in processes of their own, which take turns so that noise falls on all alike."""

import contextlib
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

SETTLE_SECONDS = 0.25  # lets the last contender's threads stop spinning
TRAINING = (
    "optimizer",
    "optimizer_params",
    "lr",
    "momentum",
    "wd",
    "clip_norm",
    "schedule",
    "loader",
)


class ContenderError(RuntimeError):
    pass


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
        self.name = " ".join([library, *modes])
        self.speeds, self.loss, self.memory = [], None, None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()  # it is still there if another has failed
        self._process.wait()

    @property
    def speed(self):
        return statistics.median(self.speeds)

    def train(self, seconds):
        time.sleep(SETTLE_SECONDS)
        with contextlib.suppress(BrokenPipeError):  # its lack of an answer will tell why
            os.write(self._process.stdin.fileno(), f"{seconds}\n".encode())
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
            raise ContenderError(f"{self.name} failed:\n{self._errors.read()}")
        return json.loads(line)


def prepare(network, folder, exports=(), **settings):
    """Write what all contenders start from."""
    run, loading = network.run(folder / "run", **settings), network.loading()
    for name, array in zip("xy", run.data.train.arrays(), strict=True):
        np.save(folder / f"{name}.npy", array)
    run.symbol.save(folder / "graph.json")
    np.savez(folder / "weights.npz", **run.params)
    if not isinstance(loading["source"], str):  # it is those arrays
        del loading["source"]
    training = {name: run.config[name] for name in TRAINING}
    described = {"network": network.name, "loading": loading, "training": training}
    (folder / "contest.json").write_text(json.dumps(described), encoding="utf-8")
    for format in exports:
        run.export(folder / format, format)


def race(contenders, rounds, seconds):
    for contender in contenders:
        contender.train(0)  # compiles
        contender.train(seconds / 2)
    for _ in range(rounds):
        for contender in contenders:
            contender.speeds.append(contender.train(seconds))
    for contender in contenders:
        contender.finish()
