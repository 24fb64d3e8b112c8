"""Tables as CSV."""

import numbers
import re
from pathlib import Path
from typing import Any

import numpy as np

from workbench.base.files import PathLike, write_atomically

# Many locales split cells at semicolons or tabs, and then heed no quotes that open mid-cell.
_FORMULA_START = re.compile(
    r"""^(?=[\t\r]) | (?: ^ | (?<=[;\t\r\n]) ) (?=[\s"]*[-+=@\uff0d\uff0b\uff1d\uff20])""", re.X
)
_SIGNED_NUMBER = re.compile(r"[-+][.,]?[0-9][0-9.,]*([eE][-+]?[0-9]+)?%?")
_QUOTED_OR_ROW_END = re.compile(r'("[^"]*")|\r(?=\n)')


def as_csv(frame: Any, path: PathLike | None) -> str:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front."""
    frame = frame.copy()
    for place, kind in enumerate(frame.dtypes):
        if kind.kind not in "biuf":  # those keep their type, and so their shortest digits
            column = frame.iloc[:, place]
            cells = np.array(list(map(_inert, column)), object)
            cells[column.isna()] = None
            frame.isetitem(place, cells)
    # Some Pythons quote a cell with a carriage return only if the rows end in one.
    rows = frame.rename(columns=_inert).to_csv(index=False, lineterminator="\r\n")
    text = _QUOTED_OR_ROW_END.sub(r"\1", rows)
    if path is not None:
        write_atomically(Path(path).expanduser(), text.encode())
    return text


def _inert(cell: Any) -> Any:
    if cell is None or isinstance(cell, numbers.Real):
        return cell
    text = str(cell).encode(errors="replace").decode()
    return text if _SIGNED_NUMBER.fullmatch(text) else _FORMULA_START.sub("'", text)
