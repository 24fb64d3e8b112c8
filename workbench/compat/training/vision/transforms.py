"""Blocks that prepare one image. Those that come before `ToTensor` take it as (H, W, C)."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from workbench.backend.randomness import shared_generator
from workbench.base.settings import check_range
from workbench.compat.training.image import geometry
from workbench.gluon.block import Block
from workbench.gluon.containers import Sequential
from workbench.gluon.hybrid import HybridBlock

__all__ = [
    "Cast",
    "CenterCrop",
    "Compose",
    "CropResize",
    "Normalize",
    "RandomApply",
    "RandomBrightness",
    "RandomColorJitter",
    "RandomContrast",
    "RandomFlipLeftRight",
    "RandomFlipTopBottom",
    "RandomHue",
    "RandomLighting",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomSaturation",
    "Resize",
    "Rotate",
    "ToTensor",
]

Size = int | Sequence[int]
Levels = float | Sequence[float]


class Compose(Sequential):
    """Several transforms, one after the other.

    Args:
        transforms: The blocks.

    Examples:
        >>> transforms = wb.gluon.data.vision.transforms
        >>> prepare = transforms.Compose([transforms.Resize(16), transforms.ToTensor()])
        >>> prepare(wb.nd.zeros((28, 28, 1), dtype="uint8")).shape
        (1, 16, 16)
    """

    def __init__(self, transforms: Iterable[Block]) -> None:
        super().__init__()
        self.add(*transforms)


class RandomApply(Block):
    """Applies a transform to only some images.

    Args:
        transforms: The transform, which may be a `Compose` of several.
        p: The chance that it is applied.
    """

    def __init__(self, transforms: Callable[[Any], Any], p: float = 0.5) -> None:
        super().__init__()
        check_range("The chance", p, at_least=0, at_most=1)
        self.transforms, self.p = transforms, p

    def forward(self, x: Any) -> Any:
        return self.transforms(x) if shared_generator().random() < self.p else x


class _Operation(HybridBlock):
    """One operator, with its settings."""

    def __init__(self, operator: str, **settings: Any) -> None:
        super().__init__()
        self._operator, self._settings = operator, settings

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return getattr(F, self._operator)(x, **self._settings)


class _Function(Block):
    def __init__(self, function: Callable[[Any], Any]) -> None:
        super().__init__()
        self._function = function

    def forward(self, x: Any) -> Any:
        return self._function(x)


class Cast(_Operation):
    """Gives an image another dtype.

    Args:
        dtype: That dtype.
    """

    def __init__(self, dtype: Any = "float32") -> None:
        super().__init__("Cast", dtype=dtype)


class ToTensor(_Operation):
    """Turns (H, W, C) values from 0 to 255 into (C, H, W) values from 0 to 1, in float32."""

    def __init__(self) -> None:
        super().__init__("_image_to_tensor")


class Normalize(_Operation):
    """(image − mean) / std, for a (C, H, W) image.

    Args:
        mean: One number for each channel, or one for all.
        std: Likewise.
    """

    def __init__(self, mean: Levels = 0.0, std: Levels = 1.0) -> None:
        super().__init__("_image_normalize", mean=mean, std=std)


class Resize(_Operation):
    """Resizes an image.

    Args:
        size: The (width, height) of the result, or one number for both.
        keep_ratio: Whether one number is that of the shorter side, with the longer in proportion.
        interpolation: How it is resized, as for `image.imresize`.
    """

    def __init__(self, size: Size, keep_ratio: bool = False, interpolation: int = 1) -> None:
        super().__init__("_image_resize", size=size, keep_ratio=keep_ratio, interp=interpolation)


class CropResize(_Operation):
    """Cuts a rectangle out of an image, and may resize it.

    Args:
        x: The rectangle's first column.
        y: Its first row.
        width: Its number of columns.
        height: Its number of rows.
        size: The (width, height) of the result, or one number for both.
        interpolation: How it is resized, as for `image.imresize`.
    """

    def __init__(
        self,
        x: int,
        y: int,
        width: int,
        height: int,
        size: Size | None = None,
        interpolation: int | None = None,
    ) -> None:
        super().__init__("_image_crop", x=x, y=y, width=width, height=height)
        self._size, self._interpolation = size, 1 if interpolation is None else interpolation

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        part = super().hybrid_forward(F, x)
        return (
            F._image_resize(part, size=self._size, interp=self._interpolation)
            if self._size
            else part
        )


class CenterCrop(_Function):
    """Cuts out the middle of an image. Too small an image is enlarged.

    Args:
        size: The (width, height) of the result, or one number for both.
        interpolation: How it is resized, as for `image.imresize`.
    """

    def __init__(self, size: Size, interpolation: int = 1) -> None:
        super().__init__(lambda x: geometry.center_crop(x, _pair(size), interpolation)[0])


class RandomResizedCrop(_Function):
    """Cuts out a part of random size, shape and place, and resizes it.

    Args:
        size: The (width, height) of the result, or one number for both.
        scale: The least and the most of the image's area that the part covers.
        ratio: The least and the most that its width is, divided by its height.
        interpolation: How it is resized, as for `image.imresize`.
    """

    def __init__(
        self,
        size: Size,
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: int = 1,
    ) -> None:
        super().__init__(
            lambda x: geometry.random_size_crop(x, _pair(size), scale, ratio, interpolation)[0]
        )


class Rotate(_Function):
    """Turns a float32 (C, H, W) image anticlockwise.

    Args:
        rotation_degrees: The angle.
        zoom_in: Whether to enlarge it until no corner is empty.
        zoom_out: Whether to shrink it until nothing is cut off.
    """

    def __init__(
        self, rotation_degrees: Any, zoom_in: bool = False, zoom_out: bool = False
    ) -> None:
        super().__init__(lambda x: geometry.imrotate(x, rotation_degrees, zoom_in, zoom_out))


class RandomRotation(RandomApply):
    """Turns a float32 (C, H, W) image by a random angle.

    Args:
        angle_limits: The least angle and the greatest, in degrees.
        zoom_in: Whether to enlarge it until no corner is empty.
        zoom_out: Whether to shrink it until nothing is cut off.
        rotate_with_proba: The chance that it is turned at all.
    """

    def __init__(
        self,
        angle_limits: Sequence[float],
        zoom_in: bool = False,
        zoom_out: bool = False,
        rotate_with_proba: float = 1.0,
    ) -> None:
        check_range("The greatest angle", angle_limits[1], above=angle_limits[0])
        super().__init__(
            lambda x: geometry.random_rotate(x, angle_limits, zoom_in, zoom_out), rotate_with_proba
        )


class RandomFlipLeftRight(_Operation):
    """Mirrors half of the images."""

    def __init__(self) -> None:
        super().__init__("_image_random_flip_left_right")


class RandomFlipTopBottom(_Operation):
    """Turns half of the images upside down."""

    def __init__(self) -> None:
        super().__init__("_image_random_flip_top_bottom")


class RandomBrightness(_Operation):
    """Multiplies an image by a random factor.

    Args:
        brightness: How far that may be from 1.
    """

    def __init__(self, brightness: float) -> None:
        super().__init__("_image_random_brightness", **_around_one(brightness))


class RandomContrast(_Operation):
    """Multiplies each pixel's distance from the image's mean grey by a random factor.

    Args:
        contrast: How far that may be from 1.
    """

    def __init__(self, contrast: float) -> None:
        super().__init__("_image_random_contrast", **_around_one(contrast))


class RandomSaturation(_Operation):
    """Multiplies each pixel's distance from its own grey by a random factor.

    Args:
        saturation: How far that may be from 1.
    """

    def __init__(self, saturation: float) -> None:
        super().__init__("_image_random_saturation", **_around_one(saturation))


class RandomHue(_Operation):
    """Turns an image's colours round the colour wheel.

    Args:
        hue: The greatest share of the wheel, either way.
    """

    def __init__(self, hue: float) -> None:
        super().__init__("_image_random_hue", **_around_one(hue))


class RandomColorJitter(_Operation):
    """Changes an image's brightness, contrast, saturation and hue, in a random order.

    Args:
        brightness: As for `RandomBrightness`.
        contrast: As for `RandomContrast`.
        saturation: As for `RandomSaturation`.
        hue: As for `RandomHue`.
    """

    def __init__(
        self, brightness: float = 0, contrast: float = 0, saturation: float = 0, hue: float = 0
    ) -> None:
        super().__init__(
            "_image_random_color_jitter",
            brightness=brightness,
            contrast=contrast,
            saturation=saturation,
            hue=hue,
        )


class RandomLighting(_Operation):
    """Shifts an image's colours at random, along the directions in which ImageNet's vary most.

    Args:
        alpha: The standard deviation of each shift.
    """

    def __init__(self, alpha: float) -> None:
        super().__init__("_image_random_lighting", alpha_std=alpha)


def _pair(size: Size) -> Sequence[int]:
    sides: list[int] = np.broadcast_to(size, 2).tolist()
    return sides


def _around_one(reach: float) -> dict[str, float]:
    return {"min_factor": max(0, 1 - reach), "max_factor": 1 + reach}
