"""The training samples that a run leaves out, or gives other labels. Its source stays as it is."""

import contextlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from workbench.base.notes import some
from workbench.base.settings import Setting
from workbench.data.corpus import Corpus
from workbench.data.dataset import Dataset, Split
from workbench.runs.state.config import Config

CORRECTIONS = "exclude", "relabel"

_POSITION = Setting("A sample's position in the training split", int)


def checked_corrections(given: Mapping[str, Any], data: Dataset) -> dict[str, Any]:
    """Those of `CORRECTIONS` that are `given`, in order and ready for JSON."""
    checked: dict[str, Any] = {}
    if "exclude" in given:
        checked["exclude"] = sorted({_position(p, data) for p in _positions(given["exclude"])})
        if len(checked["exclude"]) == len(data.train):
            raise ValueError("exclude lists every training sample, so none would be left")
    if "relabel" in given:
        pairs = {} if given["relabel"] is None else given["relabel"]
        if not hasattr(pairs, "items"):
            raise ValueError(
                f'relabel maps positions to labels, as in {{40: "cat"}}, not {pairs!r}'
            )
        labels = {_position(p, data): _label(label, data) for p, label in pairs.items()}
        is_new = (row for row in sorted(labels) if labels[row] != label_of(row, data))
        checked["relabel"] = {str(row): labels[row] for row in is_new}
    return checked


def relabelled(split: Split, config: Config) -> Split:
    """The training split with the labels that the run learns from. Every sample keeps its place."""
    if not config.relabel:
        return split
    labels, tags = list(config.relabel.values()), split._wording.tags
    if tags:
        labels = [[tag in own for tag in tags] for own in labels]
    elif split._classes:
        labels = list(map(split._classes.index, labels))
    return split._relabelled(np.array(list(config.relabel)), np.array(labels))


def mended(split: Split, config: Config) -> Split:
    """As `relabelled`, without the samples that are left out."""
    split = relabelled(split, config)
    return (
        split._take(np.delete(np.arange(len(split)), config.exclude)) if config.exclude else split
    )


def with_stand_ins(order: np.ndarray, config: Config, generator: np.random.Generator) -> np.ndarray:
    """Others take the places of rows left out, so that epochs and schedules keep their length."""
    if config.exclude:
        is_out = np.isin(order, config.exclude)
        order[is_out] = np.resize(generator.permutation(order[~is_out]), len(config.exclude))
    return order


def label_of(row: int, data: Dataset) -> Any:
    """That of a training sample in the source, as `relabel` spells it."""
    label = data.train.labels[row]
    if data.tags:
        return [tag for tag, has in zip(data.tags, label, strict=True) if has]
    return (
        data.classes[label]
        if data.classes
        else np.asarray(label).astype(str).astype(float).tolist()
    )


def _positions(given: Any) -> list[Any]:
    if hasattr(given, "columns"):  # such as the suspects themselves
        return list(given.index)
    if np.asarray(given).dtype == bool:
        raise ValueError("exclude takes positions, and no mask; np.flatnonzero gives those")
    return [] if given is None else [given] if np.isscalar(given) else list(given)


def _position(given: Any, data: Dataset) -> int:
    if isinstance(data.train, Corpus):
        raise ValueError("A text's windows move in each epoch, so none can be left out or mended")
    if not 0 <= (position := _POSITION.parse(given)) < len(data.train):
        raise ValueError(
            f"There is no training sample {position:,}: positions in run.data.train go from 0 to "
            f"{len(data.train) - 1:,}"
        )
    return int(position)


def _label(given: Any, data: Dataset) -> Any:
    task = data._bound_task
    if task.class_axis or task.targets_are_inputs:
        raise ValueError(f"A {data.task} task has no labels to replace; exclude the sample instead")
    if data.tags:
        own = [part.strip() for part in given.split(";")] if isinstance(given, str) else given
        names = {name_among(tag, data.tags, "tag") for tag in np.ravel(own) if tag != ""}
        return [tag for tag in data.tags if tag in names]
    if data.classes:
        return name_among(given, data.classes, "class")
    shape = data.train.labels.shape[1:]
    with contextlib.suppress(TypeError, ValueError), np.errstate(over="ignore"):
        if np.isfinite(targets := np.array(given, np.float32).reshape(shape)).all():
            return targets.astype(str).astype(float).tolist()
    wanted = f"finite numbers of shape {shape}" if shape else "a finite number"
    raise ValueError(f"A new label must be {wanted}, not {given!r}")


def name_among(label: Any, names: list[str], kind: str) -> str:
    if str(label) not in names:
        raise ValueError(f"There is no {kind} {str(label)!r}; there are {some(names)}")
    return str(label)
