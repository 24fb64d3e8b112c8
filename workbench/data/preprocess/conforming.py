"""Making more data fit a dataset or a model: the same shape, and the same numbers for classes."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from workbench.backend.arrays import Shape
from workbench.base.notes import about, warn
from workbench.data.dataset import Dataset, Samples, Split
from workbench.data.intake import Intake
from workbench.data.photos.geometry import is_image
from workbench.data.photos.in_memory import can_be_resized, resized
from workbench.data.photos.photos import Photos
from workbench.data.preprocess.channels import channels_first
from workbench.data.preprocess.spellings import respelt


def shaped_like(samples: Samples, shape: Shape) -> Samples:
    """`samples` as a batch of `shape`. An array's may be flattened, lack axes of length 1, or be
    one sample without a batch axis."""

    def fits(candidate: Shape) -> bool:
        sides = [side for side in candidate if side != 1]
        return sides == [side for side in shape if side != 1] or sides == [math.prod(shape)]

    if samples.shape[1:] == shape:
        return samples
    if isinstance(samples, Photos) or not (fits(samples.shape[1:]) or fits(samples.shape)):
        raise ValueError(f"Each sample must have shape {shape}, but the array is {samples.shape}")
    return samples.reshape(-1, *shape)


def taken_in(samples: Samples, intake: Intake) -> Samples:
    """Photos are brought to size, and so are images of another size where the model's were."""
    if isinstance(samples, Photos):
        return resized(samples, intake.geometry())
    if is_image(intake.shape):
        samples = _as_images(samples, intake.shape)
    try:
        return shaped_like(samples, intake.shape)
    except ValueError:
        images = samples[:, None] if samples.ndim == 3 else samples
        if intake.photos is None or not can_be_resized(images) or min(images.shape[2:]) <= 4:
            raise
        return resized(images, intake.photos)


def conform(
    split: Split, own_classes: Sequence[str], shape: Shape, classes: Sequence[str], targets: Shape
) -> Split:
    """`split` with samples of `shape`, and labels that index `classes` or have shape `targets`.

    Classes are matched by name. Where that fails and the labels are plain numbers, they are
    taken as positions.
    """
    x, y = shaped_like(split._x, shape), split.labels
    if classes and own_classes and len(targets) == y.ndim - 1 and y.shape[1:] != targets:
        raise ValueError(f"This data has labels of shape {y.shape[1:]}, where {targets} is needed")
    if bool(classes) != bool(own_classes) or y.shape[1:] != targets:
        kinds = [
            "class labels" if names else f"targets of shape {sides}"
            for names, sides in ((classes, targets), (own_classes, y.shape[1:]))
        ]
        raise ValueError(f"This data has {kinds[1]}, where {kinds[0]} are needed")
    if not classes or list(own_classes) == list(classes):
        return split._with(x)
    own_classes = respelt(own_classes, classes)
    used = [own_classes[label] for label in np.unique(y)]
    positions = {name: position for position, name in enumerate(classes)}
    if unknown := [name for name in used if name not in positions]:
        by_number = {str(position): position for position in range(len(classes))}
        shown = f"{list(classes[:30])}{' and more' * (len(classes) > 30)}"
        if not all(name in by_number for name in used):
            raise ValueError(f"The class {unknown[0]!r} is not one of {shown}")
        warn(
            f"Check the labels: {unknown[0]} is no class, so all are taken as positions in {shown}."
        )
        positions = by_number
    return split._with(x, np.array([positions.get(name, -1) for name in own_classes])[y])


def validated_on(data: Dataset, other: Dataset, part: Literal["val", "test"] = "val") -> Dataset:
    """`data` with a `part` that is the validation split of `other`, or without one all of it."""
    targets, title = data.train.labels.shape[1:], "validation" if part == "val" else part
    split = conform(other.val or other.train, other.classes, data.shape, data.classes, targets)
    for name, x in data.train._inputs.items():
        if (x.dtype == np.uint8) != ((dtype := split._inputs[name].dtype) == np.uint8):
            raise ValueError(
                f"The training samples are {x.dtype} but the {title} samples {dtype}; "
                "give both the same way, so that they are scaled alike"
            )
    notes = about(f"In the {title} data", (n for n in other.notes if n not in data.notes))
    data = replace(data, notes=(*data.notes, *notes))
    return replace(data, val=split) if part == "val" else replace(data, test=split)


def _as_images(x: np.ndarray, shape: Shape) -> np.ndarray:
    """One image or many, whose channels may be last."""
    is_one = x.ndim == 3 and x.shape[2] == 3 and x.shape[1:] != shape[1:]
    return channels_first(x[None] if is_one else x)
