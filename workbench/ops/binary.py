"""Functions of two arrays, or of an array and a number, element by element."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.base.settings import Unbounded
from workbench.ops.array_operator import ArrayOperator, FormulaOperator
from workbench.ops.joining import launch_sum, same_shape
from workbench.ops.operator import Backward, Role, as_numbers, defines, is_wide_integer
from workbench.ops.plan import Plan

_Slope = Callable[[Array, Array, Array], Any] | None  # from the inputs a and b, and the output y


class _Rule(NamedTuple):
    meaning: str
    value: Callable[[Array, Array], Array]
    slope_a: _Slope = None
    slope_b: _Slope = None


_RULES = {
    "add": _Rule("a + b", np.add, lambda a, b, y: 1, lambda a, b, y: 1),
    "sub": _Rule("a − b", np.subtract, lambda a, b, y: 1, lambda a, b, y: -1),
    "mul": _Rule("a·b", np.multiply, lambda a, b, y: b, lambda a, b, y: a),
    "div": _Rule("a/b", np.divide, lambda a, b, y: 1 / b, lambda a, b, y: -y / b),
    "power": _Rule("aᵇ", np.power, lambda a, b, y: b * a ** (b - 1), lambda a, b, y: y * np.log(a)),
    "maximum": _Rule("the larger", np.maximum, lambda a, b, y: a >= b, lambda a, b, y: a < b),
    "minimum": _Rule("the smaller", np.minimum, lambda a, b, y: a <= b, lambda a, b, y: a > b),
    "equal": _Rule("1 if a = b, else 0", np.equal),
    "not_equal": _Rule("1 if a ≠ b, else 0", np.not_equal),
    "greater": _Rule("1 if a > b, else 0", np.greater),
    "greater_equal": _Rule("1 if a ≥ b, else 0", np.greater_equal),
    "lesser": _Rule("1 if a < b, else 0", np.less),
    "lesser_equal": _Rule("1 if a ≤ b, else 0", np.less_equal),
}
_OLDER_WORDS = {"add": "plus", "sub": "minus"}
_SWAPPED = {
    "greater": "lesser",
    "greater_equal": "lesser_equal",
    "lesser": "greater",
    "lesser_equal": "greater_equal",
}
_HAS_REVERSED_FORM = "sub", "div", "power"
_MAKE_FRACTIONS = np.divide, np.power


def scalar_name(function: str, number_first: bool = False) -> str:
    """MXNet's name for the operator that applies `function` to an array and a number."""
    function = _SWAPPED.get(function, function) if number_first else function
    prefix = "r" if number_first and function in _HAS_REVERSED_FORM else ""
    return f"_{prefix}{_OLDER_WORDS.get(function, function)}_scalar"


def _define_pairwise(rule: _Rule, broadcasts: bool, *names: str) -> None:
    @defines(*names)
    class Pairwise(FormulaOperator):
        __doc__ = f"For each a and b{', after broadcasting' * broadcasts}: {rule.meaning}."

        def inputs(self) -> dict[str, Role]:
            return {"lhs": "data", "rhs": "data"}

        def shapes(self, lhs: Shape, rhs: Shape) -> dict[str, Shape]:
            return {"output": (_broadcast if broadcasts else same_shape)(lhs, rhs)}

        def forward(self, a: Array, b: Array) -> Array:
            return rule.value(a, b)

        def backward(self, d_out: Array, out: Array, a: Array, b: Array) -> list[Array]:
            return [slope and d_out * slope(a, b, out) for slope in (rule.slope_a, rule.slope_b)]

        def apply(self, plan: Plan, out: Array, a: Array, b: Array) -> Backward:
            if rule.value is np.add and a.shape == b.shape:  # as in every residual block
                return launch_sum(plan, out, a, b)
            return super().apply(plan, out, a, b)

        def _is_exact_in(self, dtype: np.dtype) -> bool:
            return rule.value not in _MAKE_FRACTIONS and is_wide_integer(dtype)


def _define_scalar(rule: _Rule, number_first: bool, *names: str) -> None:
    slope = rule.slope_b if number_first else rule.slope_a

    @defines(*names)
    class WithNumber(FormulaOperator):
        __doc__ = f"With `scalar` as {'a' if number_first else 'b'}: {rule.meaning}."

        scalar: Unbounded
        is_int: bool = False

        def forward(self, data: Array) -> Array:
            return rule.value(*self._operands(data))

        def backward(self, d_out: Array, out: Array, data: Array) -> Array:
            return slope and d_out * slope(*self._operands(data), out)

        def _output_dtype(self, *inputs: Any) -> Any:
            return as_numbers(inputs[0]) if slope else inputs[0]

        def _is_exact_in(self, dtype: np.dtype) -> bool:
            return rule.value not in _MAKE_FRACTIONS and is_wide_integer(dtype, self.scalar)

        def _operands(self, data: Array) -> tuple[Array, Array]:
            number = data.dtype.type(self.scalar) if data.dtype.kind == "f" else self.scalar
            return (number, data) if number_first else (data, number)


def _broadcast(lhs: Shape, rhs: Shape) -> Shape:
    try:
        return np.broadcast_shapes(lhs, rhs)
    except ValueError:
        raise ValueError(f"shapes {lhs} and {rhs} do not broadcast") from None


for _name, _rule in _RULES.items():
    _old = _OLDER_WORDS.get(_name, _name)
    _define_pairwise(_rule, True, f"broadcast_{_name}", f"broadcast_{_old}")
    _define_scalar(_rule, False, scalar_name(_name), f"_{_old.title()}Scalar")
    if _name in ("add", "sub", "mul", "div"):
        _aliases = f"_{_name}", f"_{_old}", f"_{_old.title()}"
        _define_pairwise(_rule, False, f"elemwise_{_name}", *_aliases)
    if _name in _HAS_REVERSED_FORM:
        _define_scalar(_rule, True, scalar_name(_name, True), f"_R{_old.title()}Scalar")


@defines("where")
class Where(FormulaOperator):
    """x where `condition` is not 0, and y elsewhere. A vector of conditions picks whole rows."""

    _selectors = ("condition",)

    def inputs(self) -> dict[str, Role]:
        return {"condition": "data", "x": "data", "y": "data"}

    def shapes(self, condition: Shape, x: Shape, y: Shape) -> dict[str, Shape]:
        return {"output": same_shape(x, y, x if condition == x[:1] else condition)}

    def forward(self, condition: Array, x: Array, y: Array) -> Array:
        if condition.shape != x.shape:
            condition = condition.reshape((-1, *[1] * (x.ndim - 1)))
        return np.where(condition != 0, x, y)

    def apply(self, plan: Plan, out: Array, condition: Array, *choices: Array) -> Backward:
        way = FormulaOperator if condition.shape == out.shape else ArrayOperator
        return way.apply(self, plan, out, condition, *choices)

    def backward(self, d_out: Array, out: Array, condition: Array, *_: Array) -> list[Array]:
        zeros = np.zeros_like(d_out)
        return [None, self.forward(condition, d_out, zeros), self.forward(condition, zeros, d_out)]

    def _output_dtype(self, *inputs: Any) -> Any:
        return super()._output_dtype(*inputs[1:])

    def _is_exact_in(self, dtype: np.dtype) -> bool:
        return is_wide_integer(dtype)
