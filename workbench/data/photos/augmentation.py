"""Random changes to training images that leave their labels true."""

import math
from dataclasses import dataclass

import numpy as np

from workbench.backend.arrays import Shape
from workbench.base.settings import check_range
from workbench.data.photos.photos import Photos

_MOST_STRETCH = 4 / 3  # of a resized crop's sides, against each other
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


@dataclass(frozen=True)
class Augmentation:
    """The settings have MXNet's names, and are explained in docs/data.md."""

    rand_crop: bool = False
    rand_mirror: bool = False
    pad: int = 0
    random_resized_crop: bool = False
    min_random_area: float = 0.35
    max_rotate_angle: float = 0.0
    brightness: float = 0.0
    contrast: float = 0.0
    saturation: float = 0.0
    mixup: float = 0.0

    def __post_init__(self) -> None:
        check_range("pad", self.pad, at_least=0, at_most=1000)
        check_range("min_random_area", self.min_random_area, above=0, at_most=1)
        check_range("max_rotate_angle", self.max_rotate_angle, at_least=0, at_most=180)
        for name in ("brightness", "contrast", "saturation"):
            check_range(name, getattr(self, name), at_least=0, at_most=1)
        check_range("mixup", self.mixup, at_least=0)
        if self.pad and not self.rand_crop:
            raise ValueError("pad only makes room for rand_crop, so set that too")
        if self.rand_crop and self.random_resized_crop:
            raise ValueError("Choose rand_crop or random_resized_crop, not both")

    def __bool__(self) -> bool:
        return bool(self._chosen())

    def check(self, x: np.ndarray | Photos) -> None:
        if self and len(x.shape) != 4:
            raise ValueError(f"{self._chosen()[0]} needs images, not shape {x.shape[1:]}")
        if self.rand_crop and not self.pad and not isinstance(x, Photos):
            raise ValueError(
                "rand_crop has no room in images of the final size; set pad, such as 4"
            )

    def batch(
        self, x: np.ndarray | Photos, rows: np.ndarray, generator: np.random.Generator
    ) -> np.ndarray:
        images = self.moved(x, rows, generator)
        if not (self.brightness or self.contrast or self.saturation or self.mixup):
            return images
        values = self._mixed(self._recoloured(images.astype(np.float32), generator), generator)
        return (values.clip(0, 255).round() if x.dtype == np.uint8 else values).astype(x.dtype)

    def moved(
        self,
        x: np.ndarray | Photos,
        rows: np.ndarray,
        generator: np.random.Generator,
        are_masks: bool = False,
    ) -> np.ndarray:
        """Only cropped, turned and mirrored, as masks must be along with their images."""
        places, coins = generator.random((len(rows), 2)), generator.random(len(rows))
        if self.random_resized_crop:
            images = [
                x.uncropped(row) if isinstance(x, Photos) else x[row] for row in rows.tolist()
            ]
        else:
            images = self._cropped(x, rows, places) if self.rand_crop else x[rows]  # type: ignore[assignment]
        if self.random_resized_crop or self.max_rotate_angle:
            draws = np.column_stack([places, generator.uniform(-1, 1, (len(rows), 3))])
            views = (
                self._view(image.shape[1:], x.shape[2:], *own)
                for image, own in zip(images, draws, strict=True)
            )
            images = [
                _warped(image, view, x.shape[2:], are_masks)
                for image, view in zip(images, views, strict=True)
            ]
        moved = np.asarray(images)
        if self.rand_mirror:
            moved[coins < 0.5] = moved[coins < 0.5, ..., ::-1]
        return moved

    def _chosen(self) -> list[str]:
        return [name for name, value in vars(self).items() if value and name != "min_random_area"]

    def _view(self, whole: Shape, size: Shape, *draws: float) -> np.ndarray:
        """The matrix that takes a point (across, down, 1) of the result to one of the `whole`."""
        down, across, area, stretch, turn = draws
        sides, room = np.array(size[::-1], np.float64), np.array(whole[::-1], np.float64)
        crop = sides
        if self.random_resized_crop:
            share = 1 - abs(area) * (1 - self.min_random_area)
            crop = sides * _MOST_STRETCH ** (np.array([stretch, -stretch]) / 2)
            crop = np.minimum(crop * math.sqrt(share * room.prod() / sides.prod()), room)
        angle = math.radians(turn * self.max_rotate_angle)
        turning = np.array(
            [[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]]
        )
        linear, centre = turning * (crop / sides), crop / 2 + (room - crop) * (across, down)
        return np.column_stack([linear, centre - linear @ sides / 2])

    def _recoloured(self, images: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        ranges = np.array([self.brightness, self.contrast, self.saturation])
        factors = 1 + ranges * generator.uniform(-1, 1, (len(images), 1, 1, 1, 3))
        brightness, contrast, saturation = np.moveaxis(factors.astype(np.float32), -1, 0)
        grey = np.einsum("nchw,c->nhw", images, _LUMA)[:, None] if images.shape[1] == 3 else images
        mean = grey.mean(axis=(1, 2, 3), keepdims=True)
        return np.asarray(
            brightness * (mean + contrast * (grey - mean + saturation * (images - grey)))
        )

    def _mixed(self, images: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        """Each keeps its own label. A share from Beta(a + 1, a) then gives on average the very loss
        of mixing the labels too, with a share from Beta(a, a). So any loss and task will do."""
        if not self.mixup:
            return images
        shares = generator.beta(self.mixup + 1, self.mixup, (len(images), 1, 1, 1)).astype(
            np.float32
        )
        return np.asarray(
            shares * images + (1 - shares) * images[generator.permutation(len(images))]
        )

    def _cropped(self, x: np.ndarray | Photos, rows: np.ndarray, places: np.ndarray) -> np.ndarray:
        images = np.zeros((len(rows), *x.shape[1:]), x.dtype)
        for image, row, (down, across) in zip(images, rows.tolist(), places.tolist(), strict=True):
            whole = x.uncropped(row) if isinstance(x, Photos) else x[row]
            to_rows, from_rows = self._overlap(image.shape[1], whole.shape[1], down)
            to_columns, from_columns = self._overlap(image.shape[2], whole.shape[2], across)
            image[:, to_rows, to_columns] = whole[:, from_rows, from_columns]
        return images

    def _overlap(self, side: int, whole: int, place: float) -> tuple[slice, slice]:
        """The part of a crop that is not padding: within the crop, and within the whole."""
        start = int(place * (whole + 2 * self.pad - side + 1)) - self.pad
        first = max(start, 0)
        last = max(first, min(start + side, whole))
        return slice(first - start, last - start), slice(first, last)


def _warped(image: np.ndarray, view: np.ndarray, size: Shape, is_mask: bool) -> np.ndarray:
    """What lies outside the image is 0."""
    from PIL import Image

    how = Image.Resampling.NEAREST if is_mask else Image.Resampling.BILINEAR
    planes = map(Image.fromarray, image if image.dtype == np.uint8 else image.astype(np.float32))
    matrix = view.ravel().tolist()
    turned = (
        plane.transform((size[1], size[0]), Image.Transform.AFFINE, matrix, how) for plane in planes
    )
    return np.stack(list(map(np.asarray, turned))).astype(image.dtype)
