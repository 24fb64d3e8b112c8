"""Turning a user's arrays into a dataset."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from workbench.data.dataset import Dataset, Samples, Split
from workbench.data.labels import as_labels, number_classes
from workbench.data.photos.photos import Photos


def from_arrays(
    name: str,
    x: Any,
    y: Any,
    classes: Sequence[str] | None = None,
    regression: bool | None = None,
    notes: Sequence[str] = (),
) -> Dataset:
    """A dataset with only a training split. Arrays that could still change are copied."""
    samples: Samples = x if isinstance(x, Photos) else np.array(as_samples(x), order="C")
    labels = as_labels(y, regression)
    if len(samples) != len(labels):
        raise ValueError(f"There are {len(samples):,} samples but {len(labels):,} labels")
    if 0 in samples.shape:
        raise ValueError(f"There are no samples: the array has shape {samples.shape}")
    if isinstance(samples, np.ndarray) and samples.ndim in (1, 3):  # one feature, or one channel
        samples = samples[:, None]
    if labels.dtype.kind == "f":
        classes = []
    elif classes is None:
        classes, labels = number_classes(labels)
    elif (is_unknown := (labels < 0) | (labels >= len(classes))).any():
        row = is_unknown.argmax()
        raise ValueError(
            f"Sample {row:,} has the label {labels[row]}, but {len(classes)} classes are named"
        )
    return Dataset(name, Split(samples, labels.copy()), None, list(classes), tuple(notes))


def as_samples(x: Any) -> np.ndarray:
    """Bytes stay bytes; every other number becomes a finite float32."""
    samples = np.asarray(x)
    if samples.dtype == np.uint8:
        return samples
    if samples.dtype.kind not in "biuf" or samples.ndim == 0:
        raise ValueError(
            f"Samples must be an array of numbers, not {samples.dtype} {samples.shape}"
        )
    with np.errstate(over="ignore"):
        samples = samples.astype(np.float32, copy=False)
    if not np.isfinite(samples).all():
        raise ValueError(f"Sample {np.argwhere(~np.isfinite(samples))[0, 0]} holds NaN or infinity")
    return samples
