"""From raw values to those that a network sees, and back from its outputs to targets."""

import math
from dataclasses import dataclass, replace

import numpy as np

from workbench.backend.arrays import Shape
from workbench.base.settings import Levels, check_range
from workbench.data.batches import row_ranges
from workbench.data.dataset import Dataset, Samples

_CHUNK_VALUES = 1 << 22
_MOST_PHOTOS = 2000


@dataclass(frozen=True)
class Scaling:
    """A network sees (x − mean)·scale/std, and a target is its output·target_std + target_mean.

    `mean` and `std` each have one number, one for each channel, or one for each value. If it
    `covers_targets`, as for an autoencoder, those are scaled just as the input is.
    """

    mean: Levels = (0.0,)
    std: Levels = (1.0,)
    scale: float = 1.0
    target_mean: float = 0.0
    target_std: float = 1.0
    covers_targets: bool = False

    def __post_init__(self) -> None:
        check_range("scale", self.scale, above=0)
        check_range("Each std", min(self.std, default=0), above=0)

    @property
    def is_one_factor(self) -> bool:
        return not any(self.mean) and set(self.std) == {1}

    def terms(self, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
        """What to subtract from a sample of `shape`, and then what to multiply it by."""
        self.check_shape(shape)
        return self._terms_for(shape)

    def check_shape(self, shape: Shape) -> None:
        for name, levels in (("mean", self.mean), ("std", self.std)):
            if len(levels) not in (1, shape[0], math.prod(shape)):
                raise ValueError(
                    f"The {name} has {len(levels):,} numbers, but a sample has shape {shape}"
                )

    def check_units(self, dtype: np.dtype) -> None:
        if dtype == np.uint8 and all(0 < level < 1 for level in self.mean):
            raise ValueError(
                f"The mean {self.mean} is subtracted from pixels that go up to 255. If it is meant "
                "for pixels from 0 to 1, multiply mean and std by 255, and leave the scale at 1"
            )

    def to_outputs(self, targets: np.ndarray) -> np.ndarray:
        if self.covers_targets:
            mean, factor = self._terms_for(targets.shape[1:])
            return np.asarray((targets - mean) * factor)
        return np.asarray((targets - self.target_mean) / self.target_std, np.float32)

    def to_targets(self, outputs: np.ndarray) -> np.ndarray:
        if self.covers_targets:
            mean, factor = self._terms_for(outputs.shape[1:])
            return np.asarray(outputs / factor + mean)
        is_plain = (self.target_mean, self.target_std) == (0, 1)
        return outputs if is_plain else outputs * self.target_std + self.target_mean

    def _terms_for(self, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
        """Of a sample's values in any shape."""
        mean, std = (
            np.repeat(levels, math.prod(shape) // len(levels)).reshape(shape)
            for levels in (self.mean, self.std)
        )
        return mean.astype(np.float32), (self.scale / std).astype(np.float32)


def standardizing(data: Dataset) -> Scaling:
    """Gives each feature or channel of the training split, and any targets, mean 0 and standard
    deviation 1. A table's features that are 0 or 1, sines or cosines stay as they are."""
    if data._schema and data._schema.series:
        return _of_windows(data)
    mean, std = _moments(data.train._x)
    is_measured = data._schema.measured() if data._schema and not data._schema.has_pixels else True
    mean, std = np.where(is_measured, mean, 0), np.where(is_measured & (std > 0), std, 1)
    scaling = Scaling(tuple(mean.tolist()), tuple(std.tolist()))
    if data.classes or data._bound_task.form != "labels":
        return scaling
    targets = data.train.labels.astype(np.float64)
    return replace(scaling, target_mean=float(targets.mean()), target_std=float(targets.std()) or 1)


def _of_windows(data: Dataset) -> Scaling:
    """Alike at each step. The targets are scaled as the first feature is: their own past."""
    assert data._schema is not None
    (mean, std), is_measured = _moments(data.train._x[:, -1]), data._schema.measured()  # type: ignore[index]
    mean, std = np.where(is_measured, mean, 0), np.where(is_measured & (std > 0), std, 1)
    means, stds = (tuple(levels.tolist()) * data.shape[0] for levels in (mean, std))
    return Scaling(means, stds, target_mean=means[0], target_std=stds[0])


def _moments(x: Samples) -> tuple[np.ndarray, np.ndarray]:
    """Along the first axis of a sample. Of photos, evenly spaced ones stand for all."""
    count = len(x) if isinstance(x, np.ndarray) else min(len(x), _MOST_PHOTOS)
    rows, size = np.arange(count) * len(x) // count, math.prod(x.shape[1:])
    # Measuring from a sample keeps the variance exact where it is tiny beside the mean.
    origin = x[rows[:1]].reshape(x.shape[1], -1)[:, :1].astype(np.float64)
    sums = np.zeros((2, x.shape[1]))
    for chunk in row_ranges(count, max(1, _CHUNK_VALUES // size)):
        values = x[rows[chunk]].reshape(len(chunk), x.shape[1], -1) - origin
        sums += values.sum(axis=(0, 2)), np.square(values).sum(axis=(0, 2))
    mean, square = sums / (count * size / x.shape[1])
    return origin[:, 0] + mean, np.sqrt((square - mean**2).clip(0))
