"""Further functions of one or two arrays, element by element."""

import math

import numpy as np

from workbench.backend.arrays import Array
from workbench.base.settings import check_range
from workbench.ops.array_operator import FormulaOperator
from workbench.ops.binary import Rule, define_binary
from workbench.ops.operator import defines
from workbench.ops.unary import define_unary


def _rint(x: Array) -> Array:
    below = np.floor(x)
    return below + (x - below > 0.5)


define_unary("tan", "tan x", np.tan, lambda x, y: 1 + y * y)
define_unary("arcsin", "the angle whose sine is x", np.arcsin, lambda x, y: (1 - x * x) ** -0.5)
define_unary(
    "arccos", "the angle whose cosine is x", np.arccos, lambda x, y: -((1 - x * x) ** -0.5)
)
define_unary("arctan", "the angle whose tangent is x", np.arctan, lambda x, y: 1 / (1 + x * x))
define_unary("sinh", "sinh x", np.sinh, lambda x, y: np.cosh(x))
define_unary("cosh", "cosh x", np.cosh, lambda x, y: np.sinh(x))
define_unary("arcsinh", "the inverse of sinh", np.arcsinh, lambda x, y: 1 / np.hypot(x, 1))
define_unary("arccosh", "the inverse of cosh", np.arccosh, lambda x, y: (x * x - 1) ** -0.5)
define_unary("arctanh", "the inverse of tanh", np.arctanh, lambda x, y: 1 / (1 - x * x))
define_unary("degrees", "x radians in degrees", np.degrees, lambda x, y: 180 / math.pi)
define_unary("radians", "x degrees in radians", np.radians, lambda x, y: math.pi / 180)
define_unary("log2", "log₂ x", np.log2, lambda x, y: 1 / (x * math.log(2)))
define_unary("log10", "log₁₀ x", np.log10, lambda x, y: 1 / (x * math.log(10)))
define_unary("cbrt", "∛x", np.cbrt, lambda x, y: 1 / (3 * y * y))
define_unary("rcbrt", "1/∛x", lambda x: 1 / np.cbrt(x), lambda x, y: -y / (3 * x))
define_unary("rint", "x rounded, halves downwards", _rint, None)
define_unary("trunc", "x rounded towards 0", np.trunc, None)
define_unary("fix", "x rounded towards 0", np.trunc, None)
define_unary("logical_not", "1 if x = 0, else 0", lambda x: x == 0, None)

define_binary(
    "mod",
    Rule(
        "the remainder of a/b, which has the sign of b and is 0 if b is",
        lambda a, b: np.mod(a, b + (b == 0)) * (b != 0),
        lambda a, b, y: 1 if y.dtype.kind == "f" else 0,
        lambda a, b, y: -np.floor(a / b) if y.dtype.kind == "f" else 0,
    ),
)
define_binary(
    "hypot", Rule("√(a² + b²)", np.hypot, lambda a, b, y: a / y, lambda a, b, y: b / y, True)
)
define_binary("logical_and", Rule("1 if neither is 0, else 0", np.logical_and))
define_binary("logical_or", Rule("0 if both are 0, else 1", np.logical_or))
define_binary("logical_xor", Rule("1 if exactly one is 0, else 0", np.logical_xor))


@defines("hard_sigmoid")
class HardSigmoid(FormulaOperator):
    """alpha·x + beta, limited to the range from 0 to 1.

    Args:
        data: The values x.
        alpha: The slope.
        beta: The result at 0.
    """

    alpha: float = 0.2
    beta: float = 0.5

    def forward(self, data: Array) -> Array:
        return (self.alpha * data + self.beta).clip(0, 1)

    def backward(self, d_out: Array, out: Array, data: Array) -> Array:
        return np.where(np.logical_or(out <= 0, out >= 1), 0, self.alpha * d_out)


@defines("smooth_l1")
class SmoothL1(FormulaOperator):
    """(sx)²/2 where |x| < 1/s², and |x| − 1/(2s²) elsewhere.

    Args:
        data: The errors x.
        scalar: s. The larger it is, the closer the result is to |x|.
    """

    scalar: float = 1.0

    def __post_init__(self) -> None:
        check_range("the size of scalar", abs(self.scalar), above=0)

    def forward(self, data: Array) -> Array:
        bend = self.scalar**-2
        return np.where(abs(data) < bend, data * data / (2 * bend), abs(data) - bend / 2)

    def backward(self, d_out: Array, out: Array, data: Array) -> Array:
        return d_out * (self.scalar**2 * data).clip(-1, 1)
