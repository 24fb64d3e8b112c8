"""How a run draws batches from a dataset. Each loader behaves like the iterator of its name."""

import math
from typing import Literal

import numpy as np

from workbench.backend.arrays import Shape
from workbench.base.registry import Registry
from workbench.base.settings import check_range

LastBatch = Literal["keep", "discard"]

LOADERS: Registry["Loader"] = Registry("iterator")


@LOADERS.named("NDArrayIter")
class Loader:
    """Any samples. Bytes are divided by 255 and other numbers by 1, unless divide_by is set."""

    _byte_divisor = 255

    def __init__(
        self,
        shuffle: bool = True,
        last_batch: LastBatch = "keep",
        flat: bool = False,
        divide_by: float | None = None,
    ) -> None:
        check_range("divide_by", divide_by, above=0)
        self._shuffle, self._last_batch = shuffle, last_batch
        self._flat, self._divide_by = flat, divide_by

    def input_shape(self, sample_shape: Shape) -> Shape:
        """The shape in which the network gets one sample."""
        return (math.prod(sample_shape),) if self._flat else sample_shape

    def scale(self, dtype: np.dtype) -> float:
        """What raw values are multiplied by."""
        return 1 / (self._divide_by or (self._byte_divisor if dtype == np.uint8 else 1))

    def samples_per_epoch(self, count: int, batch_size: int) -> int:
        if self._last_batch == "keep":
            return count
        if count < batch_size:
            raise ValueError(
                f"Discarding the last batch of {batch_size} leaves none of {count} samples"
            )
        return count - count % batch_size

    def order(self, count: int, generator: np.random.Generator) -> np.ndarray:
        return generator.permutation(count) if self._shuffle else np.arange(count)


@LOADERS.named("MNISTIter")
class MNISTLoader(Loader):
    """MXNet's MNIST reader: bytes are divided by 256, and flat makes each image one row."""

    _byte_divisor = 256

    def __init__(
        self, shuffle: bool = True, last_batch: LastBatch = "keep", flat: bool = False
    ) -> None:
        super().__init__(shuffle, last_batch, flat)


@LOADERS.named("CSVIter")
class CSVLoader(Loader):
    """MXNet's CSV example: rows in their own order, with bytes divided by 256."""

    _byte_divisor = 256

    def __init__(self, shuffle: bool = False, last_batch: LastBatch = "keep") -> None:
        super().__init__(shuffle, last_batch, flat=True)


@LOADERS.named("ImageRecordIter")
class ImageRecordLoader(Loader):
    """MXNet's reader of photos: pixels keep their range of 0 to 255."""

    _byte_divisor = 1

    def __init__(self, shuffle: bool = True, last_batch: LastBatch = "keep") -> None:
        super().__init__(shuffle, last_batch)
