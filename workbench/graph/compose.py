"""Variables, groups and loaded graphs."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from workbench.backend.arrays import Shape
from workbench.base.files import PathLike
from workbench.formats.params import DTYPES
from workbench.graph.dtypes import DTYPE_KEY, checked_dtype
from workbench.graph.node import Node
from workbench.graph.serialize import from_json
from workbench.graph.symbol import Symbol, heads_of


def Variable(
    name: str,
    *,
    shape: Shape | None = None,
    lr_mult: float | None = None,
    wd_mult: float | None = None,
    init: Any = None,
    dtype: Any = None,
) -> Symbol:
    """An input or a parameter. A run scales its rate and decay by the multipliers, and starts
    it with `init`, an initializer or its name. `shape` and `dtype` hold unless binding gives
    others."""
    if not isinstance(name, str):
        raise TypeError(f"A variable's name must be text, not {name!r}")
    if not (init is None or isinstance(init, str)):
        init = init.dumps()
    given = {"shape": shape, "lr_mult": lr_mult, "wd_mult": wd_mult, "init": init}
    annotations = {f"__{key}__": str(value) for key, value in given.items() if value is not None}
    if dtype is not None:
        annotations[DTYPE_KEY] = str(DTYPES.index(checked_dtype(name, dtype)))
    return Symbol(Node(name, annotations=annotations).outputs)


def Group(symbols: Iterable[Symbol]) -> Symbol:
    """One symbol with the outputs of several."""
    return Symbol([head for symbol in symbols for head in heads_of(symbol)])


def load_json(json_str: str) -> Symbol:
    """Read what `Symbol.tojson` or MXNet wrote."""
    return Symbol(from_json(json_str))


def load(fname: PathLike) -> Symbol:
    """Read a `-symbol.json` file."""
    try:
        return Symbol(from_json(Path(fname).read_bytes()))
    except ValueError as error:
        raise ValueError(f"{fname}: {error}") from None
