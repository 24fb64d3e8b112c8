"""How many flipped labels the suspects find, and what keeping the scores costs.

Exits with 1 if a target is missed.
"""

import argparse
import sys
import tempfile
import time
from unittest import mock

import numpy as np
from gauge import judge

import workbench as wb
from workbench.runs.step.tally import Tally


def with_flipped_labels(name):
    """Each of a tenth of the training labels becomes any other. The validation labels stay."""
    data, generator = wb.datasets.load(name), np.random.default_rng(0)
    (x, y), count = data.train.arrays(), len(data.classes)
    flipped, y = generator.choice(len(y), len(y) // 10, replace=False), y.copy()
    y[flipped] = (y[flipped] + generator.integers(1, count, len(flipped))) % count
    return wb.datasets.load((x, y), val=data.val.arrays()), flipped


def finding(name, model):
    data, flipped = with_flipped_labels(name)
    with tempfile.TemporaryDirectory() as folder:
        run = wb.Run(model, data, dir=f"{folder}/run").fit(progress=False)
        suspects = run.suspects(len(flipped))
        mended = run.fork(at=0, exclude=suspects.index).fit(progress=False)
        before, after = (own.evaluate(data.val)["loss"] for own in (run, mended))
    share = np.isin(suspects.index, flipped).mean()
    print(f"{model} on {name}: {share:.3f} found; loss {before:.3f}, then {after:.3f}")
    return share >= 0.85 and after < before


def cost(model):
    """The time spent on the scores, and on their part of each checkpoint, as a share of the rest.
    It is far too small to show as a difference between two runs on a noisy machine."""
    spent, keep = [], Tally._keep_sample_scores

    def timed(*arguments):
        started = time.perf_counter()
        keep(*arguments)
        spent.append(time.perf_counter() - started)

    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(Tally, "_keep_sample_scores", timed),
    ):
        run = wb.Run(model, "fashion-sample", epochs=5, dir=folder).fit(1, progress=False)
        spent.clear()
        started = time.perf_counter()
        run.fit(6, progress=False)
        whole = time.perf_counter() - started
        scores = sum(spent) + 5 * saving_seconds(run)
    return 100 * scores / (whole - scores)


def saving_seconds(run):
    """The scores' share, by their bytes, of the time that a checkpoint takes."""
    started, checkpoint = time.perf_counter(), run.save()
    return (time.perf_counter() - started) * 12 * len(run.data.train) / checkpoint.nbytes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=["mlp", "lenet", "auto"])
    models = parser.parse_args().models
    met = [finding(name, model) for name in ("fashion-sample", "mnist-sample") for model in models]
    for model in ("mlp", "lenet"):
        met.append(judge(f"Cost for {model}", (cost(model) for _ in range(5)), at_most=3, unit="%"))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
