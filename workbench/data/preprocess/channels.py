"""Images with their channels last, as Pillow, OpenCV and Keras keep them."""

from dataclasses import replace

import numpy as np

from workbench.backend.arrays import Shape
from workbench.base.notes import Caution
from workbench.data.dataset import Dataset, Split
from workbench.data.photos.geometry import is_image

_SMALLEST_SIDE, _MOST_ELONGATED = 8, 4


def has_channels_last(shape: Shape) -> bool:
    """Of one sample."""
    return len(shape) == 3 and shape[2] in (1, 3) and shape[0] not in (1, 3)


def channels_first(x: np.ndarray) -> np.ndarray:
    return x.transpose(0, 3, 1, 2) if has_channels_last(x.shape[1:]) else x


def with_channels_first(data: Dataset) -> Dataset:
    """Only what has the proportions of a picture is moved, since a signal with many channels can
    have a short last axis too."""
    x, shape = data.train._x, data.shape
    if not isinstance(x, np.ndarray) or len(shape) != 3 or is_image(shape) or shape[2] > 4:
        return data
    shorter, longer = sorted(shape[:2])
    is_picture = _SMALLEST_SIDE <= shorter >= longer / (_MOST_ELONGATED if shape[2] == 3 else 1)
    if is_picture and has_channels_last(shape):
        train = Split(channels_first(x), data.train.labels)
        note = f"were moved to the front, which gives {train._x.shape[1:]}. as_is=True leaves them"
        data = replace(data, train=train)
    elif shorter >= _SMALLEST_SIDE:
        note = "must come first, as in (C, H, W). If they are last, use transpose(0, 3, 1, 2)"
    else:
        return data
    caution = Caution(f"Check the samples' shape {shape}: channels {note}.")
    return replace(data, notes=(*data.notes, caution))
