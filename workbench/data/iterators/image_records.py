"""MXNet's iterator over photos in a `.rec` file."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from workbench.backend.arrays import Shape
from workbench.base.files import PathLike, finish_writing
from workbench.base.notes import warn_of
from workbench.base.registry import Spec
from workbench.base.settings import check_range, parse_settings, settings_of
from workbench.data.batches import made_ahead
from workbench.data.iterators.rows import RowIter
from workbench.data.photos.augmentation import Augmentation
from workbench.data.photos.geometry import Geometry, is_image
from workbench.data.photos.photos import Photos
from workbench.data.photos.records import scan
from workbench.data.preprocess.scaling import Scaling
from workbench.eager.creation import array
from workbench.eager.ndarray import NDArray
from workbench.eager.storage import load_mean_image


class ImageRecordIter(RowIter):
    """RGB or grey photos as (pixel − mean)·scale/std, from pixels in 0 to 255.

    The shorter side is scaled to `resize` if that is set, then comes `pad`, and then a crop to
    `data_shape`. Labels in `path_imglist` replace those of the records. Each of
    `preprocess_threads` decodes one batch ahead.
    """

    def __init__(
        self,
        *,
        path_imgrec: PathLike,
        data_shape: Shape,
        batch_size: int,
        path_imglist: PathLike | None = None,
        path_imgidx: PathLike | None = None,
        label_width: int = 1,
        shuffle: bool = False,
        round_batch: bool = True,
        seed: int = 0,
        resize: int = -1,
        pad: int = 0,
        fill_value: int = 255,
        inter_method: Literal[1] = 1,
        rand_crop: bool = False,
        rand_mirror: bool = False,
        mirror: bool = False,
        mean_r: float = 0.0,
        mean_g: float = 0.0,
        mean_b: float = 0.0,
        mean_img: PathLike | None = None,
        std_r: float = 1.0,
        std_g: float = 1.0,
        std_b: float = 1.0,
        scale: float = 1.0,
        preprocess_threads: int = 4,
        data_name: str = "data",
        label_name: str = "softmax_label",
    ) -> None:
        given = {k: v for k, v in locals().items() if k not in ("self", "__class__")}
        shape = parse_settings("ImageRecordIter", settings_of(ImageRecordIter), given)["data_shape"]
        if not is_image(shape):
            raise ValueError(f"data_shape must be (1 or 3, height, width), not {data_shape}")
        check_range("pad", pad, at_least=0, at_most=1000)
        check_range("fill_value", fill_value, at_least=0, at_most=255)
        index, listing = (Path(path) if path else None for path in (path_imgidx, path_imglist))
        records = Path(path_imgrec).resolve()
        finish_writing(records.parent, records.stem)
        album, self._labels = scan(records, index, listing, label_width)
        warn_of(album.notes)
        album = replace(album, pad=pad, fill_value=fill_value, mirror=mirror)
        self._photos = Photos.of(album, Geometry(shape, resize if resize > 0 else None))
        self._augmentation = Augmentation(rand_crop, rand_mirror and not mirror)
        mean = load_mean_image(mean_img) if mean_img else (mean_r, mean_g, mean_b)[: shape[0]]
        self._scaling = Scaling(mean, (std_r, std_g, std_b)[: shape[0]], scale)
        self._mean, self._factor = self._scaling.terms(shape)
        self._divisor, self._threads = 1 / scale, preprocess_threads
        self._names, self._seed, self._epoch = (data_name, label_name), seed, 0
        super().__init__(len(album), batch_size, shuffle, "round" if round_batch else "pad", seed)

    def reset(self) -> None:
        super().reset()
        self._epoch += 1
        self._ahead: Iterator[np.ndarray] | None = None

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_ahead": None}  # a copy decodes for itself

    def _shapes(self) -> tuple[dict[str, Shape], dict[str, Shape]]:
        return {self._names[0]: self._photos.shape[1:]}, {self._names[1]: self._labels.shape[1:]}

    def _read(self, rows: np.ndarray) -> tuple[list[NDArray], list[NDArray]]:
        # If a record is damaged, the next call starts afresh with the batch after it.
        ahead, self._ahead = self._ahead or self._decoded_from(rows), None
        pixels, self._ahead = next(ahead), ahead
        return [array((pixels - self._mean) * self._factor)], [array(self._labels[rows])]

    def _decoded_from(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """The batch of `rows`, and then the rest of the epoch."""
        filling = np.resize(self._order, -len(self._waiting) % self.batch_size)
        batches = np.concatenate([rows, self._waiting, filling]).reshape(-1, self.batch_size)
        photos, augmentation, seeds = self._photos, self._augmentation, [self._seed, self._epoch]

        def decode(number: int) -> np.ndarray:
            generator = np.random.default_rng([*seeds, len(batches) - number])
            return augmentation.batch(photos, batches[number], generator)

        return made_ahead(decode, range(len(batches)), self._threads)

    def _contents(self) -> tuple[Photos, np.ndarray]:
        return self._photos, self._labels

    def _loader(self) -> Spec:
        scaling, augmentation = self._scaling, self._augmentation
        extras = {
            "mean": any(scaling.mean) and scaling.mean,
            "std": set(scaling.std) != {1} and scaling.std,
            "rand_crop": augmentation.rand_crop,
            "rand_mirror": augmentation.rand_mirror,
        }
        return super()._loader() | {name: value for name, value in extras.items() if value}
