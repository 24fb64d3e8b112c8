"""MXNet's iterator over a table of numbers."""

import math
from pathlib import Path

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
        return as_matrix(Values(table), list(table.columns)).reshape(-1, *sides)
