"""Train each program on its full dataset. Exits with 1 if a score misses its target."""

import argparse
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

from csv_load import write_csv
from gauge import judge

import workbench as wb

STEPS = {"gpt": 2000}  # for those that stop within an epoch
TWINS = {"bfloat16": "convnet"}  # each must end within half a point of the other


def on_csv_files(source, dir):
    data = wb.datasets.load(source)
    with tempfile.TemporaryDirectory() as folder:
        train, val = (
            write_csv(getattr(data, part), Path(folder, part)) for part in ("train", "val")
        )
        return wb.Run.from_recipe("mlp-csv", wb.datasets.load(train, val=val), dir=dir)


def programs(mnist, fashion):
    """Each one's name, how to make its run, and its targets."""
    recipe = wb.Run.from_recipe
    tuned = {"optimizer": "adamw", "lr": 5e-3, "wd": 0.05, "schedule": "one-cycle", "epochs": 10}
    convnet = partial(wb.Run, "convnet", fashion, **tuned)
    return {
        "mlp": (lambda **at: recipe("mlp", mnist, **at), {"accuracy": 0.92}),
        "mlp-score": (lambda **at: recipe("mlp-score", mnist, **at), {"accuracy": 0.92}),
        "mlp-csv": (lambda **at: on_csv_files(mnist, **at), {"accuracy": 0.92}),
        "lenet": (lambda **at: recipe("lenet", mnist, epochs=2, **at), {"accuracy": 0.8}),
        "bare-lenet": (lambda **at: wb.Run("lenet", mnist, epochs=3, **at), {"accuracy": 0.985}),
        "gluon-mlp": (lambda **at: recipe("gluon-mlp", mnist, **at), {"accuracy": 0.97}),
        "gluon-lenet": (
            lambda **at: recipe("gluon-lenet", mnist, epochs=2, **at),
            {"accuracy": 0.93},
        ),
        "logistic": (lambda **at: recipe("logistic", **at), {"accuracy": 0.9, "f1": 0.9}),
        "convnet": (convnet, {"accuracy": 0.92}),
        "bfloat16": (partial(convnet, precision="bfloat16"), {"accuracy": 0.915}),
        "gpt": (lambda **at: recipe("gpt", **at), {"loss": 1.88}),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="programs to run (default: all)")
    parser.add_argument("--mnist", default="mnist", help="a folder, to save the download")
    parser.add_argument("--fashion", default="fashion-mnist", help="a folder, likewise")
    options = parser.parse_args()
    known, missed = programs(options.mnist, options.fashion), False
    if unknown := set(options.names) - set(known):
        parser.error(f"there is no program {min(unknown)}; there are: {', '.join(known)}")

    @cache
    def trained(name):
        with tempfile.TemporaryDirectory() as folder:
            run = known[name][0](dir=folder).fit(steps=STEPS.get(name))
            steps, epochs = f"{run.progress.step:,} steps", f"{len(run.history)} epochs"
            return run.evaluate(run.data.val), steps if name in STEPS else epochs

    for name in options.names or known:
        scores, after = trained(name)
        for metric, target in known[name][1].items():
            score = scores[metric]
            missed |= not (score <= target if metric == "loss" else score >= target)
            print(f"== {name}: {metric} {score:.4f} after {after}; target {target}")
        if twin := TWINS.get(name):
            gap = round(100 * abs(scores["accuracy"] - trained(twin)[0]["accuracy"]), 6)
            missed |= not judge(
                f"== {name}: distance from {twin}", [gap], at_most=0.5, unit=" points"
            )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
