"""Datasets that are indexed by sample, and the loader that batches them."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal

import numpy as np

from workbench.backend.randomness import drawing_from
from workbench.backend.transfers import to_host
from workbench.base.registry import Spec
from workbench.base.settings import check_range
from workbench.data.batches import made_ahead
from workbench.data.iterators.live import Reader
from workbench.eager.creation import array
from workbench.eager.ndarray import NDArray
from workbench.gluon.sampler import BatchSampler, RandomSampler, Sampler, SequentialSampler

__all__ = [
    "ArrayDataset",
    "BatchSampler",
    "DataLoader",
    "Dataset",
    "RandomSampler",
    "Sampler",
    "SequentialSampler",
]


class Dataset:
    """Samples by number. Subclass it and write `__getitem__` and `__len__`."""

    def __getitem__(self, index: int) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a __getitem__ method")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} needs a __len__ method")


class ArrayDataset(Dataset):
    """Sample i is row i of each array.

    Args:
        *args: Arrays, lists or datasets of one length, such as the inputs and the labels.
    """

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
    """A dataset in batches of NDArrays, which keep their dtype. Each `for` loop is one pass.

    Args:
        dataset: A `Dataset`, or anything else that has a length and can be indexed.
        batch_size: The number of samples in a batch.
        shuffle: Whether each pass takes the samples in a new random order.
        sampler: The numbers of the samples in each pass, in place of `shuffle`.
        last_batch: Whether a short last batch is kept, which is the default, dropped ("discard")
            or held for the next pass ("rollover").
        batch_sampler: The numbers of the samples in each batch, in place of the four above.
        batchify_fn: Turns a list of samples into a batch. By default they are stacked.
        num_workers: The number of threads that make batches ahead.
        pin_memory, pin_device_id, prefetch, thread_pool, timeout, auto_reload: They tune MXNet's
            worker processes, and have no effect here.

    Examples:
        >>> dataset = wb.gluon.data.ArrayDataset(np.ones((5, 3), "float32"), np.arange(5))
        >>> [y.tolist() for x, y in wb.gluon.data.DataLoader(dataset, batch_size=2)]
        [[0, 1], [2, 3], [4]]
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = None,
        shuffle: bool = False,
        sampler: Any = None,
        last_batch: Literal["keep", "discard", "rollover"] | None = None,
        batch_sampler: Any = None,
        batchify_fn: Callable[[list[Any]], Any] | None = None,
        num_workers: int = 0,
        pin_memory: bool = False,
        pin_device_id: int = 0,
        prefetch: int | None = None,
        thread_pool: bool = False,
        timeout: float = 120,
        auto_reload: bool = False,
    ) -> None:
        check_range("num_workers", num_workers, at_least=0)
        if shuffle and sampler is not None:
            raise ValueError("A sampler sets the order itself, so leave out shuffle")
        self._is_sampled = sampler is not None or batch_sampler is not None
        if batch_sampler is None:
            if batch_size is None:
                raise TypeError("A DataLoader needs a batch_size or a batch_sampler")
            if sampler is None:
                sampler = _WholePass(dataset, shuffle)
            batch_sampler = BatchSampler(sampler, batch_size, last_batch or "keep")
        elif shuffle or any(given is not None for given in (batch_size, sampler, last_batch)):
            raise ValueError(
                "A batch_sampler makes the batches itself, so leave out batch_size, shuffle, "
                "sampler and last_batch"
            )
        self._dataset, self._batch_sampler, self.batch_size = dataset, batch_sampler, batch_size
        self._shuffle, self._last_batch = shuffle, last_batch
        self._batchify, self._workers = batchify_fn, num_workers

    def __iter__(self) -> Iterator[Any]:
        return made_ahead(self._batch, iter(self._batch_sampler), self._workers)

    def __len__(self) -> int:
        return len(self._batch_sampler)

    def _batch(self, rows: Iterable[Any]) -> Any:
        return (self._batchify or default_batchify_fn)([self._dataset[row] for row in rows])

    def _contents(self) -> tuple[np.ndarray, np.ndarray]:
        """The samples and labels, for a run."""
        if self._is_sampled:
            raise ValueError(
                "A run draws its own batches, so it cannot follow a DataLoader's sampler. Give it "
                "a loader without one; dataset.sample(sampler) keeps the same samples."
            )
        with drawing_from(np.random.default_rng(0)):  # so that a reopened run finds the same
            return self._pairs(np.arange(len(self._dataset)))

    def _reader(self) -> Reader | None:
        """How a run reads the samples again, unless they would be the same."""
        if self._batchify is None and _is_stored(self._dataset):
            return None
        return Reader(self._pairs, self._batch_sampler._batch_size, self._workers)

    def _pairs(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        batch = self._batch(rows.tolist())
        if isinstance(batch, NDArray) or len(batch) != 2:
            raise ValueError("A run needs a DataLoader whose samples are (data, label) pairs")
        return to_host(batch[0]), to_host(batch[1])

    def _loader(self) -> Spec:
        """The loader with which a run draws the same kind of batches."""
        last_batch = "discard" if self._last_batch == "discard" else "keep"
        return {"shuffle": self._shuffle, "last_batch": last_batch, "divide_by": 1}


class _WholePass(Sampler):
    """Every sample that the dataset has when a pass begins."""

    def __init__(self, dataset: Any, shuffle: bool) -> None:
        self._dataset, self._kind = dataset, RandomSampler if shuffle else SequentialSampler

    def __iter__(self) -> Iterator[int]:
        return iter(self._kind(len(self)))

    def __len__(self) -> int:
        return len(self._dataset)


def _is_stored(samples: Any) -> bool:
    """Whether indexing only looks values up, and runs none of the user's code."""
    if type(samples).__getitem__ is ArrayDataset.__getitem__:
        return all(map(_is_stored, samples._arrays))
    is_array = hasattr(samples, "__array__") and not isinstance(samples, Dataset)
    return is_array or type(samples) in (list, tuple, range)


def default_batchify_fn(data: list[Any]) -> Any:
    """Stack samples into one NDArray, or if they are tuples into one for each of their parts.

    Args:
        data: The samples of a batch.
    """
    if isinstance(data[0], tuple):
        return [default_batchify_fn(list(column)) for column in zip(*data, strict=True)]
    values = np.array([to_host(sample) for sample in data])
    return array(values, dtype=values.dtype)
