"""A split whose source may give other samples each time, as one with random transforms does."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from workbench.backend.randomness import drawing_from
from workbench.base.notes import warn
from workbench.data.batches import made_ahead, row_ranges
from workbench.data.dataset import Dataset, Split
from workbench.data.labels import as_labels, label_array
from workbench.data.preprocess.arrays import as_samples
from workbench.data.preprocess.conforming import conform, taken_in


class Reader(NamedTuple):
    """`read` gives the samples and labels of some rows. It may be called on so many `threads`."""

    read: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
    batch_size: int
    threads: int


class LiveSplit(Split):
    """As a `Split` it holds the `first` reading, which settled the shape and classes of `data`."""

    _is_fixed = False

    def __init__(self, first: Split, data: Dataset, reader: Reader) -> None:
        super().__init__(first._x, first.labels)
        self._intake, self._reader = data._intake, reader
        self._classes: list[str] = data.classes

    def _draw(
        self, rows: np.ndarray, for_batch: np.random.Generator, for_epoch: np.random.Generator
    ) -> tuple[Split, np.ndarray]:
        batch, places = self._read(rows, for_batch), np.flatnonzero(np.isin(rows, self._corrected))
        return batch._relabelled(places, self.labels[rows[places]]), np.arange(len(rows))

    def _read(self, rows: np.ndarray, generator: np.random.Generator) -> Split:
        """Those rows anew. Whatever the source draws from `nd.random` comes from `generator`."""
        with drawing_from(generator):
            x, y = self._reader.read(rows)
        size, is_bytes = self._x[rows[:1]].size, self._x.dtype == np.uint8
        if x.size != len(rows) * size or (x.dtype == np.uint8) != is_bytes:
            warn(
                "The DataLoader's batches differ in shape or dtype from its samples as one batch, "
                f"{self._x.dtype} {self._x.shape}. The run uses that one reading in their place"
            )
            return self._take(rows)
        try:
            return self._like_first(x, y)
        except ValueError as error:
            raise ValueError(f"In a new batch from the DataLoader: {error}") from None

    def _batches(self, seed: int) -> Iterator[Split]:
        """All rows anew, in order."""
        return made_ahead(
            lambda rows: self._read(rows, np.random.default_rng([seed, rows[0]])),
            row_ranges(len(self), self._reader.batch_size),
            self._reader.threads,
        )

    def _varies(self) -> bool:
        """Whether another reading differs from the first."""
        ranges = row_ranges(len(self), self._reader.batch_size)
        return any(
            batch._fingerprint != self._take(rows)._fingerprint
            for rows, batch in zip(ranges, self._batches(seed=1), strict=True)
        )

    def _like_first(self, x: np.ndarray, y: np.ndarray) -> Split:
        labels, names = as_labels(label_array(y), regression=not self._classes), []
        if self._classes:
            values, labels = np.unique(labels, return_inverse=True)
            names = values.astype(str).tolist()
        split = Split(taken_in(as_samples(x), self._intake), labels)
        return conform(split, names, self._intake.shape, self._classes, self.labels.shape[1:])
