"""Images with their channels last, as Pillow, OpenCV and Keras keep them."""

import numpy as np

from workbench.backend.arrays import Shape
from workbench.base.notes import Caution
from workbench.data.dataset import Samples
from workbench.data.photos.geometry import is_image

_SMALLEST_SIDE, _MOST_ELONGATED = 8, 4


def has_channels_last(shape: Shape) -> bool:
    """Of one sample."""
    return len(shape) == 3 and shape[2] in (1, 3) and shape[0] not in (1, 3)


def channels_first(x: np.ndarray) -> np.ndarray:
    return x.transpose(0, 3, 1, 2) if has_channels_last(x.shape[1:]) else x


def with_channels_first(x: Samples) -> tuple[Samples, list[str]]:
    """And a note, if it looks like images. Only what has the proportions of a picture is moved,
    since a signal with many channels can have a short last axis too."""
    shape = x.shape[1:]
    if not isinstance(x, np.ndarray) or len(shape) != 3 or is_image(shape) or shape[2] > 4:
        return x, []
    shorter, longer = sorted(shape[:2])
    is_picture = _SMALLEST_SIDE <= shorter >= longer / (_MOST_ELONGATED if shape[2] == 3 else 1)
    if is_picture and has_channels_last(shape):
        x = channels_first(x)
        note = f"were moved to the front, which gives {x.shape[1:]}. as_is=True leaves them"
    elif shorter >= _SMALLEST_SIDE:
        note = "must come first, as in (C, H, W). If they are last, use transpose(0, 3, 1, 2)"
    else:
        return x, []
    return x, [Caution(f"Check the samples' shape {shape}: channels {note}.")]
