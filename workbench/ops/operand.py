"""The arithmetic and the methods that NDArray and Symbol share."""

import functools
import inspect
import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from workbench.ops.binary import scalar_name
from workbench.ops.operator import OPERATORS, Operator
from workbench.ops.signatures import manual_of, signature_of


def _arithmetic(function: str, swap: bool = False) -> Callable[[Any, Any], Any]:
    return lambda self, other: self._combine(function, other, swap)


@functools.cache
def _instance(definition: Callable[[], Operator]) -> Operator:
    return definition()


def _forwarding(name: str) -> Callable[..., Any]:
    def method(self: "Operand", *args: Any, **kwargs: Any) -> Any:
        return self._call(name, *args, **kwargs)

    return method


class Fluent:
    """The operator of its own name as a method, as in `x.sum()`. It becomes a documented function
    when it is first used, since describing them all would slow the import."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._owner, self._name = owner, name

    def __get__(self, instance: Any, owner: type) -> Any:
        definition, method = OPERATORS[self._name], _forwarding(self._name)
        data, *others = signature_of(definition).parameters.values()
        own = data.replace(name="self", default=inspect.Parameter.empty)
        method.__name__ = method.__qualname__ = self._name
        method.__doc__ = manual_of(definition, **{data.name: "This array or symbol itself."})
        vars(method)["__signature__"] = inspect.Signature([own, *others])
        setattr(self._owner, self._name, method)
        return method.__get__(instance, owner)


def _fluent(count: int) -> list[Any]:
    return [Fluent() for _ in range(count)]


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

    def _as_view(self, copy: Self) -> Self:
        """These values, not copied, in the shape of `copy`."""
        return copy

    def reshape(self, *sides: Any, shape: Any = None, reverse: bool = False, **naming: Any) -> Self:
        """The same values in another shape.

        Args:
            *sides: The new sides, one by one or as a tuple. 0 keeps a side, and -1 takes what is
                left. `help(wb.nd.Reshape)` has the other codes.
            shape: The same, by keyword.
            reverse: Whether the codes are matched to the old sides from the right.
            **naming: A `name` for the node.
        """
        wanted = np.ravel(sides if shape is None else shape).tolist()
        return self._call("Reshape", shape=wanted, reverse=reverse, **naming)

    def transpose(self, *order: Any, axes: Any = None, **naming: Any) -> Self:
        """The axes in another order, by default reversed.

        Args:
            *order: The old axes in their new order, one by one or as a tuple.
            axes: The same, by keyword.
            **naming: A `name` for the node.
        """
        wanted = np.ravel(order if axes is None else axes).tolist()
        return self._call("transpose", axes=wanted, **naming)

    def flatten(self, inplace: bool = False, **naming: Any) -> Self:
        """One row for each sample.

        Args:
            inplace: Whether an array gives a view, rather than a copy.
            **naming: A `name` for the node.
        """
        result = self._call("flatten", **naming)
        return self._as_view(result) if inplace else result

    def expand_dims(self, axis: int, inplace: bool = False, **naming: Any) -> Self:
        """The same values with one more axis, of length 1.

        Args:
            axis: Where the new axis goes.
            inplace: Whether an array gives a view, rather than a copy.
            **naming: A `name` for the node.
        """
        result = self._call("expand_dims", axis=axis, **naming)
        return self._as_view(result) if inplace else result

    def squeeze(self, axis: Any = None, inplace: bool = False, **naming: Any) -> Self:
        """The same values without axes of length 1.

        Args:
            axis: The axis or axes to drop, by default all of length 1.
            inplace: Whether an array gives a view, rather than a copy.
            **naming: A `name` for the node.
        """
        result = self._call("squeeze", axis=axis, **naming)
        return self._as_view(result) if inplace else result

    def astype(self, dtype: Any) -> Self:
        """The values in another dtype.

        Args:
            dtype: Such as "int32" or `np.float64`.
        """
        return self._call("Cast", dtype=dtype)

    __add__, __radd__ = _arithmetic("add"), _arithmetic("add", swap=True)
    __sub__, __rsub__ = _arithmetic("sub"), _arithmetic("sub", swap=True)
    __mul__, __rmul__ = _arithmetic("mul"), _arithmetic("mul", swap=True)
    __truediv__, __rtruediv__ = _arithmetic("div"), _arithmetic("div", swap=True)
    __pow__, __rpow__ = _arithmetic("power"), _arithmetic("power", swap=True)
    __mod__, __rmod__ = _arithmetic("mod"), _arithmetic("mod", swap=True)
    __lt__, __le__ = _arithmetic("lesser"), _arithmetic("lesser_equal")
    __gt__, __ge__ = _arithmetic("greater"), _arithmetic("greater_equal")
    __eq__, __ne__ = _arithmetic("equal"), _arithmetic("not_equal")
    __hash__ = object.__hash__
    __neg__, __abs__ = _forwarding("negative"), _forwarding("abs")

    sum, mean, max, min, norm, argmax, argmin = _fluent(7)
    abs, square, sqrt, exp, log, sign, floor, ceil, round, clip = _fluent(10)
    relu, sigmoid, tanh, softmax, log_softmax = _fluent(5)
    reshape_like, swapaxes, tile, repeat, broadcast_to, broadcast_like = _fluent(6)
    slice, slice_axis, split, pick, take, one_hot, topk, sort, argsort = _fluent(9)


def maximum(lhs: Any, rhs: Any) -> Any:
    """The larger, element by element.

    Args:
        lhs: An array, a symbol or a number.
        rhs: Another. The two broadcast.

    Examples:
        >>> wb.nd.maximum(wb.nd.array([-1, 2]), 0).tolist()
        [0.0, 2.0]
    """
    return either_way("maximum", np.maximum, lhs, rhs)


def minimum(lhs: Any, rhs: Any) -> Any:
    """The smaller, element by element.

    Args:
        lhs: An array, a symbol or a number.
        rhs: Another. The two broadcast.
    """
    return either_way("minimum", np.minimum, lhs, rhs)


def power(base: Any, exp: Any) -> Any:
    """`base ** exp`, element by element.

    Args:
        base: An array, a symbol or a number.
        exp: Another. The two broadcast.
    """
    return either_way("power", pow, base, exp)


def either_way(function: str, of_numbers: Callable[[Any, Any], Any], lhs: Any, rhs: Any) -> Any:
    """The operator for `function` that suits these two arguments."""
    if isinstance(lhs, numbers.Real) and isinstance(rhs, numbers.Real):
        return of_numbers(lhs, rhs)
    swap = not isinstance(lhs, Operand)
    own, other = (rhs, lhs) if swap else (lhs, rhs)
    result = own._combine(function, other, swap) if isinstance(own, Operand) else NotImplemented
    if result is NotImplemented:
        raise TypeError(f"{function} cannot take {type(lhs).__name__} and {type(rhs).__name__}")
    return result
