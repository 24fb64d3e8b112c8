"""Run a script that was written for MXNet, with the workbench in its place."""

import argparse
import importlib
import runpy
import sys
from pathlib import Path

_STAND_IN = Path(__file__).with_name("stand_in")


def add_command(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("script", type=Path, help="a Python file that imports mxnet")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="the script's own")


def run(options: argparse.Namespace) -> int:
    """The script's errors and exit status come out as under `python`."""
    script = str(options.script)
    if not options.script.is_file():
        problem = "is a folder" if options.script.is_dir() else "does not exist"
        raise FileNotFoundError(f"{script} {problem}; give the path of a Python file")
    if options.script.suffix == ".ipynb":
        raise ValueError(f"{script} is a notebook; in it, change the import to workbench")
    sys.argv[:] = [script, *options.arguments]
    sys.path.insert(0, str(_STAND_IN))
    importlib.import_module("mxnet")
    sys.path.insert(0, str(options.script.resolve().parent))
    try:
        runpy.run_path(script, run_name="__main__")
    except Exception as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != script:
            frames = frames.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        return 1
    return 0
