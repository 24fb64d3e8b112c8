"""One door for every source of data."""

import contextlib
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, Literal

from workbench.backend.arrays import Shape
from workbench.base.notes import warn_of
from workbench.base.settings import Setting, check_range
from workbench.data.batches import Progress
from workbench.data.corpus import Corpus
from workbench.data.dataset import Dataset
from workbench.data.forms.masks import with_masks_resized
from workbench.data.forms.opening import open_for_task
from workbench.data.forms.texts import in_numbers
from workbench.data.free_text import with_free_text
from workbench.data.labelled import read_like
from workbench.data.options import DICT_ADVICE, Options, PhotoOptions, lasting_choices
from workbench.data.photos.geometry import Geometry, Interpolation
from workbench.data.photos.in_memory import resized
from workbench.data.photos.photos import Photos
from workbench.data.preprocess.channels import with_channels_first
from workbench.data.preprocess.checks import with_label_checks
from workbench.data.preprocess.conforming import validated_on
from workbench.data.preprocess.holdout import Holdout
from workbench.data.sources.opening import Tabular, where_from
from workbench.data.tasks import TASKS, has_classes
from workbench.formats.damage import blaming

_ABOUT_FEATURES = "drop", "types", "group_by", "order_by", "weight", "free_text"
_ABOUT_FIELDS = "label", "weight", "drop"


def load(
    source: Any,
    *,
    label: str | int | Sequence[str | int] | None = None,
    weight: str | int | None = None,
    task: str | None = None,
    val: Any = None,
    seed: int = 0,
    regression: bool | None = None,
    drop: Sequence[str | int] = (),
    types: Mapping[str | int, str] | None = None,
    group_by: str | int | None = None,
    order_by: str | int | None = None,
    header: bool | None = None,
    separator: str | None = None,
    decimal: Literal[".", ","] | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    shape: Shape | None = None,
    resize: int | None = None,
    interpolation: Interpolation | None = None,
    skip_damaged: bool = False,
    progress: Progress | None = None,
    as_is: bool = False,
    context: int | None = None,
    horizon: int | None = None,
    test: Any = None,
    free_text: bool | None = None,
) -> Dataset:
    """Read data, split it, and make it ready to train on.

    The result's `notes` tell what was detected. Those that need a look are also a warning.

    Args:
        source: The name of a dataset, a table or DataFrame, a folder of photos, records, IDX or
            CIFAR files, arrays `(x, y)`, texts, or a dict of named fields.
        label: The column or field to predict. For tags, it may list columns.
        weight: The column or field that says how much each sample counts in the loss.
        task: One of `catalog("task")`. By default the labels decide.
        val: The fraction of the samples to hold out for validation, a second source, or 0 for none.
            By default a source keeps its own split, or else is split 80/20 within each class.
        seed: Decides which samples are held out.
        regression: Whether the labels are numbers to estimate, rather than classes.
        drop: Columns to leave out.
        types: The kinds of some columns, such as `{"zip": "category"}`, or "number", "date" or
            "text".
        group_by: Rows that share this column's value stay in one split.
        order_by: The rows that are last by this number or date validate.
        header: Whether a table's first row has the names. By default this and the next four are
            detected.
        separator: The character between the cells of a row.
        decimal: The decimal mark, "." or ",".
        day_first: Whether 01/02/2024 is the first of February.
        encoding: That of a text file, such as "cp1252".
        sheet: The name of a workbook's sheet.
        shape: That of one image, as (channels, height, width).
        resize: What the shorter side of a photo is scaled to before it is cropped.
        interpolation: How photos are scaled: "bilinear" or "bicubic".
        skip_damaged: Whether to leave out photos that cannot be read.
        progress: A function `(what, done, total)` that is told of downloads, in bytes, and of
            "photos".
        as_is: Whether to keep what would be mended: totals and further headers stay rows, labels
            are paired by position, and channels stay where they are.
        context: The number of characters or words in a sample of text, or of the rows from which a
            forecast is made.
        horizon: How many rows a forecast looks ahead.
        test: A fraction or a source like `val`, which is set aside first and for good.
        free_text: Whether the words in columns of prose become features.

    Examples:
        >>> x = np.random.default_rng(0).normal(size=(100, 3))
        >>> data = wb.datasets.load((x, x[:, 0] > 0), val=0.2)
        >>> len(data.train), len(data.val)
        (80, 20)
    """
    data = load_quietly(**locals())
    if not isinstance(source, Dataset):
        warn_of(data.notes)
    return data


