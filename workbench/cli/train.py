"""Train without a notebook."""

import argparse
from typing import Any

from workbench.base.settings import check_range
from workbench.cli import data_flags, flags
from workbench.data.load import load_quietly
from workbench.data.sources.public import DATASETS
from workbench.runs.run import Run
from workbench.runs.setup.auto import AUTO, data_for_auto, is_auto
from workbench.runs.setup.auto_device import auto_device
from workbench.runs.setup.fine_tuning import is_file_name, parent_of
from workbench.runs.setup.matching import implied_task, wanted_size
from workbench.trained.completing import mean_levels
from workbench.zoo.registries import NETWORKS, RECIPES, recipe

_RUN_ARGUMENTS = (
    "epochs",
    "batch_size",
    "optimizer",
    "lr",
    "clip_norm",
    "schedule",
    "sub_batches",
    "seed",
    "device",
    "precision",
    "tf32",
    "threads",
    "patience",
    "min_score",
    "frozen",
    "new_head",
    "dir",
)


def add_command(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--recipe", help=f"a reference program: {', '.join(RECIPES)}")
    add(
        "--model",
        help=f"auto, {', '.join(NETWORKS)}, or a checkpoint (default: auto, for data of your own)",
    )
    add("--params", help="a file to start the network from, or timm/resnet18.a1_in1k")
    add("--frozen", nargs="+", metavar="LAYER", help="layers that do not learn, or: loaded")
    add("--new-head", action=argparse.BooleanOptionalAction, help="do not load the last layer")
    add(
        "--hidden",
        nargs="+",
        metavar="SIZE",
        help="hidden sizes for mlp or logistic, such as 128,64",
    )
    add("--epochs", type=int)
    add("--batch-size", type=int)
    add("--optimizer")
    add("--lr", type=float, help="the learning rate")
    add("--clip-norm", type=float, help="shrink a gradient whose whole norm is above this")
    add("--schedule", help="one that needs no settings: cosine, poly or one-cycle")
    add("--sub-batches", type=int, help="pass each batch in this many parts, to save memory")
    add("--seed", type=int)
    add("--device", help="auto, cpu, gpu, all, or a list such as gpu:0,gpu:1")
    add("--precision", choices=["float32", "bfloat16"], help="bfloat16 is quicker and coarser")
    add("--tf32", action="store_true", default=None, help="quicker, coarser products on a GPU")
    add("--threads", type=int)
    add("--patience", type=int, help="stop after this many epochs without a lower loss")
    add("--min-score", type=float, help="exit with 1 if the last accuracy is below this")
    add("--dir", help="the run's folder (default: a fresh one under ./runs)")
    add("--rand-crop", action="store_true", default=None, help="crop training images at random")
    add("--pad", type=int, help="black pixels on every side, which give --rand-crop room")
    add("--rand-mirror", action="store_true", default=None)
    data_flags.add_to(parser)
    flags.add_input_flags(parser)


def run(options: argparse.Namespace) -> int:
    usual = recipe(options.recipe) if options.recipe else {}
    model = options.model or usual.get("model")
    parent = parent_of(model, options.params)
    wanted = None if options.shape or options.resize else wanted_size(model, parent)
    source = options.data or usual.get("data", "fashion-sample")
    if (
        model is None
        and source not in DATASETS
        and not (options.hidden or options.params or options.frozen)
    ):
        model = AUTO
    if is_auto(model):
        data = data_for_auto(source, data_flags.load_arguments(options))
    else:
        how: dict[str, Any] = {
            "task": implied_task(parent if is_file_name(model) else model, source)
        }
        data = load_quietly(source, wanted=wanted, **how | data_flags.load_arguments(options))
    print(data)

    arguments = flags.those_given(options, _RUN_ARGUMENTS)
    if is_file_name(model):
        if options.hidden:
            raise ValueError("--hidden cannot change the layers of a checkpoint")
        arguments["model"] = parent
    else:
        for_images = "lenet" if len(data.shape) == 3 and not options.hidden else None
        name = model or data._bound_task.network or for_images or "mlp"
        sizes = {"hidden": ",".join(options.hidden)} if options.hidden else {}
        arguments |= {"model": {"name": name} | sizes, "params": parent}
    if loader := _loader_settings(options):
        arguments["loader"] = usual.get("loader", {}) | loader
    if options.recipe:
        training = Run.from_recipe(options.recipe, data, **arguments)
    else:
        training = Run(data=data, **arguments)
    if training.transfer:
        print(training.transfer)
    is_chosen = options.device in (None, "auto")
    print(f"Device: {auto_device() if is_chosen else training.config['device']}")
    print(f"Training in {training.dir}", flush=True)
    if training.fit().state == "paused":
        return flags.INTERRUPTED
    for split, title in (("val", "validation"), ("test", "test")):
        if (
            getattr(data, split)
            and (training.choice or split == "test")
            and data._bound_task.metrics
        ):
            scores = training.inspect().scores(split)  # type: ignore[arg-type]
            print(f"On the {title} split:", scores.round(4).to_string(), sep="\n")
    return 0


def _loader_settings(options: argparse.Namespace) -> dict[str, Any]:
    check_range("scale", options.scale, above=0)
    settings = flags.those_given(options, ("std", "rand_crop", "pad", "rand_mirror"))
    settings |= {} if options.mean is None else {"mean": mean_levels(options.mean)}
    return settings | ({} if options.scale is None else {"divide_by": 1 / options.scale})
