"""MXNet's iterator over a table of numbers."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from workbench.backend.arrays import Shape
from workbench.base.files import PathLike
from workbench.base.notes import about, warn_of
from workbench.base.settings import Setting
from workbench.data.iterators.in_memory import NDArrayIter
from workbench.formats.damage import blaming
from workbench.formats.dialect import Dialect


class CSVIter(NDArrayIter):
    """Each row is one sample, below any header. Without `label_csv` the labels are 0, and a run
    takes the first column as the label.

    Args:
        data_csv: The file of samples.
        data_shape: The shape that each of its rows is given.
        batch_size: The number of samples in each batch.
        label_csv: The file of labels, with a row for each sample.
        label_shape: The shape of one label.
        round_batch: Whether the epoch after a filled-up last batch starts after the borrowed rows.
        shuffle: Whether each epoch has a random order.
        data_name: The name of the samples.
        label_name: The name of the labels.
        dtype: The batches' dtype: "float32", "int32" or "int64".
        prefetch_buffer: Has no effect, as everything is in memory.
    """

    _gets_lists = False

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
        *,
        dtype: Any = "float32",
        prefetch_buffer: int = 4,
    ) -> None:
        choices = Setting("dtype", str, choices=("float32", "int32", "int64"))
        self._dtype = kind = np.dtype(choices.parse(np.dtype(dtype or "float32").name)).type
        data = _read_rows(data_csv, data_shape, kind)
        self._has_labels = label_csv is not None
        labels = (
            np.zeros((len(data), 1))
            if label_csv is None
            else _read_rows(label_csv, label_shape, kind)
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


def _read_rows(path: PathLike, shape: Shape, dtype: Any) -> np.ndarray:
    from workbench.data.tables.pixels import as_matrix
    from workbench.data.tables.values import Values
    from workbench.formats.tables.files import decode_table

    sides = Setting("The shape", tuple).parse(shape)
    with blaming(path):
        table = decode_table(Path(path).read_bytes(), Dialect())
        warn_of(about(Path(path).name, table.notes))
        if len(table.columns) != math.prod(sides):
            raise ValueError(
                f"it has {len(table.columns)} numbers in each row, "
                f"but shape {sides} needs {math.prod(sides)}"
            )
        values = Values(table)
        matrix = as_matrix(values, list(table.columns))
        if dtype is not np.float32:  # which would round large whole numbers
            matrix = _whole(np.column_stack([*map(values.read_figures, table.columns)]), dtype)
        return matrix.reshape(-1, *sides)


def _whole(figures: np.ndarray, dtype: Any) -> np.ndarray:
    largest = min(np.iinfo(dtype).max, 2**53 - 1)  # above that, float64 has rounded them
    if (unfit := figures[(figures != figures.round()) | (abs(figures) > largest)]).size:
        raise ValueError(f"it has {unfit[0]}, which cannot be read exactly as {dtype.__name__}")
    return figures.astype(dtype)
