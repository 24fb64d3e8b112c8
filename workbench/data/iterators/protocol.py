"""What one of MXNet's iterators is, and what it gives."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from workbench.backend.arrays import Shape
from workbench.base.registry import Spec
from workbench.data.dataset import Samples


class _NameAndShape(NamedTuple):
    name: str
    shape: Shape


class DataDesc(_NameAndShape):
    """Describes one array of a batch. It unpacks and compares as the pair (name, shape).

    Args:
        name: The variable that the array feeds.
        shape: Its shape, with the batch's axis.
        dtype: Its dtype.
        layout: A letter for each axis, of which "N" marks the batch's.
    """

    dtype: Any = np.float32
    layout: str | None = "NCHW"

    def __new__(
        cls, name: str, shape: Shape, dtype: Any = np.float32, layout: str | None = "NCHW"
    ) -> Self:
        desc = super().__new__(cls, name, shape)
        desc.dtype, desc.layout = dtype, layout
        return desc

    @staticmethod
    def get_batch_axis(layout: str | None) -> int:
        """The axis along which the samples lie, or -1 if there is none.

        Args:
            layout: Such as "TNC". None stands for the usual one, with the samples first.
        """
        return 0 if layout is None else layout.find("N")

    @staticmethod
    def get_list(
        shapes: Iterable[tuple[str, Shape]], types: Iterable[tuple[str, Any]] | None
    ) -> list["DataDesc"]:
        """Describe several arrays.

        Args:
            shapes: A name and a shape for each.
            types: A name and a dtype for each, or None for float32.
        """
        dtypes = dict(types or ())
        return [DataDesc(name, shape, dtypes.get(name, np.float32)) for name, shape in shapes]


@dataclass
class DataBatch:
    """One batch.

    Args:
        data: A list with an array for each input.
        label: A list with an array for each label, if there are any.
        pad: How many of the last rows are repeats that only fill the batch up.
        index: The numbers of the samples.
        bucket_key: Which of a `BucketingModule`'s graphs is to take it.
        provide_data: A `DataDesc` for each input, where batches differ in shape.
        provide_label: Likewise for each label.
    """

    data: Any
    label: Any = None
    pad: int | None = 0
    index: np.ndarray | None = None
    bucket_key: Any = None
    provide_data: Sequence[Any] | None = None
    provide_label: Sequence[Any] | None = None

    def __str__(self) -> str:
        data, label = (
            [a.shape for a in arrays] if arrays else None for arrays in (self.data, self.label)
        )
        return f"{type(self).__name__}: data shapes: {data} label shapes: {label}"


class DataIter:
    """The base of all iterators. Each pass is an epoch, and `reset` starts the next.

    A subclass writes `next` and `reset`. In place of `next` it may write `iter_next`, `getdata`
    and `getlabel`. For a module, it also sets `provide_data` and `provide_label` to lists of
    `DataDesc`.

    Args:
        batch_size: The number of samples in a batch.

    Examples:
        >>> class Noise(wb.io.DataIter):
        ...     def next(self):
        ...         return wb.io.DataBatch([wb.nd.random.normal(shape=(self.batch_size, 3))])
        >>> print(next(Noise(8)))
        DataBatch: data shapes: [(8, 3)] label shapes: None
    """

    if TYPE_CHECKING:  # as properties, they could not be set by subclasses

        @property
        def provide_data(self) -> list[DataDesc]: ...

        @property
        def provide_label(self) -> list[DataDesc]: ...

    def __init__(self, batch_size: int = 0) -> None:
        self.batch_size = batch_size

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> DataBatch:
        return self.next()

    def next(self) -> DataBatch:
        """The next batch. After the epoch's last, it raises `StopIteration`."""
        if not self.iter_next():
            raise StopIteration
        data, label = (
            [arrays] if hasattr(arrays, "shape") else arrays
            for arrays in (self.getdata(), self.getlabel())
        )
        return DataBatch(data, label, self.getpad(), self.getindex())

    def reset(self) -> None:
        """Start the next epoch."""

    def iter_next(self) -> bool:
        """Move on to the next batch, and tell whether there was one."""
        raise NotImplementedError(f"{type(self).__name__} needs a method next or iter_next")

    def getdata(self) -> Any:
        """The inputs of the batch that `iter_next` has reached."""

    def getlabel(self) -> Any:
        """Its labels."""

    def getindex(self) -> np.ndarray | None:
        """The numbers of its samples, if they are known."""
        return None

    def getpad(self) -> int | None:
        """How many of its last rows only fill it up."""
        return 0

    def _contents(self) -> tuple[Samples, np.ndarray]:
        """The samples and labels, for a run."""
        raise TypeError(
            f"A run draws its own batches, so it cannot train on a {type(self).__name__}. Give it "
            "the arrays or a gluon DataLoader, or train with mod.Module"
        )

    def _loader(self) -> Spec:
        """The loader with which a run draws the same kind of batches."""
        return {}
