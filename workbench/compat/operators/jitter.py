"""Random changes to an (H, W, C) image whose values run from 0 to 255."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import dropout, sampling
from workbench.base.settings import Levels, check_range
from workbench.compat.operators.images import Pictorial
from workbench.compat.operators.routine import check_count, check_sides
from workbench.ops.operator import Backward, defines
from workbench.ops.plan import Plan

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
# The principal components of ImageNet's colours, as columns, each times its eigenvalue.
_LIGHTING = np.array(
    [[-0.5675, 0.7192, 0.4009], [-0.5808, -0.0045, -0.8140], [-0.5836, -0.6948, 0.4203]]
) * [55.46, 4.794, 1.148]


class _Random(Pictorial):
    """Its `forward` and `backward` get some random numbers after the image."""

    _on_host = True
    _draws: ClassVar[int] = 1

    def shapes(self, data: Shape) -> dict[str, Shape]:
        check_sides("one image", data, "height", "width", "channels")
        return {"output": data}

    def apply(self, plan: Plan, out: Array, data: Array) -> Backward:
        self._draw(plan, draws := plan.empty((self._draws,), np.float32))
        backward = super().apply(plan, out, data, draws)
        return lambda d_out, d_data: backward(d_out, d_data, None)

    def _draw(self, plan: Plan, draws: Array) -> None:
        plan.launch(dropout.uniform, draws, *plan.noise(), 0.0, 1.0)


class _RandomFlip(_Random):
    _axis: ClassVar[int]

    def forward(self, data: Array, draws: Array) -> Array:
        return np.flip(data, self._axis) if draws[0] < 0.5 else data

    def backward(self, d_out: Array, out: Array, data: Array, draws: Array) -> list[Array]:
        return [self.forward(d_out, draws), None]


@defines("_image_random_flip_left_right")
class RandomFlipLeftRight(_RandomFlip):
    """Mirrors an image half of the time.

    Args:
        data: An (H, W, C) image.
    """

    _axis = 1


@defines("_image_random_flip_top_bottom")
class RandomFlipTopBottom(_RandomFlip):
    """Turns an image upside down half of the time.

    Args:
        data: An (H, W, C) image.
    """

    _axis = 0


class _Recolouring(_Random):
    @abstractmethod
    def _recoloured(self, image: Array, draws: Array) -> Array: ...

    def shapes(self, data: Shape) -> dict[str, Shape]:
        if data[-1] not in (1, 3):
            raise ValueError(f"it needs an image with 1 or 3 channels last, but gets {data}")
        return super().shapes(data)

    def forward(self, data: Array, draws: Array) -> Array:
        return _stored(self._recoloured(data, draws), data.dtype)

    def backward(self, d_out: Array, out: Array, *inputs: Array) -> None:
        raise NotImplementedError(f"{self.op_name} has no gradient; apply it before recording")


class _Enhancing(_Recolouring):
    min_factor: float
    max_factor: float

    def __post_init__(self) -> None:
        check_range("max_factor", self.max_factor, at_least=self.min_factor)

    def _factor(self, draws: Array) -> Array:
        return self.min_factor + draws[0] * (self.max_factor - self.min_factor)


@defines("_image_random_brightness")
class RandomBrightness(_Enhancing):
    """Multiplies an image by a random factor.

    Args:
        data: An (H, W, C) image.
        min_factor: The least factor.
        max_factor: The greatest.
    """

    min_factor: float
    max_factor: float

    def _recoloured(self, image: Array, draws: Array) -> Array:
        return _brightness(image, self._factor(draws))


@defines("_image_random_contrast")
class RandomContrast(_Enhancing):
    """Multiplies each pixel's distance from the image's mean grey by a random factor.

    Args:
        data: An (H, W, C) image.
        min_factor: The least factor.
        max_factor: The greatest.
    """

    min_factor: float
    max_factor: float

    def _recoloured(self, image: Array, draws: Array) -> Array:
        return _contrast(image, self._factor(draws))


@defines("_image_random_saturation")
class RandomSaturation(_Enhancing):
    """Multiplies each pixel's distance from its own grey by a random factor.

    Args:
        data: An (H, W, C) image.
        min_factor: The least factor.
        max_factor: The greatest.
    """

    min_factor: float
    max_factor: float

    def _recoloured(self, image: Array, draws: Array) -> Array:
        return _saturation(image, self._factor(draws))


@defines("_image_random_hue")
class RandomHue(_Enhancing):
    """Turns an image's colours by a random share of the colour wheel.

    Args:
        data: An (H, W, C) image.
        min_factor: The least share. Both 0 and 1 change nothing.
        max_factor: The greatest.
    """

    min_factor: float
    max_factor: float

    def _recoloured(self, image: Array, draws: Array) -> Array:
        return _hue(image, self._factor(draws))


@defines("_image_random_color_jitter")
class RandomColorJitter(_Recolouring):
    """Changes an image's brightness, contrast, saturation and hue, in a random order.

    Args:
        data: An (H, W, C) image.
        brightness: How far the factor for the brightness may be from 1.
        contrast: Likewise for the contrast.
        saturation: Likewise for the saturation.
        hue: The greatest share of the colour wheel by which the colours turn, either way.
    """

    _draws = 8

    brightness: float
    contrast: float
    saturation: float
    hue: float

    def _recoloured(self, image: Array, draws: Array) -> Array:
        changes = _brightness, _contrast, _saturation, _hue
        reaches = self.brightness, self.contrast, self.saturation, self.hue
        for index in np.argsort(draws[4:]):
            if reaches[index] > 0:
                factor = 1 + reaches[index] * (2 * draws[index] - 1)
                image = _stored(changes[index](image, factor), image.dtype)
        return image


@defines("_image_adjust_lighting")
class AdjustLighting(_Recolouring):
    """Shifts an image's colours along the principal components of ImageNet's.

    Args:
        data: An (H, W, C) image.
        alpha: How far to go along each of the three.
    """

    alpha: Levels

    def __post_init__(self) -> None:
        check_count("alpha", self.alpha, 3)

    def _recoloured(self, image: Array, draws: Array) -> Array:
        return _lighting(image, self.alpha)


@defines("_image_random_lighting")
class RandomLighting(_Recolouring):
    """Shifts an image's colours at random along the principal components of ImageNet's.

    Args:
        data: An (H, W, C) image.
        alpha_std: The standard deviation of each shift.
    """

    _draws = 3

    alpha_std: float = 0.05

    def _draw(self, plan: Plan, draws: Array) -> None:
        plan.launch(sampling.normal, draws, *plan.noise(), 0.0, self.alpha_std)

    def _recoloured(self, image: Array, draws: Array) -> Array:
        return _lighting(image, draws)


def _stored(values: Array, dtype: np.dtype) -> Array:
    return (values.clip(0, 255) if dtype == np.uint8 else values).astype(dtype)


def _grey(image: Array) -> Array:
    return image @ _LUMA[:, None] if image.shape[2] == 3 else image


def _brightness(image: Array, factor: Array) -> Array:
    return image * factor


def _contrast(image: Array, factor: Array) -> Array:
    return image * factor + (1 - factor) * _grey(image).mean()


def _saturation(image: Array, factor: Array) -> Array:
    return image * factor + (1 - factor) * _grey(image) if image.shape[2] == 3 else image


def _hue(image: Array, turns: Array) -> Array:
    """Each pixel keeps its highest and its lowest value. Hues count in sixths of the wheel."""
    if image.shape[2] == 1:
        return image
    image = image.astype(np.float64)
    high, chroma = image.max(axis=2, keepdims=True), np.ptp(image, axis=2, keepdims=True)
    strongest = image.argmax(axis=2, keepdims=True)
    following, preceding = (np.take_along_axis(image, (strongest + i) % 3, 2) for i in (1, 2))
    hue = 2 * strongest + (following - preceding) / np.where(chroma > 0, chroma, 1) + 6 * turns
    from_primary = abs((hue - [0, 2, 4] + 3) % 6 - 3)
    return high - chroma * (from_primary - 1).clip(0, 1)


def _lighting(image: Array, alpha: Array) -> Array:
    return image + _LIGHTING @ alpha if image.shape[2] == 3 else image
