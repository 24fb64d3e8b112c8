"""The `workbench` command."""

import argparse
import io
import sys
import warnings
from collections.abc import Sequence

from workbench.cli import (
    app,
    compile,
    convert,
    evaluate,
    flags,
    job,
    lab,
    pack,
    predict,
    run,
    runs,
    train,
)
from workbench.runs.errors import RunError

_COMMANDS = {
    "lab": lab,
    "app": app,
    "train": train,
    "runs": runs,
    "evaluate": evaluate,
    "predict": predict,
    "pack": pack,
    "convert": convert,
    "job": job,
    "compile": compile,
    "run": run,
}


def new_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="workbench", description="Train small neural networks.")
    commands = parser.add_subparsers(required=True, dest="command")
    for name, module in _COMMANDS.items():
        text = module.__doc__
        module.add_command(
            commands.add_parser(name, help=text, description=text, allow_abbrev=False)
        )
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status: 0 done, 1 the run failed, 2 bad input, 130 interrupted."""
    parser = new_parser()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a path may not fit the console's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    options, extra = parser.parse_known_args(argv)
    try:
        if options.command == "lab":
            return lab.run(options, extra)
        if options.command == "run":  # a script's warnings keep their usual form
            return run.run(parser.parse_args(argv))
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(message, file=sys.stderr)
            return int(_COMMANDS[options.command].run(parser.parse_args(argv)))
    except (RunError, ValueError, OSError, MemoryError, ModuleNotFoundError) as error:
        print(f"workbench: {error}", file=sys.stderr)
        return 1 if isinstance(error, RunError) else 2
    except KeyboardInterrupt:
        return flags.INTERRUPTED
