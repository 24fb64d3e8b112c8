"""MXNet's iterator over files of comma-separated numbers."""

import math
import warnings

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
    sides = Setting("The shape", tuple).parse(shape)
    try:
        with warnings.catch_warnings(action="ignore"):  # of an empty file, which is refused below
            rows = np.loadtxt(
                path,
                np.float32,
                comments=None,
                delimiter=",",
                ndmin=2,
                encoding="utf-8-sig",
                quotechar='"',
            )
    except ValueError as error:
        raise ValueError(
            f"{path} must be UTF-8 text of numbers between commas, with no header: {error}"
        ) from None
    if not rows.size or rows.shape[1] != math.prod(sides):
        found = f"{rows.shape[1]} numbers in each line" if rows.size else "no numbers"
        raise ValueError(f"{path} has {found}, but shape {sides} needs {math.prod(sides)}")
    return rows.reshape(-1, *sides)
