"""Histories as CSV."""

from pathlib import Path
from typing import Any

from workbench.base.files import PathLike, write_atomically

_FORMULA_STARTS = "=", "+", "-", "@", "\t", "\r"


def as_csv(frame: Any, path: PathLike | None) -> str:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front."""
    text = str(frame.map(_inert).rename(columns=_inert).to_csv(index=False, lineterminator="\n"))
    if path is not None:
        write_atomically(Path(path).expanduser(), text.encode())
    return text


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
