"""Arrays, and every operator as a function of arrays."""

import contextvars as _contextvars
import typing as _typing

from workbench.eager import ndarray as _ndarray
from workbench.eager import sampling as random
from workbench.eager.creation import arange, array, full, ones, waitall, zeros
from workbench.eager.ndarray import NDArray
from workbench.eager.sampling import normal, uniform
from workbench.eager.storage import load, save
from workbench.ops import calling as _calling
from workbench.ops import operator as _operator
from workbench.ops.operand import maximum, minimum, power

__all__ = [
    "NDArray",
    "arange",
    "array",
    "full",
    "load",
    "maximum",
    "minimum",
    "normal",
    "ones",
    "power",
    "random",
    "save",
    "uniform",
    "waitall",
    "zeros",
]

_call: _contextvars.ContextVar[_typing.Callable[..., _typing.Any]] = _contextvars.ContextVar(
    "call", default=_ndarray.invoke
)


def __getattr__(name: str) -> _typing.Callable[..., _typing.Any]:
    return _calling.operator_function("nd", name, _call.get())


def __dir__() -> list[str]:
    return [*__all__, *_operator.OPERATORS]
