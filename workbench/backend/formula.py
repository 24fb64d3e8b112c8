"""Array code as a formula, which a device can work out in one pass over memory.

The code is called with a `Term` in place of each array, and NumPy hands every function to that.
It may work element by element, with broadcasting, and take sums and maxima along one axis.
"""

import functools
import math
import weakref
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from workbench.backend.arrays import Array, Shape
from workbench.backend.program import Kernel

READ, NUMBER = "read", "number"
REDUCTIONS = "sum", "max"
_HIGHEST_POWER = 8

FUNCTIONS: dict[str, Callable[..., Array]] = {
    name: getattr(np, name)
    for name in [
        *("add", "subtract", "multiply", "divide", "negative", "maximum", "minimum"),
        *("absolute", "sign", "floor", "sqrt", "exp", "expm1", "log", "log1p", "tanh"),
        *("less", "less_equal", "equal", "not_equal", "where", "clip"),
    ]
}
"""What a device must know. A comparison gives 0 or 1."""


class Step(NamedTuple):
    """The operands are earlier steps. That of READ is an array, and that of NUMBER a number."""

    function: str
    operands: tuple[int, ...]


class Formula(NamedTuple):
    """Its first arrays get the values of the steps in `results`, after all have been read. The
    numbers are kept apart, so that changing one compiles nothing."""

    steps: tuple[Step, ...]
    results: tuple[int, ...]


class Traced(NamedTuple):
    """`axis` is that of the reductions, counted from the end, or None if there are none."""

    formula: Formula
    numbers: tuple[float, ...]
    axis: int | None
    arrays: tuple[Array, ...]


class Untraceable(Exception):
    """The code does something that no formula can."""


def known(function: Callable[..., Array]) -> Callable[..., Array]:
    """Make `function` a single step, which each device has its own way to compute."""

    @functools.wraps(function)
    def dispatch(*operands: Any) -> Array:
        term = next((operand for operand in operands if isinstance(operand, Term)), None)
        return function(*operands) if term is None else term.tracer.term(name, *operands)

    FUNCTIONS[name := function.__name__] = function
    return dispatch


@known
def rounded(x: Array) -> Array:
    """x, as if it had been stored: no later step may see more of its digits."""
    return x


@known
def sigmoid(x: Array) -> Array:
    return np.exp(-np.logaddexp(0, -x))


@known
def softplus(x: Array) -> Array:
    return np.logaddexp(0, x)


class Tracer:
    """Joins the calls of one or more kernels, whose arrays are all float32."""

    def __init__(self) -> None:
        self._steps: list[tuple[str, tuple[Any, ...]]] = []
        self._terms: dict[int, Term] = {}  # by the id of their array
        self._axis: int | None = None

    def call(self, kernel: Kernel, *args: Any) -> None:
        """Raises `Untraceable`, after which the tracer is of no more use."""
        for term in self._written():
            term.step = self.term("rounded", term).step
        kernel(*map(self._argument, args))

    def traced(self, unwanted: Collection[Any] = ()) -> Traced:
        """The formula for all that was written, but for the `unwanted` arrays."""
        written = [t for t in self._written() if not any(t.array is a for a in unwanted)]
        arrays, numbers = {id(term.array): term.array for term in written}, list[float]()
        steps, places = list[Step](), dict[int, int]()
        for position in self._behind([term.step for term in written]):
            function, operands = self._steps[position]
            if function == READ:
                arrays.setdefault(id(operands[0]), operands[0])
                operands = (list(arrays).index(id(operands[0])),)
            elif function == NUMBER:
                numbers.append(operands[0])
                operands = (len(numbers) - 1,)
            else:
                operands = tuple(places[operand] for operand in operands)
            places[position] = len(steps)
            steps.append(Step(function, operands))
        formula = Formula(tuple(steps), tuple(places[term.step] for term in written))
        axis = self._axis if any(step.function in REDUCTIONS for step in steps) else None
        return Traced(formula, tuple(numbers), axis, tuple(arrays.values()))

    def term(self, function: str, *operands: Any) -> "Term":
        shape = np.broadcast_shapes(*(o.shape for o in operands if isinstance(o, Term)))
        return Term(self, shape, self._add(function, *map(self.step_of, operands)))

    def reduction(self, function: str, term: "Term", axis: Any, keepdims: bool) -> "Term":
        if not (keepdims and isinstance(axis, int)):
            raise Untraceable
        axis = axis % term.ndim - term.ndim
        if self._axis not in (None, axis):
            raise Untraceable
        self._axis, shape = axis, list(term.shape)
        if shape[axis] == 1:
            return term
        if function == "max":  # or x − max x need not be 0 anywhere
            term.step = self.term("rounded", term).step
        shape[axis] = 1
        return Term(self, tuple(shape), self._add(function, term.step))

    def step_of(self, value: Any) -> int:
        if isinstance(value, Term):
            return value.step
        if not isinstance(value, int | float | np.number):
            raise Untraceable
        with np.errstate(over="ignore"):
            return self._add(NUMBER, float(np.float32(value)))

    def _argument(self, value: Any) -> Any:
        if type(value) in (tuple, list):
            return tuple(map(self._argument, value))
        if not is_array(value):
            return value
        if value.dtype != np.float32:
            raise Untraceable
        if id(value) not in self._terms:
            tracer = weakref.proxy(self)  # a circle would keep the arrays until it is collected
            self._terms[id(value)] = Term(tracer, value.shape, self._add(READ, value), value)
        return self._terms[id(value)]

    def _add(self, function: str, *operands: Any) -> int:
        self._steps.append((function, operands))
        return len(self._steps) - 1

    def _written(self) -> list["Term"]:
        return [term for term in self._terms.values() if term.is_written]

    def _behind(self, results: list[int]) -> list[int]:
        needed = set(results)
        for position, (function, operands) in reversed(list(enumerate(self._steps))):
            if position in needed and function not in (READ, NUMBER):
                needed.update(operands)
        return sorted(needed)


