"""Rounding to few values: to bytes and back, and with a gradient that passes straight through."""

from typing import Any, Literal

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.compat.operators.regions import rounded
from workbench.compat.operators.routine import Routine
from workbench.ops.joining import numbered_outputs
from workbench.ops.operator import defines

_FLOAT32 = np.dtype(np.float32)


class _InRange(Routine):
    _inputs = "data", "min_range", "max_range"

    def shapes(self, data: Shape, *limits: Shape) -> dict[str, Shape]:
        single = dict.fromkeys([*self._inputs[1:], *self._outputs[1:]], (1,))
        return single | {self._outputs[0]: data}


@defines("_contrib_quantize")
class Quantize(_InRange):
    """Turns floats into bytes. It also gives the least and the greatest value that they stand for.

    Args:
        data: The floats. Those outside the range are clipped.
        min_range: The least value, as an array of one number.
        max_range: The greatest, likewise.
        out_type: "uint8" spreads the range from 0 to 255. "int8" widens it until 0 is in the
            middle, and spreads that from -127 to 127.
    """

    _outputs = numbered_outputs(3)

    out_type: Literal["uint8", "int8"] = "uint8"

    def forward(self, data: Array, low: Array, high: Array) -> tuple[Array, Array, Array]:
        if self.out_type == "uint8":
            return rounded((data - low) * (255 / (high - low))).clip(0, 255), low, high
        reach = np.maximum(abs(low), abs(high))
        return rounded(data * (127 / reach)).clip(-127, 127), -reach, reach

    def _output_dtypes(self, *inputs: Any) -> tuple[Any, ...]:
        return np.dtype(self.out_type), _FLOAT32, _FLOAT32


@defines("_contrib_dequantize")
class Dequantize(_InRange):
    """Turns the outputs of `quantize` back into floats.

    Args:
        data: The bytes, as uint8 or int8.
        min_range: The least value, as an array of one number.
        max_range: The greatest, likewise.
        out_type: It must be "float32".
    """

    _takes_integers = True
    _selectors = ("data",)

    out_type: Literal["float32"] = "float32"

    def forward(self, data: Array, low: Array, high: Array) -> Array:
        if data.dtype == np.uint8:
            return data * ((high - low) / 255) + low
        if data.dtype == np.int8:
            return data * (np.maximum(abs(low), abs(high)) / 127)
        raise TypeError(f"dequantize needs data of uint8 or int8, not {data.dtype}")

    def _output_dtype(self, *inputs: Any) -> Any:
        return _FLOAT32


class _StraightThrough(Routine):
    def backward(self, d_out: Array, out: Array, data: Array) -> Array:
        return d_out


@defines("_contrib_round_ste")
class RoundStraightThrough(_StraightThrough):
    """Rounds to whole numbers, but hands the gradient back as if it had not.

    Args:
        data: The values. Halves go away from zero.
    """

    def forward(self, data: Array) -> Array:
        return rounded(data)


@defines("_contrib_sign_ste")
class SignStraightThrough(_StraightThrough):
    """Gives -1, 0 or 1, but hands the gradient back unchanged.

    Args:
        data: The values.
    """

    def forward(self, data: Array) -> Array:
        return np.sign(data)
