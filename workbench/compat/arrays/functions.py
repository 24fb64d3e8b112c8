"""The further functions and methods of arrays, most of which symbols have too."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from workbench import nd, sym
from workbench.compat.arrays.families import contrib
from workbench.compat.namespaces import add, adds_to
from workbench.eager.ndarray import NDArray
from workbench.eager.storage import load_frombuffer
from workbench.ops.operand import Fluent, Operand, either_way

_METHODS = (
    *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "degrees", "radians"),
    *("sinh", "cosh", "arcsinh", "arccosh", "arctanh", "rint", "fix", "trunc"),
    *("expm1", "log1p", "log2", "log10", "rsqrt", "cbrt", "rcbrt", "reciprocal", "softmin"),
    *("nansum", "prod", "nanprod", "argmax_channel", "zeros_like", "ones_like"),
    *("broadcast_axes", "pad", "flip", "diag", "slice_like", "depth_to_space", "space_to_depth"),
    *("shape_array", "size_array"),
)

# The operators' word for each, its meaning, and what it is for two numbers.
_PAIRS: dict[str, tuple[str, str, Callable[[Any, Any], Any]]] = {
    "add": ("add", "lhs + rhs", operator.add),
    "subtract": ("sub", "lhs − rhs", operator.sub),
    "multiply": ("mul", "lhs · rhs", operator.mul),
    "divide": ("div", "lhs / rhs", operator.truediv),
    "true_divide": ("div", "lhs / rhs", operator.truediv),
    "modulo": ("mod", "The remainder of lhs / rhs", operator.mod),
    "equal": ("equal", "1 where lhs = rhs, else 0", operator.eq),
    "not_equal": ("not_equal", "1 where lhs ≠ rhs, else 0", operator.ne),
    "greater": ("greater", "1 where lhs > rhs, else 0", operator.gt),
    "greater_equal": ("greater_equal", "1 where lhs ≥ rhs, else 0", operator.ge),
    "lesser": ("lesser", "1 where lhs < rhs, else 0", operator.lt),
    "lesser_equal": ("lesser_equal", "1 where lhs ≤ rhs, else 0", operator.le),
    "logical_and": ("logical_and", "1 where neither is 0, else 0", np.logical_and),
    "logical_or": ("logical_or", "1 where either is not 0, else 0", np.logical_or),
    "logical_xor": ("logical_xor", "1 where just one is 0, else 0", np.logical_xor),
}


def _of_two(name: str, word: str, meaning: str, of_numbers: Callable[[Any, Any], Any]) -> Any:
    def function(lhs: Any, rhs: Any) -> Any:
        return either_way(word, of_numbers, lhs, rhs)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = (
        f"{meaning}, element by element.\n\nArgs:\n"
        "    lhs: An array, a symbol or a number.\n    rhs: Another. The two broadcast."
    )
    return function


@adds_to(nd)
def concatenate(arrays: Sequence[NDArray], axis: int = 0, always_copy: bool = True) -> NDArray:
    """Join a list of arrays.

    Args:
        arrays: Arrays whose other sides are equal.
        axis: The axis along which they are joined.
        always_copy: If False, a single array is returned itself.

    Examples:
        >>> wb.nd.concatenate([wb.nd.ones((2, 3)), wb.nd.ones((1, 3))]).shape
        (3, 3)
    """
    if len(arrays) == 1 and not always_copy:
        return arrays[0]
    joined: NDArray = nd.concat(*arrays, dim=axis)
    return joined


@adds_to(nd)
def moveaxis(
    tensor: NDArray, source: int | Sequence[int], destination: int | Sequence[int]
) -> NDArray:
    """Move some axes to new places, and keep the others in their order.

    Args:
        tensor: The array.
        source: The axis or axes to move.
        destination: The new place of each.

    Examples:
        >>> wb.nd.moveaxis(wb.nd.zeros((32, 28, 3)), -1, 0).shape
        (3, 32, 28)
    """
    old, new = (normalize_axis_tuple(axes, tensor.ndim) for axes in (source, destination))
    if len(old) != len(new):
        raise ValueError(f"moveaxis has {len(new)} destinations for {len(old)} axes")
    moved = dict(zip(new, old, strict=True))
    others = (axis for axis in range(tensor.ndim) if axis not in old)
    return tensor.transpose([moved[i] if i in moved else next(others) for i in range(tensor.ndim)])


@adds_to(nd)
def onehot_encode(indices: NDArray, out: NDArray) -> NDArray:
    """Fill each row of a matrix with zeros and a single 1, and return the matrix.

    Args:
        indices: Where the 1 goes in each row.
        out: The matrix.
    """
    filled: NDArray = nd.one_hot(indices, out.shape[1], out=out)
    return filled


@adds_to(Operand)
def split_v2(
    self: Operand, indices_or_sections: Any, axis: int = 0, squeeze_axis: bool = False
) -> Any:
    """Cut into parts.

    Args:
        indices_or_sections: The number of equal parts, or a tuple of the places to cut at.
        axis: The axis that is cut.
        squeeze_axis: Whether the parts, which must then have length 1, lack that axis.
    """
    namespace = nd if isinstance(self, NDArray) else sym
    return namespace.split_v2(self, indices_or_sections, axis, squeeze_axis)


@adds_to(contrib.nd)
def isnan(data: NDArray) -> NDArray:
    """1 where an element is NaN, else 0.

    Args:
        data: The array.
    """
    found: NDArray = data != data
    return found


@adds_to(contrib.nd)
def isinf(data: NDArray) -> NDArray:
    """1 where an element is infinite, else 0.

    Args:
        data: The array.
    """
    found: NDArray = abs(data) == np.inf
    return found


@adds_to(contrib.nd)
def isfinite(data: NDArray) -> NDArray:
    """1 where an element is neither infinite nor NaN, else 0.

    Args:
        data: The array.
    """
    found: NDArray = abs(data) < np.inf
    return found


for _name in _METHODS:
    add(Operand, **{_name: (_method := Fluent())})
    _method.__set_name__(Operand, _name)
add(nd, load_frombuffer=load_frombuffer, **{n: _of_two(n, *row) for n, row in _PAIRS.items()})
add(sym, pow=sym.power, hypot=_of_two("hypot", "hypot", "√(lhs² + rhs²)", np.hypot))
