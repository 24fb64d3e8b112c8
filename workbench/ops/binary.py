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


class Rule(NamedTuple):
    meaning: str
    value: Callable[[Array, Array], Array]
    slope_a: _Slope = None
    slope_b: _Slope = None
    makes_fractions: bool = False


_RULES = {
    "add": Rule("a + b", np.add, lambda a, b, y: 1, lambda a, b, y: 1),
    "sub": Rule("a − b", np.subtract, lambda a, b, y: 1, lambda a, b, y: -1),
    "mul": Rule("a·b", np.multiply, lambda a, b, y: b, lambda a, b, y: a),
    "div": Rule("a/b", np.divide, lambda a, b, y: 1 / b, lambda a, b, y: -y / b, True),
    "power": Rule(
        "aᵇ", np.power, lambda a, b, y: b * a ** (b - 1), lambda a, b, y: y * np.log(a), True
    ),
    "maximum": Rule("the larger", np.maximum, lambda a, b, y: a >= b, lambda a, b, y: a < b),
    "minimum": Rule("the smaller", np.minimum, lambda a, b, y: a <= b, lambda a, b, y: a > b),
    "equal": Rule("1 if a = b, else 0", np.equal),
    "not_equal": Rule("1 if a ≠ b, else 0", np.not_equal),
    "greater": Rule("1 if a > b, else 0", np.greater),
    "greater_equal": Rule("1 if a ≥ b, else 0", np.greater_equal),
    "lesser": Rule("1 if a < b, else 0", np.less),
    "lesser_equal": Rule("1 if a ≤ b, else 0", np.less_equal),
}
_OLDER_WORDS = {"add": "plus", "sub": "minus"}
_SWAPPED = {
    "greater": "lesser",
    "greater_equal": "lesser_equal",
    "lesser": "greater",
    "lesser_equal": "greater_equal",
}
_HAS_REVERSED_FORM = "sub", "div", "power", "mod"
_HAS_ELEMWISE_FORM = "add", "sub", "mul", "div"

_PAIR_ARGS = """

Args:
    lhs: The values a.
    rhs: The values b.
"""
_SCALAR_ARGS = """

Args:
    data: The array.
    scalar: The number.
    is_int: Whether the number was written as a whole one. It changes nothing.
"""


def scalar_name(function: str, number_first: bool = False) -> str:
    """MXNet's name for the operator that applies `function` to an array and a number."""
    function = _SWAPPED.get(function, function) if number_first else function
    prefix = "r" if number_first and function in _HAS_REVERSED_FORM else ""
    return f"_{prefix}{_OLDER_WORDS.get(function, function)}_scalar"


def _define_pairwise(rule: Rule, broadcasts: bool, *names: str) -> None:
    @defines(*names)
    class Pairwise(FormulaOperator):
        __doc__ = f"For each a and b{', after broadcasting' * broadcasts}: {rule.meaning}."
        __doc__ += _PAIR_ARGS

        _is_stepwise = rule.slope_a is None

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
            return not rule.makes_fractions and is_wide_integer(dtype)


def _define_scalar(rule: Rule, number_first: bool, *names: str) -> None:
    slope = rule.slope_b if number_first else rule.slope_a

    @defines(*names)
    class WithNumber(FormulaOperator):
        __doc__ = f"With `scalar` as {'a' if number_first else 'b'}: {rule.meaning}.{_SCALAR_ARGS}"

        _is_stepwise = slope is None

        scalar: Unbounded
        is_int: bool = False

        def forward(self, data: Array) -> Array:
            return rule.value(*self._operands(data))

        def backward(self, d_out: Array, out: Array, data: Array) -> Array:
            return slope and d_out * slope(*self._operands(data), out)

        def _output_dtype(self, *inputs: Any) -> Any:
            return as_numbers(inputs[0]) if slope else inputs[0]

        def _is_exact_in(self, dtype: np.dtype) -> bool:
            return not rule.makes_fractions and is_wide_integer(dtype, self.scalar)

        def _operands(self, data: Array) -> tuple[Array, Array]:
            fits = data.dtype.kind == "f" or self._is_exact_in(data.dtype)
            number = data.dtype.type(self.scalar) if fits else self.scalar
            return (number, data) if number_first else (data, number)


def _broadcast(lhs: Shape, rhs: Shape) -> Shape:
    try:
        return np.broadcast_shapes(lhs, rhs)
    except ValueError:
        raise ValueError(f"shapes {lhs} and {rhs} do not broadcast") from None


def define_binary(name: str, rule: Rule) -> None:
    """The operators for two arrays and for an array and a number, under all of MXNet's names."""
    old = _OLDER_WORDS.get(name, name)
    broadcasting = f"broadcast_{name}", f"broadcast_{old}"
    in_graphs, camel_case = (f"_{name}", f"_{old}", f"_{old.title()}"), old.title().replace("_", "")
    _define_pairwise(rule, True, *broadcasting, *(() if name in _HAS_ELEMWISE_FORM else in_graphs))
    _define_scalar(rule, False, scalar_name(name), f"_{camel_case}Scalar")
    if name in _HAS_ELEMWISE_FORM:
        _define_pairwise(rule, False, f"elemwise_{name}", *in_graphs)
    if name in _HAS_REVERSED_FORM:
        _define_scalar(rule, True, scalar_name(name, True), f"_R{camel_case}Scalar")


for _name, _rule in _RULES.items():
    define_binary(_name, _rule)


@defines("where")
class Where(FormulaOperator):
    """x where `condition` is not 0, and y elsewhere. A vector of conditions picks whole rows.

    Args:
        condition: An array in the shape of x, or a number for each of its rows.
        x: The values for where it holds.
        y: The values for where it does not, in the same shape.
    """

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
