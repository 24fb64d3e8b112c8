"""Write a trained network as MXNet, safetensors or ONNX files."""

import argparse
from typing import get_args

from workbench.cli import flags
from workbench.export.files import Format


def add_command(parser: argparse.ArgumentParser) -> None:
    flags.add_model_flags(parser)
    parser.add_argument("out", help="what the new files' names start with, such as out/net")
    parser.add_argument("--format", choices=get_args(Format), help="unless OUT's suffix tells it")
    text = "for ONNX: take raw columns or pixels, and name the classes"
    parser.add_argument("--preprocessing", action="store_true", help=text)


def run(options: argparse.Namespace) -> int:
    model = flags.load_model(options)
    for path in model.export(options.out, options.format, preprocessing=options.preprocessing):
        print(f"Wrote {path}")
    card = model._card
    known = {
        "--shape": card.intake,
        "--mean, --std or --scale": card.scaling,
        "--classes": card.classes,
    }
    if unknown := [flag for flag, value in known.items() if value is None]:
        print(f"The source lacks these, so the result does too: {'; '.join(unknown)}")
    return 0
