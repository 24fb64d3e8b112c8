"""What convolution and pooling share. Their kernels know only (N, C, H, W) images, so all other
data is converted: a sequence, (N, C, W), to an image of height 1."""

from abc import abstractmethod
from typing import Literal

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import movement
from workbench.backend.window import Window
from workbench.ops.converting import Form, in_forms
from workbench.ops.operator import Backward, Operator
from workbench.ops.plan import Plan

Layout = Literal["NCHW", "NCW", "NCDHW", "NHWC", "NWC", "NDHWC"]

SEQUENCES = "sequences as (batch, channels, width)"

_SIDES = {2: "(height, width)", 1: "(width,)", 3: "(depth, height, width)"}
_DATA = {
    1: SEQUENCES,
    2: "images as (batch, channels, height, width)",
    3: "volumes as (batch, channels, depth, height, width)",
}


class Sliding(Operator):
    """Its subclasses see all arrays with the channels second, whatever the `layout`."""

    layout: Layout | None

    @abstractmethod
    def _shapes(self, data: Shape) -> dict[str, Shape]: ...

    @abstractmethod
    def _apply_to_images(self, plan: Plan, out: Array, *inputs: Array, **_: Array) -> Backward: ...

    @abstractmethod
    def _apply_to_volumes(self, plan: Plan, out: Array, *inputs: Array, **_: Array) -> Backward: ...

    @property
    def _has_channels_last(self) -> bool:
        return self.layout is not None and self.layout.endswith("C")

    def shapes(self, data: Shape) -> dict[str, Shape]:
        if not self._has_channels_last:
            return self._shapes(data)
        if len(data) != len(self.layout or ""):
            raise ValueError(f"it needs data as {self.layout}, but gets {data}")
        shapes = self._shapes(_channels_second(data))
        return {key: (*shape[:1], *shape[2:], *shape[1:2]) for key, shape in shapes.items()}

    def apply(self, plan: Plan, *arrays: Array) -> Backward:
        if not self._has_channels_last:
            return self._apply_by_rank(plan, *arrays)
        moving = movement.read_view, movement.write_view, (_viewed_channels_second,)
        forms = [Form(_channels_second(a.shape), *moving) if a.shape[1:] else None for a in arrays]
        return in_forms(forms, self._apply_by_rank, plan, *arrays)

    def _apply_by_rank(self, plan: Plan, *arrays: Array) -> Backward:
        if len(arrays[0].shape) == 5:
            return self._apply_to_volumes(plan, *arrays)
        shapes = (array.shape for array in arrays)
        forms = [Form((*s[:2], 1, s[2])) if len(s) == 3 else None for s in shapes]
        return in_forms(forms, self._apply_to_images, plan, *arrays)


def rank_of(kernel: Shape, layout: Layout | None) -> int:
    """The number of axes along which a window slides."""
    if layout is None and len(kernel) not in _SIDES:
        raise ValueError(f"kernel must be {' or '.join(_SIDES.values())}, not {kernel}")
    return len(kernel) if layout is None else len(layout) - 2


def per_axis(name: str, value: Shape, rank: int, least: int, optional: bool = True) -> Shape:
    """An attribute as (height, width), after any depth. MXNet writes () for the default, which is
    `least`."""
    if optional and not value:
        return (least,) * max(rank, 2)
    if len(value) != rank or min(value) < least:
        raise ValueError(f"{name} must be {_SIDES[rank]}, each at least {least}, not {value}")
    return (least, *value) if rank == 1 else value


def image_size(data: Shape, rank: int = 2) -> Shape:
    """Any depth, the height and the width of data that has `rank` axes after its channels."""
    if len(data) != rank + 2:
        raise ValueError(f"it needs {_DATA[rank]}, but gets {data}")
    return (1, data[2]) if rank == 1 else data[2:]


def fitted_size(window: Window, data: Shape, rank: int) -> Shape:
    """The output's sides after its channels, provided that the window fits the data."""
    size = image_size(data, rank)
    least = [span - 2 * pad for span, pad in zip(window.span, window.pad, strict=True)]
    if any(side < needed for side, needed in zip(size, least, strict=True)):
        kind = ("a width", "images", "volumes")[rank - 1]
        sides = "×".join(map(str, least[-rank:]))
        raise ValueError(f"it needs {kind} of at least {sides}, but gets {data}")
    return window.output_size(size)[-rank:]


def _channels_second(shape: Shape) -> Shape:
    return shape[0], shape[-1], *shape[1:-1]


def _viewed_channels_second(array: Array) -> Array:
    return np.moveaxis(array, -1, 1)
