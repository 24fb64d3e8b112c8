"""Checks that convolution and pooling share."""

from workbench.backend.arrays import Shape
from workbench.backend.window import Window


def pair(name: str, value: Shape, least: int, optional: bool = True) -> Shape:
    """A (height, width) attribute. MXNet writes () for the default, which is `least` twice."""
    if optional and not value:
        return least, least
    if len(value) != 2 or min(value) < least:
        raise ValueError(f"{name} must be (height, width), each at least {least}, not {value}")
    return value


def image_size(data: Shape) -> Shape:
    if len(data) != 4:
        raise ValueError(f"it needs images as (batch, channels, height, width), but gets {data}")
    return data[2:]


def fitted_size(window: Window, data: Shape) -> Shape:
    """The output's height and width, provided that the window fits the images."""
    size = image_size(data)
    least = [span - 2 * pad for span, pad in zip(window.span, window.pad, strict=True)]
    if size[0] < least[0] or size[1] < least[1]:
        raise ValueError(f"it needs images of at least {least[0]}×{least[1]}, but gets {data}")
    return window.output_size(size)
