"""The table of a folder's runs, in HTML."""

from collections.abc import Mapping
from html import escape
from typing import Any

from workbench_widgets import text

SORT, DRAW, CHOOSE = "sort", "draw", "choose"

Order = tuple[str, bool]
"""A column, and whether it rises."""


def run_table(
    frame: Any, order: Order | None, colours: Mapping[str, str], chosen: str | None
) -> str:
    """`frame` is `Comparison.table`, and `colours` has the runs that are drawn. Each button's key
    is an action, a colon, and a column or a folder's name. Unsorted, the newest is first."""
    if not len(frame):
        return text.muted("There are no runs in this folder yet.")
    frame = frame[::-1]
    if order and order[0] in frame:
        frame = frame.sort_values(order[0], ascending=order[1], kind="stable", key=_comparable)
    columns = [column for column in frame if column != "epochs"]
    head = "".join(_heading(column, order) for column in columns)
    rows = (_row(folder, row, columns, colours, chosen) for folder, row in frame.iterrows())
    return f"<table><thead><tr><th></th>{head}</tr></thead><tbody>{''.join(rows)}</tbody></table>"


def _comparable(column: Any) -> Any:
    is_number = column.dtype.kind in "biuf"
    return column if is_number else column.map(lambda v: str(v).casefold(), na_action="ignore")


def _heading(column: str, order: Order | None) -> str:
    state, arrow = "none", ""
    if order and order[0] == column:
        state, arrow = ("ascending", " ▲") if order[1] else ("descending", " ▼")
    label = column.replace("_", " ").replace("accuracy", "acc") + arrow
    return f'<th aria-sort="{state}">{text.button(f"{SORT}:{column}", label)}</th>'


def _row(
    folder: str, row: Any, columns: list[str], colours: Mapping[str, str], chosen: str | None
) -> str:
    look = f' checked style="accent-color: {colours[folder]}"' if folder in colours else ""
    key, label = escape(f"{DRAW}:{folder}"), escape(f"Draw {row['name']}")
    tick = f'<input type="checkbox" data-key="{key}" aria-label="{label}"{look}>'
    cells = {column: escape(_words(column, row[column])) for column in columns}
    cells["name"] = text.button(f"{CHOOSE}:{folder}", row["name"], tip=folder)
    cells["epoch"] = f"{round(row['epoch'], 1):g}/{row['epochs']}"
    content = "".join(f"<td>{cell}</td>" for cell in (tick, *cells.values()))
    return f'<tr aria-selected="{str(folder == chosen).lower()}">{content}</tr>'


def _words(column: str, value: Any) -> str:
    if value is None or value != value:  # pandas marks a gap with NaN
        return "–"
    return text.score(value, 4) if column.startswith(("val_", "train_")) else text.value(value)
