"""Recognising a source, and reading it as it is."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from workbench.base.files import finish_writing
from workbench.data.dataset import Dataset, Split
from workbench.data.options import Options
from workbench.data.photos.in_memory import as_photos
from workbench.data.preprocess.alignment import aligned, has_index, indexed
from workbench.data.preprocess.arrays import from_arrays
from workbench.data.preprocess.holdout import Holdout
from workbench.data.sources.cifar import holds_cifar, read_cifar_files
from workbench.data.sources.fields import holds_fields, read_fields
from workbench.data.sources.idx import holds_idx, read_folder
from workbench.data.sources.npz import as_columns, as_labelled
from workbench.data.sources.photos import record_sets
from workbench.data.sources.photos.folders import read_photos
from workbench.data.sources.photos.listing import is_photo_collection
from workbench.data.sources.public import DATASETS
from workbench.formats.damage import blaming
from workbench.formats.npz import read_arrays
from workbench.formats.text import ENCODING_DOUBT


class TableError(ValueError):
    """A table cannot be used as it is. `columns` has their names, if it got as far as those."""

    columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class Tabular:
    """A table that has yet to be read: a path, a DataFrame, or columns by name."""

    source: Any
    path: Path | None = None
    labels: Any = None  # if they are given beside it
    notes: Sequence[str] = ()
    # For a task with a form of its own: (name, table, options, holdout) to a dataset.
    reader: Callable[[str, Any, Options, Holdout | None], Dataset] | None = None

    @property
    def name(self) -> str:
        return self.path.name if self.path else "table"

    def read(self, options: Options, holdout: Holdout | None, known: set[str]) -> Dataset:
        """`known` has names that its header should have."""
        from workbench.data.tables.loading import as_dataset

        with self.opened(options, known, keeps_rows=bool(self.reader and not self.path)) as found:
            table, label = found
            if label is not None:
                options = replace(options, table=replace(options.table, label=label))
            if self.reader:
                return self.reader(self.name, table, options, holdout)
            return as_dataset(self.name, table, options.table, options.regression, holdout)

    @contextlib.contextmanager
    def opened(
        self, options: Options, known: set[str], keeps_rows: bool = False
    ) -> Iterator[tuple[Any, str | None]]:
        """The table, and the name that any `labels` have in it. Errors get the file's name."""
        from workbench.data.tables.reading import as_table, with_labels
        from workbench.formats.tables.asides import without_asides

        table = label = None
        try:
            table = as_table(self.source, options.dialect, known)
            table = replace(table, notes=(*table.notes, *self.notes))
            if self.labels is not None:
                table, label = with_labels(table, self.labels, "label")
            yield table if keeps_rows else without_asides(table), label
        except ValueError as error:
            doubts = [note for note in table.notes if ENCODING_DOUBT in note] if table else []
            problem = TableError(". ".join([f"{self.path or 'The table'}: {error}", *doubts]))
            problem.columns = tuple(table.columns if table else ())
            raise problem from None


def is_frame(source: Any) -> bool:
    is_series = getattr(source, "ndim", 2) != 2
    speaks_arrow = hasattr(source, "__arrow_c_stream__") or has_index(source)
    return isinstance(source, Mapping) or (speaks_arrow and not is_series)


def existing_path(source: Any) -> Path:
    path = Path(source).expanduser().resolve()
    if path.suffix.lower() in record_sets.SUFFIXES:
        finish_writing(path.parent, path.stem)
    if not path.exists():
        raise FileNotFoundError(
            f"{source} is no file or folder, nor one of the datasets {', '.join(DATASETS)}"
        )
    return path


def where_from(source: Any) -> str | None:
    """What finds a source again, unless it only lives in memory."""
    if source in DATASETS:
        return DATASETS.resolve(source)
    return str(existing_path(source)) if is_path(source) else None


def is_path(source: Any) -> bool:
    """Unlike a dataset's name, or a text that is given as it is."""
    if not isinstance(source, str):
        return isinstance(source, os.PathLike)
    return not (source in DATASETS or "\n" in source or len(max(_parts(source), key=len)) > 255)


def _parts(path: str) -> list[str]:
    return path.replace("\\", "/").split("/")


