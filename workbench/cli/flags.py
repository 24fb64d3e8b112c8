"""Flags that several commands share."""

import argparse
from collections.abc import Iterable
from typing import Any

from workbench.base.settings import to_ratio
from workbench.runs.setup.loading import load
from workbench.trained.model import TrainedModel

INTERRUPTED = 130

_MODEL_FLAGS = "network", "shape", "mean", "std", "scale", "resize", "classes"


def add_input_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("inputs", "A network sees (x − mean)·scale/std.").add_argument
    add("--shape", help="of one sample, such as 3,224,224")
    add("--resize", type=int, help="the shorter side of a photo, before it is cropped")
    add("--mean", help="one number, one for each channel, or the file of a mean image")
    add("--std", help="one number, or one for each channel")
    add("--scale", type=to_ratio, help="such as 1 or 1/255")


def add_model_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", help="a model's file, prefix or URL, or a run's folder or zip file")
    add("--network", help="for a file of arrays alone: a zoo name, or a -symbol.json file")
    add("--classes", help="names between commas, a file with one a line, or their number")
    add_input_flags(parser)


def add_skip_flag(parser: argparse.ArgumentParser) -> None:
    text = "leave out photos that cannot be read, and count them"
    parser.add_argument("--skip-damaged", action="store_true", help=text)


def load_model(options: argparse.Namespace) -> TrainedModel:
    return load(options.model, **those_given(options, _MODEL_FLAGS))


def those_given(options: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name)) is not None}
