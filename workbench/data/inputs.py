"""More data for a model that exists, read in the way that its training data was."""

import contextlib
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from workbench.base.notes import Caution
from workbench.data.columns import Schema
from workbench.data.dataset import UNNAMED, Dataset, Samples, Split, main_input
from workbench.data.intake import Intake
from workbench.data.options import Options, PhotoOptions, TableOptions
from workbench.data.photos.checking import problems_of, report_damage
from workbench.data.photos.files import FileAlbum, PhotoFile
from workbench.data.photos.geometry import is_image
from workbench.data.photos.photos import Photos
from workbench.data.photos.records import scan
from workbench.data.preprocess.alignment import aligned, has_index, indexed
from workbench.data.preprocess.arrays import as_samples
from workbench.data.preprocess.checks import scale_notes
from workbench.data.preprocess.conforming import taken_in
from workbench.data.sources.opening import Tabular, existing_path, is_frame, open_source
from workbench.data.sources.photos.listing import file_at, find_photos, is_photo_collection
from workbench.data.tasks import TASKS
from workbench.formats.damage import blaming
from workbench.formats.images import has_photo_suffix, starts_like_photo


class Inputs(NamedTuple):
    """Rows without labels, what to call each, and notes on what became of them."""

    samples: Mapping[str, Samples]  # for each input, of the rows that have no problem
    names: Sequence[Any]
    notes: Sequence[str] = ()
    pandas_index: Any = None
    own_columns: Callable[[], Any] | None = None  # gives a DataFrame, or columns by name
    problems: Sequence[str] = ()  # if any row has no sample: for each row why, or else ""

    def for_each_row(self, outputs: np.ndarray) -> np.ndarray:
        """From one for each sample, one for each row. Those without a sample get NaN."""
        if not self.problems:
            return outputs
        rows = np.full((len(self.problems), *outputs.shape[1:]), np.nan, outputs.dtype)
        rows[[not problem for problem in self.problems]] = outputs
        return rows


def read_like(
    source: Any, intakes: Mapping[str, Intake], classes: list[str], options: Options
) -> Dataset:
    """A labelled source's validation split, or without one all of it, with its own classes. Of
    a dataset that was loaded before, the notes are only the new ones."""
    intake = intakes[main_input({name: own.shape for name, own in intakes.items()})]
    is_for_images = intake.photos or is_image(intake.shape)
    size = PhotoOptions(**asdict(intake.geometry())) if is_for_images else PhotoOptions()
    options = replace(
        _for_tables(options, intake), photos=size, regression=not classes, wanted=None
    )
    data = open_source(source, options)
    if isinstance(data, Tabular):
        data = _labelled_table(data, intake.table, classes, options)
    if len(intakes) > 1 and data.train._cells:
        from workbench.data.tables.fields import as_fields

        data = as_fields(data, list(intakes))
    notes = (*(() if isinstance(source, Dataset) else data.notes), *_choice_notes(data, intake))
    data = encoded_like(replace(data, train=data.val or data.train, val=None, notes=notes), intake)
    own = data.train
    samples, doubts = _taken_in(own._inputs, intakes)
    labels = own.labels
    if options.task and options.task != data._task and not isinstance(source, Split):
        labels = TASKS.create(options.task, data.classes, labels.shape[1:]).read_targets(labels)
    split = Split(samples, labels, own._cells, own.weights)
    own_classes = _classes_of(source, classes) if isinstance(source, Split) else data.classes
    return Dataset(data.name, split, None, own_classes, (*data.notes, *doubts))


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
        return split._with(x)

    with blaming(data.name):
        train, val = anew(data.train), data.val and anew(data.val)
    uses = {n: use if use in ("label", "weight") else "left out" for n, use in data.columns.items()}
    uses |= {c.name: c.kind for c in intake.table.columns if uses.get(c.name) == "left out"}
    data = replace(data, train=train, val=val, notes=(*data.notes, *notes), columns=uses)
    return replace(data, _schema=intake.table)


