"""An ordinary `Run.fit`, with its log and its checkpoint after each epoch.

The modes are "bfloat16", "gpu" and "tf32". A GPU's epochs are too short to be typical, so there the
clock stops for checkpoints.
"""

import sys
import tempfile
import time

from contest import Contest, answer, peak_memory

import workbench as wb


class Turns:
    """A subscriber. The run waits for it, so it can hold the run without a checkpoint."""

    def __init__(self, run):
        self._run = run
        self._await_turn(0)

    def __call__(self, event):
        now = time.perf_counter()
        if event.kind == "epoch" and "gpu" in contest.modes:
            self._started += now - self._last_point
            self._deadline += now - self._last_point
        if event.kind == "progress" and now >= self._deadline:
            samples = (event.step - self._first_step) * contest.batch_size
            answer(speed=samples / (now - self._started), loss=event.values["train_loss"])
            self._await_turn(event.step)
        if event.kind == "progress":
            self._last_point = time.perf_counter()

    def _await_turn(self, step):
        seconds = sys.stdin.readline()
        self._first_step, self._started = step, time.perf_counter()
        self._deadline = self._started + float(seconds or "inf")
        if not seconds:
            self._run.stop()


contest = Contest()
with tempfile.TemporaryDirectory() as folder:
    run = wb.Run(
        wb.sym.load(contest.graph),
        wb.datasets.load(contest.loading.pop("source", (contest.x, contest.y)), **contest.loading),
        params=dict(contest.weights()),
        batch_size=contest.batch_size,
        device="gpu" if "gpu" in contest.modes else "cpu",
        tf32="tf32" in contest.modes,
        threads=contest.threads or None,
        epochs=1_000_000,
        checkpoint_seconds=None,  # that clock would also count the others' turns
        dir=folder,
        **contest.training,
        **{"precision": "bfloat16"} if "bfloat16" in contest.modes else {},
    )
    contest.x = None  # the dataset has its own copy
    run.subscribe(Turns(run))
    run.fit(progress=False)
answer(memory=peak_memory())