def open_source(source: Any, options: Options) -> Dataset | Tabular:
    """With a validation split only if the source has its own. `regression` applies only where
    the source does not say what its labels are."""
    if is_path(source):
        source = existing_path(source)
    elif isinstance(source, str) and source not in DATASETS:
        raise ValueError('This is a text, and no file\'s name. To learn it, give task="language"')
    for read in READERS:
        if (data := read(source, options)) is not None:
            return data
    kind = f"{type(source).__module__}.{type(source).__name__}".removeprefix("builtins.")
    raise TypeError(
        f"Data must be a name, a path, a DataFrame, a dict of fields or (x, y), not {kind}"
    )


def _loaded(source: Any, options: Options) -> Dataset | None:
    if isinstance(source, Split):
        return as_loaded(source)
    return source if isinstance(source, Dataset) else None


def as_loaded(source: Split) -> Dataset:
    """With numbers for names of its classes."""
    has_targets = source._y is None or source.labels.dtype.kind == "f" or source._classes == []
    count = 0 if has_targets else int(source.labels.max()) + 1
    return Dataset("arrays", source, None, list(map(str, range(count))))


def _named(source: Any, options: Options) -> Dataset | None:
    if source not in DATASETS:
        return None
    name = DATASETS.resolve(source)
    return replace(DATASETS.create(name, options.progress), name=name)


def _fields(source: Any, options: Options) -> Dataset | None:
    return read_fields(source, options) if holds_fields(source, options) else None


def _frame(source: Any, options: Options) -> Tabular | None:
    return Tabular(source) if is_frame(source) else None


def _pair(source: Any, options: Options) -> Dataset | Tabular | None:
    if not (isinstance(source, tuple | list) and len(source) == 2):
        return None
    x, y = source
    if _is_pair_of_arrays(x) and _is_pair_of_arrays(y):
        raise ValueError("For two pairs of (x, y), use datasets.load(first, val=second)")
    y, notes = aligned(y, None if options.dialect.as_is else indexed(x), "the labels")
    if holds_fields(x, options):
        data = read_fields(x, options, labels=y)
        return replace(data, notes=(*notes, *data.notes))
    if is_frame(x):
        return Tabular(x, labels=y, notes=notes)
    if (pictures := as_photos(x)) and len({(own.size, own.mode) for own in x}) > 1:
        x = pictures  # those that are alike make an array
    return from_arrays("arrays", x, y, regression=options.regression, notes=notes)


def _is_pair_of_arrays(value: Any) -> bool:
    return isinstance(value, tuple) and [bool(getattr(a, "shape", ())) for a in value] == [True] * 2


def _idx(path: Any, options: Options) -> Dataset | None:
    is_mine = isinstance(path, Path) and path.is_dir() and holds_idx(path)
    return read_folder(path) if is_mine else None


def _cifar(path: Any, options: Options) -> Dataset | None:
    is_mine = isinstance(path, Path) and (
        holds_cifar(path) if path.is_dir() else _ends(path, ".bin")
    )
    return read_cifar_files(path) if is_mine else None


def _photos(path: Any, options: Options) -> Dataset | None:
    is_mine = isinstance(path, Path) and is_photo_collection(path)
    return read_photos(path, options) if is_mine else None


def _records(path: Any, options: Options) -> Dataset | None:
    return record_sets.read_records(path, options) if _ends(path, *record_sets.SUFFIXES) else None


def _numpy_file(path: Any, options: Options) -> Dataset | Tabular | None:
    if not _ends(path, ".npz", ".npy"):
        return None
    arrays = read_arrays(path)
    if (columns := as_columns(arrays)) is not None:
        return Tabular(columns, path)
    with blaming(path):
        if len(arrays) > 2 and options.table.label in arrays:
            return replace(read_fields(arrays, options), name=path.name)
        return as_labelled(path.name, arrays, options.table.label, options.regression)


def _table_file(path: Any, options: Options) -> Tabular | None:
    return Tabular(path, path) if isinstance(path, Path) else None


def _ends(path: Any, *suffixes: str) -> bool:
    return isinstance(path, Path) and path.suffix.lower() in suffixes


READERS: list[Callable[[Any, Options], Dataset | Tabular | None]] = [
    _loaded,
    _named,
    _fields,
    _frame,
    _pair,
    _idx,
    _cifar,
    _photos,
    _records,
    _numpy_file,
    _table_file,  # it takes any file, so it comes last
]
"""One for each kind of source, which gives None for any other kind. A file or a folder reaches
them as a `Path` that exists."""