def read_inputs(
    x: Any, intakes: Mapping[str, Intake], options: Options, marks_damaged: bool = False
) -> Inputs:
    """Named fields, an array, a table, or photos: a path, a list of paths, a folder or a `.rec`
    file. With `marks_damaged`, a photo that is skipped keeps its row."""
    if len(intakes) > 1 or (options.fields and isinstance(x, Mapping)):
        inputs = _read_fields(x, intakes, options)
    else:
        (intake,) = intakes.values()
        inputs = _read_inputs(x, intake, options, marks_damaged)
    samples, doubts = _taken_in(inputs.samples, intakes)
    if len(counts := {len(own) for own in samples.values()}) > 1:
        sizes = ", ".join(f"{name} has {len(own):,}" for name, own in samples.items())
        raise ValueError(f"Each field needs one entry for each sample, but {sizes}")
    names = inputs.names or range(counts.pop())
    return inputs._replace(samples=samples, names=names, notes=[*inputs.notes, *doubts])


def _taken_in(
    samples: Mapping[str, Samples], intakes: Mapping[str, Intake]
) -> tuple[dict[str, Samples], list[str]]:
    """Each input in its shape, and any doubts about its scale. Names matter only among several."""
    if len(samples) == len(intakes) == 1:
        samples = dict(zip(intakes, samples.values(), strict=True))
    _require(intakes, samples)
    taken, doubts = {}, []
    for name, intake in intakes.items():
        with blaming(f"The field {name!r}") if len(intakes) > 1 else contextlib.nullcontext():
            taken[name] = taken_in(samples[name], intake)
        doubts += scale_notes(taken[name], intake)
    return taken, doubts


def _require(names: Collection[str], given: Collection[str]) -> None:
    if lacking := [name for name in names if name not in given]:
        raise ValueError(
            f"The network takes a dict with the fields {', '.join(names)}, but {lacking[0]!r} is "
            "not given"
        )


def _read_fields(x: Any, intakes: Mapping[str, Intake], options: Options) -> Inputs:
    if isinstance(x, str | os.PathLike):
        from workbench.data.tables.fields import columns_of
        from workbench.data.tables.reading import as_texts

        path = existing_path(x)
        with Tabular(path, path).opened(options, set(intakes)) as (table, _):
            columns = columns_of(table, list(intakes))
        return Inputs(columns, list(table.rows), table.notes, None, lambda: as_texts(table))
    fields = {str(name): own for name, own in x.items()} if hasattr(x, "items") else {}
    _require(intakes, fields)
    samples, notes, rows = {}, [], indexed(x)
    for name, intake in intakes.items():
        values, doubts = aligned(fields[name], rows, f"the field {name!r}")
        with blaming(f"The field {name!r}"):
            if _as_paths(values):
                samples[name] = _read_inputs(values, intake, Options(), False).samples[UNNAMED]
            else:
                samples[name] = as_samples([values] if np.isscalar(values) else values, True)
        notes += doubts
    index = getattr(rows, "index", None)
    own_columns = (lambda: x) if has_index(x) else None
    return Inputs(samples, () if index is None else list(index), notes, index, own_columns)


def _read_inputs(x: Any, intake: Intake, options: Options, marks_damaged: bool) -> Inputs:
    if has_index(x) and x.ndim == 1 and _names(intake.table) & set(map(str, x.index[:1000])):
        x = x.to_frame().T.infer_objects()  # one row of a DataFrame
    if isinstance(x, list) and x and all(isinstance(row, Mapping) for row in x):
        x = {name: [row.get(name) for row in x] for name in dict.fromkeys(chain(*x))}
    if is_frame(x):
        return _rows(Tabular(x), intake, options)
    if not (paths := _as_paths(x)):
        samples = taken_in(as_samples(_less_offsets(x, intake.table)), intake)
        index = x.index if has_index(x) and len(x) == len(samples) else None
        return Inputs({UNNAMED: samples}, (), (), index)
    first = paths[0]
    if len(paths) == 1 and first.suffix.lower() == ".rec":
        photos = Photos.of(scan(first)[0], intake.geometry())
    elif len(paths) == 1 and not _has_photos(first):
        return _rows(Tabular(first, first), intake, options)
    else:
        files = [file for path in paths for file in _photo_files(path)]
        photos = Photos.of(FileAlbum(files), intake.geometry())
    are_files, notes = isinstance(photos.album, FileAlbum), list(getattr(photos.album, "notes", ()))
    problems = problems_of(photos) if options.skip_damaged or are_files else [""] * len(photos)
    notes += report_damage(list(filter(None, problems)), len(photos), options.skip_damaged)
    is_intact = np.array([not problem for problem in problems])
    has_row = is_intact | marks_damaged
    names = photos.subset(has_row).names()
    return Inputs(
        {UNNAMED: photos.subset(is_intact)},
        names,
        notes,
        x.index[has_row] if has_index(x) and len(x) == len(has_row) else None,
        (lambda: {"file": _short_names(names, paths)}) if are_files else None,
        list(map(_reason, names, problems)) if marks_damaged and any(problems) else (),
    )


