"""Variables, groups and loaded graphs."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from workbench.backend.arrays import Shape
from workbench.base.errors import check_dense, raises_mxnet_errors
from workbench.base.files import PathLike
from workbench.formats.params import DTYPES
from workbench.graph.dtypes import DTYPE_KEY, checked_dtype
from workbench.graph.naming import annotations_for, is_annotation, marked
from workbench.graph.node import Node
from workbench.graph.serialize import from_json
from workbench.graph.symbol import Symbol, heads_of


def Variable(
    name: str,
    attr: Mapping[str, str] | None = None,
    shape: Shape | None = None,
    lr_mult: float | None = None,
    wd_mult: float | None = None,
    dtype: Any = None,
    init: Any = None,
    stype: str | None = None,
    **attributes: Any,
) -> Symbol:
    """An input or a parameter.

    Args:
        name: The name by which arrays are bound to it.
        attr: A dict of texts to keep with it.
        shape: Its shape, unless binding gives another. A side of 0 is worked out.
        lr_mult: What training multiplies its learning rate by.
        wd_mult: What training multiplies its weight decay by.
        dtype: Its dtype, unless binding gives another.
        init: The initializer that starts it, or the name of one.
        stype: Only "default", since all arrays are dense.
        **attributes: More to keep with it, under names such as `__layout__`.

    Examples:
        >>> x = wb.sym.Variable("x", shape=(2, 3))
        >>> (x + 1).infer_shape()
        ([(2, 3)], [(2, 3)], [])
    """
    if not isinstance(name, str):
        raise TypeError(f"A variable's name must be text, not {name!r}")
    if unknown := [key for key in attributes if not is_annotation(key)]:
        raise TypeError(f"Variable has no argument {unknown[0]!r}; put it into the dict attr")
    check_dense(stype)
    if not (init is None or isinstance(init, str)):
        init = init.dumps()
    if not (shape is None or isinstance(shape, str)):
        shape = tuple(np.ravel(shape).tolist())
    given = {"shape": shape, "lr_mult": lr_mult, "wd_mult": wd_mult, "init": init} | attributes
    annotations = annotations_for(attr)
    annotations |= {marked(key): str(value) for key, value in given.items() if value is not None}
    if dtype is not None:
        annotations[DTYPE_KEY] = str(DTYPES.index(checked_dtype(name, dtype)))
    return Symbol(Node(name, annotations=annotations).outputs)


def Group(symbols: Iterable[Symbol]) -> Symbol:
    """One symbol with the outputs of several.

    Args:
        symbols: The symbols, in the order of the outputs.
    """
    members = list(symbols)
    if not members or not all(isinstance(symbol, Symbol) for symbol in members):
        raise TypeError(f"Group takes a list of at least one symbol, not {members!r}")
    return Symbol([head for symbol in members for head in heads_of(symbol)])


@raises_mxnet_errors
def load_json(json_str: str) -> Symbol:
    """Read what `Symbol.tojson` or MXNet wrote.

    Args:
        json_str: The graph as JSON.
    """
    return Symbol(from_json(json_str))


@raises_mxnet_errors
def load(fname: PathLike) -> Symbol:
    """Read a `-symbol.json` file.

    Args:
        fname: The file's path.
    """
    try:
        return Symbol(from_json(Path(fname).read_bytes()))
    except ValueError as error:
        raise ValueError(f"{fname}: {error}") from None
