"""Write a tree of photos, with one folder for each class, as MXNet's records."""

import argparse

from workbench.cli import flags
from workbench.data.sources.photos.packing import pack_folder

_ARGUMENTS = "resize", "quality", "val", "seed", "skip_damaged"


def add_command(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", help="a folder, or a zip file")
    add("prefix", help="it writes PREFIX.rec, .idx, .lst and .classes.txt")
    add("--resize", type=int, help="scale each photo's shorter side to this")
    add("--quality", type=int, help="of a JPEG that must be encoded again (default: 95)")
    add("--val", type=float, help="a fraction of each class to put into PREFIX-val.rec")
    add("--seed", type=int, help="for the order of the records")
    flags.add_skip_flag(parser)


def run(options: argparse.Namespace) -> int:
    packed = pack_folder(options.folder, options.prefix, **flags.those_given(options, _ARGUMENTS))
    for note in packed.notes:
        print(note)
    for path, count in packed.counts.items():
        print(f"Wrote {count:,} photos of {len(packed.classes):,} classes to {path}")
    return 0
