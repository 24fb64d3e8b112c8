"""The order in which a `DataLoader` takes its samples."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, Literal

from workbench.backend.randomness import shared_generator
from workbench.base.settings import check_range, settings_of

__all__ = ["BatchSampler", "RandomSampler", "Sampler", "SequentialSampler"]


class Sampler:
    """The numbers of the samples in one pass. Subclass it and write `__iter__` and `__len__`."""

    def __iter__(self) -> Iterator[Any]:
        raise NotImplementedError(f"{type(self).__name__} needs an __iter__ method")

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} needs a __len__ method")


class SequentialSampler(Sampler):
    """Numbers in order.

    Args:
        length: How many there are.
        start: The first.
    """

    def __init__(self, length: int, start: int = 0) -> None:
        self._rows = range(start, start + length)

    def __iter__(self) -> Iterator[int]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)


class RandomSampler(Sampler):
    """The numbers from 0 in a new order each time, which follows `random.seed`.

    Args:
        length: How many there are.
    """

    def __init__(self, length: int) -> None:
        self._length = length

    def __iter__(self) -> Iterator[int]:
        rows: list[int] = shared_generator().permutation(self._length).tolist()
        return iter(rows)

    def __len__(self) -> int:
        return self._length


class BatchSampler(Sampler):
    """Another sampler's numbers, in a list for each batch.

    Args:
        sampler: The one that gives the numbers.
        batch_size: The length of a list.
        last_batch: Whether a short last one is kept, dropped ("discard") or held for the next pass
            ("rollover").

    Examples:
        >>> list(wb.gluon.data.BatchSampler(range(5), 2, "discard"))
        [[0, 1], [2, 3]]
    """

    def __init__(
        self,
        sampler: Any,
        batch_size: int,
        last_batch: Literal["keep", "discard", "rollover"] = "keep",
    ) -> None:
        check_range("batch_size", batch_size, at_least=1)
        self._sampler, self._batch_size = sampler, batch_size
        self._last_batch = settings_of(BatchSampler)["last_batch"].parse(last_batch)
        self._held: list[Any] = []

    def __iter__(self) -> Iterator[list[Any]]:
        rows, self._held = chain(self._held, iter(self._sampler)), []
        return self._batches(rows)

    def __len__(self) -> int:
        full, rest = divmod(len(self._sampler) + len(self._held), self._batch_size)
        return full + (rest > 0 and self._last_batch == "keep")

    def _batches(self, rows: Iterator[Any]) -> Iterator[list[Any]]:
        while len(batch := list(islice(rows, self._batch_size))) == self._batch_size:
            yield batch
        if batch and self._last_batch == "keep":
            yield batch
        elif self._last_batch == "rollover":
            self._held = batch
