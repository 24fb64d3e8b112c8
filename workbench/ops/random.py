"""The random functions that `nd.random` and `sym.random` share."""

from typing import Any

from workbench.backend.arrays import Shape
from workbench.ops.operand import Operand

__all__ = ["multinomial", "normal_like", "shuffle", "uniform_like"]


def normal_like(data: Any, loc: float = 0, scale: float = 1, **naming: Any) -> Any:
    """Gaussian values with mean `loc` and standard deviation `scale`, shaped like `data`.

    Args:
        data: An array or a symbol, of which only the shape counts.
        loc: The mean.
        scale: The standard deviation.
        **naming: A `name` for a symbol, or an array `out` to fill.
    """
    return _draw("_random_normal_like", data, loc=loc, scale=scale, **naming)


def uniform_like(data: Any, low: float = 0, high: float = 1, **naming: Any) -> Any:
    """Values spread evenly from `low` to `high`, shaped like `data`.

    Args:
        data: An array or a symbol, of which only the shape counts.
        low: The lower bound.
        high: The upper bound.
        **naming: A `name` for a symbol, or an array `out` to fill.
    """
    return _draw("_random_uniform_like", data, low=low, high=high, **naming)


def multinomial(
    data: Any, shape: int | Shape = (), get_prob: bool = False, dtype: Any = "int32", **naming: Any
) -> Any:
    """Positions, drawn with the given probabilities.

    Args:
        data: Probabilities along the last axis.
        shape: The sides of what is drawn for each row, by default one position.
        get_prob: Whether to return the logarithms of the drawn probabilities too, which have a
            gradient.
        dtype: That of the positions.
        **naming: A `name` for a symbol, or an array `out` to fill.

    Examples:
        >>> wb.nd.random.multinomial(wb.nd.array([[0, 1, 0], [0, 0, 1]])).tolist()
        [1, 2]
    """
    return _draw("_sample_multinomial", data, shape=shape, get_prob=get_prob, dtype=dtype, **naming)


def shuffle(data: Any, **naming: Any) -> Any:
    """The rows of `data` in a random order. `data` itself stays as it is.

    Args:
        data: An array or a symbol.
        **naming: A `name` for a symbol, or an array `out` to fill.
    """
    return _draw("_shuffle", data, **naming)


def _draw(operator: str, data: Any, **attributes: Any) -> Any:
    if not isinstance(data, Operand):
        raise TypeError(f"{operator} takes an NDArray or a Symbol, not {type(data).__name__}")
    return data._call(operator, **attributes)
