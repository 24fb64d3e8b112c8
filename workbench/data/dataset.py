"""Labelled samples, split for training and validation."""

import copy
import hashlib
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from workbench.backend.arrays import Shape
from workbench.backend.limits import free_memory
from workbench.base import html
from workbench.base.settings import Setting, check_range
from workbench.data.columns import Schema
from workbench.data.intake import Intake
from workbench.data.labels import LabelType
from workbench.data.photos.augmentation import Augmentation
from workbench.data.photos.photos import Photos
from workbench.data.photos.thumbnails import thumbnails
from workbench.data.tasks import TASKS, Task, usual_task
from workbench.data.vocabulary import Vocabulary

Samples = np.ndarray | Photos

UNNAMED = "data"
"""The name of the input, where a source has only one and does not name it."""

_MOST_SAMPLED = 1000
_SHOWN_PICTURES, _SHOWN_ROWS, _SHOWN_COLUMNS = 8, 5, 20


class Wording(NamedTuple):
    """What a split's numbers stand for, beside classes."""

    vocabulary: Vocabulary | None = None
    tags: tuple[str, ...] = ()


class Split:
    """Samples, each with its inputs in their own dtypes, a label, and perhaps a weight. A label is
    a class number, an array of those, or float32 targets. Without `y` it is the input itself."""

    _is_fixed = True  # or else `_draw` gives other samples each time

    def __init__(
        self,
        x: Samples | Mapping[str, Samples],
        y: np.ndarray | None,
        cells: tuple[Any, np.ndarray] | None = None,
        weights: np.ndarray | None = None,
    ) -> None:
        self._inputs = {
            name: own if isinstance(own, Photos) else _read_only(own)
            for name, own in (x if isinstance(x, Mapping) else {UNNAMED: x}).items()
        }
        self._y = None if y is None else _read_only(y, _label_dtype(y))
        self._weights = None if weights is None else _read_only(weights, np.float32)
        # A table, and these samples' rows in it. Another run encodes them in its own way.
        self._cells = cells
        self._classes: list[str] | None = None  # those of its dataset
        self._wording = Wording()
        self._details: dict[str, np.ndarray] = {}  # of each sample, such as its "text" or "name"
        self._places: np.ndarray | None = None  # of its samples in their source, if it is a part
        self._corrected = np.empty(0, np.int64)  # the rows that have been given other labels

    @cached_property
    def labels(self) -> np.ndarray:
        """Each sample's position in `classes`, or its targets."""
        return _read_only(_decoded(self._x)) if self._y is None else self._y

    @property
    def weights(self) -> np.ndarray | None:
        """How much each sample counts in the loss, if `datasets.load` was given a `weight`."""
        return self._weights

    def arrays(self, rows: Any = None) -> tuple[Any, np.ndarray]:
        """The samples, before any scaling, and their labels: all, or only `rows`. Do not write
        to them. Several inputs come as a dict. Photos are decoded, and cropped at their centres."""
        x, y = dict(self._inputs), self.labels
        if rows is not None or any(isinstance(own, Photos) for own in x.values()):
            rows = np.arange(len(self))[slice(None) if rows is None else rows].reshape(-1)
            check_room(len(rows), self._x.shape[1:], "ask for fewer rows")
            x, y = {name: own[rows] for name, own in x.items()}, y[rows]
        return x if len(x) > 1 else x[self._main], y

    def __len__(self) -> int:
        return len(next(iter(self._inputs.values())))

    def __repr__(self) -> str:
        return f"<Split of {len(self):,} samples>"

    @property
    def _main(self) -> str:
        return main_input({name: x.shape[1:] for name, x in self._inputs.items()})

    @property
    def _x(self) -> Samples:
        return self._inputs[self._main]

    def _with(
        self, x: Samples | Mapping[str, Samples] | None = None, y: np.ndarray | None = None
    ) -> "Split":
        """The same samples, with another form of their main input, of all, or of their labels."""
        main = {} if x is None else {self._main: x}
        inputs: Any = x if isinstance(x, Mapping) else self._inputs | main
        split = Split(inputs, self._y if y is None else y, self._cells, self._weights)
        split._places = self._places
        return split._told(self._wording, **self._details)

    def _relabelled(self, rows: np.ndarray, labels: np.ndarray) -> "Split":
        split, y = copy.copy(self), self.labels.copy()
        y[rows] = labels
        split._y, split._corrected = _read_only(y), rows
        for stale in ("labels", "_fingerprint"):
            vars(split).pop(stale, None)
        return split

    def _told(self, wording: Wording, **details: np.ndarray) -> "Split":
        self._wording, self._details = wording, self._details | details
        return self

    def _take(self, rows: np.ndarray) -> "Split":
        inputs = {
            name: x.subset(rows) if isinstance(x, Photos) else x[rows]
            for name, x in self._inputs.items()
        }
        cells = self._cells and (self._cells[0], self._cells[1][rows])
        weights = None if self._weights is None else self._weights[rows]
        split = Split(inputs, None if self._y is None else self._y[rows], cells, weights)
        split._places = (np.arange(len(self)) if self._places is None else self._places)[rows]
        return split._told(self._wording, **{n: own[rows] for n, own in self._details.items()})

    def _parted(self, holdout: Any) -> "tuple[Split, Split]":
        """For training, and held out."""
        is_held = holdout.stratified(np.zeros(len(self)) if self._y is None else self._y)
        return self._take(~is_held), self._take(is_held)

    def _draw(
        self, rows: np.ndarray, for_batch: np.random.Generator, for_epoch: np.random.Generator
    ) -> "tuple[Split, np.ndarray]":
        """Where those rows are this time."""
        return self, rows

    def _batch(
        self,
        rows: np.ndarray,
        augmentation: Augmentation,
        generator: np.random.Generator,
        moves_labels: bool,
    ) -> "Split":
        """Those rows in memory, with the main input augmented."""
        labels, main = None if self._y is None else self._y[rows], self._main
        if labels is not None and moves_labels and augmentation:
            images = labels.reshape(len(rows), -1, *labels.shape[-2:])
            alike, are_masks = copy.deepcopy(generator), labels.ndim == 3
            moved = augmentation.moved(images, np.arange(len(rows)), alike, are_masks)
            labels = moved.reshape(labels.shape)
        inputs = {
            name: augmentation.batch(x, rows, generator) if name == main else x[rows]
            for name, x in self._inputs.items()
        }
        return Split(inputs, labels, weights=None if self.weights is None else self.weights[rows])

    def _some(self, count: int) -> "Split":
        """Evenly spaced samples."""
        return self._take(np.linspace(0, len(self) - 1, min(count, len(self))).astype(np.int64))

    @cached_property
    def _fingerprint(self) -> str:
        digest = hashlib.sha256()
        for name, x in self._inputs.items():
            digest.update(f"{name * (name != UNNAMED)}{x.dtype.name} {x.shape}".encode())
            digest.update(x.fingerprint() if isinstance(x, Photos) else x.data)
        digest.update(b"" if self._y is None else self._y.data)
        digest.update(b"" if self._weights is None else self._weights.data)
        return digest.hexdigest()


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Samples that are split and ready to train on, as `datasets.load` returns them.

    Args:
        name: What it is called in the panels and in a run's folder.
        train: The samples to learn from.
        val: Those that score each epoch, or None.
        classes: The names of the classes. For regression there are none.
        notes: What was detected, filled in or left out.
        columns: For a table, each column's use: "label", "weight", "number", "category", "date",
            "pixel", "text", "time" or "left out".
        test: Any samples that no run sees unless it is asked to.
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
    _roles: dict[str, str] = field(default_factory=dict)  # of named fields: "label" and "weight"
    _task: str | None = None  # unless it is the usual one
    test: Split | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        for split in self._splits:
            if split._classes is None:
                split._classes = self.classes

    @property
    def shape(self) -> Shape:
        """The shape of one sample; images are (channels, height, width). Of several inputs, it is
        that of the main one, which is the largest."""
        return self.train._x.shape[1:]

    @property
    def inputs(self) -> dict[str, Shape]:
        """Each input's name and shape, in order. That of a source without fields is "data"."""
        return {name: x.shape[1:] for name, x in self.train._inputs.items()}

    @property
    def task(self) -> str:
        """Its name in `catalog("task")`."""
        return self._task or usual_task(self.classes)

    @property
    def pictures(self) -> tuple[str, ...]:
        """The kinds that suit its task, as in `Mistakes.pictures`."""
        return self._bound_task.pictures

    @property
    def usual_network(self) -> str | None:
        """That of the zoo which is made for its task, if the task needs one of its own."""
        return self._bound_task.network

    @property
    def tags(self) -> list[str]:
        """In a multi-label task, the names of the labels' columns."""
        return list(self.train._wording.tags)

    @property
    def vocabulary(self) -> Vocabulary | None:
        """If the samples are texts, what their numbers stand for."""
        return self.train._wording.vocabulary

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

        return pandas.DataFrame(self._first_cells(count), dtype=str)

    def _first_cells(self, count: int) -> dict[str, list[str]]:
        from workbench.formats.tables.cells import is_plain

        def texts(cells: Any) -> list[str]:
            values = (cells.cast("string") if is_plain(cells) else cells).to_pylist()
            return ["" if value is None else str(value) for value in values]

        assert self.train._cells is not None
        table = self.train._cells[0]
        columns = table.take(np.arange(min(count, len(table)))).columns
        return {name: texts(cells) for name, cells in columns.items()}

    @property
    def _intake(self) -> Intake:
        x, schema = self.train._x, self._schema
        photos = x.for_files() if isinstance(x, Photos) else None
        largest = None if schema and not schema.has_pixels else largest_value(x)
        intake = Intake(self.shape, photos, schema, self._label_type, largest, tags=(*self.tags,))
        if self.vocabulary is None:
            return intake
        columns = (
            n for role in ("text", "label") for n, use in self.columns.items() if use == role
        )
        return replace(intake, largest=None, text=self.vocabulary, text_columns=tuple(columns))

    @property
    def _bound_task(self) -> Task:
        shape = self.shape if self.train._y is None else self.train._y.shape[1:]
        return TASKS.create(self.task, self.classes, shape)

    @property
    def _splits(self) -> list[Split]:
        return [split for split in (self.train, self.val, self.test) if split is not None]

    def _each(self, change: Callable[[Split], Split]) -> "Dataset":
        train, val, test = change(self.train), self.val, self.test
        return replace(self, train=train, val=val and change(val), test=test and change(test))

    @property
    def _intakes(self) -> dict[str, Intake]:
        return {name: self._only(name)._intake for name in self.inputs}

    def _only(self, name: str) -> "Dataset":
        """The training split, as if it had no other input."""
        train = self.train._with({UNNAMED: self.train._inputs[name]})
        return replace(self, train=train, val=None, test=None)

    def __repr__(self) -> str:
        kinds = [self.task] * (self.task != usual_task(self.classes) or not self.classes)
        unit = "characters" if self.vocabulary and not self.vocabulary.has_words else "classes"
        counts = (len(self.classes), unit), (len(self.tags), "tags")
        kind = ", ".join(kinds + [f"{count} {what}" for count, what in counts if count])
        shapes = (f"{name if self._roles else 'shape'} {s}" for name, s in self.inputs.items())
        heading = f"<Dataset {self.name}: {self._sizes}, {', '.join(shapes)}, {kind}>"
        return "\n".join((heading, *self.notes))

    def _repr_html_(self) -> str:
        facts = {
            "Task": self.task,
            "Inputs": html.listed(f"{name} {shape}" for name, shape in self.inputs.items()),
            "Classes": None if self.task == "language" else html.listed(self.classes),
            "Tags": html.listed(self.tags),
            "Vocabulary": None if self.vocabulary is None else f"{len(self.vocabulary):,} tokens",
        }
        parts = html.facts(facts), self._first_samples(), *map(html.note, self.notes)
        return html.card("Dataset", self.name, self._sizes, *parts)

    @property
    def _sizes(self) -> str:
        sizes = f"{len(self.train):,} training, {len(self.val or ()):,} validation"
        return f"{sizes}, {len(self.test):,} test" if self.test else sizes

    def _first_samples(self) -> html.Html | None:
        """A few rows of a table, or a few pictures."""
        if self.train._cells is not None:
            cells = dict([*self._first_cells(_SHOWN_ROWS).items()][:_SHOWN_COLUMNS])
            headings = [f"{name} ({self.columns.get(name, 'left out')})" for name in cells]
            return html.table(headings, list(zip(*cells.values(), strict=True)))
        if len(self.shape) != 3 or self.shape[0] not in (1, 3):
            return None
        some = self.train._some(_SHOWN_PICTURES)
        has_classes = self.classes and some._y is not None and some._y.ndim == 1
        captions = [self.classes[y] for y in some.labels] if has_classes else [""] * len(some)
        try:
            return thumbnails(_decoded(some._x), captions)
        except (OSError, ValueError) as error:  # photos are read only now
            return html.note(str(error))


