"""A class for each pixel, laid over its image."""

import re
from collections.abc import Sequence

import numpy as np
from PIL import ImageColor

from workbench_widgets.charts import figures
from workbench_widgets.markup import pictures
from workbench_widgets.markup.nodes import Node, h

_BACKGROUNDS = "background", "0", "#000000"
_OPACITY, _GOLDEN_ANGLE = 0.65, 137.508


def colours(classes: Sequence[str]) -> list[str | None]:
    """A background has none, and a class that was a colour in its masks keeps that."""
    first = int(classes[0] in _BACKGROUNDS)

    def colour(number: int, name: str) -> str:
        if re.fullmatch("#[0-9a-f]{6}", name):
            return name
        is_usual = number < len(figures.COLOURS) - 1  # the last is grey, as the image is
        hue = number * _GOLDEN_ANGLE % 360
        return figures.colour(number) if is_usual else f"hsl({hue:.1f}, 70%, 55%)"

    return [*[None] * first, *map(colour, range(len(classes)), classes[first:])]


def overlay(image: np.ndarray, mask: np.ndarray, classes: Sequence[str]) -> np.ndarray:
    """The image is grey, so that any colour is a class's."""
    own = colours(classes)
    tints = np.array([ImageColor.getrgb(colour or "black") for colour in own])[mask]
    opacity = np.array([_OPACITY * bool(colour) for colour in own])[mask][..., None]
    grey = pictures.as_pixels(image).mean(axis=2, keepdims=True)
    return np.asarray(grey + opacity * (tints - grey), np.uint8)


def patch(colour: str | None) -> Node:
    return h("span.wb-patch", style=colour and f"background: {colour}")
