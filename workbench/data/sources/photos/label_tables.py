"""Photos whose labels are in a table of file names. This imports pyarrow, so import it late."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from workbench.base.notes import Caution, about, left_out
from workbench.data.options import Options
from workbench.data.preprocess.spellings import without_zeros
from workbench.data.sources.photos.labelling import Labelling
from workbench.data.sources.photos.listing import Files, Place
from workbench.data.sources.photos.split_names import TRAINING, in_order_of_use, role_of
from workbench.data.tables.target import (
    USUAL_NAMES,
    labelled_rows,
    read_labels,
    type_of_labels,
    usual_label,
)
from workbench.formats.damage import blaming
from workbench.formats.images import has_photo_suffix
from workbench.formats.tables.asides import without_asides
from workbench.formats.tables.cells import as_text, distinct_texts, is_plain
from workbench.formats.tables.files import decode_table
from workbench.formats.tables.table import Table, listed

_COLUMNS_SEEN = 20
_SAVED_INDEX = "column 0", "Unnamed: 0", "index", "row"


class _Index(NamedTuple):
    """A table, and its column of file names."""

    place: Place
    table: Table
    column: str

    @property
    def name(self) -> str:
        return "/".join(self.place)


class LabelTables:
    """Those of `tables` that name photos in most rows. `problems` tells why the others do not."""

    def __init__(self, photos: Files, tables: Files, options: Options) -> None:
        self._photos, self._options = photos, options
        self._by_name: dict[str, list[Place]] = defaultdict(list)
        for place in photos:
            stem = place[-1].rpartition(".")[0]
            for name in {place[-1], stem, without_zeros(stem)} - {""}:
                self._by_name[_parts(name)[-1]].append(place)
        self.problems: list[str] = []
        self._indexes = sorted(self._read(tables), key=lambda each: _role(each.place) != TRAINING)
        self.names = [index.name for index in self._indexes]

    def have_column_of(self, classes: Collection[str]) -> bool:
        columns = (cells for index in self._indexes for cells in index.table.columns.values())
        return any({*classes} <= {*distinct_texts(c).distinct} for c in columns if is_plain(c))

    def labelling(self) -> Labelling:
        found, labels, roles = Labelling(), dict[Place, Any](), dict[Place, str]()
        for index in self._indexes:
            with blaming(index.name):
                for row, place, label, role in self._rows(index, found, labels.values()):
                    if labels.setdefault(place, label) != label:
                        raise ValueError(f"row {row:,} gives {'/'.join(place)} a second label")
                    roles[place] = role
        used = in_order_of_use(roles.values())[:2]
        for place, file in self._photos.items():
            if roles.get(place) in used:
                found.add(file, labels[place], roles[place] != used[0])
        for what, places in (
            ("photos without a label", [place for place in self._photos if place not in roles]),
            ("photos of a third split", [place for place in roles if roles[place] not in used]),
        ):
            found.notes += [left_out(what, list(map("/".join, places)))] if places else []
        return found

    def _read(self, tables: Files) -> Iterator[_Index]:
        for place, file in tables.items():
            try:
                options = self._options
                table = decode_table(file.read(-1), options.dialect, options.table.names())
                yield _Index(place, without_asides(table), self._name_column(table))
            except (ValueError, OSError) as error:
                self.problems.append(f"{'/'.join(place)}: {error}")

    def _name_column(self, table: Table) -> str:
        """Row numbers can pass for the names of numbered photos, so of the columns that fit, one
        with suffixes comes first, and a saved index last."""
        if len(table.columns) < 2:
            raise ValueError("it has only one column")
        merits = {}
        for name, cells in list(table.columns.items())[:_COLUMNS_SEEN]:
            texts = distinct_texts(cells).distinct if is_plain(cells) else []
            count = sum(_parts(text)[-1] in self._by_name for text in texts)
            if 2 * count > min(len(table), len(self._photos)):
                is_index = _is_saved_index(table, name)
                merits[name] = any(map(has_photo_suffix, texts)), not is_index, count
        if not merits:
            raise ValueError("none of its columns has the names of the photos")
        best = [name for name in merits if merits[name] == max(merits.values())]
        if len(best) > 1 and not merits[best[0]][0]:
            raise ValueError(f"any of {listed(best)} may name the photos. Add the suffix to one")
        return best[0]

    def _rows(
        self, index: _Index, found: Labelling, earlier: Iterable[Any]
    ) -> Iterator[tuple[int, Place, Any, str]]:
        """Each row's number, photo, label and split. The first table decides the kind of label."""
        split = _split_column(index.table)
        if found.column is None:
            found.column = self._label_column(index, split, found.notes)
        elif found.column not in index.table.columns:
            return  # a test set, whose labels are kept back
        regression = next((isinstance(label, float) for label in earlier), self._options.regression)
        values, notes = labelled_rows(index.table, found.column)
        table, (classes, y) = values.table, read_labels(values, found.column, regression)
        found.label_type = type_of_labels(table, found.column, classes)
        names = as_text(table.columns[index.column]).to_pylist()
        splits = as_text(table.columns[split]).to_pylist() if split else [""] * len(table)
        absent = []
        for row, name, label, part in zip(table.rows, names, y.tolist(), splits, strict=True):
            if place := self._find(name, index.place, row):
                role = _role((*place[:-1], *index.place, part))
                yield row, place, classes[label] if classes else label, role
            else:
                absent.append(f"row {row:,}, {name[:60]!r}")
        notes += [left_out("rows whose photo is not there", absent)] if absent else []
        uses = f"{index.column!r} names the photos, and the label is {found.column!r}."
        found.notes += about(index.name, [uses, *notes])

    def _label_column(self, index: _Index, split: str | None, notes: list[str]) -> str:
        table, chosen = index.table, self._options.table.label
        if chosen is not None:
            return table.name_of(chosen)
        unused = index.column, split, *filter(partial(_is_saved_index, table), table.columns)
        others = {name: cells for name, cells in table.columns.items() if name not in unused}
        if not others:
            raise ValueError("it has the photos' names and splits, but no labels")
        label = usual_label(replace(table, columns=others))
        if len(others) > 1 and label.lower() not in USUAL_NAMES:
            choice = f"{label!r} is taken, of {listed(others)}. label= chooses another"
            notes.append(Caution(f"Check the label in {index.name}: {choice}."))
        return label

    def _find(self, name: str, table: Place, row: int) -> Place | None:
        """Of several with that name, the one whose folders fit the row and the table best."""
        parts = _parts(name)

        def closeness(place: Place) -> tuple[int, bool, bool]:
            pairs = zip(parts[-2::-1], _parts("/".join(place))[-2::-1], strict=False)
            is_beside = place[: len(table) - 1] == table[:-1]
            return sum(a == b for a, b in pairs), is_beside, _role(place[:-1]) == _role(table)

        places = self._by_name.get(parts[-1], [])
        if len(places) > 1:
            best = max(map(closeness, places))
            if len(places := [place for place in places if closeness(place) == best]) > 1:
                raise ValueError(f"row {row:,} may mean any of {listed(map('/'.join, places))}")
        return places[0] if places else None


def _parts(path: str) -> list[str]:
    """Whatever system it was written on."""
    return re.split(r"[/\\]+", unicodedata.normalize("NFC", path).casefold())


def _role(names: Place) -> str:
    """The last of `names` that tells one decides."""
    return next(filter(None, map(role_of, reversed(names))), TRAINING)


def _is_saved_index(table: Table, name: str) -> bool:
    return name in _SAVED_INDEX and "column 1" not in table.columns


def _split_column(table: Table) -> str | None:
    for name, cells in table.columns.items():
        if is_plain(cells) and all(map(role_of, distinct_texts(cells).distinct)):
            return name
    return None
