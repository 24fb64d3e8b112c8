"""How a run draws batches from a dataset. Each loader behaves like the iterator of its name."""

import math
from dataclasses import fields, replace
from typing import Any, Literal

import numpy as np

from workbench.backend.arrays import Shape
from workbench.base.notes import Caution
from workbench.base.registry import Registry
from workbench.base.settings import Levels, Setting, check_range
from workbench.data.dataset import Dataset, largest_value
from workbench.data.photos.augmentation import Augmentation
from workbench.data.photos.geometry import FEWEST_PIXELS
from workbench.data.preprocess.inputs import Input
from workbench.data.preprocess.scaling import Scaling, standardizing

LastBatch = Literal["keep", "discard"]

LOADERS: Registry["Loader"] = Registry("iterator")

_DARKEST_WHITE = 64


@LOADERS.named("NDArrayIter")
class Loader:
    """Any samples. Bytes are divided by 255, and tables are standardized."""

    _byte_divisor = 255

    def __init__(
        self,
        shuffle: bool = True,
        last_batch: LastBatch = "keep",
        flat: bool = False,
        divide_by: float | None = None,
        mean: Levels | None = None,
        std: Levels | None = None,
        standardize: Literal["tables", "always", "never"] = "tables",
        pad: int = 0,
        rand_crop: bool = False,
        rand_mirror: bool = False,
        random_resized_crop: bool = False,
        min_random_area: float = Augmentation.min_random_area,
        max_rotate_angle: float = 0.0,
        brightness: float = 0.0,
        contrast: float = 0.0,
        saturation: float = 0.0,
        mixup: float = 0.0,
    ) -> None:
        given = locals()
        check_range("divide_by", divide_by, above=0)
        self._shuffle, self._last_batch, self._flat = shuffle, last_batch, flat
        self._divide_by, self._mean, self._std = divide_by, mean, std
        self._standardize = standardize
        self.augmentation = Augmentation(**{f.name: given[f.name] for f in fields(Augmentation)})
        if standardize == "always" and self._has_numbers:
            raise ValueError('standardize="always" replaces divide_by, mean and std; give one only')

    @property
    def states_scaling(self) -> bool:
        """Whether the user has said how to scale, by a setting or by the choice of loader."""
        return self._has_numbers or self._standardize != "tables" or type(self) is not Loader

    def input_shape(self, sample_shape: Shape) -> Shape:
        """The shape in which the network gets one sample."""
        return (math.prod(sample_shape),) if self._flat else sample_shape

    def scaling(self, data: Dataset) -> Scaling:
        is_table = data._schema is not None and not data._schema.has_pixels
        is_usual = self._standardize == "tables" and is_table and not self._has_numbers
        if is_usual or self._standardize == "always":
            return standardizing(data)
        dtype = data.train._x.dtype
        usual = self._byte_divisor if dtype == np.uint8 and not self._has_numbers else 1
        given: dict[str, Any] = {"mean": self._mean, "std": self._std}
        scaling = Scaling(scale=1 / (self._divide_by or usual))
        scaling = replace(scaling, **{name: levels for name, levels in given.items() if levels})
        scaling.check_units(dtype)
        return scaling

    def inputs(self, data: Dataset, main_scaling: Scaling) -> dict[str, Input]:
        """Of its settings, only `standardize` reaches beyond the main input."""
        usual = Loader(standardize=self._standardize)
        inputs = {
            name: Input(intake, intake.shape, usual.scaling(data._only(name)))
            for name, intake in data._intakes.items()
            if name != data.train._main
        }
        inputs[data.train._main] = Input(data._intake, self.input_shape(data.shape), main_scaling)
        return {name: inputs[name] for name in data.inputs}

    def doubts(self, data: Dataset) -> list[str]:
        """Of bytes that would be scaled as pixels are, but hardly are any."""
        if self.states_scaling or data.train._x.dtype != np.uint8:
            return []
        size, largest = math.prod(data.shape), largest_value(data.train._x)
        is_square = any(channels * math.isqrt(size // channels) ** 2 == size for channels in (1, 3))
        may_be_pixels = len(data.shape) > 1 or (size >= FEWEST_PIXELS and is_square)
        if may_be_pixels and not 0 < largest < _DARKEST_WHITE:
            return []
        return [
            Caution(
                f"Check the samples: as uint8 they are divided by 255, like pixels, but they have "
                f"shape {data.shape} and reach {largest:g}. To keep them, give "
                'loader={"divide_by": 1} or another dtype.'
            )
        ]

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

    @property
    def _has_numbers(self) -> bool:
        return bool(self._divide_by or self._mean or self._std)


@LOADERS.named("MNISTIter")
class MNISTLoader(Loader):
    """MXNet's MNIST reader: bytes are divided by 256, and flat makes each image one row."""

    _byte_divisor = 256


@LOADERS.named("CSVIter")
class CSVLoader(Loader):
    """MXNet's CSV example: rows in their own order, with bytes divided by 256."""

    _byte_divisor = 256

    def __init__(self, shuffle: bool = False, flat: bool = True, **settings: Any) -> None:
        super().__init__(shuffle, flat=flat, **settings)


@LOADERS.named("ImageRecordIter")
class ImageRecordLoader(Loader):
    """MXNet's reader of photos: pixels keep their range of 0 to 255."""

    _byte_divisor = 1


def augmented(data: Dataset, loader: Any, count: int = 8, seed: int = 0) -> tuple[Any, np.ndarray]:
    """A preview of `count` training samples and their labels, changed at random as the `loader` of
    a run would change them. They are as from `data.train.arrays`.

    Args:
        data: The dataset.
        loader: A loader's name or its settings, as `Run` takes them.
        count: The number of samples.
        seed: Another one gives other changes.
    """
    check_range("count", count := Setting("count", int).parse(count), at_least=1)
    settings = {"name": loader} if isinstance(loader, str) else dict(loader or {})
    augmentation = LOADERS.build({"name": "NDArrayIter"} | settings).augmentation
    augmentation.check(data.train._x)
    rows = np.linspace(0, len(data.train) - 1, min(count, len(data.train))).astype(np.int64)
    moves_labels = data._bound_task.targets_lie_over_inputs
    return data.train._batch(rows, augmentation, np.random.default_rng(seed), moves_labels).arrays()
