"""Functions of one array, element by element."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.reference import movement
from workbench.base.settings import Unbounded
from workbench.ops.array_operator import ArrayOperator, FormulaOperator
from workbench.ops.operator import Backward, defines, is_wide_integer
from workbench.ops.plan import Plan

DType = Literal["float32", "float64", "float16", "uint8", "int8", "int32", "int64", "bool"]

_Slope = Callable[[Array, Array], Any] | None  # from the input x and the output y


def _round(x: Array) -> Array:
    return np.where(np.isinf(x), x, np.trunc(x + np.fmod(x, 1)))


_FUNCTIONS: dict[str, tuple[str, Callable[[Array], Array], _Slope]] = {
    "negative": ("−x", np.negative, lambda x, y: -1),
    "reciprocal": ("1/x", lambda x: 1 / x, lambda x, y: -y * y),
    "abs": ("|x|", np.abs, lambda x, y: np.sign(x)),
    "square": ("x²", np.square, lambda x, y: 2 * x),
    "sqrt": ("√x", np.sqrt, lambda x, y: 0.5 / y),
    "rsqrt": ("1/√x", lambda x: 1 / np.sqrt(x), lambda x, y: -0.5 * y / x),
    "exp": ("eˣ", np.exp, lambda x, y: y),
    "expm1": ("eˣ − 1", np.expm1, lambda x, y: y + 1),
    "log": ("ln x", np.log, lambda x, y: 1 / x),
    "log1p": ("ln(1 + x)", np.log1p, lambda x, y: 1 / (1 + x)),
    "sin": ("sin x", np.sin, lambda x, y: np.cos(x)),
    "cos": ("cos x", np.cos, lambda x, y: -np.sin(x)),
    "sign": ("−1, 0 or 1", np.sign, None),
    "floor": ("x rounded down", np.floor, None),
    "ceil": ("x rounded up", np.ceil, None),
    "round": ("x rounded, halves away from 0", _round, None),
    "zeros_like": ("0", np.zeros_like, None),
    "ones_like": ("1", np.ones_like, None),
}
_KEEP_INTEGERS = "negative", "abs", "zeros_like", "ones_like"


def define_unary(name: str, meaning: str, value: Callable[[Array], Array], slope: _Slope) -> None:
    @defines(name)
    class Unary(FormulaOperator):
        __doc__ = f"For each element x: {meaning}.\n\nArgs:\n    data: The values x."

        _is_stepwise = slope is None

        def forward(self, data: Array) -> Array:
            return value(data)

        def backward(self, d_out: Array, out: Array, data: Array) -> Array:
            return slope and d_out * slope(data, out)

        def _is_exact_in(self, dtype: np.dtype) -> bool:
            return name in _KEEP_INTEGERS and is_wide_integer(dtype)


for _name, _row in _FUNCTIONS.items():
    define_unary(_name, *_row)


@defines("clip")
class Clip(FormulaOperator):
    """Limits each element to a range. The gradient passes at both bounds, and at NaN.

    Args:
        data: The values.
        a_min: The least result.
        a_max: The greatest result.
    """

    a_min: Unbounded
    a_max: Unbounded

    def forward(self, data: Array) -> Array:
        return data.clip(self.a_min, self.a_max)

    def backward(self, d_out: Array, out: Array, data: Array) -> Array:
        return np.where(np.logical_or(out == data, np.isnan(data)), d_out, 0)

    def _is_exact_in(self, dtype: np.dtype) -> bool:
        return is_wide_integer(dtype, self.a_min, self.a_max)


@defines("Cast", "cast")
class Cast(ArrayOperator):
    """Converts to `dtype`. The gradient passes straight through, even where it rounds.

    Args:
        data: The values.
        dtype: That of the result. Integers drop fractions.
    """

    _moves_values = True

    dtype: DType

    def forward(self, data: Array) -> Array:
        return data.astype(self.dtype)

    def backward(self, d_out: Array, out: Array, data: Array) -> Array:
        return d_out

    def apply(self, plan: Plan, out: Array, data: Array) -> Backward:
        if out.dtype != np.float32:
            return super().apply(plan, out, data)
        plan.launch(movement.convert, out, data)
        return lambda d_out, d_data: plan.launch(movement.copy, d_data, d_out)

    def _output_dtype(self, *inputs: Any) -> Any:
        return np.dtype(self.dtype)
