"""Augmenters for an image's colours. They give floats, and never change their input."""

import math
from typing import Any

import numpy as np

from workbench.backend.randomness import shared_generator
from workbench.backend.transfers import to_host
from workbench.compat.training.image.augmenters import Augmenter, RandomOrderAug
from workbench.eager.creation import array
from workbench.eager.ndarray import NDArray

_TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.321], [0.211, -0.523, 0.311]])
_FROM_YIQ = np.array([[1, 0.956, 0.621], [1, -0.272, -0.647], [1, -1.107, 1.705]])
_LUMA, _GREY = _TO_YIQ[0], (0.21, 0.72, 0.07)


def color_normalize(src: NDArray, mean: Any, std: Any = None) -> NDArray:
    """(src − mean) / std. As in MXNet, an array of floats is changed in place.

    Args:
        src: An image, or a batch of them.
        mean: An array that broadcasts to it, such as one with a number for each channel, or None.
        std: Likewise.
    """
    if np.dtype(src.dtype).kind != "f":
        src = src.astype(np.float32)
    if mean is not None:
        src -= array(mean, src.context, src.dtype)
    if std is not None:
        src /= array(std, src.context, src.dtype)
    return src


class ColorNormalizeAug(Augmenter):
    """(image − mean) / std.

    Args:
        mean: One number for each channel or one for all, or None.
        std: Likewise.
    """

    def __init__(self, mean: Any, std: Any) -> None:
        super().__init__(mean=mean, std=std)
        self.mean, self.std = mean, std

    def __call__(self, src: NDArray) -> NDArray:
        return color_normalize(src.copy(), self.mean, self.std)


class BrightnessJitterAug(Augmenter):
    """Multiplies an image by a random factor.

    Args:
        brightness: How far that may be from 1.
    """

    def __init__(self, brightness: float) -> None:
        super().__init__(brightness=brightness)
        self.brightness = brightness

    def __call__(self, src: NDArray) -> NDArray:
        return _like(src, to_host(src) * (1 + _within(self.brightness)))


class ContrastJitterAug(Augmenter):
    """Multiplies each pixel's distance from the image's mean grey by a random factor.

    Args:
        contrast: How far that may be from 1.
    """

    def __init__(self, contrast: float) -> None:
        super().__init__(contrast=contrast)
        self.contrast = contrast

    def __call__(self, src: NDArray) -> NDArray:
        pixels = to_host(src)
        return _like(src, pixels + _within(self.contrast) * (pixels - (pixels @ _LUMA).mean()))


class SaturationJitterAug(Augmenter):
    """Multiplies each pixel's distance from its own grey by a random factor.

    Args:
        saturation: How far that may be from 1.
    """

    def __init__(self, saturation: float) -> None:
        super().__init__(saturation=saturation)
        self.saturation = saturation

    def __call__(self, src: NDArray) -> NDArray:
        pixels = to_host(src)
        return _like(src, pixels + _within(self.saturation) * (pixels - pixels @ _LUMA[:, None]))


class HueJitterAug(Augmenter):
    """Turns an image's colours round the colour wheel, by a random angle.

    Args:
        hue: The greatest angle either way, as a share of 180°.
    """

    def __init__(self, hue: float) -> None:
        super().__init__(hue=hue)
        self.hue = hue

    def __call__(self, src: NDArray) -> NDArray:
        angle = math.pi * _within(self.hue)
        cos, sin = math.cos(angle), math.sin(angle)
        turn = _FROM_YIQ @ [[1, 0, 0], [0, cos, -sin], [0, sin, cos]] @ _TO_YIQ
        return _like(src, to_host(src) @ turn.T)


class ColorJitterAug(RandomOrderAug):
    """Changes an image's brightness, contrast and saturation, in a random order.

    Args:
        brightness: How far the factor for the brightness may be from 1.
        contrast: Likewise for the contrast.
        saturation: Likewise for the saturation.
    """

    def __init__(self, brightness: float, contrast: float, saturation: float) -> None:
        reaches = {
            BrightnessJitterAug: brightness,
            ContrastJitterAug: contrast,
            SaturationJitterAug: saturation,
        }
        super().__init__([kind(reach) for kind, reach in reaches.items() if reach > 0])


class LightingAug(Augmenter):
    """Shifts an image's colours at random, along the directions in which photos vary most.

    Args:
        alphastd: The standard deviation of each shift.
        eigval: The weight of each of the three directions.
        eigvec: The directions, as the columns of a matrix.
    """

    def __init__(self, alphastd: float, eigval: Any, eigvec: Any) -> None:
        super().__init__(alphastd=alphastd, eigval=eigval, eigvec=eigvec)
        self.alphastd, self.eigval, self.eigvec = alphastd, eigval, eigvec

    def __call__(self, src: NDArray) -> NDArray:
        shifts = shared_generator().normal(0, self.alphastd, 3) * to_host(self.eigval)
        return _like(src, to_host(src) + to_host(self.eigvec) @ shifts)


class RandomGrayAug(Augmenter):
    """Makes some images grey. They keep their three channels.

    Args:
        p: The chance of that.
    """

    def __init__(self, p: float) -> None:
        super().__init__(p=p)
        self.p = p

    def __call__(self, src: NDArray) -> NDArray:
        pixels, is_grey = to_host(src), shared_generator().random() < self.p
        return _like(src, (pixels @ _GREY)[..., None].repeat(3, axis=2) if is_grey else pixels)


def _within(reach: float) -> float:
    return float(shared_generator().uniform(-reach, reach))


def _like(src: NDArray, pixels: np.ndarray) -> NDArray:
    return array(pixels, src.context, np.result_type(src.dtype, np.float32))
