"""The `workbench` command."""

import argparse
import io
import sys
from collections.abc import Sequence

from workbench.cli import lab, train
from workbench.runs.errors import RunError


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status: 0 done, 1 the run failed, 2 bad input, 130 interrupted."""
    parser = argparse.ArgumentParser(prog="workbench", description="Train small neural networks.")
    commands = parser.add_subparsers(required=True, dest="command")
    lab.add_command(
        commands.add_parser("lab", help=lab.__doc__, description=lab.__doc__, allow_abbrev=False)
    )
    train.add_command(
        commands.add_parser(
            "train", help=train.__doc__, description=train.__doc__, allow_abbrev=False
        )
    )
    if isinstance(sys.stdout, io.TextIOWrapper):  # a path may not fit the console's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    options, extra = parser.parse_known_args(argv)
    try:
        if options.command == "lab":
            return lab.run(options, extra)
        return train.run(parser.parse_args(argv))
    except (RunError, ValueError, OSError, MemoryError) as error:
        print(f"workbench: {error}", file=sys.stderr)
        return 1 if isinstance(error, RunError) else 2
    except KeyboardInterrupt:
        return train.INTERRUPTED
