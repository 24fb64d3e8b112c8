"""Samples that are their own targets. Any labels that they have only tell them apart in a map."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from workbench.data.dataset import Dataset, Samples, Split
from workbench.data.forms.features import with_features
from workbench.data.labels import RowsOfLabels
from workbench.data.options import Options
from workbench.data.photos.checking import intact
from workbench.data.photos.files import FileAlbum
from workbench.data.photos.photos import Photos
from workbench.data.preprocess.arrays import as_samples, read_samples
from workbench.data.preprocess.channels import with_channels_first
from workbench.data.preprocess.holdout import Holdout
from workbench.data.sources.opening import Tabular, existing_path, is_frame, is_path, open_source
from workbench.data.sources.photos.folders import geometry_for
from workbench.data.sources.photos.listing import find_photos, is_photo_collection
from workbench.formats.npz import read_arrays

_LABEL_NAMES = "label", "labels", "class", "target"


def open_inputs(source: Any, options: Options) -> Dataset | Tabular:
    if is_path(source):
        source = path = existing_path(source)
        if is_photo_collection(path) and (photos := find_photos(path)[0]):
            return _from_photos(path, photos, options)
        if path.suffix.lower() in (".npy", ".npz") and len(arrays := read_arrays(path)) == 1:
            return _from_arrays(path.name, options, *arrays.values())
    elif isinstance(source, tuple) and len(source) == 2:
        x, y = source
        if not isinstance(x, Mapping) and math.prod(np.shape(y)) == math.prod(np.shape(x)):
            return _from_arrays("arrays", options, x, y)
    elif not (isinstance(source, str | Dataset) or is_frame(source)):
        return _from_arrays("arrays", options, source)
    try:
        data = open_source(source, replace(options, regression=None))
    except RowsOfLabels:
        raise ValueError("Targets for a reconstruction need the shape of the samples") from None
    if isinstance(data, Tabular):
        return replace(data, labels=None, reader=_from_table)
    if len(data.inputs) > 1 or data.vocabulary:
        raise ValueError("A reconstruction needs samples of one input, and no texts")
    names = np.array(data.classes, object)

    def unlabelled(split: Split) -> Split:
        has_class = len(names) and split.labels.ndim == 1
        x = split._x if options.dialect.as_is else with_channels_first(split._x)[0]
        return _without_labels(split._with(x), names[split.labels] if has_class else None)

    notes = tuple(note for note in data.notes if "label" not in note.partition(":")[0])
    return replace(data._each(unlabelled), classes=[], notes=notes, _task=options.task, _roles={})


def _from_arrays(name: str, options: Options, x: Any, targets: Any = None) -> Dataset:
    """`targets` are what the samples should become, such as the same pictures without noise."""

    def read(values: Any) -> tuple[Any, list[str]]:
        samples, doubts = read_samples(values, len(as_samples(values)))
        samples, moved = (samples, []) if options.dialect.as_is else with_channels_first(samples)
        return samples, doubts + moved

    (samples, notes), y = read(x), None if targets is None else read(targets)[0]
    if y is not None and (y.shape, y.dtype) != (samples.shape, samples.dtype):
        raise ValueError(
            f"The targets are {y.dtype} {y.shape}, but the samples {samples.dtype} "
            f"{samples.shape}. Give both the same way, so that they are scaled alike"
        )
    return Dataset(name, Split(samples, y), None, [], tuple(notes), _task=options.task)


def _from_photos(root: Path, files: Mapping[tuple[str, ...], Any], options: Options) -> Dataset:
    album = FileAlbum(list(files.values()))
    photos = Photos.of(album, options.wanted or geometry_for(album, options.photos))
    is_intact, notes = intact(photos, options.skip_damaged, options.progress)
    folders = np.array([("", *place)[-2] for place in files], object)
    split = _without_labels(Split(photos, None), folders if len(set(folders)) > 1 else None)
    return Dataset(root.name, split._take(is_intact), None, [], tuple(notes), _task=options.task)


def _from_table(name: str, table: Any, options: Options, holdout: Holdout | None) -> Dataset:
    if options.table.label is not None:
        labels = [table.name_of(options.table.label)]
    else:
        labels = list(filter(None, map(table.find, _LABEL_NAMES)))[:1]
    if labels:
        names = table.texts(labels[0])
        note = f"The column {labels[0]!r} is not reconstructed; it colours the map of the codes."
        table = replace(table, notes=(*table.notes, note))

    def finish(split: Split, rows: np.ndarray) -> Split:
        return _without_labels(split, np.array(names, object)[rows] if labels else None)

    return with_features(name, table, options, holdout, labels, finish)


def _without_labels(split: Split, classes: np.ndarray | None) -> Split:
    x: Samples = split._x.astype(np.float32) if split._x.dtype == np.int64 else split._x  # type: ignore[union-attr]
    bare = Split(x, None, split._cells, split.weights)
    return bare if classes is None else bare._told(bare._wording, label=classes)
