"""Datasets that are made from other datasets, from a list or from a `.rec` file."""

import functools
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from workbench.base.files import PathLike
from workbench.base.settings import check_range
from workbench.compat.namespaces import add, adds_to
from workbench.formats.records import read_index, read_record
from workbench.gluon import data, sampler
from workbench.gluon.data import ArrayDataset, Dataset

__all__ = ["ArrayDataset", "Dataset", "RecordFileDataset", "SimpleDataset"]


@adds_to(data)
class SimpleDataset(Dataset):
    """A list as a dataset, which gives it methods such as `transform`.

    Args:
        data: The samples, in anything that has a length and can be indexed.
    """

    def __init__(self, data: Any) -> None:
        self._data = data

    def __getitem__(self, index: int) -> Any:
        return self._data[index]

    def __len__(self) -> int:
        return len(self._data)


@adds_to(data)
class RecordFileDataset(Dataset):
    """The records of a `.rec` file, as bytes. Several threads may read it at once.

    Args:
        filename: The file, which needs its `.idx` file beside it.
    """

    def __init__(self, filename: PathLike) -> None:
        self.filename, self.idx_file = str(filename), str(Path(filename).with_suffix(".idx"))
        self._path = Path(filename).resolve(strict=True)
        self._offsets = list(read_index(Path(self.idx_file)).values())

    def __getitem__(self, index: int) -> Any:
        with self._path.open("rb") as file:
            file.seek(self._offsets[index])
            if (record := read_record(file)) is None:
                raise ValueError(f"{self.idx_file} points beyond the end of {self.filename}")
        return record

    def __len__(self) -> int:
        return len(self._offsets)


class FilterSampler(sampler.Sampler):
    """The numbers of the samples that pass a test.

    Args:
        fn: Gets each sample once, and returns whether to keep it.
        dataset: The samples.
    """

    def __init__(self, fn: Callable[[Any], Any], dataset: Any) -> None:
        self._rows = [row for row in range(len(dataset)) if fn(dataset[row])]

    def __iter__(self) -> Iterator[int]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)


add(data, FilterSampler=FilterSampler)
add(sampler, FilterSampler=FilterSampler)


class _Subset(Dataset):
    def __init__(self, whole: Dataset, rows: Iterable[int]) -> None:
        self._whole, self._rows = whole, list(iter(rows))

    def __getitem__(self, index: int) -> Any:
        return self._whole[self._rows[index]]

    def __len__(self) -> int:
        return len(self._rows)


class _Transformed(Dataset):
    def __init__(self, source: Dataset, function: Callable[..., Any]) -> None:
        self._source, self._function = source, function

    def __getitem__(self, index: int) -> Any:
        found = self._source[index]
        return self._function(*found) if isinstance(found, tuple) else self._function(found)

    def __len__(self) -> int:
        return len(self._source)


@adds_to(Dataset)
def transform(self: Dataset, fn: Callable[..., Any], lazy: bool = True) -> Dataset:
    """A dataset of what a function makes of each sample.

    Args:
        fn: Gets a sample, or the parts of one that is a tuple.
        lazy: Whether it is called each time that a sample is read, as a random one should be.
            Otherwise it is called now, once for each.

    Examples:
        >>> pairs = wb.gluon.data.ArrayDataset([1, 2, 3], [10, 20, 30])
        >>> list(pairs.transform(lambda x, y: x + y))
        [11, 22, 33]
    """
    changed = _Transformed(self, fn)
    return changed if lazy else SimpleDataset([changed[row] for row in range(len(self))])


@adds_to(Dataset)
def transform_first(self: Any, fn: Callable[[Any], Any], lazy: bool = True) -> Dataset:
    """Like `transform`, for only the first part of each sample, so that its label stays.

    Args:
        fn: Gets that part.
        lazy: As for `transform`.
    """
    changed: Dataset = self.transform(functools.partial(_on_first, fn), lazy)
    return changed


@adds_to(Dataset)
def filter(self: Dataset, fn: Callable[[Any], Any]) -> Dataset:
    """A dataset of the samples that pass a test.

    Args:
        fn: Gets each sample once, and returns whether to keep it.
    """
    return _Subset(self, FilterSampler(fn, self))


@adds_to(Dataset)
def take(self: Dataset, count: int | None) -> Dataset:
    """A dataset of the first samples.

    Args:
        count: The most that it has, or None for all.
    """
    if count is not None:
        check_range("count", count, at_least=0)
    return _Subset(self, range(len(self))[:count])


@adds_to(Dataset)
def shard(self: Dataset, num_shards: int, index: int) -> Dataset:
    """One of several consecutive parts. The first ones may be one sample longer than the rest.

    Args:
        num_shards: The number of parts.
        index: Which of them, from 0.
    """
    check_range("num_shards", num_shards, at_least=1)
    check_range("index", index, at_least=0, at_most=num_shards - 1)
    size, longer = divmod(len(self), num_shards)
    return _Subset(self, range(*(part * size + min(part, longer) for part in (index, index + 1))))


@adds_to(Dataset)
def sample(self: Dataset, sampler: Iterable[int]) -> Dataset:
    """A dataset of the samples that one pass of a sampler draws.

    Args:
        sampler: A `Sampler`, or a list of the samples' numbers.
    """
    return _Subset(self, sampler)


def _on_first(function: Callable[[Any], Any], first: Any, *rest: Any) -> Any:
    return (function(first), *rest) if rest else function(first)
