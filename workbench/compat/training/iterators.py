"""Iterators that wrap other iterators."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from workbench import io
from workbench.base.errors import Unsupported
from workbench.base.settings import check_range
from workbench.compat.namespaces import adds_to
from workbench.data.iterators.protocol import DataBatch, DataDesc, DataIter

Renamings = Sequence[Mapping[str, str]] | None


class _Relay(DataIter):
    """Its `iter_next` leaves a whole batch in `current_batch`."""

    current_batch: Any = None

    def next(self) -> DataBatch:
        if not self.iter_next():
            raise StopIteration
        batch: DataBatch = self.current_batch
        return batch

    def getdata(self) -> Any:
        return self.current_batch.data

    def getlabel(self) -> Any:
        return self.current_batch.label

    def getindex(self) -> np.ndarray | None:
        return getattr(self.current_batch, "index", None)

    def getpad(self) -> int | None:
        return getattr(self.current_batch, "pad", 0)


@adds_to(io)
class ResizeIter(_Relay):
    """Another iterator, with epochs of a chosen length. It starts again whenever it runs out.

    Args:
        data_iter: The other iterator.
        size: The number of batches in an epoch.
        reset_internal: Whether `reset` also resets the other. If not, that goes on where it was.

    Examples:
        >>> len(list(wb.io.ResizeIter(wb.io.NDArrayIter(np.zeros(4), batch_size=2), 5)))
        5
    """

    def __init__(self, data_iter: DataIter, size: int, reset_internal: bool = True) -> None:
        check_range("size", size, at_least=0)
        super().__init__(getattr(data_iter, "batch_size", 0))
        self.data_iter, self.size, self.reset_internal = data_iter, size, reset_internal
        self._given = 0
        for name in ("provide_data", "provide_label", "default_bucket_key"):
            if hasattr(data_iter, name):
                setattr(self, name, getattr(data_iter, name))

    def reset(self) -> None:
        self._given = 0
        if self.reset_internal:
            self.data_iter.reset()

    def iter_next(self) -> bool:
        if self._given >= self.size:
            return False
        if (batch := _next_of(self.data_iter)) is None:
            self.data_iter.reset()
            if (batch := _next_of(self.data_iter)) is None:
                raise ValueError("The iterator in a ResizeIter has no batch, even after a reset")
        self.current_batch, self._given = batch, self._given + 1
        return True


@adds_to(io)
class PrefetchingIter(_Relay):
    """Reads one batch ahead on a thread. Of several iterators, it joins the batches' arrays.

    Args:
        iters: An iterator, or a list of some with equally many batches.
        rename_data: For each iterator, a dict from its inputs' names to new ones.
        rename_label: Likewise for the labels.
    """

    def __init__(
        self,
        iters: DataIter | Sequence[DataIter],
        rename_data: Renamings = None,
        rename_label: Renamings = None,
    ) -> None:
        self.iters = list(iters) if isinstance(iters, list | tuple) else [iters]
        if not self.iters:
            raise ValueError("A PrefetchingIter needs at least one iterator")
        self.rename_data, self.rename_label = rename_data, rename_label
        super().__init__(self.provide_data[0][1][0])
        self._threads = ThreadPoolExecutor(len(self.iters), "prefetch")
        self._fetch()

    @property
    def provide_data(self) -> list[DataDesc]:
        """The name and the shape of each input of a batch."""
        return self._joined("provide_data", self.rename_data)

    @property
    def provide_label(self) -> list[DataDesc]:
        """The name and the shape of each label of a batch."""
        return self._joined("provide_label", self.rename_label)

    def reset(self) -> None:
        for coming, source in zip(self._coming, self.iters, strict=True):
            coming.exception()  # waits, since its thread may be within the iterator
            source.reset()  # type: ignore[union-attr]
        self._fetch()

    def iter_next(self) -> bool:
        batches = [coming.result() for coming in self._coming]
        if all(batch is None for batch in batches):
            return False
        if any(b is None for b in batches) or len({getattr(b, "pad", 0) for b in batches}) > 1:
            raise ValueError("The iterators in a PrefetchingIter differ in their number of samples")
        self.current_batch = batches[0]
        if len(batches) > 1 or self.rename_data or self.rename_label:
            self.current_batch = replace(
                batches[0],
                data=[array for batch in batches for array in batch.data],
                label=[array for batch in batches for array in batch.label or ()],
                provide_data=self.provide_data,
                provide_label=self.provide_label,
            )
        self._fetch()
        return True

    def _fetch(self) -> None:
        self._coming = [self._threads.submit(_next_of, source) for source in self.iters]

    def _joined(self, which: str, renamings: Renamings) -> list[DataDesc]:
        found = []
        for source, names in zip(self.iters, renamings or [{}] * len(self.iters), strict=True):
            for given in getattr(source, which) or ():
                desc = given if isinstance(given, DataDesc) else DataDesc(*given)
                name = names.get(desc.name, desc.name)
                found.append(DataDesc(name, desc.shape, desc.dtype, desc.layout))
        return found


@adds_to(io)
def LibSVMIter(*args: Any, **kwargs: Any) -> NoReturn:
    """Not available, since it gives sparse arrays.

    Args:
        *args: Ignored.
        **kwargs: Ignored.
    """
    raise Unsupported(
        "LibSVMIter gives sparse arrays, which the workbench lacks. Read the file with "
        "sklearn.datasets.load_svmlight_file, and give NDArrayIter the result of toarray()"
    )


def _next_of(source: Any) -> Any:
    """None after the last batch. Old iterators have only a method `next`, or only `__next__`."""
    try:
        return next(source) if hasattr(source, "__next__") else source.next()
    except StopIteration:
        return None
