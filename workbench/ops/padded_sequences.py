"""Batches of sequences of different lengths, padded to the longest."""

from abc import abstractmethod
from typing import Any, Literal

import numpy as np

from workbench.backend.arrays import Array, Shape, library_of
from workbench.base.settings import Unbounded
from workbench.ops.array_operator import ArrayOperator
from workbench.ops.operator import Role, defines, is_wide_integer


class _Padded(ArrayOperator):
    """Its data has the steps along `axis`, and the batch along the other of the first two."""

    _selectors = _implied = ("sequence_length",)

    use_sequence_length: bool
    axis: int

    def inputs(self) -> dict[str, Role]:
        return {"data": "data", **({"sequence_length": "data"} if self.use_sequence_length else {})}

    def shapes(self, data: Shape, *lengths: Shape) -> dict[str, Shape]:
        if len(data) < 2:
            axes = "batch, steps" if self.axis else "steps, batch"
            raise ValueError(f"it needs data as ({axes}, ...), but gets {data}")
        return {"sequence_length": (data[1 - self.axis],), "output": data}

    def backward(self, d_out: Array, out: Array, data: Array, *lengths: Array) -> list[Array]:
        return [self._gradient(d_out, data, *lengths), *[None] * len(lengths)]

    @abstractmethod
    def _gradient(self, d_out: Array, data: Array, lengths: Array = None) -> Array: ...

    def _output_dtype(self, *inputs: Any) -> Any:
        return inputs[0]

    def _steps_and_lengths(self, data: Array, lengths: Array) -> tuple[Array, Array]:
        """Whole numbers that broadcast against the data. No length exceeds the steps."""
        xp, count, rest = library_of(data), data.shape[self.axis], (1,) * (data.ndim - 2)
        if lengths is None:
            lengths = xp.full(data.shape[1 - self.axis], count)
        steps = xp.arange(count).reshape(-1, 1, *rest)
        lengths = lengths.astype(np.float64).clip(0, count).astype(np.int64).reshape(1, -1, *rest)
        return steps.swapaxes(0, self.axis), lengths.swapaxes(0, self.axis)


@defines("SequenceMask")
class SequenceMask(_Padded):
    """With `use_sequence_length`, puts `value` in each sequence's steps from its length on.

    The data is (steps, batch, ...), or with `axis=1` (batch, steps, ...).

    Args:
        data: The padded sequences.
        sequence_length: Each one's number of steps.
        use_sequence_length: Whether there is a `sequence_length`.
        value: What the padding becomes.
        axis: The axis of the steps, 0 or 1.
    """

    use_sequence_length: bool = False
    value: Unbounded = 0.0
    axis: Literal[0, 1] = 0

    def forward(self, data: Array, lengths: Array = None) -> Array:
        steps, lengths = self._steps_and_lengths(data, lengths)
        return np.where(steps < lengths, data, data.dtype.type(self.value))

    def _gradient(self, d_out: Array, data: Array, lengths: Array = None) -> Array:
        steps, lengths = self._steps_and_lengths(data, lengths)
        return np.where(steps < lengths, d_out, 0)

    def _is_exact_in(self, dtype: np.dtype) -> bool:
        return is_wide_integer(dtype, self.value)


@defines("SequenceLast")
class SequenceLast(_Padded):
    """Each sequence's last step, or with `use_sequence_length` its last before the padding. That
    of an empty sequence is 0.

    The data is (steps, batch, ...), or with `axis=1` (batch, steps, ...).

    Args:
        data: The padded sequences.
        sequence_length: Each one's number of steps.
        use_sequence_length: Whether there is a `sequence_length`.
        axis: The axis of the steps, 0 or 1.
    """

    _moves_values = True

    use_sequence_length: bool = False
    axis: Literal[0, 1] = 0

    def shapes(self, data: Shape, *lengths: Shape) -> dict[str, Shape]:
        return super().shapes(data) | {"output": (data[1 - self.axis], *data[2:])}

    def forward(self, data: Array, lengths: Array = None) -> Array:
        _, lengths = self._steps_and_lengths(data, lengths)
        last = np.take_along_axis(data, np.maximum(lengths - 1, 0), self.axis)
        return np.where(lengths > 0, last, 0).squeeze(self.axis)

    def _gradient(self, d_out: Array, data: Array, lengths: Array = None) -> Array:
        steps, lengths = self._steps_and_lengths(data, lengths)
        return np.where(steps == lengths - 1, np.expand_dims(d_out, self.axis), 0)


@defines("SequenceReverse")
class SequenceReverse(_Padded):
    """Reverses the steps of (steps, batch, ...) data. With `use_sequence_length`, each sequence's
    padding stays where it is.

    Args:
        data: The padded sequences.
        sequence_length: Each one's number of steps.
        use_sequence_length: Whether there is a `sequence_length`.
        axis: The axis of the steps, which must be 0.
    """

    _moves_values = True

    use_sequence_length: bool = False
    axis: Literal[0] = 0

    def forward(self, data: Array, lengths: Array = None) -> Array:
        steps, lengths = self._steps_and_lengths(data, lengths)
        origins = np.where(steps < lengths, lengths - 1 - steps, steps).reshape(data.shape[:2])
        return data[origins, library_of(data).arange(data.shape[1])]

    def _gradient(self, d_out: Array, data: Array, lengths: Array = None) -> Array:
        return self.forward(d_out, lengths)
