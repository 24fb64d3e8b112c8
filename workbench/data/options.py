"""How to read a source: the arguments of `datasets.load`, checked."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Literal, TypedDict

import numpy as np

from workbench.backend.arrays import Shape
from workbench.base.settings import Setting, check_range, from_json
from workbench.data.batches import Progress
from workbench.data.intake import Intake
from workbench.data.photos.geometry import Geometry, Interpolation
from workbench.data.tasks import TASKS, has_classes
from workbench.formats.dialect import Dialect

DICT_ADVICE = 'Give a dict, as in load({"x": x, "y": y, "w": w}, label="y", weight="w")'

MOST_CONTEXT = 8192

_KIND = Setting("A column's type", str, choices=("number", "category", "date", "text"))


class Reading(TypedDict, total=False):
    """How a table is written, as `datasets.load` is told. None is the same as not given."""

    sheet: str | None
    header: bool | None
    separator: str | None
    decimal: Literal[".", ","] | None
    day_first: bool | None
    encoding: str | None
    as_is: bool | None


class Loading(Reading, total=False):
    """The arguments of `datasets.load` that `Run` passes on. Its `seed` is its own."""

    label: str | int | Sequence[str | int] | None
    weight: str | int | None
    task: str | None
    val: Any
    test: Any
    regression: bool | None
    drop: Sequence[str | int]
    types: Mapping[str | int, str] | None
    group_by: str | int | None
    order_by: str | int | None
    shape: Shape | None
    resize: int | None
    interpolation: Interpolation | None
    skip_damaged: bool
    context: int | None
    horizon: int | None
    free_text: bool | None


@dataclass(frozen=True)
class TableOptions:
    label: str | int | None = None
    drop: list[str | int] = field(default_factory=list)
    types: list[tuple[str | int, str]] = field(default_factory=list)
    group_by: str | int | None = None
    order_by: str | int | None = None
    weight: str | int | None = None

    def columns(self) -> list[str | int]:
        chosen = (
            self.label,
            self.weight,
            self.group_by,
            self.order_by,
            *self.drop,
            *dict(self.types),
        )
        return [choice for choice in chosen if choice is not None]

    def names(self) -> set[str]:
        return {choice for choice in self.columns() if isinstance(choice, str)}


@dataclass(frozen=True)
class PhotoOptions:
    shape: Shape | None = None
    resize: int | None = None
    interpolation: Interpolation | None = None

    def __post_init__(self) -> None:
        check_range("resize", self.resize, at_least=1)


@dataclass(frozen=True)
class Options:
    table: TableOptions = field(default_factory=TableOptions)
    dialect: Dialect = field(default_factory=Dialect)
    photos: PhotoOptions = field(default_factory=PhotoOptions)
    regression: bool | None = None
    task: str | None = None
    context: int | None = None
    horizon: int | None = None
    tag_columns: Sequence[str | int] = ()
    like: Intake | None = None  # if the data is for a model that exists
    fields: Sequence[str] = ()  # those that a model takes, if the data is for one that exists
    skip_damaged: bool = False
    progress: Progress | None = None
    wanted: Geometry | None = None  # by the model; it saves decoding photos at another size first
    skips_heic: bool = False  # for a run from the release that could not read them

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Options":
        def part(kind: Any, values: Mapping[str, Any] = given) -> Any:
            return from_json(
                kind, {f.name: values[f.name] for f in fields(kind) if f.name in values}
            )

        tag_columns = []
        if _names_columns(given):
            tag_columns, given = list(map(_column, given["label"])), {**given, "label": None}
        chosen = {
            **{key: _column(given.get(key)) for key in ("label", "weight", "group_by", "order_by")},
            "drop": [_column(choice) for choice in _several(given.get("drop"))],
            "types": [
                (_column(c), _KIND.parse(k)) for c, k in dict(given.get("types") or {}).items()
            ],
        }
        plain = "regression", "progress", "wanted", "skips_heic"
        rest = {key: given[key] for key in plain if key in given}
        rest["skip_damaged"] = bool(given.get("skip_damaged"))
        rest["tag_columns"] = tag_columns
        for name in ("context", "horizon"):
            rest[name] = Setting(name, int, allows_none=True).parse(given.get(name))
            check_range(name, rest[name], at_least=1, at_most=MOST_CONTEXT)
        if (task := given.get("task")) is not None:
            if rest.get("regression") == has_classes(task := TASKS.resolve(task)):
                raise ValueError(f"regression={rest['regression']} does not fit the task {task}")
            rest["task"] = task
        if task is None or TASKS.create(task).form != "series":
            if rest["horizon"]:
                raise ValueError('horizon is for forecasts, so give task="forecast"')
            if chosen["group_by"] is not None and chosen["order_by"] is not None:
                raise ValueError("Give group_by or order_by, not both")
        dialect = part(Dialect, {**given, "as_is": bool(given.get("as_is"))})
        return cls(TableOptions(**chosen), dialect, part(PhotoOptions), **rest)

    @classmethod
    def after(cls, training: Mapping[str, Any] | None, given: Mapping[str, Any]) -> "Options":
        """For more data. What is not `given` follows the `lasting_choices` of training. Those of
        dates, numbers and the encoding need no help, as the table's `Schema` has them."""
        if unknown := sorted(given.keys() - Reading.__optional_keys__):
            known = ", ".join(Reading.__annotations__)
            raise TypeError(f"{unknown[0]!r} is no option for reading; there are: {known}")
        training = training or {}
        usual = {f"usual_{key}": training.get(key) for key in ("header", "separator", "sheet")}
        return cls.of(usual | {"as_is": training.get("as_is")} | _those_set(given))

    def for_fields(self, names: Iterable[str], roles: Mapping[str, Any]) -> "Options":
        """For more data like that with these inputs and `roles`, if it had named fields."""
        if not roles:
            return self
        return replace(self, fields=list(names), table=TableOptions(**roles))

    def table_arguments(self) -> dict[str, Any]:
        return _those_set(asdict(self.table) | asdict(self.dialect) | {"as_is": None})

    def arguments(self) -> dict[str, Any]:
        """Those that are set, ready for JSON."""
        flags: dict[str, Any] = {
            "regression": self.regression,
            "skip_damaged": self.skip_damaged or None,
        }
        flags |= {"as_is": self.dialect.as_is or None, "task": self.task}
        flags |= {"context": self.context, "horizon": self.horizon, "label": list(self.tag_columns)}
        return self.table_arguments() | _those_set(asdict(self.photos) | flags)


def lasting_choices(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Those arguments of `load` that also count for whatever a model is given later."""
    names = *Reading.__annotations__, "skip_damaged"
    return {name: arguments[name] for name in names if name in arguments}


def _those_set(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None and value != []}


def _names_columns(given: Mapping[str, Any]) -> bool:
    """Whether `label` lists the columns of several tags."""
    is_list = isinstance(given.get("label"), list | tuple)
    return is_list and bool(given.get("task")) and TASKS.create(given["task"]).form == "tags"


def _several(choices: Any) -> Iterable[Any]:
    return [] if choices is None else [choices] if isinstance(choices, str | int) else choices


def _column(choice: Any) -> Any:
    if choice is None or isinstance(choice, str):
        return choice
    try:
        return Setting("", int).parse(choice)
    except ValueError:
        if np.ndim(choice):
            raise ValueError(
                f"A column or a field is given by its name, not by its values. {DICT_ADVICE}"
            ) from None
        raise ValueError(f"A column is given by its name or its position, not {choice!r}") from None
