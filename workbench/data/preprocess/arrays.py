"""Turning a user's arrays into a dataset."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from workbench.backend.transfers import to_host
from workbench.data.dataset import Dataset, Samples, Split
from workbench.data.labels import as_labels, class_doubts, label_array, label_type, number_classes
from workbench.data.photos.photos import Photos
from workbench.data.preprocess.precision import blur_notes


def from_arrays(
    name: str,
    x: Any,
    y: Any,
    classes: Sequence[str] | None = None,
    regression: bool | None = None,
    notes: Sequence[str] = (),
) -> Dataset:
    """A dataset with only a training split. Arrays that could still change are copied."""
    data = labelled(name, y, classes, regression)
    samples, doubts = read_samples(x, len(data.train))
    return replace(data, train=data.train._with(samples), notes=(*notes, *doubts, *data.notes))


def read_samples(x: Any, count: int, keeps_integers: bool = False) -> tuple[Samples, list[str]]:
    """A copy of `count` samples, and any doubts about them."""
    samples = x if isinstance(x, Photos) else np.array(as_samples(x, keeps_integers), order="C")
    if len(samples) != count:
        raise ValueError(f"There are {len(samples):,} samples but {count:,} labels")
    if 0 in samples.shape:
        raise ValueError(f"There are no samples: the array has shape {samples.shape}")
    if isinstance(samples, Photos):
        return samples, []
    if samples.ndim in (1, 3):  # one feature, or one channel
        samples = samples[:, None]
    return samples, blur_notes("samples", to_host(x))


def labelled(
    name: str,
    y: Any,
    classes: Sequence[str] | None = None,
    regression: bool | None = None,
    notes: Sequence[str] = (),
) -> Dataset:
    """A dataset that has yet to be given its inputs."""
    given, notes = label_array(y), list(notes)
    if not len(labels := as_labels(given, regression)):
        raise ValueError("There are no samples, as there are no labels")
    kind = label_type(given) if classes is None else "text"
    if labels.dtype.kind == "f":
        classes = []
        notes += blur_notes("targets", given)
    elif classes is None:
        notes += class_doubts(labels, is_chosen=regression is False)
        classes, labels = number_classes(labels)
    elif (is_unknown := (labels < 0) | (labels >= len(classes))).any():
        row = is_unknown.argmax()
        raise ValueError(
            f"Sample {row:,} has the label {labels[row]}, but {len(classes)} classes are named"
        )
    split = Split(np.empty((len(labels), 0)), labels.copy())
    return Dataset(name, split, None, list(classes), tuple(notes), _label_type=kind)


def as_samples(x: Any, keeps_integers: bool = False) -> np.ndarray:
    """Bytes stay bytes. Every other number becomes a finite float32, or perhaps an int64."""
    if np.ma.is_masked(x):
        raise ValueError(f"Sample {np.argwhere(x.mask)[0, 0]} has masked values; fill them in")
    samples = to_host(x)
    if samples.dtype == np.uint8:
        return samples
    if samples.dtype.kind not in "biuf" or samples.ndim == 0:
        found = f"{samples.dtype} {samples.shape}" if samples.ndim else type(x).__name__
        advice = '. For texts, give task="text"' * (samples.dtype.kind in "UO")
        raise ValueError(f"Samples must be a dense array of numbers, not {found}{advice}")
    if keeps_integers and np.can_cast(samples.dtype, np.int64) and samples.dtype != bool:
        return samples.astype(np.int64, copy=False)
    with np.errstate(over="ignore"):
        samples = samples.astype(np.float32, copy=False)
    if not np.isfinite(samples).all():
        raise ValueError(f"Sample {np.argwhere(~np.isfinite(samples))[0, 0]} holds NaN or infinity")
    return samples
