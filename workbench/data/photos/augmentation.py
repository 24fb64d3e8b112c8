"""Random crops and mirror images."""

from dataclasses import dataclass

import numpy as np

from workbench.base.settings import check_range
from workbench.data.photos.photos import Photos


@dataclass(frozen=True)
class Augmentation:
    """`pad` black pixels on every side give a random crop more room."""

    rand_crop: bool = False
    rand_mirror: bool = False
    pad: int = 0

    def __post_init__(self) -> None:
        check_range("pad", self.pad, at_least=0, at_most=1000)
        if self.pad and not self.rand_crop:
            raise ValueError("pad only makes room for rand_crop, so set that too")

    def __bool__(self) -> bool:
        return self.rand_crop or self.rand_mirror

    def check(self, x: np.ndarray | Photos) -> None:
        if self and len(x.shape) != 4:
            raise ValueError(f"rand_crop and rand_mirror need images, not shape {x.shape[1:]}")
        if self.rand_crop and not self.pad and not isinstance(x, Photos):
            raise ValueError(
                "rand_crop has no room in images of the final size; set pad, such as 4"
            )

    def batch(
        self, x: np.ndarray | Photos, rows: np.ndarray, generator: np.random.Generator
    ) -> np.ndarray:
        places, coins = generator.random((len(rows), 2)), generator.random(len(rows))
        images = self._cropped(x, rows, places) if self.rand_crop else x[rows]
        if self.rand_mirror:
            images[coins < 0.5] = images[coins < 0.5, ..., ::-1]
        return images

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
