"""Fitting a model and data to each other, for a new run or for its summary."""

import contextlib
import functools
import math
import os
import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from workbench.base.registry import Spec
from workbench.base.settings import Setting, check_range
from workbench.data.dataset import Dataset
from workbench.data.forms.texts import is_prose
from workbench.data.inheriting import fitted_to
from workbench.data.iterators.loaders import LOADERS, Loader
from workbench.data.labels import RowsOfLabels
from workbench.data.load import load_quietly, with_size
from workbench.data.options import PhotoOptions
from workbench.data.photos.geometry import Geometry, is_image
from workbench.data.photos.in_memory import can_be_resized
from workbench.data.photos.photos import Photos
from workbench.data.preprocess.scaling import Scaling
from workbench.data.sources.opening import TableError, is_frame
from workbench.data.sources.public import DATASETS
from workbench.data.tasks import TASKS
from workbench.gluon.block import Block
from workbench.graph.shapes import infer
from workbench.graph.symbol import Symbol, heads_of
from workbench.runs.model.build import Blueprint, blueprint_for, expects_regression, several_inputs
from workbench.runs.model.graph import Model, sample_shapes
from workbench.runs.model.initialization import given_values
from workbench.runs.model.loss_heads import are_probabilities, for_outputs_of
from workbench.runs.model.own_losses import (
    loss_spec,
    may_take_rows,
    standardizes,
)
from workbench.runs.setup import fine_tuning
from workbench.runs.setup.arguments import loader_spec
from workbench.runs.setup.checking import checked_model
from workbench.runs.setup.data import Iterator, is_iterator, take_in
from workbench.runs.setup.fine_tuning import Transfer
from workbench.runs.state.config import is_users_function
from workbench.runs.state.manifest import DataFacts
from workbench.trained.model import TrainedModel
from workbench.zoo.registries import NETWORKS, PHOTO_SHAPES

DEFAULT_BATCH_SIZE = 128


@dataclass(frozen=True)
class Setup:
    dataset: Dataset
    loader: Spec
    batch_size: int
    facts: DataFacts
    blueprint: Blueprint
    model: Model
    values: dict[str, np.ndarray]  # to start from
    transfer: Transfer | None
    notes: list[str]  # on the data, which the user has not been told yet


def set_up(
    model: Any,
    data: Any,
    *,
    loss: Any = None,
    loader: Any = None,
    batch_size: Any = None,
    params: Any = None,
    new_head: bool | None = None,
    loading: Mapping[str, Any] | None = None,
) -> Setup:
    """The arguments are those of `Run`. It passes `loading` on to `datasets.load`."""
    function, loss = loss if callable(loss) else None, None if loss is None else loss_spec(loss)
    parent = fine_tuning.parent_of(model, params)
    choice = parent if fine_tuning.is_file_name(model) else model
    wanted, task = wanted_size(choice, parent), implied_task(choice, data)
    read = functools.partial(_take_in, data, wanted, parent, loading or {})
    try:
        dataset, iterator = read(expects_regression(choice, loss), task)
    except RowsOfLabels:
        if not may_take_rows(loss):
            raise
        dataset, iterator = read(True)
    dataset = _with_fields_for(choice, dataset)
    if is_users_function(loss) and _has_one_output_for_many(choice, dataset, data):
        dataset = _with_fields_for(choice, read(True)[0])
    if iterator is None:
        dataset = _sized(dataset, wanted, parent)
    if parent and parent._card.intake and not dataset._roles:
        dataset = fitted_to(dataset, parent._card.intake, parent.source)

    spec = loader_spec(loader, iterator._loader() if iterator else {})
    usual_size = iterator.batch_size if iterator else DEFAULT_BATCH_SIZE
    batch_size = Setting("batch_size", int, allows_none=True).parse(batch_size)
    batch_size = usual_size if batch_size is None else batch_size
    check_range("batch_size", batch_size, at_least=1)
    loader = LOADERS.build(spec)
    loader.augmentation.check(dataset.train._x)
    keeps_head = parent is not None and fine_tuning.keeps_head(parent, dataset, loss, new_head)
    facts = DataFacts.of(dataset, loader, loader.scaling(dataset), batch_size)
    if parent:
        facts = fine_tuning.scaled_as_for(parent, facts, loader, dataset, keeps_head)
    is_series = facts.bound_task.form == "series" and (loss is None or standardizes(loss))
    if (facts.bound_task.form != "labels" and not is_series) or facts.scaling.covers_targets:
        facts = facts.with_plain_targets()

    has_probabilities = are_probabilities(dataset, facts.scaling)
    blueprint = blueprint_for(
        choice, facts, loss, has_probabilities=has_probabilities, train=dataset.train
    )
    if function and len(heads := heads_of(blueprint.symbol)) > 1:
        shapes = infer(heads, sample_shapes(heads, facts))
        blueprint = replace(blueprint, loss=loss_spec(function, [shapes[h][1:] for h in heads]))
    facts = for_outputs_of(blueprint.symbol, blueprint.loss, facts, dataset)
    checked = checked_model(blueprint, facts, dataset, function)
    if parent is None:
        values, report = given_values(params, checked), None
    else:
        values, report = fine_tuning.match(parent, choice, checked, keeps_head)
    told = data.notes if isinstance(data, Dataset) else ()
    notes = [note for note in dataset.notes if note not in told]
    for name, variable in () if parent else checked.forward.names.items():
        if not checked.variables[variable].indexes:
            notes += (loader if name == facts.main else Loader()).doubts(dataset._only(name))
    return Setup(dataset, spec, batch_size, checked.data, blueprint, checked, values, report, notes)


