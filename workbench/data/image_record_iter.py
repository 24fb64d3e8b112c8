"""MXNet's iterator over photos in a `.rec` file."""

from pathlib import Path
from typing import Literal

import numpy as np

from workbench.backend.arrays import Shape
from workbench.base.files import PathLike
from workbench.base.settings import check_range, parse_settings, settings_of
from workbench.data.batches import made_ahead
from workbench.data.geometry import Geometry
from workbench.data.iterators import DataIter
from workbench.eager.creation import array
from workbench.eager.ndarray import NDArray
from workbench.formats.records import read_index, read_list, read_record, unpack


class ImageRecordIter(DataIter):
    """RGB or grey photos as (pixel − mean)·scale/std, from pixels in 0 to 255.

    The shorter side is scaled to `resize` if that is set, then comes `pad`, and then a crop to
    `data_shape`. Labels in `path_imglist` replace those of the records.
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
        if len(shape) != 3 or shape[0] not in (1, 3) or min(shape) < 1:
            raise ValueError(f"data_shape must be (1 or 3, height, width), not {data_shape}")
        check_range("pad", pad, at_least=0)
        check_range("scale and each std", min(scale, std_r, std_g, std_b), above=0)
        self._path, self._geometry = Path(path_imgrec), Geometry(shape, resize, pad, fill_value)
        self._rand_crop, self._rand_mirror, self._mirror = rand_crop, rand_mirror, mirror
        levels = np.array([[mean_r, mean_g, mean_b], [std_r, std_g, std_b]], np.float32)
        self._mean, self._std = levels[:, : shape[0], None, None]
        self._divisor, self._threads = 1 / scale, preprocess_threads
        self._names = data_name, label_name
        self._offsets, self._labels = _scan(self._path, path_imgidx, path_imglist, label_width)
        self._augmenting = np.random.default_rng([seed, 1])
        last_batch = "round" if round_batch else "pad"
        super().__init__(len(self._offsets), batch_size, shuffle, last_batch, seed)

    def _shapes(self) -> tuple[dict[str, Shape], dict[str, Shape]]:
        return {self._names[0]: self._geometry.shape}, {self._names[1]: self._labels.shape[1:]}

    def _read(self, rows: np.ndarray) -> tuple[list[NDArray], list[NDArray]]:
        pixels = (self._decode(rows) - self._mean) / (self._std * self._divisor)
        return [array(pixels)], [array(self._labels[rows])]

    def _contents(self) -> tuple[np.ndarray, np.ndarray]:
        if self._rand_crop or self._rand_mirror or self._mean.any() or (self._std != 1).any():
            raise ValueError(
                "A run cannot apply an iterator's rand_crop, rand_mirror, means or stds"
            )
        return self._decode(np.arange(self.num_data)), self._labels

    def _decode(self, rows: np.ndarray) -> np.ndarray:
        draws = self._augmenting.random((len(rows), 3))
        images = np.empty((len(rows), *self._geometry.shape), np.uint8)
        orders = zip(rows, draws, strict=True)
        for i, image in enumerate(made_ahead(self._image, orders, self._threads)):
            images[i] = image
        return images

    def _image(self, order: tuple[int, np.ndarray]) -> np.ndarray:
        row, (down, across, coin) = order
        with self._path.open("rb") as file:
            file.seek(self._offsets[row])
            _, encoded = unpack(read_record(file) or b"")
        try:
            pixels = self._geometry.pixels(encoded, (down, across) if self._rand_crop else None)
        except (OSError, SyntaxError) as error:  # Pillow raises either
            raise ValueError(
                f"Record {row} of {self._path} is no readable image: {error}"
            ) from None
        return pixels[..., ::-1] if self._mirror or (self._rand_mirror and coin < 0.5) else pixels


def _scan(
    path: Path, index: PathLike | None, listing: PathLike | None, width: int
) -> tuple[list[int], np.ndarray]:
    """The records' offsets and labels."""
    listed = read_list(Path(listing)) if listing else None
    indexed = set(read_index(Path(index)).values()) if index else None
    offsets, labels, offset = [], [], 0
    with path.open("rb") as file:
        while (record := read_record(file)) is not None:
            header, _ = unpack(record)
            if listed is not None and header.id not in listed:
                raise ValueError(f"{listing} has no line for the record with id {header.id}")
            label = np.ravel(header.label if listed is None else listed[header.id])
            if len(label) != width:
                raise ValueError(
                    f"Record {header.id} has {len(label)} labels, but label_width is {width}"
                )
            if indexed is None or offset in indexed:
                offsets.append(offset)
                labels.append(label.copy())
            offset = file.tell()
    if indexed is not None and len(indexed) != len(offsets):
        raise ValueError(f"{index} is not the index of {path}")
    if not offsets:
        raise ValueError(f"{path} holds no records")
    return offsets, np.array(labels, np.float32).reshape(-1, *[width] * (width > 1))
