"""MXNet's iterators over arrays, for hand-written training loops."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from workbench.backend.arrays import Shape
from workbench.backend.devices import cpu
from workbench.backend.transfers import to_host
from workbench.base.errors import Unsupported
from workbench.base.files import PathLike
from workbench.base.settings import Setting, settings_of
from workbench.data.iterators.rows import RowIter, part_of
from workbench.data.sources.idx import read_pair
from workbench.eager.ndarray import NDArray

LastBatchHandle = Literal["pad", "discard", "roll_over"]


class NDArrayIter(RowIter):
    """Float32 batches from arrays. `reset` starts the next epoch, with a fresh shuffle.

    In this epoch's order, `idx` has the samples' numbers, and `data` and `label` are lists of
    (name, array).

    Args:
        data: An array, a list of them, or a dict of them by name. An h5py dataset stays on disk.
        label: The labels in any of those forms, or None.
        batch_size: The number of samples in each batch.
        shuffle: Whether each epoch has a random order.
        last_batch_handle: A short last batch is filled from the start ("pad"), dropped
            ("discard"), or kept for the next epoch ("roll_over").
        data_name: The name of the data, unless it is a dict.
        label_name: The name of the labels, likewise.
        layout: A letter for each axis, of which "N" marks the samples', as in "TNC".

    Examples:
        >>> batches = wb.io.NDArrayIter(np.zeros((5, 2)), np.arange(5), batch_size=3)
        >>> [(batch.label[0].asnumpy().tolist(), batch.pad) for batch in batches]
        [([0.0, 1.0, 2.0], 0), ([3.0, 4.0, 0.0], 1)]
    """

    _seed: int | None = None
    _gets_lists = True
    if TYPE_CHECKING:
        idx: np.ndarray

    def __init__(
        self,
        data: Any,
        label: Any = None,
        batch_size: int = 1,
        shuffle: bool = False,
        last_batch_handle: LastBatchHandle = "pad",
        data_name: str = "data",
        label_name: str = "softmax_label",
        layout: str = "NCHW",
    ) -> None:
        if layout.count("N") != 1:
            raise ValueError(f"layout needs one N, for the samples' axis, unlike {layout!r}")
        self._layout, axis = layout, layout.index("N")
        self._data, self._label = _by_name(data, data_name, axis), _by_name(label, label_name, axis)
        lengths = {name: len(values) for name, values in (self._data | self._label).items()}
        if not self._data or len(set(lengths.values())) != 1 or 0 in lengths.values():
            raise ValueError(f"The arrays need the same number of rows, at least 1, not {lengths}")
        handle = settings_of(NDArrayIter)["last_batch_handle"].parse(last_batch_handle)
        super().__init__(max(lengths.values()), batch_size, shuffle, handle, self._seed)

    if not TYPE_CHECKING:  # or every misspelt name would pass

        def __getattr__(self, name):
            # As properties, these would stop subclasses from setting attributes of their names.
            if name == "idx":
                return self._order
            if name not in ("data", "label"):
                raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
            arrays = self._data if name == "data" else self._label
            return [(key, self._taken(values, self._order)) for key, values in arrays.items()]

    def _shapes(self) -> tuple[dict[str, Shape], dict[str, Shape]]:
        data, label = ({k: v.shape[1:] for k, v in d.items()} for d in (self._data, self._label))
        return data, label

    def _read(self, rows: np.ndarray) -> tuple[list[NDArray], list[NDArray]]:
        data = [self._taken(values, rows, self._divisor) for values in self._data.values()]
        return data, [self._taken(values, rows) for values in self._label.values()]

    def _taken(self, values: Any, rows: np.ndarray, divisor: float = 1) -> NDArray:
        if isinstance(values, np.ndarray):
            batch = values[rows]
        else:  # h5py reads only rising rows
            rising, places = np.unique(rows, return_inverse=True)
            batch = values[rising][places]
        if axis := self._layout.index("N"):
            batch = np.moveaxis(batch, 0, axis)
        batch = np.asarray(batch, self._dtype, order="C")
        if divisor != 1:
            batch /= divisor
        return NDArray(batch, cpu())

    def _contents(self) -> tuple[np.ndarray, np.ndarray]:
        if len(self._data) != 1 or len(self._label) != 1:
            raise ValueError("A run needs an iterator with one data array and one label array")
        if self._layout.index("N"):
            raise ValueError(f"A run needs the samples' axis first, not layout={self._layout!r}")
        (data,), (label,) = self._data.values(), self._label.values()
        return to_host(data), to_host(label)


class MNISTIter(NDArrayIter):
    """Batches from IDX files, plain or gzipped, with pixels divided by 256.

    Args:
        image: The file of images.
        label: The file of labels.
        batch_size: The number of samples in each batch.
        shuffle: Whether each epoch has a random order.
        flat: Whether images come as (N, H·W), and not as (N, 1, H, W).
        seed: Where the shuffling starts from.
        silent: Nothing is printed either way.
        last_batch_handle: What becomes of a short last batch, as in `NDArrayIter`.
        data_name: The name of the images.
        label_name: The name of the labels.
        num_parts: Into how many parts the samples are divided.
        part_index: Which of those parts is read, counted from 0.
        data_shape: Only checked against the number of an image's pixels; `flat` decides the shape.
        input_shape: Another name for that.
        prefetch_buffer: Has no effect, as everything is in memory.
    """

    _divisor = 256
    _gets_lists = False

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
        *,
        data_name: str = "data",
        label_name: str = "softmax_label",
        num_parts: int = 1,
        part_index: int = 0,
        data_shape: Shape | None = None,
        input_shape: Shape | None = None,
        prefetch_buffer: int = 4,
    ) -> None:
        images, labels = read_pair(Path(image), Path(label))
        for shape in filter(None, (data_shape, input_shape)):
            if math.prod(Setting("The shape", tuple).parse(shape)) != math.prod(images.shape[1:]):
                raise ValueError(f"{image} has images of {images.shape[1:]}, not of {shape}")
        self._seed, part = seed, part_of(len(images), num_parts, part_index)
        images = images.reshape(len(images), -1) if flat else images[:, None]
        super().__init__(
            images[part],
            labels[part],
            batch_size,
            shuffle,
            last_batch_handle,
            data_name,
            label_name,
        )


def _by_name(arrays: Any, name: str, axis: int) -> dict[str, Any]:
    if arrays is None:
        return {}
    if isinstance(arrays, list) and all(hasattr(a, "shape") and a.shape for a in arrays):
        arrays = {name if len(arrays) == 1 else f"_{i}_{name}": a for i, a in enumerate(arrays)}
    elif not isinstance(arrays, Mapping):
        arrays = {name: arrays}
    return {key: _rows_first(key, values, axis) for key, values in arrays.items()}


def _rows_first(name: str, values: Any, axis: int) -> Any:
    if hasattr(values, "toarray"):
        raise Unsupported(f"{name} is sparse, which no array here is; call its toarray()")
    if hasattr(values, "read_direct") and not axis:  # an h5py dataset, which may exceed memory
        return values
    values = to_host(values)
    if values.ndim <= axis:
        raise ValueError(f"{name} has shape {values.shape}, which lacks the samples' axis, {axis}")
    return np.moveaxis(values, axis, 0)
