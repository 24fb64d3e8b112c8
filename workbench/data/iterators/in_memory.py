"""MXNet's iterators, for hand-written training loops."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from workbench.backend.arrays import Shape
from workbench.backend.randomness import shared_generator
from workbench.backend.transfers import to_host
from workbench.base.files import PathLike
from workbench.base.registry import Spec
from workbench.base.settings import check_range, settings_of
from workbench.data.dataset import Samples
from workbench.data.sources.idx import read_pair
from workbench.eager.creation import array
from workbench.eager.ndarray import NDArray

LastBatchHandle = Literal["pad", "discard", "roll_over"]


class DataDesc(NamedTuple):
    """The name and shape of one array of a batch."""

    name: str
    shape: Shape


@dataclass
class DataBatch:
    """One batch. Its last `pad` rows are repeats that only fill it up."""

    data: list[NDArray]
    label: list[NDArray]
    pad: int = 0
    index: np.ndarray | None = None


class DataIter(ABC):
    """Float32 batches of one size; `reset` starts the next epoch, with a fresh shuffle.

    A short last batch is filled from the start ("pad"), dropped ("discard"), or kept for the next
    epoch ("roll_over"). With "round" it is filled, and the next epoch starts after those rows.
    """

    _divisor: float = 1

    def __init__(
        self,
        rows: int,
        batch_size: int,
        shuffle: bool,
        last_batch_handle: str,
        seed: int | None = None,
    ) -> None:
        check_range("batch_size", batch_size, at_least=1)
        self.num_data, self.batch_size, self.shuffle = rows, batch_size, bool(shuffle)
        self.last_batch_handle = last_batch_handle
        self._generator = None if seed is None else np.random.default_rng(seed)
        self._waiting, self._borrowed = np.zeros(0, np.int64), 0
        self.reset()

    @abstractmethod
    def _shapes(self) -> tuple[dict[str, Shape], dict[str, Shape]]:
        """Of one sample's data and labels, by name."""

    @abstractmethod
    def _read(self, rows: np.ndarray) -> tuple[list[NDArray], list[NDArray]]: ...

    @abstractmethod
    def _contents(self) -> tuple[Samples, np.ndarray]:
        """The samples and labels, for a run."""

    @property
    def provide_data(self) -> list[DataDesc]:
        return [DataDesc(k, (self.batch_size, *shape)) for k, shape in self._shapes()[0].items()]

    @property
    def provide_label(self) -> list[DataDesc]:
        return [DataDesc(k, (self.batch_size, *shape)) for k, shape in self._shapes()[1].items()]

    def reset(self) -> None:
        generator = self._generator or shared_generator()
        self._order = (
            generator.permutation(self.num_data) if self.shuffle else np.arange(self.num_data)
        )
        if self.last_batch_handle == "roll_over" and len(self._waiting) < self.batch_size:
            self._waiting = np.append(self._waiting, self._order)
        else:
            resumes = self.last_batch_handle == "round" and not self.shuffle
            self._waiting = self._order[self._borrowed % self.num_data if resumes else 0 :]
        self._borrowed = 0

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> DataBatch:
        pad = max(self.batch_size - len(self._waiting), 0)
        if pad == self.batch_size or (pad and self.last_batch_handle not in ("pad", "round")):
            raise StopIteration
        rows = np.append(self._waiting[: self.batch_size], np.resize(self._order, pad))
        self._waiting, self._borrowed = self._waiting[self.batch_size :], pad
        return DataBatch(*self._read(rows), pad, rows)

    next = __next__

    def _loader(self) -> Spec:
        """The loader with which a run draws the same kind of batches."""
        last_batch = "discard" if self.last_batch_handle == "discard" else "keep"
        return {"shuffle": self.shuffle, "last_batch": last_batch, "divide_by": self._divisor}


class NDArrayIter(DataIter):
    """Batches from arrays. `data` and `label` are each an array, a list or a dict of them.

    A short last batch is filled from the start ("pad"), dropped ("discard"), or kept for the next
    epoch ("roll_over"). `reset` starts the next epoch, with a fresh shuffle.
    """

    _seed: int | None = None

    def __init__(
        self,
        data: Any,
        label: Any = None,
        batch_size: int = 1,
        shuffle: bool = False,
        last_batch_handle: LastBatchHandle = "pad",
        data_name: str = "data",
        label_name: str = "softmax_label",
    ) -> None:
        self._data, self._label = _by_name(data, data_name), _by_name(label, label_name)
        lengths = {name: len(values) for name, values in (self._data | self._label).items()}
        if not self._data or len(set(lengths.values())) != 1 or 0 in lengths.values():
            raise ValueError(f"The arrays need the same number of rows, at least 1, not {lengths}")
        handle = settings_of(NDArrayIter)["last_batch_handle"].parse(last_batch_handle)
        super().__init__(max(lengths.values()), batch_size, shuffle, handle, self._seed)

    def _shapes(self) -> tuple[dict[str, Shape], dict[str, Shape]]:
        data, label = ({k: v.shape[1:] for k, v in d.items()} for d in (self._data, self._label))
        return data, label

    def _read(self, rows: np.ndarray) -> tuple[list[NDArray], list[NDArray]]:
        data = [array(values[rows]) / self._divisor for values in self._data.values()]
        return data, [array(values[rows]) for values in self._label.values()]

    def _contents(self) -> tuple[np.ndarray, np.ndarray]:
        if len(self._data) != 1 or len(self._label) != 1:
            raise ValueError("A run needs an iterator with one data array and one label array")
        return next(iter(self._data.values())), next(iter(self._label.values()))


class MNISTIter(NDArrayIter):
    """Batches from IDX files, plain or gzipped, with pixels divided by 256.

    Images come as (N, 1, H, W), or as (N, H·W) if `flat`. Nothing is printed, `silent` or not.
    """

    _divisor = 256

    def __init__(
        self,
        image: PathLike = "./train-images-idx3-ubyte",
        label: PathLike = "./train-labels-idx1-ubyte",
        batch_size: int = 128,
        shuffle: bool = True,
        flat: bool = False,
        seed: int = 0,
        silent: bool = False,
        last_batch_handle: LastBatchHandle = "pad",
    ) -> None:
        images, labels = read_pair(Path(image), Path(label))
        self._seed = seed
        images = images.reshape(len(images), -1) if flat else images[:, None]
        super().__init__(images, labels, batch_size, shuffle, last_batch_handle)


def _by_name(arrays: Any, name: str) -> dict[str, np.ndarray]:
    if arrays is None:
        return {}
    if isinstance(arrays, list) and all(hasattr(a, "shape") and a.shape for a in arrays):
        arrays = {name if len(arrays) == 1 else f"_{i}_{name}": a for i, a in enumerate(arrays)}
    elif not isinstance(arrays, Mapping):
        arrays = {name: arrays}
    return {key: to_host(values) for key, values in arrays.items()}
