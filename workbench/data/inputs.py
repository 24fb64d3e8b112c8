"""Samples to predict for, read in the way that the model's training data was."""

import contextlib
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from workbench.data.columns import Schema
from workbench.data.dataset import UNNAMED, Samples, Split
from workbench.data.forms.prompts import read_prompts
from workbench.data.forms.series import as_columns
from workbench.data.intake import Intake
from workbench.data.options import Options
from workbench.data.photos.checking import problems_of, report_damage
from workbench.data.photos.files import FileAlbum, PhotoFile
from workbench.data.photos.geometry import is_image
from workbench.data.photos.in_memory import as_photos
from workbench.data.photos.photos import Photos
from workbench.data.photos.records import scan
from workbench.data.preprocess.alignment import aligned, has_index, indexed
from workbench.data.preprocess.arrays import as_samples
from workbench.data.preprocess.checks import scale_notes
from workbench.data.preprocess.conforming import taken_in
from workbench.data.sources.opening import Tabular, existing_path, is_frame, open_source
from workbench.data.sources.photos.listing import file_at, find_photos, is_photo_collection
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
    ends: np.ndarray | None = None  # of prompts: the one position in each that is asked about

    def asked(self, predictions: np.ndarray) -> np.ndarray:
        """Of a language model's for every position, those for what follows each prompt."""
        if self.ends is None or predictions.ndim != 3:
            return predictions
        return np.asarray(predictions[np.arange(len(predictions)), self.ends])

    def for_each_row(self, outputs: np.ndarray) -> np.ndarray:
        """From one for each sample, one for each row. Those without a sample get NaN."""
        outputs = self.asked(outputs)
        if not self.problems:
            return outputs
        rows = np.full((len(self.problems), *outputs.shape[1:]), np.nan, outputs.dtype)
        rows[[not problem for problem in self.problems]] = outputs
        return rows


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
    samples, doubts = all_taken_in(inputs.samples, intakes)
    if len(counts := {len(own) for own in samples.values()}) > 1:
        sizes = ", ".join(f"{name} has {len(own):,}" for name, own in samples.items())
        raise ValueError(f"Each field needs one entry for each sample, but {sizes}")
    names = inputs.names or range(counts.pop())
    return Inputs(samples, names, [*inputs.notes, *doubts], *inputs[3:])


def all_taken_in(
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

        if not isinstance(source := _opened(existing_path(x), options), Tabular):
            return Inputs(source._inputs, ())
        with source.opened(options, set(intakes)) as (table, _):
            columns = columns_of(table, list(intakes))
        return Inputs(columns, list(table.rows), table.notes, None, lambda: as_texts(table))
    fields = {str(name): own for name, own in x.items()} if hasattr(x, "items") else {}
    _require(intakes, fields)
    samples, notes, rows = {}, [], indexed(x)
    for name, intake in intakes.items():
        values, doubts = aligned(fields[name], rows, f"the field {name!r}")
        with blaming(f"The field {name!r}"):
            if is_image(intake.shape) and (as_photos(values) or _as_paths(values)):
                samples[name] = _read_inputs(values, intake, Options(), False).samples[UNNAMED]
            else:
                samples[name] = as_samples([values] if np.isscalar(values) else values, True)
        notes += doubts
    index = getattr(rows, "index", None)
    own_columns = (lambda: x) if has_index(x) else None
    return Inputs(samples, () if index is None else list(index), notes, index, own_columns)


def _read_inputs(x: Any, intake: Intake, options: Options, marks_damaged: bool) -> Inputs:
    if type(x) is np.ndarray and x.dtype.kind in "fu" and not (intake.text or intake.table):
        return Inputs({UNNAMED: as_samples(x)}, ())  # the quick way
    if pictures := as_photos(x):
        return Inputs({UNNAMED: pictures}, pictures.names())
    if intake.text and (prompts := read_prompts(x, intake, options)):
        numbers, ends, names, notes, index, columns = prompts
        return Inputs({UNNAMED: numbers}, names, notes, index, lambda: columns, (), ends)
    if intake.table and intake.table.series:
        x = as_columns(x, intake.table.label)
    if has_index(x) and x.ndim == 1 and known_names(intake.table) & set(map(str, x.index[:1000])):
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
        if isinstance(source := _opened(first, options), Tabular):
            return _rows(source, intake, options)
        return Inputs(source._inputs, ())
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


def _opened(path: Path, options: Options) -> Tabular | Split:
    if isinstance(source := open_source(path, options), Tabular):
        return source
    if source.val:
        raise ValueError(f"{path} has two splits. Load it, and give the arrays() of one")
    return source.train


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


def _less_offsets(x: Any, schema: Schema | None) -> Any:
    """An array for a table holds its features, or else the plain numbers of its columns. Where a
    column has an offset, the two lie far apart."""
    offsets = np.array(schema.offsets() if schema else ())
    if not offsets.any() or np.shape(x)[-1:] != offsets.shape:
        return x
    values = np.asarray(x, np.float64)
    return np.where(abs(values - offsets) < abs(values), values - offsets, values)


def with_usual_encoding(options: Options, intake: Intake) -> Options:
    usual = intake.table.encoding if intake.table else None
    return replace(options, dialect=replace(options.dialect, usual_encoding=usual))


def _rows(source: Tabular, intake: Intake, options: Options) -> Inputs:
    """Every row in memory gets its answer, since the user will put the two side by side."""
    from workbench.data.tables.reading import as_texts

    options = with_usual_encoding(options, intake)
    with source.opened(options, known_names(intake.table), keeps_rows=not source.path) as (
        table,
        _,
    ):
        if intake.table and intake.table.series:
            x, problems, notes = _windows(table, intake.table)
        else:
            problems, (x, notes) = [], encoded(table, intake)
    index = getattr(indexed(source.source), "index", None)
    names = list(table.rows if index is None else index)

    def own_columns() -> Any:
        return source.source if has_index(source.source) else as_texts(table)

    return Inputs({UNNAMED: x}, names, [*table.notes, *notes], index, own_columns, problems)


def _windows(table: Any, schema: Schema) -> tuple[np.ndarray, list[str], list[str]]:
    """One for each row that ends one, why the others have none, and notes."""
    from workbench.data.tables.series import windows_in

    x, ends, notes = windows_in(table, schema, None)
    problems = np.full(len(table), "It has too few rows before it, or no value", object)
    problems[ends] = ""
    return x, problems.tolist() if len(ends) < len(table) else [], notes


def encoded(
    table: Any, intake: Intake, rows: np.ndarray | None = None
) -> tuple[np.ndarray, list[str]]:
    """The samples of those `rows`, or of all, and notes."""
    from workbench.data.tables.encoding import encode
    from workbench.data.tables.pixels import as_matrix
    from workbench.data.tables.series import windows_in
    from workbench.data.tables.values import Values

    if intake.table and intake.table.series:
        x, _, notes = windows_in(table, intake.table, rows)
        return x, notes
    table = table if rows is None else table.take(rows)
    if intake.table is None:  # no names are known, so the columns go by their order
        return as_matrix(Values(table), list(table.columns)), []
    return encode(Values(table, intake.table), intake.table)


def known_names(schema: Schema | None) -> set[str]:
    if schema is None:
        return set()
    times = [schema.series.order_by] if schema.series and schema.series.order_by else []
    return {schema.label, *times, *(column.name for column in schema.columns)}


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
