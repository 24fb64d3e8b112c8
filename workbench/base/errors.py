"""The errors of operators, graphs and devices."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class MXNetError(RuntimeError):
    """An operator, a graph or a device has refused something. The error is also a `ValueError`,
    a `TypeError` or an `IndexError` where one of those describes it."""


class MXNetValueError(MXNetError, ValueError):
    """A shape, a setting or a device that does not fit."""


class MXNetTypeError(MXNetError, TypeError):
    """An argument of the wrong kind."""


class MXNetIndexError(MXNetError, IndexError):
    """A position that is out of range."""


class NotImplementedForSymbol(MXNetTypeError):
    """A symbol was asked for values, which only an array has."""


class Unsupported(MXNetError, NotImplementedError):
    """A part of MXNet that the workbench lacks. The message gives the way round."""


_COUNTERPARTS: dict[type, type[MXNetError]] = {
    ValueError: MXNetValueError,
    TypeError: MXNetTypeError,
    IndexError: MXNetIndexError,
}


def as_mxnet_error(error: Exception) -> Exception:
    """A plain error as the `MXNetError` of its kind. Any other stays as it is."""
    kind, frames = _COUNTERPARTS.get(type(error)), error.__traceback__
    return (kind(*error.args) if kind else error).with_traceback(frames and frames.tb_next)


def raises_mxnet_errors(function: Callable[P, T]) -> Callable[P, T]:
    """For the ways into the engine, so that the code behind them can raise plain errors."""

    @functools.wraps(function)
    def entry(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return function(*args, **kwargs)
        except Exception as error:
            raise as_mxnet_error(error) from error.__cause__

    return entry


def check_dense(stype: str | None) -> None:
    if stype not in (None, "default"):
        raise Unsupported(
            f"Sparse arrays (stype={stype!r}) are not supported. Leave the storage type out: "
            "dense arrays hold the same values, in more memory. For SciPy's, call toarray()."
        )
