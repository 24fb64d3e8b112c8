"""Fitting a model and data to each other, for a new run or for its summary."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from workbench.base.registry import Spec
from workbench.base.settings import Setting, check_range
from workbench.data.dataset import Dataset
from workbench.data.inheriting import fitted_to
from workbench.data.iterators.loaders import LOADERS
from workbench.data.load import with_size
from workbench.data.options import PhotoOptions
from workbench.data.photos.geometry import Geometry, is_image
from workbench.data.photos.in_memory import can_be_resized
from workbench.data.photos.photos import Photos
from workbench.data.sources.opening import TableError, is_frame
from workbench.runs.model.build import Graph, expects_regression, graph_for
from workbench.runs.model.graph import Model
from workbench.runs.model.initialization import given_values
from workbench.runs.model.loss_heads import are_probabilities, for_outputs_of
from workbench.runs.setup import fine_tuning
from workbench.runs.setup.arguments import loader_spec
from workbench.runs.setup.data import Iterator, take_in
from workbench.runs.setup.fine_tuning import Transfer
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
    graph: Graph
    model: Model
    values: dict[str, np.ndarray]  # to start from
    transfer: Transfer | None
    notes: list[str]  # on the data, which the user has not been told yet


def set_up(given: Mapping[str, Any]) -> Setup:
    """From `Run`'s model, data, params, new_head, loss, loader and batch_size."""
    choice, loss = given["model"], given["loss"]
    parent = fine_tuning.parent_of(choice, given["params"])
    choice = parent if fine_tuning.is_file_name(choice) else choice
    wanted = wanted_size(choice, parent)
    dataset, iterator = _take_in(given["data"], expects_regression(choice, loss), wanted, parent)
    if iterator is None:
        dataset = _sized(dataset, wanted, parent)
    if parent and parent._card.intake:
        dataset = fitted_to(dataset, parent._card.intake, parent.source)

    spec = loader_spec(given["loader"], iterator._loader() if iterator else {})
    usual_size = iterator.batch_size if iterator else DEFAULT_BATCH_SIZE
    batch_size = Setting("batch_size", int, allows_none=True).parse(given["batch_size"])
    batch_size = usual_size if batch_size is None else batch_size
    check_range("batch_size", batch_size, at_least=1)
    loader = LOADERS.build(spec)
    loader.augmentation.check(dataset.train._x)
    keeps_head = parent is not None and fine_tuning.keeps_head(parent, dataset, given["new_head"])
    scaling = (
        fine_tuning.scaling_after(parent, loader, dataset, keeps_head)
        if parent
        else loader.scaling(dataset)
    )
    facts = DataFacts.of(dataset, loader, scaling, batch_size)

    graph = graph_for(choice, facts, loss, has_probabilities=are_probabilities(dataset))
    facts = for_outputs_of(graph.symbol, graph.loss, facts, dataset)
    model = Model(graph.symbol, facts, graph.loss)
    if parent is None:
        values, report = given_values(given["params"], model), None
    else:
        values, report = fine_tuning.match(parent, choice, model, keeps_head)
    told = given["data"].notes if isinstance(given["data"], Dataset) else ()
    notes = [note for note in dataset.notes if note not in told]
    notes += [] if parent else loader.doubts(dataset)
    return Setup(dataset, spec, batch_size, facts, graph, model, values, report, notes)


def wanted_size(model: Any, parent: TrainedModel | None) -> Geometry | None:
    """That of the images that `parent` was trained on, or that a network is made for."""
    if parent and (intake := parent._card.intake):
        return intake.geometry() if is_image(intake.shape) else None
    name = model.get("name") if isinstance(model, Mapping) else model
    shape = PHOTO_SHAPES.get(NETWORKS.resolve(str(name))) if name in NETWORKS else None
    return Geometry(shape) if shape else None


def _take_in(
    source: Any, regression: bool | None, wanted: Geometry | None, parent: TrainedModel | None
) -> tuple[Dataset, Iterator | None]:
    """A table that comes without a choice of label has that of `parent`."""
    is_table = is_frame(source) or isinstance(source, str | os.PathLike)
    label = parent.label if parent and is_table else None
    try:
        return take_in(source, regression, wanted=wanted, label=label)
    except TableError as error:
        if parent is None or label is None or not error.columns or label in error.columns:
            raise
        problem = TableError(
            f"{error}. {parent.source} predicts {label!r}; to train it for another column, choose "
            "that as the data's label"
        )
        problem.columns = error.columns
        raise problem from None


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
