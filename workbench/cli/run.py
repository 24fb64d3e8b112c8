"""Run a script that was written for MXNet, with the workbench in its place."""

import argparse
import runpy
import sys
from pathlib import Path

import workbench
from workbench.compat.namespaces import make_importable


def add_command(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("script", type=Path, help="a Python file that imports mxnet")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="the script's own")


def run(options: argparse.Namespace) -> int:
    make_importable(workbench, "mxnet")
    sys.argv[:] = [str(options.script), *options.arguments]
    sys.path.insert(0, str(options.script.resolve().parent))
    runpy.run_path(str(options.script), run_name="__main__")
    return 0
