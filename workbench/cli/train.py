"""Train without a notebook."""

import argparse

from workbench.data.load import load
from workbench.runs.run import Run
from workbench.zoo.registries import NETWORKS, RECIPES, recipe

INTERRUPTED = 130

_RUN_ARGUMENTS = (
    "epochs",
    "batch_size",
    "optimizer",
    "lr",
    "schedule",
    "sub_batches",
    "seed",
    "device",
    "threads",
    "min_score",
    "dir",
)


def add_command(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--recipe", help=f"a reference program: {', '.join(RECIPES)}")
    add("--model", help=f"a network: {', '.join(NETWORKS)} (default: lenet, or mlp with --hidden)")
    add(
        "--hidden",
        nargs="+",
        metavar="SIZE",
        help="hidden sizes for mlp or logistic, such as 128,64",
    )
    add("--data", help="a name or an IDX folder (default: the recipe's own, or fashion-sample)")
    add("--val", type=_fraction_or_source, help="a fraction to hold out, a second source, or 0")
    add("--epochs", type=int)
    add("--batch-size", type=int)
    add("--optimizer")
    add("--lr", type=float, help="the learning rate")
    add("--schedule", help="one that needs no settings: cosine, poly or one-cycle")
    add("--sub-batches", type=int, help="pass each batch in this many parts, to save memory")
    add("--seed", type=int)
    add("--device", help="auto, cpu, all, or a list such as cpu:0,cpu:1")
    add("--threads", type=int)
    add("--min-score", type=float, help="exit with 1 if the last accuracy is below this")
    add("--dir", help="the run's folder (default: a fresh one under ./runs)")


def run(options: argparse.Namespace) -> int:
    arguments = {name: getattr(options, name) for name in _RUN_ARGUMENTS}
    arguments = {name: value for name, value in arguments.items() if value is not None}
    usual = {"model": "mlp" if options.hidden else "lenet", "data": "fashion-sample"}
    usual |= recipe(options.recipe) if options.recipe else {}
    arguments["model"] = {"name": options.model or usual["model"]}
    if options.hidden:
        arguments["model"]["hidden"] = ",".join(options.hidden)
    data = load(options.data or usual["data"], val=options.val)
    if options.recipe:
        training = Run.from_recipe(options.recipe, data, **arguments)
    else:
        training = Run(data=data, **arguments)
    print(f"Training in {training.dir}", flush=True)
    return 0 if training.fit().state == "finished" else INTERRUPTED


def _fraction_or_source(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text