def _reason(name: str, problem: str) -> str:
    return problem and f"It cannot be read: {problem.removeprefix(f'{name}: ')}"


def _short_names(names: Sequence[str], given: Sequence[Path]) -> list[str]:
    """Below the folder that was given, or that holds all that was given."""
    folders = (path if is_photo_collection(path) else path.parent for path in given)
    try:
        top = os.path.commonpath([folder.absolute() for folder in folders])
    except ValueError:  # they are on several drives
        return list(names)
    return [Path(os.path.relpath(name, top)).as_posix() for name in names]


def _choice_notes(data: Dataset, intake: Intake) -> Iterator[Caution]:
    if data.val:
        yield Caution(
            f"Only the validation split of {data.name} counts: {len(data.val):,} of "
            f"{len(data.train) + len(data.val):,} samples. To choose yourself, give its .val or "
            ".train, or load a test file with val=0."
        )
    schemas = data._schema, intake.table
    if len({schema.label for schema in schemas if schema and not schema.has_pixels}) > 1:
        labels = [schema.label for schema in schemas if schema]
        yield Caution(f"Check the label: it is {labels[0]!r}, where training had {labels[1]!r}.")


def _classes_of(split: Split, classes: list[str]) -> list[str]:
    """Its labels are positions among the classes of its own dataset. A model that only numbers
    its classes takes them as they are."""
    are_numbered = classes == list(map(str, range(len(classes))))
    if not split._classes or (are_numbered and not all(map(str.isdecimal, split._classes))):
        return classes
    return split._classes


def _less_offsets(x: Any, schema: Schema | None) -> Any:
    """An array for a table holds its features, or else the plain numbers of its columns. Where a
    column has an offset, the two lie far apart."""
    offsets = np.array(schema.offsets() if schema else ())
    if not offsets.any() or np.shape(x)[-1:] != offsets.shape:
        return x
    values = np.asarray(x, np.float64)
    return np.where(abs(values - offsets) < abs(values), values - offsets, values)


def _for_tables(options: Options, intake: Intake) -> Options:
    usual = intake.table.encoding if intake.table else None
    return replace(options, dialect=replace(options.dialect, usual_encoding=usual))


def _labelled_table(
    source: Tabular, schema: Schema | None, classes: list[str], options: Options
) -> Dataset:
    from workbench.data.tables.loading import as_dataset, as_dataset_like

    with source.opened(options, _names(schema)) as (table, label):
        if options.fields:
            types: list[tuple[str | int, str]] = [(name, "number") for name in options.fields]
            weight = options.table.weight if options.table.weight in table.columns else None
            chosen = TableOptions(label or options.table.label, types=types, weight=weight)
            others = table.columns.keys() - chosen.names()
            return as_dataset(
                source.name, table, replace(chosen, drop=list(others)), not classes, None
            )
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


def _rows(source: Tabular, intake: Intake, options: Options) -> Inputs:
    """Every row in memory gets its answer, since the user will put the two side by side."""
    from workbench.data.tables.reading import as_texts

    options = _for_tables(options, intake)
    with source.opened(options, _names(intake.table), keeps_rows=not source.path) as (table, _):
        x, notes = _encoded(table, intake)
    index = getattr(indexed(source.source), "index", None)
    names = list(table.rows if index is None else index)

    def own_columns() -> Any:
        return source.source if has_index(source.source) else as_texts(table)

    return Inputs({UNNAMED: x}, names, [*table.notes, *notes], index, own_columns)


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
    if is_photo_collection(path) or has_photo_suffix(path.name):
        return True
    return starts_like_photo(file_at(path).read(16))


def _photo_files(path: Path) -> list[PhotoFile]:
    if not is_photo_collection(path):
        return [file_at(path)]
    if not (files := list(find_photos(path)[0].values())):
        raise FileNotFoundError(f"{path} holds no photos")
    return files
