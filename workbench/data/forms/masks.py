"""Images with a mask of each pixel's class."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from workbench.base.notes import Caution
from workbench.data.dataset import Dataset, Split
from workbench.data.forms.mask_files import COLOUR, holds_masks, read_mask_files
from workbench.data.options import Options
from workbench.data.photos.geometry import Geometry
from workbench.data.photos.in_memory import resized
from workbench.data.photos.masks import fitted_mask
from workbench.data.preprocess.channels import with_channels_first
from workbench.data.sources.opening import Tabular, open_source

MOST_CLASSES = 256

_BLURRED = "Masks that were smoothed, or saved as JPEG, get values in between; save them as PNG."


def open_masks(source: Any, options: Options) -> Dataset:
    if holds_masks(source):
        return _with_classes(read_mask_files(source, options), options)
    if isinstance(source, tuple | list) and len(source) == 2:
        _check_each_size(*source)
    data = open_source(source, replace(options, regression=True))
    if not isinstance(data, Tabular) and data._bound_task.form == "masks":
        return data
    if isinstance(data, Tabular) or data.train.labels.ndim < 3:
        raise ValueError(
            f"Segmentation needs images with a mask of shape (height, width) each, but {data.name} "
            "has no masks. Give (images, masks), or a folder with the folders images and masks"
        )
    notes = [] if options.dialect.as_is else with_channels_first(data.train._x)[1]
    data = data._each(lambda split: _from_arrays(split, options.dialect.as_is))
    return _with_classes(replace(data, notes=(*data.notes, *notes)), options)


def with_masks_resized(data: Dataset, geometry: Geometry) -> Dataset:
    if geometry.resize is not None:
        raise ValueError("resize does not apply to images with masks; give the shape alone")
    if not data.classes:
        raise ValueError("Images with targets of their own cannot be resized; do that first")

    def anew(split: Split) -> Split:
        masks = np.stack([fitted_mask(mask, geometry) for mask in split.labels])
        return split._with(resized(split._x, geometry)[np.arange(len(split))], masks)

    return data if geometry.shape == data.shape else data._each(anew)


def _check_each_size(images: Any, masks: Any) -> None:
    """NumPy would refuse lists of several sizes without saying which differs."""
    for what, arrays in (("Image", images), ("Mask", masks)):
        shapes = list(map(np.shape, arrays)) if isinstance(arrays, list | tuple) else []
        if odd := next((row for row, shape in enumerate(shapes) if shape != shapes[0]), 0):
            raise ValueError(f"{what} {odd:,} has shape {shapes[odd]}, but the first {shapes[0]}")


def _from_arrays(split: Split, as_is: bool) -> Split:
    x, y = split._x if as_is else with_channels_first(split._x)[0], split.labels
    size = x.shape[2:]
    if (is_fraction := y != y.round()).any():
        place = tuple(np.argwhere(is_fraction)[0])
        raise ValueError(
            f"A mask holds class numbers, but mask {place[0]:,} has {y[place]:g}. If it was "
            "resized, do that by nearest neighbours"
        )
    if y.shape[1:] == (*size, 3) and y.min() >= 0 and 1 < y.max() <= 255:
        return split._with(x, COLOUR + y.astype(np.int64) @ (1 << 16, 1 << 8, 1))
    if len(size) != 2 or y.shape[1:] not in (size, (1, *size), (*size, 1)):
        remedy = ". For one-hot masks, use argmax" * (size in (y.shape[2:], y.shape[1:3]))
        raise ValueError(
            f"Each mask has shape {y.shape[1:]}, but each image {x.shape[1:]}, so it needs "
            f"{size}{remedy}"
        )
    return split._with(x, y.reshape(len(y), *size))


def _with_classes(data: Dataset, options: Options) -> Dataset:
    """Each value or colour that occurs is a class."""
    values = np.unique(np.concatenate([np.unique(s.labels) for s in (data.train, data.val) if s]))
    values = values.astype(np.int64)
    if len(values) > MOST_CLASSES:
        raise ValueError(
            f"The masks have {len(values):,} different values or colours, but at most "
            f"{MOST_CLASSES} can be classes. {_BLURRED}"
        )
    if values[0] >= 0 and values[-1] < max(2 * len(values), 10):  # they are class numbers already
        values = np.arange(min(max(2, values[-1] + 1), MOST_CLASSES))
    classes = [f"#{value - COLOUR:06x}" if value >= COLOUR else str(value) for value in values]

    def numbered(split: Split) -> Split:
        masks = [np.searchsorted(values, mask).astype(np.uint8) for mask in split.labels]
        return split._with(y=np.stack(masks))

    data = replace(data._each(numbered), classes=classes, _label_type="text", _task=options.task)
    doubts = () if options.like else tuple(map(Caution, _doubts(data)))
    return replace(data, notes=(*data.notes, *doubts))


def _doubts(data: Dataset) -> Iterator[str]:
    counts = np.bincount(data.train.labels.ravel(), minlength=len(data.classes))
    if np.count_nonzero(counts) == 1:
        yield "Check the masks: every pixel has the same class, so there is nothing to learn."
    elif len(counts) > 10 and np.sort(counts)[-4:].sum() > 0.9 * counts.sum() > 900 * np.median(
        counts
    ):
        yield f"Check the masks: most of their {len(counts)} classes are very rare. {_BLURRED}"
    elif len(counts) > 2 and data.classes[-1] == "255" and int(data.classes[-2]) < 100:
        yield "Check the masks: 255 counts as a class, though it may mean that a pixel has none."