def load_arguments(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of arguments that were ready for JSON, spelled as a user would."""
    spellings: dict[str, Any] = {"types": dict, "shape": tuple}
    return {
        name: spellings.get(name, copy.deepcopy)(value)
        for name, value in stored.items()
        if value is not None and (name, value) != ("seed", 0)
    }


def main_input(shapes: Mapping[str, Shape]) -> str:
    """The largest. A run's loader, and whatever is about images, apply to that one."""
    return max(shapes, key=lambda name: math.prod(shapes[name]))


def fingerprint(data: Dataset) -> dict[str, str | None]:
    """Identifies each split by its content."""
    return {"train": data.train._fingerprint, "val": data.val._fingerprint if data.val else None}


def largest_value(x: Samples) -> float:
    """By magnitude, among evenly spaced samples."""
    if isinstance(x, Photos):
        return 255.0
    some = x[:: 1 + len(x) // _MOST_SAMPLED]
    return max(float(some.max()), 0.0 if some.dtype.kind == "u" else -float(some.min()))


def check_room(count: int, shape: Shape, remedy: str) -> None:
    if count * math.prod(shape) > free_memory():
        raise MemoryError(f"{count:,} samples do not fit in memory; {remedy}")


def _decoded(x: Samples) -> np.ndarray:
    if isinstance(x, Photos):
        check_room(len(x), x.shape[1:], "give a smaller shape")
        return x[np.arange(len(x))]
    return x


def _label_dtype(y: np.ndarray) -> Any:
    """A mask or a picture stays in bytes."""
    is_bytes = y.dtype == np.uint8 and y.ndim > 1
    return np.uint8 if is_bytes else np.float32 if y.dtype.kind == "f" else np.int64


def _read_only(array: np.ndarray, dtype: Any = None) -> np.ndarray:
    array = np.ascontiguousarray(array, dtype)
    array.flags.writeable = False
    return array
