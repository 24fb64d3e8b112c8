"""MXNet's iterator over files of numbers between commas, semicolons or tabs."""

import codecs
import math
from pathlib import Path

import numpy as np

from workbench.backend.arrays import Shape
from workbench.base.files import PathLike
from workbench.base.settings import Setting
from workbench.data.iterators import NDArrayIter


class CSVIter(NDArrayIter):
    """Each line is one sample, with no header. Without `label_csv` the labels are 0, and a run
    takes the first column as the label.

    With `round_batch`, the epoch after a filled-up last batch starts after the borrowed rows.
    """

    def __init__(
        self,
        data_csv: PathLike,
        data_shape: Shape,
        batch_size: int,
        label_csv: PathLike | None = None,
        label_shape: Shape = (1,),
        round_batch: bool = True,
        shuffle: bool = False,
        data_name: str = "data",
        label_name: str = "softmax_label",
    ) -> None:
        data = _read_rows(data_csv, data_shape)
        self._has_labels = label_csv is not None
        labels = (
            np.zeros((len(data), 1)) if label_csv is None else _read_rows(label_csv, label_shape)
        )
        labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
        super().__init__(data, labels, batch_size, shuffle, "pad", data_name, label_name)
        self.last_batch_handle = "round" if round_batch else "pad"

    def _contents(self) -> tuple[np.ndarray, np.ndarray]:
        x, y = super()._contents()
        if not self._has_labels:
            rows = x.reshape(len(x), -1)
            x, y = rows[:, 1:], rows[:, 0]
        are_bytes = ((x >= 0) & (x <= 255) & (x == x.round())).all()
        return x.astype(np.uint8) if are_bytes else x, y


def _read_rows(path: PathLike, shape: Shape) -> np.ndarray:
    sides, lines = Setting("The shape", tuple).parse(shape), _lines(Path(path))
    if not lines:
        raise ValueError(f"{path} has no numbers")
    separator = next((mark for mark in "\t;" if mark in lines[0]), ",")
    try:
        rows = np.loadtxt(lines, np.float32, None, separator, ndmin=2, quotechar='"')
    except ValueError as error:
        raise ValueError(f"{path} must hold only numbers, with no header: {error}") from None
    if rows.shape[1] != math.prod(sides):
        raise ValueError(
            f"{path} has {rows.shape[1]} numbers in each line, "
            f"but shape {sides} needs {math.prod(sides)}"
        )
    if not (is_finite := np.isfinite(rows).all(axis=1)).all():
        raise ValueError(f"{path} has NaN or infinity in row {is_finite.argmin()}")
    return rows.reshape(-1, *sides)


def _lines(path: Path) -> list[str]:
    """Without the blank lines and trailing separators that spreadsheets leave."""
    content = path.read_bytes()
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = content.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")
    return list(filter(None, (line.rstrip(",;\t ") for line in text.splitlines())))
