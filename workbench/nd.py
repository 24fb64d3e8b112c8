"""Arrays, and every operator as a function of arrays."""

import typing as _typing

from workbench.eager import invoke as _invoke
from workbench.eager import sampling as random
from workbench.eager.creation import array, ones, waitall, zeros
from workbench.eager.ndarray import NDArray
from workbench.ops import operator as _operator

__all__ = ["NDArray", "array", "ones", "random", "waitall", "zeros"]


def __getattr__(name: str) -> _typing.Callable[..., NDArray]:
    return _operator.operator_function("nd", name, _invoke.invoke)


def __dir__() -> list[str]:
    return [*__all__, *_operator.OPERATORS]
