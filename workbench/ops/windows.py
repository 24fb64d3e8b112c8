"""What convolution and pooling share. A sequence, (N, C, W), counts as an image of height 1."""

from collections.abc import Callable, Sequence
from typing import Literal

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import movement
from workbench.backend.window import Window
from workbench.ops.operator import Backward
from workbench.ops.plan import Plan

Layout = Literal["NCHW", "NCW"]

SEQUENCES = "sequences as (batch, channels, width)"

_SIDES = {1: "(width,)", 2: "(height, width)"}
_DATA = {
    1: SEQUENCES,
    2: "images as (batch, channels, height, width)",
}


def rank_of(kernel: Shape, layout: Layout | None) -> int:
    """The number of axes along which a window slides."""
    if layout is None and len(kernel) not in _SIDES:
        raise ValueError(f"kernel must be {_SIDES[2]} or {_SIDES[1]}, not {kernel}")
    return len(kernel) if layout is None else len(layout) - 2


def pair(name: str, value: Shape, rank: int, least: int, optional: bool = True) -> Shape:
    """An attribute as (height, width). MXNet writes () for the default, which is `least`."""
    if optional and not value:
        return least, least
    if len(value) != rank or min(value) < least:
        raise ValueError(f"{name} must be {_SIDES[rank]}, each at least {least}, not {value}")
    return (least, *value)[-2:]


def image_size(data: Shape, rank: int = 2) -> Shape:
    """The height and width of data that has `rank` axes after its channels."""
    if len(data) != rank + 2:
        raise ValueError(f"it needs {_DATA[rank]}, but gets {data}")
    return (1, *data[2:])[-2:]


def fitted_size(window: Window, data: Shape, rank: int) -> Shape:
    """The output's sides after its channels, provided that the window fits the data."""
    size = image_size(data, rank)
    least = [span - 2 * pad for span, pad in zip(window.span, window.pad, strict=True)]
    if size[0] < least[0] or size[1] < least[1]:
        wanted = f"images of at least {least[0]}×" if rank == 2 else "a width of at least "
        raise ValueError(f"it needs {wanted}{least[1]}, but gets {data}")
    return window.output_size(size)[-rank:]


def as_images(apply: Callable[..., Backward], plan: Plan, out: Array, *inputs: Array) -> Backward:
    """Call an `apply` that knows only images. Sequences are copied there and back, which
    also gives them the layout that the tuned kernels need."""

    def room_for(array: Array) -> Array:
        if array is None or len(array.shape) != 3:
            return array
        return plan.empty((*array.shape[:2], 1, array.shape[2]), array.dtype)

    def copy(targets: Sequence[Array], sources: Sequence[Array]) -> None:
        for target, source in zip(targets, sources, strict=True):
            if target is not source:
                plan.launch(movement.copy, target, source)

    result, *images = map(room_for, (out, *inputs))
    copy(images, inputs)
    backward_of_images = apply(plan, result, *images)
    copy([out], [result])

    def backward(d_out: Array, *d_inputs: Array) -> None:
        d_result, *d_images = map(room_for, (d_out, *d_inputs))
        copy([d_result], [d_out])
        backward_of_images(d_result, *d_images)
        copy(d_inputs, d_images)

    return backward