def trace(kernel: Kernel, *args: Any) -> Traced:
    """The formula of one call. Raises `Untraceable`."""
    (tracer := Tracer()).call(kernel, *args)
    return tracer.traced()


def is_array(value: Any) -> bool:
    """Of any library, or a stand-in for one."""
    return hasattr(value, "dtype") and hasattr(value, "shape") and not np.isscalar(value)


class Term(NDArrayOperatorsMixin):
    """The value of a step. One that stands for an `array` follows what is written into that."""

    dtype, itemsize = np.dtype(np.float32), 4

    def __init__(self, tracer: Tracer, shape: Shape, step: int, array: Array = None) -> None:
        self.tracer, self.shape, self.step, self.array = tracer, shape, step, array
        self.ndim, self.size, self.is_written = len(shape), math.prod(shape), False

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, out: Any = ()) -> "Term":
        result = self._applied(ufunc, *operands)
        for target in out:
            target[...] = result
        return out[0] if out else result

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> "Term":
        return self._applied(function, *args)

    def __setitem__(self, everything: Any, value: Any) -> None:
        self.step, self.is_written = self.tracer.step_of(value), True

    def __iter__(self) -> Iterator["Term"]:
        """The elements of a vector of coefficients."""
        return (self.tracer._argument(self.array[i : i + 1]) for i in range(self.size))

    def clip(self, low: Any, high: Any) -> "Term":
        bounds = -math.inf if low is None else low, math.inf if high is None else high
        return self.tracer.term("clip", self, *bounds)

    def reshape(self, shape: Shape) -> "Term":
        if shape != self.shape:
            raise Untraceable
        return self

    def sum(self, axis: Any = None, keepdims: bool = False) -> "Term":
        return self.tracer.reduction("sum", self, axis, keepdims)

    def max(self, axis: Any = None, keepdims: bool = False) -> "Term":
        return self.tracer.reduction("max", self, axis, keepdims)

    def mean(self, axis: Any = None, keepdims: bool = False) -> "Term":
        return self._applied(np.divide, self.sum(axis, keepdims), self.shape[axis])

    def _applied(self, function: Any, *operands: Any) -> "Term":
        is_by_one = isinstance(operands[-1], int | float) and operands[-1] == 1
        if function in (np.multiply, np.divide) and is_by_one:
            return Term(self.tracer, self.shape, self.step)
        if function in _SPELLED_OUT:
            return self.tracer.term("rounded", _SPELLED_OUT[function](*operands))
        if FUNCTIONS.get(name := function.__name__) is not function:
            raise Untraceable
        return self.tracer.term(name, *operands)


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(exponent, Term) or abs(exponent) not in (0.5, *range(_HIGHEST_POWER + 1)):
        raise Untraceable
    if abs(exponent) == 0.5:
        return np.sqrt(base) if exponent > 0 else 1 / np.sqrt(base)
    return math.prod([base if exponent > 0 else 1 / base] * abs(int(exponent)))


_SPELLED_OUT: dict[Any, Callable[..., Any]] = {
    np.greater: lambda x, y: np.less(y, x),
    np.greater_equal: lambda x, y: np.less_equal(y, x),
    np.isnan: lambda x: x != x,
    np.logical_or: lambda x, y: np.where(x, 1, y != 0),
    np.square: lambda x: x * x,
    np.ceil: lambda x: -np.floor(-x),
    np.power: _power,
    np.zeros_like: lambda x: 0,
    np.ones_like: lambda x: 1,
}
