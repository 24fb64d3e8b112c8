"""Where a training plan finds its batches."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.devices import Device, zeros_on
from workbench.backend.transfers import to_device, write
from workbench.data.batches import made_ahead
from workbench.data.dataset import Split
from workbench.data.loaders import LOADERS
from workbench.data.photos.photos import DamagedImage
from workbench.runs.errors import RunError
from workbench.runs.manifest import Manifest
from workbench.runs.parts import class_weights
from workbench.runs.residents import resident
from workbench.runs.steps import Stock, steps_that_fit
from workbench.runs.streams import AUGMENTATION, stream


class Feed:
    """Each device's stock is the whole split, if that is an array that fits beside `reserved`
    bytes and needs no augmenting. Otherwise it is a stage for a few batches, which threads make
    ahead of need. Either way, a batch depends only on the seed and its step.
    """

    def __init__(self, split: Split, manifest: Manifest, reserved: float) -> None:
        self._x, self._config = split._x, manifest.config
        self._augmentation = LOADERS.build(self._config.loader).augmentation
        by_class = class_weights(manifest)
        self._labels = manifest.data.scaling.to_outputs(split.labels)
        self._weights = None if by_class is None else by_class[split.labels].astype(np.float32)
        self._ahead: Iterator[np.ndarray] = iter(())
        self._rest: Array = None  # on the first device, the rows of its stock that come next
        self._next_step: int | None = None
        devices = dict.fromkeys(self._config.devices)
        wholes = {} if self._augmentation else {d: resident(self._x, d, reserved) for d in devices}
        self._wholes = wholes if all(wholes.values()) else {}
        self.stocks = {device: self._stock(device) for device in devices}

    def stage(self, rest: np.ndarray, count: int, step: int) -> Array:
        """The rows of the stocks that have the first `count` of `rest`, the rows that remain of
        the epoch at `step`."""
        follows, self._next_step = step == self._next_step, None
        if self._wholes:
            order = self._rest if follows else to_device(rest, self._config.devices[0])
            rows, self._rest = order[:count], order[count:]
        else:
            self._ahead = self._ahead if follows else self._batches(rest, step)
            self._fill_stages(rest[:count])
            rows = self._rest[:count]
        self._next_step = None if count == len(rest) else step + count // self._config.batch_size
        return rows

    def _stock(self, device: Device) -> Stock:
        labels, weights = self._labels, self._weights
        if whole := self._wholes.get(device):
            samples = whole.array
        else:
            size, shape = min(self._config.batch_size, len(labels)), self._x.shape[1:]
            rows = np.zeros(size * steps_that_fit(size, shape), np.int64)
            samples = zeros_on(device, (len(rows), *shape), self._x.dtype)
            labels, weights = labels[rows], None if weights is None else weights[rows]
            self._rest = to_device(np.arange(len(rows)), self._config.devices[0])
        weights = None if weights is None else to_device(weights, device)
        return Stock(samples, to_device(labels, device), weights)

    def _fill_stages(self, rows: np.ndarray) -> None:
        """A GPU gets its copy through pinned memory, while it is still busy with earlier steps."""
        size = self._config.batch_size
        try:
            batches = list(islice(self._ahead, -(-len(rows) // size)))
        except DamagedImage as error:
            raise RunError(
                f"{error}. Load the data with skip_damaged=True to leave it out."
            ) from None
        for stock in self.stocks.values():
            for number, batch in enumerate(batches):
                write(stock.samples[number * size :][: len(batch)], batch)
            write(stock.labels[: len(rows)], self._labels[rows])
            if stock.weights is not None and self._weights is not None:
                write(stock.weights[: len(rows)], self._weights[rows])

    def _batches(self, rest: np.ndarray, first_step: int) -> Iterator[np.ndarray]:
        x, augmentation, config = self._x, self._augmentation, self._config

        def make(start: int) -> np.ndarray:
            generator = stream(config.seed, AUGMENTATION, first_step + start // config.batch_size)
            return augmentation.batch(x, rest[start : start + config.batch_size], generator)

        return made_ahead(make, range(0, len(rest), config.batch_size), config.threads)