def load_quietly(source: Any, free_text: bool | None = None, **arguments: Any) -> Dataset:
    data = _load(source, **arguments)
    if (free_text := Setting("free_text", bool, allows_none=True).parse(free_text)) is False:
        return replace(data, _arguments=data._arguments | {"free_text": False})
    return with_free_text(data) if free_text else data


def _load(
    source: Any,
    val: Any = None,
    seed: int = 0,
    expects_regression: bool | None = None,
    test: Any = None,
    **arguments: Any,
) -> Dataset:
    """`expects_regression` is a model's view, which counts where the source leaves it open."""
    options = asked = Options.of(arguments)
    if asked.task is not None:
        expects_regression = not has_classes(asked.task)
    if asked.regression is None and expects_regression is not None:
        options = replace(asked, regression=expects_regression)
    check_range("seed", seed, at_least=0)
    shares, others = _shares_and_sources(val=val, test=test)
    data = open_for_task(source, options)
    if val is None and not isinstance(source, Dataset) and not getattr(data, "val", None):
        shares["val"] = TASKS.create(asked.task or getattr(data, "task", "custom")).usual_val
    if isinstance(data, Tabular):
        names = {name for name in options.tag_columns if isinstance(name, str)}
        holdout = Holdout(shares.get("val", 0), seed, shares.get("test", 0))
        data = data.read(options, holdout, options.table.names() | names)
    else:
        _check_fit(data, source, asked)
        if isinstance(data.train, Corpus):  # its windows must be known before it is parted
            data = in_numbers(data, None, asked.context)
        elif isinstance(source, tuple | list) and not options.dialect.as_is:
            x, notes = (data.train._x, []) if data._roles else with_channels_first(data.train._x)
            data = replace(data, train=data.train._with(x), notes=(*data.notes, *notes))
        data = _split(data, shares, seed)
    if not (data._schema and data._schema.series) and (asked.context or not data.vocabulary):
        data = in_numbers(data, None, asked.context)
    is_same = isinstance(source, Dataset) and asked.task in (None, source._task)
    if is_same and not (shares or others) and asked.context is None:
        size = {name: value for name, value in asdict(asked.photos).items() if value is not None}
        sized = with_size(source, options.photos)
        return sized if sized is source else replace(sized, _arguments=source._arguments | size)
    origin = asked.arguments() | {"seed": seed} | shares
    if isinstance(source, Dataset):  # it is only split anew, so how it was read still holds
        origin = {k: v for k, v in source._origin.items() if k in _ABOUT_FEATURES} | origin
        origin = lasting_choices(source._origin) | origin
    for part, other in others.items():
        alike = replace(options, task=data._task if data._bound_task.form != "labels" else None)
        alike = alike.for_fields(data.inputs, data._roles)
        with blaming(part) if data._roles else contextlib.nullcontext():
            data = validated_on(data, read_like(other, data._intakes, data.classes, alike), part)
    data = data if asked.task in (None, data._task) else _for_task(data, asked.task)
    if not isinstance(source, Dataset):
        data = with_label_checks(data)
    places = {"source": where_from(source)} | {k: where_from(v) for k, v in others.items()}
    origin |= places if all(places.values()) else {}
    stated = {name: value for name, value in origin.items() if name != "val" or val is not None}
    if options.regression is not None and (data.columns or options.regression) and not asked.task:
        stated["regression"] = not data.classes  # the model may have settled that
    return with_size(replace(data, _origin=origin, _arguments=stated), options.photos)


