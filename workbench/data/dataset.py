"""Labelled samples, split for training and validation."""

import copy
import hashlib
import math
from collections.abc import Iterator, Mapping, Sized
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from workbench.backend.arrays import Shape
from workbench.backend.limits import free_memory, usable_cpus
from workbench.base.settings import Setting, check_range
from workbench.data.batches import made_ahead, row_ranges
from workbench.data.columns import Schema
from workbench.data.intake import Intake
from workbench.data.labels import LabelType
from workbench.data.photos.photos import Photos

Task = Literal["multiclass", "binary", "regression"]
Samples = np.ndarray | Photos

_MOST_SAMPLED = 1000


class Split:
    """Samples in their own dtype, each with a class number or with float32 targets."""

    def __init__(
        self, x: Samples, y: np.ndarray, cells: tuple[Any, np.ndarray] | None = None
    ) -> None:
        self._x = x if isinstance(x, Photos) else _read_only(np.ascontiguousarray(x))
        self._y = _read_only(
            np.ascontiguousarray(y, np.float32 if y.dtype.kind == "f" else np.int64)
        )
        # A table, and these samples' rows in it. Another run encodes them in its own way.
        self._cells = cells
        self._classes: list[str] | None = None  # those of its dataset

    @property
    def labels(self) -> np.ndarray:
        """Each sample's position in `classes`, or its targets."""
        return self._y

    def arrays(self, rows: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """The samples, before any scaling, and their labels: all, or only `rows`. Do not write
        to them. Photos are decoded for this, and cropped at their centres."""
        if rows is None and isinstance(self._x, np.ndarray):
            return self._x, self._y
        rows = np.arange(len(self))[slice(None) if rows is None else rows].reshape(-1)
        if len(rows) * math.prod(self._x.shape[1:]) > free_memory():
            raise MemoryError(f"{len(rows):,} samples do not fit in memory; ask for fewer rows")
        return self._x[rows], self._y[rows]

    def __len__(self) -> int:
        return len(self._y)

    def __repr__(self) -> str:
        return f"<Split of {len(self):,} samples>"

    def _take(self, rows: np.ndarray) -> "Split":
        x = self._x.subset(rows) if isinstance(self._x, Photos) else self._x[rows]
        return Split(x, self._y[rows], self._cells and (self._cells[0], self._cells[1][rows]))

    def _some(self, count: int) -> "Split":
        """Evenly spaced samples."""
        return self._take(np.linspace(0, len(self) - 1, min(count, len(self))).astype(np.int64))

    @cached_property
    def _fingerprint(self) -> str:
        digest = hashlib.sha256(f"{self._x.dtype.name} {self._x.shape}".encode())
        digest.update(self._x.fingerprint() if isinstance(self._x, Photos) else self._x.data)
        digest.update(self._y.data)
        return digest.hexdigest()


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """What `datasets.load` returns. `val` is None when there is no validation split, and
    `classes` is empty for regression.

    `notes` tells what was detected, filled in or left out. For a table, `columns` gives each
    column's use: "label", "number", "category", "date", "pixel" or "left out".
    """

    name: str
    train: Split
    val: Split | None
    classes: list[str]
    notes: tuple[str, ...] = ()
    columns: dict[str, str] = field(default_factory=dict)
    _schema: Schema | None = None
    # The arguments of `load` that give this again, without those that only lived in memory.
    _origin: dict[str, Any] = field(default_factory=dict)
    _label_type: LabelType = "text"
    # The same as they were asked for: without the usual split, or a size that a model imposed.
    _arguments: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for split in (self.train, self.val):
            if split is not None and split._classes is None:
                split._classes = self.classes

    @property
    def shape(self) -> Shape:
        """The shape of one sample; images are (channels, height, width)."""
        return self.train._x.shape[1:]

    @property
    def task(self) -> Task:
        return task_of(self.classes)

    @property
    def arguments(self) -> dict[str, Any]:
        """The arguments of `datasets.load` that made this, without those left at their defaults.
        There is no "source" if it came from memory, and no size that a model imposed."""
        return load_arguments(self._arguments)

    def head(self, count: int = 5) -> Any:
        """A DataFrame with the text of a table's first `count` labelled rows, in its own order
        and with all its columns. None for other data, and for a table of pixels."""
        check_range("count", count := Setting("count", int).parse(count), at_least=0)
        if self.train._cells is None:
            return None
        import pandas

        from workbench.formats.tables.cells import is_plain

        def texts(cells: Any) -> list[str]:
            values = (cells.cast("string") if is_plain(cells) else cells).to_pylist()
            return ["" if value is None else str(value) for value in values]

        table = self.train._cells[0]
        columns = table.take(np.arange(min(count, len(table)))).columns
        return pandas.DataFrame({name: texts(cells) for name, cells in columns.items()}, dtype=str)

    @property
    def _intake(self) -> Intake:
        x, schema = self.train._x, self._schema
        photos = x.for_files() if isinstance(x, Photos) else None
        largest = None if schema and not schema.has_pixels else largest_value(x)
        return Intake(self.shape, photos, schema, self._label_type, largest)

    def __repr__(self) -> str:
        kind = f"{len(self.classes)} classes" if self.classes else "regression"
        sizes = f"{len(self.train):,} training, {len(self.val or ()):,} validation"
        heading = f"<Dataset {self.name}: {sizes}, shape {self.shape}, {kind}>"
        return "\n".join((heading, *self.notes))


def load_arguments(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of arguments that were ready for JSON, spelled as a user would."""
    spellings: dict[str, Any] = {"types": dict, "shape": tuple}
    return {
        name: spellings.get(name, copy.deepcopy)(value)
        for name, value in stored.items()
        if value is not None and (name, value) != ("seed", 0)
    }


def task_of(classes: Sized) -> Task:
    return "regression" if not len(classes) else "binary" if len(classes) == 2 else "multiclass"


def fingerprint(data: Dataset) -> dict[str, str | None]:
    """Identifies each split by its content."""
    return {"train": data.train._fingerprint, "val": data.val._fingerprint if data.val else None}


def largest_value(x: Samples) -> float:
    """By magnitude, among evenly spaced samples."""
    if isinstance(x, Photos):
        return 255.0
    some = x[:: 1 + len(x) // _MOST_SAMPLED]
    return max(float(some.max()), -float(some.min()))


def in_batches(x: Samples, size: int) -> Iterator[np.ndarray]:
    """In order. Photos are decoded ahead, on threads."""
    threads = usable_cpus() if isinstance(x, Photos) else 0
    return made_ahead(x.__getitem__, row_ranges(len(x), size), threads)


def _read_only(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array
