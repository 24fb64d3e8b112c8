"""What the built-in iterators share: which rows each batch holds."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from workbench.backend.arrays import Shape
from workbench.backend.randomness import shared_generator
from workbench.base.registry import Spec
from workbench.base.settings import check_range
from workbench.data.iterators.protocol import DataBatch, DataDesc, DataIter
from workbench.eager.ndarray import NDArray


class RowIter(DataIter, ABC):
    """Batches of one size; `reset` starts the next epoch, with a fresh shuffle.

    A short last batch is filled from the start ("pad"), dropped ("discard"), or kept for the next
    epoch ("roll_over"). With "round" it is filled, and the next epoch starts after those rows.
    """

    _waiting: np.ndarray
    _borrowed: int
    _divisor: float = 1
    _dtype: Any = np.float32
    _layout = "NCHW"
    _gets_lists = False  # MXNet's readers of files have `getdata` give the one array itself

    def __init__(
        self,
        rows: int,
        batch_size: int,
        shuffle: bool,
        last_batch_handle: str,
        seed: int | None = None,
    ) -> None:
        check_range("batch_size", batch_size, at_least=1)
        super().__init__(batch_size)
        self.num_data, self.shuffle, self.last_batch_handle = rows, bool(shuffle), last_batch_handle
        self._generator = None if seed is None else np.random.default_rng(seed)
        self._batch = DataBatch([], [])
        self.hard_reset()

    @abstractmethod
    def _shapes(self) -> tuple[dict[str, Shape], dict[str, Shape]]:
        """Of one sample's data and labels, by name."""

    @abstractmethod
    def _read(self, rows: np.ndarray) -> tuple[list[NDArray], list[NDArray]]: ...

    @property
    def provide_data(self) -> list[DataDesc]:
        """The name and the shape of each input of a batch."""
        return self._described(self._shapes()[0])

    @property
    def provide_label(self) -> list[DataDesc]:
        """The name and the shape of each label of a batch."""
        return self._described(self._shapes()[1])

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

    def hard_reset(self) -> None:
        """Like `reset`, but nothing of the last epoch rolls over."""
        self._waiting, self._borrowed = np.zeros(0, np.int64), 0
        self.reset()

    def iter_next(self) -> bool:
        pad = max(self.batch_size - len(self._waiting), 0)
        if pad == self.batch_size or (pad and self.last_batch_handle not in ("pad", "round")):
            return False
        rows = self._waiting[: self.batch_size]
        rows = np.append(rows, np.resize(self._order, pad)) if pad else rows.copy()
        self._waiting, self._borrowed = self._waiting[self.batch_size :], pad
        self._batch = DataBatch(*self._read(rows), pad, rows)
        return True

    def getdata(self) -> Any:
        return self._batch.data if self._gets_lists else self._batch.data[0]

    def getlabel(self) -> Any:
        return self._batch.label if self._gets_lists else self._batch.label[0]

    def getindex(self) -> np.ndarray | None:
        return self._batch.index

    def getpad(self) -> int | None:
        return self._batch.pad

    def _described(self, shapes: dict[str, Shape]) -> list[DataDesc]:
        axis, size = self._layout.index("N"), self.batch_size
        return [
            DataDesc(name, (*shape[:axis], size, *shape[axis:]), self._dtype, self._layout)
            for name, shape in shapes.items()
        ]

    def _loader(self) -> Spec:
        last_batch = "discard" if self.last_batch_handle == "discard" else "keep"
        return {"shuffle": self.shuffle, "last_batch": last_batch, "divide_by": self._divisor}


def part_of(rows: int, num_parts: int, part_index: int) -> slice:
    """The rows that one of several workers reads."""
    check_range("num_parts", num_parts, at_least=1, at_most=rows)
    check_range("part_index", part_index, at_least=0, below=num_parts)
    return slice(rows * part_index // num_parts, rows * (part_index + 1) // num_parts)
