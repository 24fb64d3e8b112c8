"""The ways to make a Symbol."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from workbench.backend.arrays import Shape
from workbench.base.files import PathLike
from workbench.graph.node import Node
from workbench.graph.serialize import from_json
from workbench.graph.symbol import Symbol, heads_of
from workbench.ops.operator import split_arguments

_counters: dict[str, Iterator[int]] = defaultdict(itertools.count)


def Variable(
    name: str,
    *,
    shape: Shape | None = None,
    lr_mult: float | None = None,
    wd_mult: float | None = None,
    init: Any = None,
) -> Symbol:
    """An input or a parameter. A run scales its rate and decay by the multipliers, and starts
    it with `init`, an initializer or its name."""
    if not isinstance(name, str):
        raise TypeError(f"A variable's name must be text, not {name!r}")
    if not (init is None or isinstance(init, str)):
        init = init.dumps()
    given = {"shape": shape, "lr_mult": lr_mult, "wd_mult": wd_mult, "init": init}
    annotations = {f"__{key}__": str(value) for key, value in given.items() if value is not None}
    return Symbol([Node(name, annotations=annotations)])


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


def compose(operator_name: str, /, *args: Any, name: str | None = None, **kwargs: Any) -> Symbol:
    """Apply an operator to symbols. Inputs left out become variables called `<name>_<input>`."""
    operator, given = split_arguments(operator_name, args, kwargs, Symbol)
    name = name or f"{operator_name.lower()}{next(_counters[operator_name])}"
    inputs = []
    for key in operator.inputs():
        heads = heads_of(given[key]) if key in given else (Node(f"{name}_{key}"),)
        if len(heads) != 1:
            raise ValueError(f"{operator_name} {name}: the input {key} is a group; pick one output")
        inputs.append(heads[0])
    return Symbol([Node(name, operator, tuple(inputs))])
