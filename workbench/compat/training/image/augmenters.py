"""Augmenters: steps that each take an (H, W, C) image, and give another."""

import json
from collections.abc import Sequence
from typing import Any

from workbench.backend.randomness import shared_generator
from workbench.backend.transfers import to_host
from workbench.compat.training.image import geometry
from workbench.compat.training.image.geometry import Size
from workbench.eager.ndarray import NDArray


class Augmenter:
    """The base of augmenters. A subclass writes `__call__`.

    Args:
        **kwargs: The subclass's settings, for `dumps`.
    """

    def __init__(self, **kwargs: Any) -> None:
        self._kwargs = kwargs

    def __call__(self, src: NDArray) -> NDArray:
        """Change an image.

        Args:
            src: An (H, W, C) image.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a __call__ method")

    def dumps(self) -> Any:
        """Its name and its settings, as JSON."""
        described = type(self).__name__.lower(), self._kwargs
        return json.dumps(described, default=lambda array: to_host(array).tolist())


class SequentialAug(Augmenter):
    """Several augmenters, one after the other.

    Args:
        ts: The augmenters.
    """

    def __init__(self, ts: Sequence[Augmenter]) -> None:
        super().__init__()
        self.ts = ts

    def __call__(self, src: NDArray) -> NDArray:
        for number in self._order():
            src = self.ts[number](src)
        return src

    def dumps(self) -> Any:
        """Its name, and a list of what its augmenters dump."""
        return [type(self).__name__.lower(), [augmenter.dumps() for augmenter in self.ts]]

    def _order(self) -> Any:
        return range(len(self.ts))


class RandomOrderAug(SequentialAug):
    """Several augmenters, in a new order each time.

    Args:
        ts: The augmenters.
    """

    def _order(self) -> Any:
        return shared_generator().permutation(len(self.ts))


class ResizeAug(Augmenter):
    """Resizes an image in proportion.

    Args:
        size: The new length of its shorter side.
        interp: How it is resized, as for `imresize`.
    """

    def __init__(self, size: int, interp: int = 2) -> None:
        super().__init__(size=size, interp=interp)
        self.size, self.interp = size, interp

    def __call__(self, src: NDArray) -> NDArray:
        return geometry.resize_short(src, self.size, self.interp)


class ForceResizeAug(Augmenter):
    """Resizes an image, whatever its proportions.

    Args:
        size: The (width, height) of the result.
        interp: How it is resized, as for `imresize`.
    """

    def __init__(self, size: Size, interp: int = 2) -> None:
        super().__init__(size=size, interp=interp)
        self.size, self.interp = size, interp

    def __call__(self, src: NDArray) -> NDArray:
        return geometry.imresize(src, self.size[0], self.size[1], self.interp)


class CenterCropAug(Augmenter):
    """Cuts out the middle of an image.

    Args:
        size: The (width, height) of the result.
        interp: How it is resized, as for `imresize`.
    """

    def __init__(self, size: Size, interp: int = 2) -> None:
        super().__init__(size=size, interp=interp)
        self.size, self.interp = size, interp

    def __call__(self, src: NDArray) -> NDArray:
        return geometry.center_crop(src, self.size, self.interp)[0]


class RandomCropAug(Augmenter):
    """Cuts out a part at a random place.

    Args:
        size: The (width, height) of the result.
        interp: How it is resized, as for `imresize`.
    """

    def __init__(self, size: Size, interp: int = 2) -> None:
        super().__init__(size=size, interp=interp)
        self.size, self.interp = size, interp

    def __call__(self, src: NDArray) -> NDArray:
        return geometry.random_crop(src, self.size, self.interp)[0]


class RandomSizedCropAug(Augmenter):
    """Cuts out a part of random size, shape and place, and resizes it.

    Args:
        size: The (width, height) of the result.
        area: The least share of the image that the part covers, or the least and the most.
        ratio: The least and the most that its width is, divided by its height.
        interp: How it is resized, as for `imresize`.
    """

    def __init__(
        self, size: Size, area: float | Sequence[float], ratio: Sequence[float], interp: int = 2
    ) -> None:
        super().__init__(size=size, area=area, ratio=ratio, interp=interp)
        self.size, self.area, self.ratio, self.interp = size, area, ratio, interp

    def __call__(self, src: NDArray) -> NDArray:
        return geometry.random_size_crop(src, self.size, self.area, self.ratio, self.interp)[0]


class HorizontalFlipAug(Augmenter):
    """Mirrors some images.

    Args:
        p: The chance of that.
    """

    def __init__(self, p: float) -> None:
        super().__init__(p=p)
        self.p = p

    def __call__(self, src: NDArray) -> NDArray:
        return src[:, ::-1].copy() if shared_generator().random() < self.p else src


class CastAug(Augmenter):
    """Gives an image another dtype.

    Args:
        typ: That dtype.
    """

    def __init__(self, typ: str = "float32") -> None:
        super().__init__(type=typ)
        self.typ = typ

    def __call__(self, src: NDArray) -> NDArray:
        return src.astype(self.typ)
