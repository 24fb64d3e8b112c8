"""The flags that say how to read training data."""

import argparse
from typing import Any

from workbench.cli import flags
from workbench.data.tasks import TASKS

_ARGUMENTS = (
    *("val", "label", "regression", "drop", "group_by", "order_by", "header", "separator"),
    *("decimal", "day_first", "encoding", "sheet", "shape", "resize", "skip_damaged"),
    *("as_is", "weight", "task", "context", "horizon", "test", "free_text"),
)


def add_to(parser: argparse.ArgumentParser) -> None:
    add, either = parser.add_argument, argparse.BooleanOptionalAction
    add("--data", help="a name or a path (default: the recipe's own, or fashion-sample)")
    add("--val", type=_fraction_or_source, help="a fraction to hold out, a second source, or 0")
    add("--test", type=_fraction_or_source, help="likewise, to be scored once at the end")
    add("--task", choices=list(TASKS), help="what to learn (default: as the labels suggest)")
    add("--context", type=int, help="the characters or words of a text, or a forecast's past rows")
    add("--horizon", type=int, help="how many rows a forecast looks ahead")
    flags.add_skip_flag(parser)
    add_reading(parser)
    add = parser.add_argument_group(
        "tables", "A COLUMN is a name, or a position from 0."
    ).add_argument
    add("--label", metavar="COLUMN")
    add("--tags", nargs="+", metavar="COLUMN", help="with 0 or 1, for the task multilabel")
    add("--weight", metavar="COLUMN", help="how much each row counts in the loss")
    add("--regression", action=either, help="whether the labels are numbers to predict")
    add("--drop", nargs="+", action="extend", metavar="COLUMN")
    add(
        "--type",
        nargs=2,
        action="append",
        metavar=("COLUMN", "TYPE"),
        help="number, category, date or text",
    )
    add("--free-text", action=either, help="learn from the words in columns of prose")
    add("--group-by", metavar="COLUMN", help="keep rows that share its value in one split")
    add("--order-by", metavar="COLUMN", help="validate on the rows that are last by it")


def add_reading(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("how a table is written").add_argument
    either = argparse.BooleanOptionalAction
    add("--as-is", action="store_true", default=None, help="keep totals, further headers and so on")
    add("--header", action=either)
    add("--separator")
    add("--decimal", choices=(".", ","), metavar="MARK")
    add("--day-first", action=either, help="how to read 01/02/2024")
    add("--encoding")
    add("--sheet")


def load_arguments(options: argparse.Namespace) -> dict[str, Any]:
    tags = {"label": options.tags, "task": "multilabel"} if options.tags else {}
    return tags | flags.those_given(options, _ARGUMENTS) | {"types": dict(options.type or ())}


def _fraction_or_source(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text
