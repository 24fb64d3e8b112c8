"""Turning a user's arrays into samples and class numbers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from workbench.backend.arrays import Shape
from workbench.data.dataset import Dataset, Split


def from_arrays(name: str, x: Any, y: Any, classes: Sequence[str] | None = None) -> Dataset:
    """A dataset with only a training split. Arrays that could still change are copied."""
    samples, labels = as_samples(x), _as_labels(y)
    if len(samples) != len(labels):
        raise ValueError(f"There are {len(samples):,} samples but {len(labels):,} labels")
    if not samples.size:
        raise ValueError(f"There are no samples: the array has shape {samples.shape}")
    if samples.ndim in (1, 3):  # one feature, or one channel
        samples = samples[:, None]
    if classes is None:
        classes, labels = _number_classes(labels)
    return Dataset(name, Split(samples.copy(), labels.copy()), None, list(classes))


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


def shaped_like(samples: np.ndarray, shape: Shape) -> np.ndarray:
    """`samples` as a batch of `shape`. They may be flattened, lack axes of length 1, or be one
    sample without a batch axis."""

    def fits(candidate: Shape) -> bool:
        sides = [side for side in candidate if side != 1]
        return sides == [side for side in shape if side != 1] or sides == [np.prod(shape)]

    if not (fits(samples.shape[1:]) or fits(samples.shape)):
        raise ValueError(f"Each sample must have shape {shape}, but the array is {samples.shape}")
    return samples.reshape(-1, *shape)


def conform(
    split: Split, own_classes: Sequence[str], shape: Shape, classes: Sequence[str]
) -> Split:
    """`split` with samples of `shape` and labels that index `classes`.

    Classes are matched by name. Where that fails and the labels are plain numbers, they are
    taken as positions.
    """
    x, y = split.arrays()
    used = {int(label): own_classes[label] for label in np.unique(y)}
    positions = {name: position for position, name in enumerate(classes)}
    if not all(name in positions for name in used.values()):
        by_number = {str(position): position for position in range(len(classes))}
        if not all(name in by_number for name in used.values()):
            unknown = next(name for name in used.values() if name not in positions)
            raise ValueError(f"The class {unknown!r} is not one of {list(classes)}")
        positions = by_number
    lookup = np.array([positions.get(name, -1) for name in own_classes])
    return Split(shaped_like(x, shape), lookup[y])


def validated_on(data: Dataset, other: Dataset) -> Dataset:
    """`data` with the validation split of `other`, or without one all of it."""
    val = conform(other.val or other.train, other.classes, data.shape, data.classes)
    dtypes = data.train.arrays()[0].dtype, val.arrays()[0].dtype
    if dtypes[0] != dtypes[1]:
        raise ValueError(
            f"The training samples are {dtypes[0]} but the validation samples {dtypes[1]}; "
            "give both the same way, so that they are scaled alike"
        )
    return replace(data, val=val)


def _as_labels(y: Any) -> np.ndarray:
    labels = np.asarray(y)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(
            f"Give one label per sample, not shape {labels.shape}; for one-hot rows, use argmax(1)"
        )
    if labels.dtype.kind == "O":
        if any(label is None or label != label for label in labels):
            raise ValueError("Some labels are missing (None or NaN)")
        labels = np.array(labels.tolist())
    if labels.dtype.kind == "f":
        if (wrong := ~np.isfinite(labels) | (labels != np.round(labels))).any():
            row = wrong.argmax()
            raise ValueError(
                f"Labels must be whole numbers or text, but row {row} has {labels[row]}"
            )
        labels = labels.astype(np.int64)
    return labels


def _number_classes(labels: np.ndarray) -> tuple[list[str], np.ndarray]:
    names, positions = np.unique(labels, return_inverse=True)
    if labels.dtype.kind in "iu" and names[0] >= 0 and names[-1] < max(2 * len(names), 10):
        # These are class numbers already, even if a few classes happen to have no sample.
        return [str(number) for number in range(int(names[-1]) + 1)], labels
    return names.astype(str).tolist(), positions
