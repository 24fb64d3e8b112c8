"""List the runs and the watched loops in a folder, side by side."""

import argparse

from workbench.runs.reports.comparison import Comparison
from workbench.runs.storage.folder import DEFAULT_ROOT


def add_command(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", default=DEFAULT_ROOT, help="default: ./runs")


def run(options: argparse.Namespace) -> int:
    print(Comparison(options.folder))
    return 0
