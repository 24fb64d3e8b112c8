"""Turning a user's arrays into a dataset."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from workbench.backend.arrays import Shape
from workbench.data.dataset import Dataset, Split
from workbench.data.labels import as_labels, number_classes


def from_arrays(
    name: str, x: Any, y: Any, classes: Sequence[str] | None = None, regression: bool | None = None
) -> Dataset:
    """A dataset with only a training split. Arrays that could still change are copied."""
    samples, labels = as_samples(x), as_labels(y, regression)
    if len(samples) != len(labels):
        raise ValueError(f"There are {len(samples):,} samples but {len(labels):,} labels")
    if not samples.size:
        raise ValueError(f"There are no samples: the array has shape {samples.shape}")
    if samples.ndim in (1, 3):  # one feature, or one channel
        samples = samples[:, None]
    if labels.dtype.kind == "f":
        classes = []
    elif classes is None:
        classes, labels = number_classes(labels)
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
    split: Split, own_classes: Sequence[str], shape: Shape, classes: Sequence[str], targets: Shape
) -> Split:
    """`split` with samples of `shape`, and labels that index `classes` or have shape `targets`.

    Classes are matched by name. Where that fails and the labels are plain numbers, they are
    taken as positions.
    """
    x, y = split.arrays()
    if bool(classes) != bool(own_classes) or y.shape[1:] != targets:
        kinds = [
            "class labels" if names else f"targets of shape {sides}"
            for names, sides in ((classes, targets), (own_classes, y.shape[1:]))
        ]
        raise ValueError(f"This data has {kinds[1]}, where {kinds[0]} are needed")
    if not classes:
        return Split(shaped_like(x, shape), y)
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
    targets = data.train.arrays()[1].shape[1:]
    val = conform(other.val or other.train, other.classes, data.shape, data.classes, targets)
    dtypes = data.train.arrays()[0].dtype, val.arrays()[0].dtype
    if dtypes[0] != dtypes[1]:
        raise ValueError(
            f"The training samples are {dtypes[0]} but the validation samples {dtypes[1]}; "
            "give both the same way, so that they are scaled alike"
        )
    return replace(data, val=val)