def _shares_and_sources(**parts: Any) -> tuple[dict[str, float], dict[Any, Any]]:
    """Each part that is given is one or the other."""
    shares = {name: float(own) for name, own in parts.items() if isinstance(own, numbers.Real)}
    for name, share in shares.items():
        check_range(name, share, at_least=0, below=1)
    return shares, {n: own for n, own in parts.items() if own is not None and n not in shares}


def with_size(data: Dataset, size: PhotoOptions) -> Dataset:
    """`data` with its images brought to `size` when they are needed."""
    x = data.train._x
    changes = {name: value for name, value in asdict(size).items() if value is not None}
    if not changes or (changes == {"shape": data.shape} and not isinstance(x, Photos)):
        return data
    keeps_shape = size.shape in (None, data.shape)
    own = asdict(x.geometry) if isinstance(x, Photos) and keeps_shape else {"shape": data.shape}
    geometry = Geometry(**own | changes)
    if data._bound_task.targets_lie_over_inputs and data.train._y is not None:
        data = with_masks_resized(data, geometry)
    else:
        data = data._each(lambda split: split._with(resized(split._x, geometry)))
    return replace(data, _origin=data._origin | asdict(geometry))


def _check_fit(data: Dataset, source: Any, options: Options) -> None:
    misplaced = options.table_arguments()
    if data.vocabulary or "text" in data.train._details:
        misplaced.pop("encoding", None)
    if data._schema and data._schema.series and (options.context or options.horizon):
        raise ValueError(f"{data.name} is cut into windows already; load its table again")
    if options.tag_columns:
        raise ValueError(f"label lists columns, but {data.name} is no table")
    if data.name.lower().endswith(".npz"):
        misplaced.pop("label", None)
    if data._roles and not isinstance(source, Dataset):
        misplaced = {key: misplaced[key] for key in misplaced.keys() - _ABOUT_FIELDS}
    if data.columns and not isinstance(source, Dataset):  # photos, with a table of their labels
        misplaced = {key: misplaced[key] for key in misplaced.keys() & _ABOUT_FEATURES}
    if "weight" in misplaced and not isinstance(source, Dataset):
        raise ValueError(
            f"weight names a column or a field, but {data.name} has none. {DICT_ADVICE}"
        )
    if misplaced:
        what = "loaded already" if isinstance(source, Dataset) else "no table"
        name = "a dict of fields" if data.name == "fields" else data.name
        raise ValueError(f"{next(iter(misplaced))} is for reading tables, but {name} is {what}")
    if options.regression not in (None, not data.classes):
        raise ValueError(
            f"{data.name} is for {data.task} tasks, so regression={options.regression} does not fit"
        )


def _for_task(data: Dataset, name: str) -> Dataset:
    task = TASKS.create(name, data.classes, data.train.labels.shape[1:])
    if task.has_classes != bool(data.classes) or task.form != data._bound_task.form:
        raise ValueError(f"{data.name} is for {data.task} tasks, so task={name!r} does not fit")
    data = data._each(lambda split: split._with(y=task.read_targets(split.labels)))
    return replace(data, _task=name)


def _split(data: Dataset, shares: Mapping[str, float], seed: int) -> Dataset:
    """The test split comes first, as in `Holdout.parts`."""
    if shares and data._schema and data._schema.series:
        raise ValueError(f"{data.name} is split by time; to split it anew, load its table again")
    for part in filter(shares.__contains__, ("test", "val")):
        holdout = Holdout(shares[part], seed)
        train, held = data.train._parted(holdout) if holdout.fraction else (data.train, None)
        splits: dict[str, Any] = {"train": train, part: held}
        data = replace(data, **splits)
    return data
