"""MXNet's iterator over photos in a `.rec` file."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from workbench.backend.arrays import Shape
from workbench.backend.devices import cpu
from workbench.base.errors import MXNetTypeError, Unsupported
from workbench.base.files import PathLike, finish_writing
from workbench.base.notes import warn_of
from workbench.base.registry import Spec
from workbench.base.settings import Setting, check_range, parse_settings, settings_of
from workbench.data.batches import made_ahead, row_ranges
from workbench.data.iterators.rows import RowIter, part_of
from workbench.data.photos.augmentation import Augmentation
from workbench.data.photos.geometry import Geometry, is_image
from workbench.data.photos.photos import Photos
from workbench.data.photos.records import scan
from workbench.data.preprocess.scaling import Scaling
from workbench.eager.creation import array
from workbench.eager.ndarray import NDArray
from workbench.eager.storage import load_mean_image, save

_DTYPE = Setting("dtype", str, choices=("float32", "float16", "float64"))
_PHOTOS_AT_ONCE = 64
_HINTS = (
    "verbose",
    "prefetch_buffer",
    "ctx",
    "device_id",
    "shuffle_chunk_size",
    "shuffle_chunk_seed",
)
_SWITCHED_OFF: dict[str, float] = {
    **dict.fromkeys(["random_h", "random_s", "random_l", "pca_noise", "max_shear_ratio"], 0),
    **dict.fromkeys(["max_random_contrast", "max_random_illumination", "max_aspect_ratio"], 0),
    **dict.fromkeys(["min_random_scale", "max_random_scale", "max_random_area"], 1),
    **dict.fromkeys(["min_crop_size", "max_crop_size", "rotate"], -1),
    "min_aspect_ratio": 1,
}
_STRETCHES = {"min_aspect_ratio": 3 / 4, "max_aspect_ratio": 4 / 3}


class ImageRecordIter(RowIter):
    """RGB or grey photos as (pixel − mean)·scale/std, from pixels in 0 to 255.

    The shorter side is scaled to `resize` if that is set, then comes `pad`, and then a crop to
    `data_shape`. The random changes are those that a run makes.

    Args:
        path_imgrec: The `.rec` file.
        data_shape: The (channels, height, width) of each photo in a batch.
        batch_size: The number of photos in a batch.
        path_imglist: A `.lst` file, whose labels replace those of the records.
        path_imgidx: The `.idx` file. Only the records that it lists are read.
        label_width: The number of labels that each photo has.
        shuffle: Whether each epoch has a random order.
        round_batch: Whether the epoch after a filled-up last batch starts after the borrowed rows.
        seed: Where the shuffling and the random changes start from.
        resize: If above 0, the length to which the shorter side is scaled.
        pad: The width of a border that is added on each side.
        fill_value: The level of that border.
        inter_method: Only 1, which is bilinear scaling.
        rand_crop: Whether the crop lies at a random place, and not in the middle.
        rand_mirror: Whether half of the photos are mirrored.
        mirror: Whether all are.
        mean_r, mean_g, mean_b: What is taken off each channel.
        mean_img: In their place, a file with a mean for each pixel. If it does not exist, it is
            worked out from the photos and written.
        std_r, std_g, std_b: What each channel is divided by.
        scale: What all are multiplied by.
        preprocess_threads: The number of threads, each of which decodes one batch ahead.
        data_name: The name of the photos.
        label_name: The name of the labels.
        num_parts: Into how many parts the records are divided.
        part_index: Which of those parts is read, counted from 0.
        dtype: The dtype of the photos in a batch: "float32", "float16" or "float64".
        seed_aug: If given, the random changes start from this, and not from `seed`.
        random_resized_crop: Whether the crop has a random size, and a width between 3/4 and 4/3
            of its height, and is then scaled to `data_shape`.
        min_random_area: The least share of the photo that such a crop covers.
        max_rotate_angle: By how many degrees a photo may be turned. Its corners become black.
        brightness, contrast, saturation: How far a random factor for each may be from 1.
        **others: MXNet's tuning hints, such as `prefetch_buffer`, have no effect. Its further
            random changes, such as `random_h`, are refused unless they are switched off.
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
        num_parts: int = 1,
        part_index: int = 0,
        dtype: Any = "float32",
        seed_aug: int | None = None,
        random_resized_crop: bool = False,
        min_random_area: float = 1.0,
        max_rotate_angle: float = 0.0,
        brightness: float = 0.0,
        contrast: float = 0.0,
        saturation: float = 0.0,
        **others: Any,
    ) -> None:
        given = {k: v for k, v in locals().items() if k not in ("self", "__class__", "others")}
        _check_harmless(others, random_resized_crop)
        own = {name: settings_of(ImageRecordIter)[name] for name in given}
        shape = parse_settings("ImageRecordIter", own, given)["data_shape"]
        if not is_image(shape):
            raise ValueError(f"data_shape must be (1 or 3, height, width), not {data_shape}")
        check_range("pad", pad, at_least=0, at_most=1000)
        check_range("fill_value", fill_value, at_least=0, at_most=255)
        index, listing = (Path(path) if path else None for path in (path_imgidx, path_imglist))
        records = Path(path_imgrec).resolve()
        finish_writing(records.parent, records.stem)
        album, labels = scan(records, index, listing, label_width)
        rows = np.arange(len(album))[part_of(len(album), num_parts, part_index)]
        warn_of(album.notes)
        album = replace(album, pad=pad, fill_value=fill_value, mirror=mirror)
        photos = Photos.of(album, Geometry(shape, resize if resize > 0 else None))
        self._photos, self._labels = photos.subset(rows), labels[rows]
        self._augmentation = Augmentation(
            rand_crop=rand_crop and not random_resized_crop,
            rand_mirror=rand_mirror and not mirror,
            random_resized_crop=random_resized_crop,
            min_random_area=min_random_area
            if random_resized_crop
            else Augmentation.min_random_area,
            max_rotate_angle=max_rotate_angle,
            brightness=brightness,
            contrast=contrast,
            saturation=saturation,
        )
        self._dtype = np.dtype(_DTYPE.parse(np.dtype(dtype or "float32").name)).type
        if mean_img and not Path(mean_img).exists():
            save(mean_img, {"mean_img": array(_mean_of(photos))})
        mean = load_mean_image(mean_img) if mean_img else (mean_r, mean_g, mean_b)[: shape[0]]
        self._scaling = Scaling(mean, (std_r, std_g, std_b)[: shape[0]], scale)
        self._mean, self._factor = self._scaling.terms(shape)
        self._divisor, self._threads = 1 / scale, preprocess_threads
        self._names, self._epoch = (data_name, label_name), 0
        self._seed = seed if seed_aug is None else seed_aug
        super().__init__(len(rows), batch_size, shuffle, "round" if round_batch else "pad", seed)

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
        data = array((pixels - self._mean) * self._factor, cpu(), self._dtype)
        return [data], [array(self._labels[rows], cpu())]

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
        scaling, usual = self._scaling, asdict(Augmentation())
        extras = {
            "mean": any(scaling.mean) and scaling.mean,
            "std": set(scaling.std) != {1} and scaling.std,
            **{k: v for k, v in asdict(self._augmentation).items() if v != usual[k]},
        }
        return super()._loader() | {name: value for name, value in extras.items() if value}


def _check_harmless(others: Mapping[str, Any], random_resized_crop: bool) -> None:
    harmless = _SWITCHED_OFF | (_STRETCHES if random_resized_crop else {})
    for name, value in others.items():
        if name not in (*_HINTS, *harmless):
            raise MXNetTypeError(f"ImageRecordIter has no argument {name!r}")
        if (
            name in harmless
            and value is not None
            and not math.isclose(value, harmless[name], rel_tol=0.01)
        ):
            raise Unsupported(
                f"ImageRecordIter supports {name} only as {harmless[name]:.3g}, not as {value}. "
                "image.ImageIter reads the same records through any augmenters."
            )


def _mean_of(photos: Photos) -> np.ndarray:
    sums = (photos[rows].sum(axis=0) for rows in row_ranges(len(photos), _PHOTOS_AT_ONCE))
    return np.asarray(sum(sums) / len(photos))
