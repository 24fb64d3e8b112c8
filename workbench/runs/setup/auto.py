"""The model "auto": a network, its preprocessing and its training, as they suit the data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar, Unpack

import numpy as np

from workbench.base.notes import warn, warn_of
from workbench.base.settings import Setting, check_range
from workbench.data.dataset import Dataset
from workbench.data.forms.guessing import likely_task
from workbench.data.load import load_quietly
from workbench.data.options import Loading
from workbench.data.photos.geometry import is_image
from workbench.data.photos.photos import Photos
from workbench.optim.optimizer import OPTIMIZERS
from workbench.runs.model.own_losses import is_for_regression, loss_spec
from workbench.runs.setup.arguments import unstated_shortcuts
from workbench.runs.setup.data import is_iterator, take_in
from workbench.runs.setup.fine_tuning import LOADED
from workbench.runs.state.config import SHORTCUTS
from workbench.trained import hub
from workbench.trained.fetching import Progress

T = TypeVar("T")

AUTO = "auto"
SMALL_BACKBONE, GOOD_BACKBONE = "timm/resnet18.a1_in1k", "facebook/dinov2-small"

_MOST_FOR_GOOD_BACKBONE = 2000  # photos, which take it some minutes on a laptop
_SMALLEST_PHOTO, _SMALLEST_IMAGE = 48, 12  # pixels a side
_ROWS_PER_BIN, _MOST_BINS, _MOST_RAMPS = 100, 16, 2000
_SMALL_TABLE = range(100, 1000)  # training rows: each counts, but a tenth still tells something
_SMALL_TABLES_VAL = 0.1
_STEPS_PER_EPOCH = 12  # at least, as far as batches of 16 allow


class _Usual:
    """A default of `Run`, which "auto" can tell from the same value given on purpose."""


class _UsualInt(int, _Usual): ...


class _UsualText(str, _Usual): ...


class _UsualTuple(tuple[Any, ...], _Usual): ...


def usual(value: T) -> T:
    kinds: dict[type, Any] = {int: _UsualInt, str: _UsualText, tuple: _UsualTuple}
    marked: T = kinds[type(value)](value)
    return marked


@dataclass(frozen=True)
class Suggestion:
    """`Run(data=suggestion.data, **suggestion.arguments)` is the run that "auto" makes, and
    `choice` tells of it in a sentence."""

    data: Dataset
    arguments: dict[str, Any]
    choice: str


@dataclass(frozen=True)
class _Recipe:
    """It trains for `epochs`, but for a number of `steps` between those two."""

    what: str
    model: Any
    lr: float
    wd: float
    batch_size: int
    epochs: int
    steps: tuple[int, int]
    more: Mapping[str, Any] | None = None


def suggest(
    data: Any, *, progress: Progress | None = None, **loading: Unpack[Loading]
) -> Suggestion:
    """What "auto" would choose for some data, without training.

    Args:
        data: Anything that `Run` takes as its data.
        progress: Is told of the download of a pretrained network for photos, as in `model.load`.
        **loading: Arguments for `datasets.load`, such as `label="price"`.
    """
    dataset = _dataset(data, dict(loading), None)
    recipe = _recipe_for(dataset, progress)
    arguments = _arguments(recipe, dataset, recipe.batch_size)
    return Suggestion(dataset, arguments, _sentence(recipe, arguments))


def is_auto(model: Any) -> bool:
    name = model.get("name") if isinstance(model, Mapping) and len(model) == 1 else model
    return isinstance(name, str) and name.lower() == AUTO


def with_choices(given: Mapping[str, Any]) -> tuple[Mapping[str, Any], str | None]:
    """The arguments of `Run`, with what "auto" chooses where the user has not, and its words."""
    if not is_auto(given["model"]):
        return {n: list(v) if isinstance(v, _UsualTuple) else v for n, v in given.items()}, None
    if given["params"] is not None:
        raise ValueError('"auto" chooses its own network, so name the one that params are for')
    regression = None if given["loss"] is None else is_for_regression(loss_spec(given["loss"]))
    data = _dataset(given["data"], given.get("loading") or {}, regression)
    recipe = _recipe_for(data)
    batch_size = Setting("batch_size", int, allows_none=True).parse(given["batch_size"])
    check_range("batch_size", batch_size, at_least=1)
    chosen = _arguments(
        recipe, data, batch_size or getattr(given["data"], "batch_size", recipe.batch_size)
    )
    is_open = {name: value is None or isinstance(value, _Usual) for name, value in given.items()}
    unstated = unstated_shortcuts(given) if is_open["optimizer"] else ()  # they suit no other
    is_open |= {name: name in unstated for name in SHORTCUTS} | {"model": True}
    arguments = {**given} | {name: value for name, value in chosen.items() if is_open[name]}
    if is_iterator(given["data"]):
        arguments |= {name: given[name] for name in ("loader", "batch_size")}
    else:
        arguments |= {"data": data, "loading": None}
        if isinstance(own := given["loader"], Mapping) and not own.keys() & {
            "name",
            "mean",
            "std",
            "divide_by",
        }:
            arguments["loader"] = chosen.get("loader", {}) | own
    return arguments, _sentence(recipe, arguments)


def data_for_auto(
    source: Any, loading: Mapping[str, Any], regression: bool | None = None
) -> Dataset:
    """Unlike `load`, it guesses the task from a source's layout, keeps columns of free text, and
    holds less of a small table out."""
    if is_iterator(source) and not loading:
        return take_in(source, regression)[0]
    is_loaded = isinstance(source, Dataset)
    how: dict[str, Any] = {
        "free_text": source._arguments.get("free_text", True) if is_loaded else True
    }
    if not (is_loaded or loading.keys() & {"task", "label"}):
        how["task"] = likely_task(source)
    how |= {name: value for name, value in loading.items() if value is not None}
    how["expects_regression"] = None if is_loaded else regression
    data = load_quietly(source, **how)
    if not is_loaded and "val" not in how and _is_small_table(data):
        return load_quietly(source, val=_SMALL_TABLES_VAL, **how)
    return data


def _is_small_table(data: Dataset) -> bool:
    is_table = data._schema is not None and not data.usual_network
    return is_table and "val" in data._origin and len(data.train) in _SMALL_TABLE


def _dataset(source: Any, loading: Mapping[str, Any], regression: bool | None) -> Dataset:
    data = data_for_auto(source, loading, regression)
    warn_of(() if isinstance(source, Dataset) or is_iterator(source) else data.notes)
    return data


def _arguments(recipe: _Recipe, data: Dataset, batch_size: int) -> dict[str, Any]:
    steps = math.ceil(len(data.train) / batch_size)
    epochs = math.ceil(np.clip(recipe.epochs * steps, *recipe.steps) / steps)
    return {
        "model": recipe.model,
        "optimizer": "adamw",
        "lr": recipe.lr,
        "wd": recipe.wd,
        "schedule": {"name": "cosine"},
        "batch_size": batch_size,
        "epochs": min(epochs, 4 * recipe.epochs),
        "keep_best": True,
        **(recipe.more or {}),
    }


def _sentence(recipe: _Recipe, arguments: Mapping[str, Any]) -> str:
    optimizer = OPTIMIZERS.spec(arguments["optimizer"])["name"]
    epochs = f"{arguments['epochs']} epoch{'s' * (arguments['epochs'] != 1)}"
    ending = ", and the best is kept" if arguments["keep_best"] else ""
    return f"Chose {recipe.what}. It is trained by {optimizer} for {epochs}{ending}."


def _recipe_for(data: Dataset, progress: Progress | None = None) -> _Recipe:
    if len(data.inputs) > 1:
        raise ValueError(
            f'"auto" takes one input, but the data has {", ".join(data.inputs)}. Give a block that '
            "takes them all, or a table"
        )
    if network := data.usual_network:
        return _for_task(network, data)
    is_pictorial = len(data.shape) == 3 and min(data.shape[1:]) >= _SMALLEST_IMAGE
    return _for_images(data, progress) if is_pictorial else _for_table(data)


def _for_task(network: str, data: Dataset) -> _Recipe:
    what, clipped = f"{network}, the usual network for {data.task} tasks", {"clip_norm": 1.0}
    small = _small_batch(data, 128)
    recipes = {
        "forecaster": _Recipe(what, network, 3e-3, 0.1, small, 40, (400, 3000)),
        "autoencoder": _Recipe(
            what, network, 3e-3, 0.0, small, 30, (1000, 5000), _standardized(data)
        ),
        "unet": _Recipe(what, network, 5e-3, 0.05, _small_batch(data, 16), 20, (300, 2000)),
        "lstm": _Recipe(what, network, 5e-3, 0.1, 32, 8, (300, 3000), clipped),
        "gpt": _Recipe(what, network, 3e-3, 0.1, 12, 10, (200, 2000), clipped),
    }
    return recipes.get(network, _Recipe(what, network, 1e-3, 0.0, small, 10, (400, 3000)))


def _for_table(data: Dataset) -> _Recipe:
    schema, rows = data._schema, len(data.train)
    numbers = sum(schema.measured()) if schema else math.prod(data.shape)
    bins = max(2, min(_MOST_BINS, rows // _ROWS_PER_BIN, _MOST_RAMPS // max(1, numbers)))
    bins = 0 if 2 * numbers > _MOST_RAMPS else bins
    texts = [repr(name) for name, use in data.columns.items() if use == "text"]
    sights = [f"the commonest words of {', '.join(texts)}"] * bool(texts)
    sights += [f"each number in up to {bins} bins"] * bool(bins and numbers)
    what = f"tabular for {rows:,} rows: four small networks that answer together"
    what += f", and also see {' and '.join(sights)}" if sights else ""
    model = {"name": "tabular", "bins": bins}
    return _Recipe(
        what, model, 5e-3, 0.1, _small_batch(data, 128), 60, (400, 3000), _standardized(data)
    )


def _for_images(data: Dataset, progress: Progress | None) -> _Recipe:
    count, x = len(data.train), data.train._x
    what, more = f"convnet, from scratch, for {count:,} images", _standardized(data)
    if backbone := _backbone_for(data):
        try:
            hub.download(backbone, progress)
        except OSError:
            what += f", as the pretrained {backbone} could not be downloaded"
            warn(
                f"The pretrained network {backbone} could not be downloaded, so a convnet learns "
                "from scratch. With few photos that is far less accurate. Try again when online, "
                "or give a folder with that network's files as the model."
            )
            more = {"loader": {"rand_crop": True, "pad": 4, "rand_mirror": True}}
        else:
            what = (
                f"the pretrained {backbone} for {count:,} photos, frozen beneath a new last layer"
            )
            frozen = {"frozen": [LOADED]}
            rate = 2e-3 if backbone == GOOD_BACKBONE else 1e-2
            return _Recipe(
                what, backbone, rate, 0.05, _small_batch(data, 32), 12, (200, 3000), frozen
            )
    more = {**more, "schedule": {"name": "one-cycle"}}
    epochs = 30 if isinstance(x, Photos) else 10
    return _Recipe(what, "convnet", 5e-3, 0.05, _small_batch(data, 64), epochs, (400, 5000), more)


def _backbone_for(data: Dataset) -> str | None:
    """None for small drawings such as digits, and for what is no picture."""
    if data.train._x.dtype != np.uint8 or not is_image(data.shape):
        return None
    is_coloured, are_few = data.shape[0] == 3, len(data.train) <= _MOST_FOR_GOOD_BACKBONE
    if "shape" in data._origin:  # the transformer takes only its own
        return SMALL_BACKBONE if is_coloured and min(data.shape[1:]) >= _SMALLEST_PHOTO else None
    if min(data.shape[1:]) < _SMALLEST_PHOTO and not (is_coloured and are_few):
        return None
    return GOOD_BACKBONE if are_few else SMALL_BACKBONE


def _small_batch(data: Dataset, most: int) -> int:
    return min(most, max(16, 1 << max(0, (len(data.train) // _STEPS_PER_EPOCH).bit_length() - 1)))


def _standardized(data: Dataset) -> dict[str, Any]:
    """Tables are anyway, and pixels have a known range, unless there are targets to scale too."""
    are_pixels = data.train._x.dtype == np.uint8 and len(data.shape) > 1
    is_table = data._schema is not None and not data._schema.has_pixels
    if is_table or (are_pixels and data.task != "regression"):
        return {}
    return {"loader": {"standardize": "always"}}
