"""Where a training plan finds its batches."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from workbench.data.batches import made_ahead
from workbench.data.dataset import Split
from workbench.data.loaders import LOADERS
from workbench.data.photos.photos import DamagedImage
from workbench.runs.errors import RunError
from workbench.runs.manifest import Manifest
from workbench.runs.parts import class_weights
from workbench.runs.steps import steps_that_fit
from workbench.runs.streams import AUGMENTATION, stream


class Feed:
    """A plan gathers from `samples`, `labels` and `weights`. Those are the whole split if it is an
    array that needs no augmenting. Otherwise they are a stage for a few batches, which threads
    make ahead of need. Either way, a batch depends only on the seed and its step.
    """

    def __init__(self, split: Split, manifest: Manifest) -> None:
        self._x, self._config = split._x, manifest.config
        self._augmentation = LOADERS.build(self._config.loader).augmentation
        by_class = class_weights(manifest)
        self._labels = manifest.data.scaling.to_outputs(split.labels)
        self._weights = None if by_class is None else by_class[split.labels].astype(np.float32)
        self._ahead: Iterator[np.ndarray] = iter(())
        self._next_step: int | None = None
        if isinstance(self._x, np.ndarray) and not self._augmentation:
            self.samples, self.labels, self.weights = self._x, self._labels, self._weights
        else:
            size, shape = min(self._config.batch_size, len(split)), self._x.shape[1:]
            rows = np.zeros(size * steps_that_fit(size, shape), np.int64)
            self.samples = np.zeros((len(rows), *shape), self._x.dtype)
            self.labels = self._labels[rows]
            self.weights = None if self._weights is None else self._weights[rows]

    def stage(self, rest: np.ndarray, count: int, step: int) -> np.ndarray:
        """The rows of `samples` that have the first `count` of `rest`, the rows that remain of
        the epoch at `step`."""
        if self.samples is self._x:
            return rest[:count]
        size = self._config.batch_size
        steps, is_last = -(-count // size), count == len(rest)
        if step != self._next_step:
            self._ahead = self._batches(rest, step)
        self._next_step = None
        try:
            np.concatenate(list(islice(self._ahead, steps)), out=self.samples[:count])
        except DamagedImage as error:
            raise RunError(
                f"{error}. Load the data with skip_damaged=True to leave it out."
            ) from None
        self._next_step = None if is_last else step + steps
        self.labels[:count] = self._labels[rest[:count]]
        if self.weights is not None and self._weights is not None:
            self.weights[:count] = self._weights[rest[:count]]
        return np.arange(count)

    def _batches(self, rest: np.ndarray, first_step: int) -> Iterator[np.ndarray]:
        x, augmentation, config = self._x, self._augmentation, self._config

        def make(start: int) -> np.ndarray:
            generator = stream(config.seed, AUGMENTATION, first_step + start // config.batch_size)
            return augmentation.batch(x, rest[start : start + config.batch_size], generator)

        return made_ahead(make, range(0, len(rest), config.batch_size), config.threads)
