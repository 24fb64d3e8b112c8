"""More data for a model that exists, read in the way that its training data was."""

import os
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from workbench.data.arrays import as_samples
from workbench.data.columns import Schema
from workbench.data.conforming import taken_in
from workbench.data.dataset import Dataset, Samples, Split
from workbench.data.intake import Intake
from workbench.data.options import Options, PhotoOptions
from workbench.data.photos.checking import intact
from workbench.data.photos.files import FileAlbum, PhotoFile
from workbench.data.photos.geometry import is_image
from workbench.data.photos.listing import file_at, find_photos
from workbench.data.photos.photos import Photos
from workbench.data.photos.records import scan
from workbench.data.sources import Tabular, existing_path, is_frame, open_source
from workbench.formats.damage import blaming
from workbench.formats.images import has_photo_suffix, starts_like_photo


class Inputs(NamedTuple):
    """Samples without labels, what to call each, and notes on what became of them."""

    samples: Samples
    names: Sequence[Any]
    notes: Sequence[str] = ()


def read_like(source: Any, intake: Intake, classes: list[str], options: Options) -> Dataset:
    """A labelled source's validation split, or without one all of it, with its own classes."""
    is_for_images = intake.photos or is_image(intake.shape)
    size = PhotoOptions(**asdict(intake.geometry())) if is_for_images else PhotoOptions()
    options = replace(options, photos=size, regression=not classes, wanted=None)
    data = open_source(source, options)
    if isinstance(data, Tabular):
        data = _labelled_table(data, intake.table, classes, options)
    data = encoded_like(replace(data, train=data.val or data.train, val=None), intake)
    split = Split(taken_in(data.train._x, intake), data.train.labels, data.train._cells)
    return Dataset(
        data.name, split, None, classes if isinstance(source, Split) else data.classes, data.notes
    )


def encoded_like(data: Dataset, intake: Intake) -> Dataset:
    """A table that was loaded by itself has categories and medians of its own. This gives it
    those that a model was trained with."""
    if not (data.train._cells and intake.table) or data._schema == intake.table:
        return data
    notes = []

    def anew(split: Split) -> Split:
        if split._cells is None:
            raise ValueError("its validation data is no table, so it cannot be encoded alike")
        table, rows = split._cells
        x, gaps = _encoded(table.take(rows), intake)
        notes.extend(gaps)
        return Split(x, split.labels, split._cells)

    with blaming(data.name):
        train, val = anew(data.train), data.val and anew(data.val)
    return replace(data, train=train, val=val, notes=tuple(notes), _schema=intake.table)


def read_inputs(x: Any, intake: Intake, skip_damaged: bool = False) -> Inputs:
    """An array, a table, or photos: a path, a list of paths, a folder or a `.rec` file."""
    if is_frame(x):
        return _rows(Tabular(x), intake)
    if not (paths := _as_paths(x)):
        samples = taken_in(as_samples(x), intake)
        return Inputs(samples, range(len(samples)))
    first = paths[0]
    if len(paths) == 1 and first.suffix.lower() == ".rec":
        photos = Photos.of(scan(first)[0], intake.geometry())
    elif len(paths) == 1 and not _has_photos(first):
        return _rows(Tabular(first, first), intake)
    else:
        files = [file for path in paths for file in _photo_files(path)]
        photos = Photos.of(FileAlbum(files), intake.geometry())
    notes: list[str] = []
    if skip_damaged or isinstance(photos.album, FileAlbum):
        is_intact, notes = intact(photos, skip_damaged, None)
        photos = photos.subset(is_intact)
    return Inputs(photos, photos.names(), notes)


def _labelled_table(
    source: Tabular, schema: Schema | None, classes: list[str], options: Options
) -> Dataset:
    from workbench.data.tables.loading import as_dataset, as_dataset_like

    with source.opened(options, _names(schema)) as (table, label):
        if schema is not None:
            return as_dataset_like(
                source.name, table, replace(schema, label=label or schema.label), classes
            )
        data = as_dataset(
            source.name, table, replace(options.table, label=label), not classes, None
        )
        if {"number", "pixel", "label"}.issuperset(data.columns.values()):
            return data
        raise ValueError("the model was not trained on a table, so each column must hold numbers")


def _rows(source: Tabular, intake: Intake) -> Inputs:
    with source.opened(Options(), _names(intake.table)) as (table, _):
        x, notes = _encoded(table, intake)
    names = source.source.index if hasattr(source.source, "iloc") else table.rows
    return Inputs(taken_in(x, intake), list(names), notes)


def _encoded(table: Any, intake: Intake) -> tuple[np.ndarray, list[str]]:
    from workbench.data.tables.encoding import encode
    from workbench.data.tables.pixels import as_matrix
    from workbench.data.tables.values import Values

    if intake.table is None:  # no names are known, so the columns go by their order
        return as_matrix(Values(table), list(table.columns)), []
    return encode(Values(table, intake.table), intake.table)


def _names(schema: Schema | None) -> set[str]:
    return {schema.label, *(column.name for column in schema.columns)} if schema else set()


def _as_paths(x: Any) -> list[Path]:
    if isinstance(x, str | os.PathLike):
        return [existing_path(x)]
    has_texts = getattr(getattr(x, "dtype", None), "kind", "") in ("O", "U")
    if (isinstance(x, list | tuple) or has_texts) and all(
        isinstance(p, str | os.PathLike) for p in x
    ):
        return [Path(path).expanduser() for path in x]
    return []


def _has_photos(path: Path) -> bool:
    if path.is_dir() or path.suffix.lower() == ".zip" or has_photo_suffix(path.name):
        return True
    return starts_like_photo(file_at(path).read(16))


def _photo_files(path: Path) -> list[PhotoFile]:
    if not (path.is_dir() or path.suffix.lower() == ".zip"):
        return [file_at(path)]
    if not (files := list(find_photos(path)[0].values())):
        raise FileNotFoundError(f"{path} holds no photos")
    return files
