"""Starting a run from another network's arrays."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from workbench.data.dataset import Dataset
from workbench.data.inheriting import has_other_label
from workbench.data.iterators.loaders import Loader
from workbench.data.preprocess.scaling import Scaling
from workbench.gluon.block import Block
from workbench.runs.model.graph import Model
from workbench.runs.model.own_losses import standardizes
from workbench.runs.model.param_groups import selected
from workbench.runs.setup import loading
from workbench.runs.state.manifest import DataFacts
from workbench.trained.heads import head_arrays
from workbench.trained.model import TrainedModel
from workbench.trained.names import in_own_names, in_path_names
from workbench.zoo.registries import NETWORKS

LOADED = "loaded"
"""In `frozen`, this stands for every layer but the head whose arrays were loaded."""


@dataclass(frozen=True)
class Transfer:
    """What became of a trained model's arrays when a run began with them.

    Args:
        source: Where they came from.
        loaded: The names of those that were used.
        skipped: The reason for each that was not.
        new: The run's arrays that start from their initializers.
    """

    source: str
    loaded: list[str]
    skipped: dict[str, str]
    new: list[str]

    def __str__(self) -> str:
        lines = [f"Loaded {len(self.loaded):,} arrays from {self.source}."]
        lines += (f"Skipped {name}: {reason}." for name, reason in self.skipped.items())
        return "\n".join(lines + [f"New: {', '.join(self.new)}."] * bool(self.new))


def is_file_name(model: Any) -> bool:
    """A word that is neither a file's name nor a path is a network's, known or not."""
    if not isinstance(model, str) or model in NETWORKS or model == "auto":
        return isinstance(model, os.PathLike)
    has_files = any(Path().glob(f"{model}-*.params")) if model.isidentifier() else False
    return has_files or bool({"/", "\\", "."} & set(model)) or Path(model).exists()


def parent_of(model: Any, params: Any) -> TrainedModel | None:
    """The trained network that `Run` is given, as its model or as its `params`."""
    if isinstance(model, TrainedModel) or is_file_name(model):
        if params is not None:
            raise ValueError("The model has values of its own, so do not give params too")
        parent = model if isinstance(model, TrainedModel) else loading.load(model)
        if parent.symbol is None:
            raise ValueError(f"{parent.source} has no graph; name a network, and give it as params")
        return parent
    if isinstance(params, str | os.PathLike):
        return TrainedModel(*loading.find(params, with_graph=False)[:2])
    return params if isinstance(params, TrainedModel) else None


def scaled_as_for(
    parent: TrainedModel, facts: DataFacts, loader: Loader, data: Dataset, keeps_head: bool
) -> DataFacts:
    """The inputs must look as they did to `parent`, so the usual scaling is never assumed."""
    inputs = {
        name: replace(own, scaling=parent._card.fields.get(name, own).scaling)
        for name, own in facts.inputs.items()
    }
    scaling = _main_scaling(parent, facts.scaling, loader, data, keeps_head)
    return replace(
        facts, inputs=inputs | {facts.main: replace(inputs[facts.main], scaling=scaling)}
    )


def _main_scaling(
    parent: TrainedModel, own: Scaling, loader: Loader, data: Dataset, keeps_head: bool
) -> Scaling:
    inherited = parent._card.scaling
    if loader.states_scaling or (inherited is None and own == Scaling()):
        return own
    if inherited is None:
        raise ValueError(
            f"{parent.source} does not tell how its inputs were scaled. Give their mean, std or "
            'scale, as in model.load(path, scale=1/255) or loader={"divide_by": 255}. A scale of 1 '
            "leaves them as they are"
        )
    inherited.check_units(data.train._x.dtype)
    if keeps_head:
        return inherited
    return replace(inherited, target_mean=own.target_mean, target_std=own.target_std)


def keeps_head(parent: TrainedModel, data: Dataset, loss: Any, new_head: bool | None) -> bool:
    """Unless the user says, a head of the right size stays if it may be for these labels, in
    the units that `loss` gets them in."""
    if new_head is not None:
        return not new_head
    scaling = parent._card.scaling or Scaling()
    if (scaling.target_mean, scaling.target_std) != (0, 1) and loss and not standardizes(loss):
        return False
    is_for_another = parent._schema is not None and has_other_label(data, parent._schema)
    if parent._card.intake and parent._card.intake.tags != tuple(data.tags):
        return False
    return parent.classes in (None, data.classes) and not is_for_another


def match(
    parent: TrainedModel, given_model: Any, model: Model, keeps_head: bool
) -> tuple[dict[str, np.ndarray], Transfer]:
    """The arrays that fit `model`, by name and shape."""
    arrays: Mapping[str, np.ndarray] = parent._found.params
    arrays = in_path_names(arrays, given_model) if isinstance(given_model, Block) else arrays
    arrays, of_head = in_own_names(arrays, model.symbol), head_arrays(model.symbol)
    misfits = {n for n, p in model.parameters.items() if n in arrays and arrays[n].shape != p.shape}
    skipped = {}
    for name, array in arrays.items():
        if name not in model.parameters:
            skipped[name] = "the network has no such array"
        elif name in misfits:
            skipped[name] = f"its shape is {array.shape}, not {model.parameters[name].shape}"
        elif name in of_head and (misfits & of_head or not keeps_head):
            skipped[name] = "the head is new"
    loaded = {name: arrays[name] for name in model.parameters if name in arrays.keys() - skipped}
    if not loaded:
        reasons = "; ".join(f"{name}: {reason}" for name, reason in list(skipped.items())[:3])
        raise ValueError(
            f"No array of {parent.source} fits the network ({reasons}). "
            f"Its arrays are named {', '.join(list(model.parameters)[:4])} and so on"
        )
    new = [name for name in model.parameters if name not in loaded]
    return loaded, Transfer(parent.source, list(loaded), skipped, new)


def frozen_layers(names: list[str], model: Model, transfer: Transfer | None) -> list[str]:
    """`names`, with `LOADED` spelled out."""
    if LOADED not in names or transfer is None:
        return names
    loaded, layers = set(transfer.loaded) - head_arrays(model.symbol), []
    for node in model.nodes:
        own = [v.name for v in node.inputs if v.operator is None and v.name in model.parameters]
        if own and loaded.issuperset(own):
            layers += [node.name] if selected(model, [node.name]) == set(own) else own
    return [name for name in names if name != LOADED] + layers
