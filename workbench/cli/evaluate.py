"""Score a trained network on labelled data, without training."""

import argparse

from workbench.cli import flags


def add_command(parser: argparse.ArgumentParser) -> None:
    flags.add_model_flags(parser)
    parser.add_argument("--data", required=True, help="a .rec file, or any other source")
    flags.add_skip_flag(parser)


def run(options: argparse.Namespace) -> int:
    scores = flags.load_model(options).evaluate(options.data, skip_damaged=options.skip_damaged)
    for name, score in scores.items():
        print(f"{name} {score if isinstance(score, int) else format(score, '.6g')}")
    return 0
