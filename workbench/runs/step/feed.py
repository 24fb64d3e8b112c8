"""Where a training plan finds its batches."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.devices import Device, zeros_on
from workbench.backend.transfers import to_device, write
from workbench.data.batches import made_ahead
from workbench.data.dataset import Split
from workbench.data.iterators.live import LiveSplit
from workbench.data.iterators.loaders import LOADERS
from workbench.data.photos.photos import DamagedImage
from workbench.runs.errors import RunError
from workbench.runs.model.parts import class_weights
from workbench.runs.state.manifest import Manifest
from workbench.runs.state.rng import AUGMENTATION, stream
from workbench.runs.step.compiled_step import Stock, steps_that_fit
from workbench.runs.step.residents import resident


class Batches(NamedTuple):
    """The next `count` batches of `size` rows, after `step` steps."""

    rest: np.ndarray  # all the rows that remain of the epoch, so that they can be made ahead
    size: int
    count: int  # type: ignore[assignment]
    step: int


class _Batch(NamedTuple):
    samples: np.ndarray
    labels: np.ndarray


class Feed:
    """Each device's stock is the whole split, if that is an array that fits beside `reserved`
    bytes and is the same in each epoch. Otherwise it is a stage for a few batches, which threads
    make ahead of need. Either way, what the run draws for a batch depends only on the seed and
    its step.
    """

    def __init__(self, split: Split, manifest: Manifest, reserved: float) -> None:
        self._split, self._config, self._scaling = split, manifest.config, manifest.data.scaling
        self._augmentation = LOADERS.build(self._config.loader).augmentation
        self._class_weights = class_weights(manifest)
        self._ahead: Iterator[_Batch] = iter(())
        self._rest: Array = None  # on the first device, the rows of its stock that come next
        self._next_step: int | None = None
        devices = dict.fromkeys(self._config.devices)
        changes = self._augmentation or isinstance(split, LiveSplit)
        wholes = {} if changes else {d: resident(split._x, d, reserved) for d in devices}
        self._wholes = wholes if all(wholes.values()) else {}
        self.stocks = {device: self._stock(device) for device in devices}

    def stage(self, rest: np.ndarray, count: int, step: int) -> tuple[Array, np.ndarray]:
        """The rows of the stocks that have the first `count` of `rest`, the rows that remain of
        the epoch at `step`; and their labels."""
        follows, self._next_step = step == self._next_step, None
        if self._wholes:
            order = self._rest if follows else to_device(rest, self._config.devices[0])
            rows, self._rest = order[:count], order[count:]
            labels = self._split.labels[rest[:count]]
        else:
            self._ahead = self._ahead if follows else self._batches(rest, step)
            rows, labels = self._rest[:count], self._fill_stages(count)
        self._next_step = None if count == len(rest) else step + count // self._config.batch_size
        return rows, labels

    def _stock(self, device: Device) -> Stock:
        x, labels = self._split._x, self._split.labels
        if whole := self._wholes.get(device):
            samples = whole.array
        else:
            size = min(self._config.batch_size, len(labels))
            rows = np.zeros(size * steps_that_fit(size, x.shape[1:]), np.int64)
            samples, labels = zeros_on(device, (len(rows), *x.shape[1:]), x.dtype), labels[rows]
            self._rest = to_device(np.arange(len(rows)), self._config.devices[0])
        outputs, weights = self._outputs_and_weights(labels)
        weights = None if weights is None else to_device(weights, device)
        return Stock(samples, to_device(outputs, device), weights)

    def _outputs_and_weights(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        by_class = self._class_weights
        weights = None if by_class is None else by_class[labels].astype(np.float32)
        return self._scaling.to_outputs(labels), weights

    def _fill_stages(self, count: int) -> np.ndarray:
        """Returns the labels. A GPU gets its copy through pinned memory, while it is still busy
        with earlier steps."""
        size = self._config.batch_size
        try:
            batches = list(islice(self._ahead, -(-count // size)))
        except DamagedImage as error:
            raise RunError(
                f"{error}. Load the data with skip_damaged=True to leave it out."
            ) from None
        labels = np.concatenate([batch.labels for batch in batches])
        outputs, weights = self._outputs_and_weights(labels)
        for stock in self.stocks.values():
            for number, (samples, _) in enumerate(batches):
                write(stock.samples[number * size :][: len(samples)], samples)
            write(stock.labels[:count], outputs)
            if weights is not None:
                write(stock.weights[:count], weights)
        return labels

    def _batches(self, rest: np.ndarray, first_step: int) -> Iterator[_Batch]:
        split, augmentation, config = self._split, self._augmentation, self._config

        def make(start: int) -> _Batch:
            generator = stream(config.seed, AUGMENTATION, first_step + start // config.batch_size)
            source, rows = split, rest[start : start + config.batch_size]
            if isinstance(split, LiveSplit):
                source, rows = split._read(rows, generator), np.arange(len(rows))
            return _Batch(augmentation.batch(source._x, rows, generator), source.labels[rows])

        threads = split._reader.threads if isinstance(split, LiveSplit) else config.threads
        return made_ahead(make, range(0, len(rest), config.batch_size), threads)
