"""Further ways to make an array, or a symbol, from nothing."""

from typing import Any

from workbench import nd, sym
from workbench.backend.arrays import Shape
from workbench.backend.devices import Device
from workbench.compat.namespaces import add, adds_to
from workbench.eager.ndarray import NDArray
from workbench.graph.symbol import Symbol, compose


@adds_to(nd)
def empty(
    shape: int | Shape, ctx: Device | None = None, dtype: Any = None, stype: str | None = None
) -> NDArray:
    """An array to be filled later. It starts as zeros.

    Args:
        shape: Its sides.
        ctx: Its device, by default the current one.
        dtype: Its dtype, by default float32.
        stype: Only "default", since all arrays are dense.
    """
    return nd.zeros(shape, ctx, dtype, stype)


@adds_to(sym)
def zeros(shape: int | Shape, dtype: Any = None, **naming: Any) -> Symbol:
    """A symbol for zeros.

    Args:
        shape: Its sides. One of 0 is worked out from what the zeros meet, as for a batch size.
        dtype: Its dtype, by default float32.
        **naming: A `name`, and attributes.

    Examples:
        >>> total = wb.sym.var("x") + wb.sym.zeros((0, 3))
        >>> total.infer_shape(x=(8, 3))[1]
        [(8, 3)]
    """
    return compose("_zeros", shape=shape, dtype=dtype, **naming)


@adds_to(sym)
def ones(shape: int | Shape, dtype: Any = None, **naming: Any) -> Symbol:
    """A symbol for ones.

    Args:
        shape: Its sides. One of 0 is worked out from what the ones meet.
        dtype: Its dtype, by default float32.
        **naming: A `name`, and attributes.
    """
    return compose("_ones", shape=shape, dtype=dtype, **naming)


@adds_to(sym)
def full(shape: int | Shape, val: float, dtype: Any = None, **naming: Any) -> Symbol:
    """A symbol for an array that holds one value everywhere.

    Args:
        shape: Its sides. One of 0 is worked out from what the array meets.
        val: The value.
        dtype: Its dtype, by default float32.
        **naming: A `name`, and attributes.
    """
    return compose("_full", shape=shape, value=val, dtype=dtype, **naming)


@adds_to(sym)
def arange(
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    repeat: int = 1,
    infer_range: bool = False,
    name: str | None = None,
    dtype: Any = None,
    ctx: Device | None = None,
) -> Symbol:
    """A symbol for evenly spaced values, as from `range`.

    Args:
        start: The first value, or without a `stop` the end of a range from 0.
        stop: The end, which is left out.
        step: The distance between two values.
        repeat: How often each value appears.
        infer_range: Only False. `contrib.arange_like` takes a length from another symbol.
        name: The name of the node.
        dtype: Its dtype, by default float32.
        ctx: Unused, since a graph runs where it is bound.
    """
    return compose("_arange", start, stop, step, repeat, infer_range, ctx, dtype, name=name)


for _namespace in (nd, sym):
    add(_namespace, eye=_namespace._eye, linspace=_namespace._linspace)
