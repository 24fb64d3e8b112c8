"""The arithmetic and the methods that NDArray and Symbol share."""

import functools
import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from workbench.ops.binary import scalar_name
from workbench.ops.operator import OPERATORS, Operator


def _arithmetic(function: str, swap: bool = False) -> Callable[[Any, Any], Any]:
    return lambda self, other: self._combine(function, other, swap)


@functools.cache
def _instance(definition: Callable[[], Operator]) -> Operator:
    return definition()


def _method(name: str) -> Callable[..., Any]:
    def method(self: "Operand", *args: Any, **kwargs: Any) -> Any:
        return self._call(name, *args, **kwargs)

    method.__name__, method.__doc__ = name, f"The operator `{name}`, with this as its data."
    return method


class Operand(ABC):
    """Arithmetic broadcasts, and comparisons give 0 and 1."""

    __array_priority__ = 1000  # so that `numpy_array * self` comes to this class

    @abstractmethod
    def _apply(self, operator: Operator, *others: Self) -> Self:
        """`operator`, with this as its first input."""

    @abstractmethod
    def _call(self, name: str, /, *args: Any, **kwargs: Any) -> Self:
        """The function of the operator `name`, with this as its first argument."""

    @abstractmethod
    def _as_operand(self, other: Any) -> Self | None:
        """`other` as a second input, if it can be one."""

    def _combine(self, function: str, other: Any, swap: bool) -> Any:
        if type(other) is not type(self) and isinstance(other, numbers.Real | np.bool_):
            return self._apply(OPERATORS[scalar_name(function, swap)](scalar=other))
        return self._pair(f"broadcast_{function}", other, swap)

    def _pair(self, operator: str, other: Any, swap: bool) -> Any:
        if (operand := self._as_operand(other)) is None:
            return NotImplemented
        first, second = (operand, self) if swap else (self, operand)
        return first._apply(_instance(OPERATORS[operator]), second)

    def __matmul__(self, other: Any) -> Any:
        return self._pair("matmul", other, swap=False)

    def __rmatmul__(self, other: Any) -> Any:
        return self._pair("matmul", other, swap=True)

    def reshape(self, *sides: Any, shape: Any = None, reverse: bool = False) -> Self:
        """Another shape, with the codes of the operator `Reshape`."""
        wanted = np.ravel(sides if shape is None else shape).tolist()
        return self._call("Reshape", shape=wanted, reverse=reverse)

    def transpose(self, *order: Any, axes: Any = None) -> Self:
        """The axes in another order, by default reversed."""
        return self._call("transpose", axes=np.ravel(order if axes is None else axes).tolist())

    def astype(self, dtype: Any) -> Self:
        return self._call("Cast", dtype=dtype)

    __add__, __radd__ = _arithmetic("add"), _arithmetic("add", swap=True)
    __sub__, __rsub__ = _arithmetic("sub"), _arithmetic("sub", swap=True)
    __mul__, __rmul__ = _arithmetic("mul"), _arithmetic("mul", swap=True)
    __truediv__, __rtruediv__ = _arithmetic("div"), _arithmetic("div", swap=True)
    __pow__, __rpow__ = _arithmetic("power"), _arithmetic("power", swap=True)
    __lt__, __le__ = _arithmetic("lesser"), _arithmetic("lesser_equal")
    __gt__, __ge__ = _arithmetic("greater"), _arithmetic("greater_equal")
    __eq__, __ne__ = _arithmetic("equal"), _arithmetic("not_equal")
    __hash__ = object.__hash__
    __neg__, __abs__ = _method("negative"), _method("abs")

    sum, mean, max, min, norm = map(_method, ("sum", "mean", "max", "min", "norm"))
    argmax, argmin, pick, one_hot = map(_method, ("argmax", "argmin", "pick", "one_hot"))
    abs, square, sqrt, exp, log = map(_method, ("abs", "square", "sqrt", "exp", "log"))
    sign, floor, ceil, round, clip = map(_method, ("sign", "floor", "ceil", "round", "clip"))
    relu, sigmoid, tanh = map(_method, ("relu", "sigmoid", "tanh"))
    softmax, log_softmax = map(_method, ("softmax", "log_softmax"))
    flatten, expand_dims, squeeze = map(_method, ("flatten", "expand_dims", "squeeze"))
    reshape_like, swapaxes = map(_method, ("reshape_like", "swapaxes"))
    slice, slice_axis, split = map(_method, ("slice", "slice_axis", "split"))
    take, topk, sort, argsort = map(_method, ("take", "topk", "sort", "argsort"))
    tile, repeat = map(_method, ("tile", "repeat"))
    broadcast_to, broadcast_like = map(_method, ("broadcast_to", "broadcast_like"))


def maximum(lhs: Any, rhs: Any) -> Any:
    """The larger, element by element. One of the two may be a number."""
    return _either_way("maximum", lhs, rhs)


def minimum(lhs: Any, rhs: Any) -> Any:
    """The smaller, element by element. One of the two may be a number."""
    return _either_way("minimum", lhs, rhs)


def power(base: Any, exp: Any) -> Any:
    """`base ** exp`, element by element. One of the two may be a number."""
    return _either_way("power", base, exp)


def _either_way(function: str, lhs: Any, rhs: Any) -> Any:
    swap = not isinstance(lhs, Operand)
    own, other = (rhs, lhs) if swap else (lhs, rhs)
    result = own._combine(function, other, swap) if isinstance(own, Operand) else NotImplemented
    if result is NotImplemented:
        raise TypeError(f"{function} cannot take {type(lhs).__name__} and {type(rhs).__name__}")
    return result
