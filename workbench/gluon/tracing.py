"""Turning a block into a graph, by calling it on symbols."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from workbench.eager.ndarray import NDArray
from workbench.gluon.nesting import leaves, nested_like
from workbench.gluon.parameter import Parameter, standing_in
from workbench.graph.compose import Group
from workbench.graph.node import Node, Value, variable_roles
from workbench.graph.shapes import infer
from workbench.graph.symbol import Symbol, heads_of


class _ForAnArray(Symbol):
    """Whatever is computed from an input. A symbol's `len` and `[]` count outputs, where code
    written for arrays means rows, so they must fail rather than give another network."""

    def _refuse(self, *_: object) -> NoReturn:
        raise TypeError("it indexes an array or takes its length; F.slice_axis can be traced")

    __len__ = __iter__ = __getitem__ = _refuse
    __array_ufunc__ = None  # or NumPy would make an array of symbols

    @classmethod
    def _from_outputs(cls, outputs: Sequence[Value]) -> Any:
        """Several come as a list, as they do from `nd`."""
        return cls(outputs) if len(outputs) == 1 else [cls([output]) for output in outputs]


@dataclass(frozen=True, eq=False)
class Traced:
    """`inputs` gives the position of each argument that the graph uses, among their `leaves`."""

    heads: tuple[Value, ...]
    inputs: dict[str, int]
    parameters: dict[str, Parameter]
    result: Any  # what `forward` returned: a symbol, or lists and tuples of them

    def settle_shapes(self, args: Sequence[Any]) -> None:
        """Tell the parameters their shapes, so that those that wait for that can start."""
        args = leaves(tuple(args))
        shapes = infer(self.heads, {name: args[i].shape for name, i in self.inputs.items()})
        for value, shape in shapes.items():
            if value.operator is None and value.name in self.parameters:
                self.parameters[value.name].shape = shape


def is_being_traced(args: tuple[Any, ...]) -> bool:
    return any(isinstance(arg, _ForAnArray) for arg in leaves(args))


def trace(
    forward: Callable[..., Any],
    args: Sequence[Any],
    parameters: Mapping[str, Parameter],
    input_names: Sequence[str] = (),
) -> Traced:
    """Arrays and symbols among `args` become inputs, by default "data" or "data0" and so on. The
    rest stay as they are."""
    arguments = leaves(tuple(args))
    positions = [i for i, arg in enumerate(arguments) if isinstance(arg, NDArray | Symbol)]
    usual = ["data"] if len(positions) == 1 else [f"data{n}" for n in range(len(positions))]
    inputs = dict(zip(input_names or usual, positions, strict=True))
    for name, position in inputs.items():
        arguments[position] = _ForAnArray(Node(name).outputs)
    names = {p: name for name, p in reversed(list(parameters.items()))}  # the first, if shared
    with standing_in({p: _ForAnArray(heads_of(p._variable(name))) for p, name in names.items()}):
        result = forward(*nested_like(tuple(args), arguments))
    outputs = leaves(result)
    if not all(isinstance(output, Symbol) for output in outputs):
        raise TypeError(f"it returned {result!r} for symbols")
    heads = heads_of(Group(outputs))
    used = variable_roles(heads)
    if strangers := used.keys() - {*inputs, *names.values()}:
        raise TypeError(f"it uses {min(strangers)}, which is neither an input nor its parameter")
    return Traced(
        heads,
        {name: position for name, position in inputs.items() if name in used},
        {name: parameter for parameter, name in names.items() if name in used},
        result,
    )
