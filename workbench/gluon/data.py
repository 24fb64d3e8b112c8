"""Datasets that are indexed by sample, and the loader that batches them."""

from collections.abc import Callable, Iterator
from typing import Any, Literal

import numpy as np

from workbench.backend.randomness import drawing_from, shared_generator
from workbench.backend.transfers import to_host
from workbench.base.registry import Spec
from workbench.base.settings import check_range, settings_of
from workbench.data.batches import made_ahead
from workbench.data.iterators.live import Reader
from workbench.eager.creation import array
from workbench.eager.ndarray import NDArray

__all__ = ["ArrayDataset", "DataLoader", "Dataset"]


class Dataset:
    """Subclass it and write `__getitem__` and `__len__`."""

    def __getitem__(self, index: int) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a __getitem__ method")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} needs a __len__ method")


class ArrayDataset(Dataset):
    """Sample i is row i of each array."""

    def __init__(self, *args: Any) -> None:
        if len(lengths := {len(values) for values in args}) != 1:
            raise ValueError(f"Give arrays with one number of rows, not {sorted(lengths)}")
        # A row of a vector is a number, so that a batch of labels is a vector again.
        self._arrays = [a.asnumpy() if isinstance(a, NDArray) and a.ndim == 1 else a for a in args]

    def __getitem__(self, index: Any) -> Any:
        rows = tuple(values[index] for values in self._arrays)
        return rows if len(rows) > 1 else rows[0]

    def __len__(self) -> int:
        return len(self._arrays[0])


class DataLoader:
    """Batches of NDArrays that keep their dtype. A short last batch is kept, dropped ("discard")
    or held for the next pass ("rollover"). `num_workers` threads make batches ahead."""

    def __init__(
        self,
        dataset: Any,
        batch_size: int,
        shuffle: bool = False,
        *,
        last_batch: Literal["keep", "discard", "rollover"] | None = None,
        batchify_fn: Callable[[list[Any]], Any] | None = None,
        num_workers: int = 0,
    ) -> None:
        check_range("batch_size", batch_size, at_least=1)
        check_range("num_workers", num_workers, at_least=0)
        self._dataset, self.batch_size, self._shuffle = dataset, batch_size, shuffle
        self._last_batch = settings_of(DataLoader)["last_batch"].parse(last_batch) or "keep"
        self._batchify, self._workers = batchify_fn, num_workers
        self._held = np.zeros(0, np.int64)

    def __iter__(self) -> Iterator[Any]:
        count, end = len(self._dataset), len(self) * self.batch_size
        order = shared_generator().permutation(count) if self._shuffle else np.arange(count)
        order = np.append(self._held, order)
        if self._last_batch == "rollover":
            self._held = order[end:]
        batches = (order[start:][: self.batch_size] for start in range(0, end, self.batch_size))
        return made_ahead(self._batch, batches, self._workers)

    def __len__(self) -> int:
        full, rest = divmod(len(self._dataset) + len(self._held), self.batch_size)
        return full + (rest > 0 and self._last_batch == "keep")

    def _batch(self, rows: np.ndarray) -> Any:
        return (self._batchify or _stack)([self._dataset[row] for row in rows.tolist()])

    def _contents(self) -> tuple[np.ndarray, np.ndarray]:
        """The samples and labels, for a run."""
        with drawing_from(np.random.default_rng(0)):  # so that a reopened run finds the same
            return self._pairs(np.arange(len(self._dataset)))

    def _reader(self) -> Reader | None:
        """How a run reads the samples again, unless they would be the same."""
        if self._batchify is None and _is_stored(self._dataset):
            return None
        return Reader(self._pairs, self.batch_size, self._workers)

    def _pairs(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        batch = self._batch(rows)
        if isinstance(batch, NDArray) or len(batch) != 2:
            raise ValueError("A run needs a DataLoader whose samples are (data, label) pairs")
        return to_host(batch[0]), to_host(batch[1])

    def _loader(self) -> Spec:
        """The loader with which a run draws the same kind of batches."""
        last_batch = "discard" if self._last_batch == "discard" else "keep"
        return {"shuffle": self._shuffle, "last_batch": last_batch, "divide_by": 1}


def _is_stored(samples: Any) -> bool:
    """Whether indexing only looks values up, and runs none of the user's code."""
    if type(samples).__getitem__ is ArrayDataset.__getitem__:
        return all(map(_is_stored, samples._arrays))
    is_array = hasattr(samples, "__array__") and not isinstance(samples, Dataset)
    return is_array or type(samples) in (list, tuple, range)


def _stack(samples: list[Any]) -> Any:
    if isinstance(samples[0], tuple):
        return [_stack(list(column)) for column in zip(*samples, strict=True)]
    values = np.array([to_host(sample) for sample in samples])
    return array(values, dtype=values.dtype)