def _with_fields_for(model: Any, data: Dataset) -> Dataset:
    """A network with several inputs gets a table's columns as those."""
    if data.train._cells is None or (names := several_inputs(model)) is None:
        return data
    from workbench.data.tables.fields import as_fields

    return as_fields(data, names)


def _has_one_output_for_many(model: Any, dataset: Dataset, source: Any) -> bool:
    """Whole numbers were taken for classes, but the network can only be meant to predict them."""
    is_open = not isinstance(source, Dataset) and dataset._label_type in ("int", "float")
    if not (is_open and len(dataset.classes) > 2 and isinstance(model, Symbol | Block)):
        return False
    facts = DataFacts.of(dataset, Loader(), Scaling(), 1)
    with contextlib.suppress(ValueError), warnings.catch_warnings(action="ignore"):
        heads = heads_of(blueprint_for(model, facts, {"name": "", "graph": None}).symbol)
        return math.prod(infer(heads, sample_shapes(heads, facts))[heads[0]]) == 1
    return False


def implied_task(model: Any, source: Any) -> str | None:
    """The task that a network is made for, if `source` leaves that open."""
    if isinstance(source, Dataset) and (source._task or isinstance(model, TrainedModel)):
        return None
    if isinstance(model, TrainedModel):
        task = model._card.task
        is_particular = task and task in TASKS and TASKS.create(task).form != "labels"
        return task if is_particular and source not in DATASETS else None
    name = _zoo_name(model)
    task = next((task for task in TASKS if name and TASKS.create(task).network == name), None)
    if task is None or TASKS.create(task).form not in ("corpus", "texts"):
        return task
    return "language" if is_prose(source) else None  # those networks also take other sequences


def _zoo_name(model: Any) -> str | None:
    name = model.get("name") if isinstance(model, Mapping) else model
    return NETWORKS.resolve(str(name)) if name in NETWORKS else None


def wanted_size(model: Any, parent: TrainedModel | None) -> Geometry | None:
    """That of the images that `parent` was trained on, or that a network is made for."""
    if parent and (intake := parent._card.intake):
        return intake.geometry() if is_image(intake.shape) else None
    shape = PHOTO_SHAPES.get(_zoo_name(model) or "")
    return Geometry(shape) if shape else None


def _take_in(
    source: Any,
    wanted: Geometry | None,
    parent: TrainedModel | None,
    loading: Mapping[str, Any],
    regression: bool | None,
    task: str | None = None,
) -> tuple[Dataset, Iterator | None]:
    """A table or fields that come without a choice of label are read as those of `parent` were."""
    if loading and is_iterator(source):
        raise ValueError(f"{next(iter(loading))} is for loading data, which an iterator has done")
    if loading or (task is not None and not is_iterator(source)):
        how: dict[str, Any] = {"task": task} | (
            {} if isinstance(source, Dataset) else _read_as(parent)
        )
        return load_quietly(
            source, expects_regression=regression, wanted=wanted, **how | {**loading}
        ), None
    reads_tables = parent is not None and (parent.columns or several_inputs(parent))
    has_names = is_frame(source) or (reads_tables and isinstance(source, str | os.PathLike))
    if parent is None or parent.label is None or not has_names:
        return take_in(source, regression, wanted=wanted)
    label, weight = parent.label, parent._weight
    regression = True if regression is None and parent.classes == [] else regression
    drop = []
    if isinstance(source, Mapping):
        weight = weight if weight in source else None
        if fields := parent._card.fields:
            drop = [name for name in source if name not in (label, weight, *fields)]
    try:
        return take_in(source, regression, wanted=wanted, label=label, weight=weight, drop=drop)
    except TableError as error:
        if error.columns and label not in error.columns:
            problem = TableError(
                f"{error}. {parent.source} predicts {label!r}; to train it for another column, "
                "choose that as the data's label"
            )
            problem.columns = error.columns
            raise problem from None
        if weight is None or weight in error.columns:
            raise
    return take_in(source, regression, wanted=wanted, label=label)


def _read_as(parent: TrainedModel | None) -> dict[str, Any]:
    """The arguments of `load` that a trained model needs again."""
    if parent is None or parent._schema is None or parent._schema.series is None:
        return {}
    return {"label": parent.label} | asdict(parent._schema.series)


def _sized(data: Dataset, wanted: Geometry | None, parent: TrainedModel | None) -> Dataset:
    """Images get the size that the model wants, unless the user has chosen one."""
    x, is_chosen = data.train._x, "shape" in data._origin
    if is_chosen or not can_be_resized(x):
        return data
    if wanted is None and parent and parent.shape is None and isinstance(x, Photos):
        raise ValueError(
            f"{parent.source} does not tell its input's shape. Load the model or the data with "
            "shape (--shape), such as 3,224,224"
        )
    if wanted and (isinstance(x, Photos) or (parent and wanted.shape != data.shape)):
        return with_size(data, PhotoOptions(**asdict(wanted)))
    return data
