"""Write a table of a trained network's answers."""

import argparse
import sys
from pathlib import Path

from workbench.cli import data_flags, flags
from workbench.data.options import Reading
from workbench.formats.spreadsheets import as_csv


def add_command(parser: argparse.ArgumentParser) -> None:
    flags.add_model_flags(parser)
    parser.add_argument("file", help="a table, a photo, a folder of photos or texts, or arrays")
    parser.add_argument("--out", type=Path, help="a .csv file (default: print the table)")
    flags.add_skip_flag(parser)
    data_flags.add_reading(parser)


def run(options: argparse.Namespace) -> int:
    out, source = options.out, Path(options.file).expanduser()
    if out and out.suffix.lower() != ".csv":
        raise ValueError(f"--out is written as CSV, so its name must end in .csv, unlike {out}")
    if out and out.expanduser().resolve() == source.resolve():
        raise ValueError(f"{out} is the file to predict for; choose another name for --out")
    reading = flags.those_given(options, Reading.__annotations__)
    table = flags.load_model(options).predict_table(
        source, skip_damaged=options.skip_damaged, with_inputs=True, **reading
    )
    text = as_csv(table, out)
    sys.stdout.write(f"Wrote {len(table):,} rows to {out}\n" if out else text)
    return 0
