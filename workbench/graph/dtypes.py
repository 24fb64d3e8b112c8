"""Working out every dtype in a graph from those of its variables.

An operator computes in the widest float among its operands. Where that is not float32 or float64,
or there is none, it keeps their dtype only if it loses nothing by that. Otherwise it computes in
floats, so that bytes divided by 255 are fractions, and sums of float16 do not overflow.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from workbench.formats.params import DTYPES
from workbench.graph.node import Node, Value, in_order, rebuilt
from workbench.ops.operator import STATISTICS, Operator
from workbench.ops.unary import Cast

DTYPE_KEY = "__dtype__"
"""The annotation of a variable that holds MXNet's number for its dtype."""

_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
_BY_NUMBER = {str(number): dtype for number, dtype in enumerate(DTYPES)}


class DTypes(NamedTuple):
    of_values: dict[Value, np.dtype]
    of_inputs: dict[Node, list[np.dtype]]
    """For each operator's node, those to which its inputs must be converted."""


def infer_dtypes(
    heads: Sequence[Value], given: Mapping[str, Any], usual: np.dtype | None = None
) -> DTypes:
    """From the dtypes `given` to variables by name. A variable that is neither given nor declared
    with one is float32, or float64 where it meets that, unless there is a `usual` one."""
    nodes = in_order(heads)
    variables = _starting_dtypes(nodes, given)
    usual = _widest_float(*variables.values()) if usual is None else usual
    values, inputs = DTypes({}, {})
    for node in nodes:
        if (operator := node.operator) is None:
            continue
        sources = dict(zip(operator.inputs(), node.inputs, strict=True))
        operands = [source for key, source in sources.items() if key not in operator._selectors]
        known = (values[v] if v.operator else variables.get(v.name) for v in operands)
        floats = [dtype for dtype in known if dtype is not None and dtype.kind == "f"]
        beside = _widest_float(*floats or [usual])
        for key, source in sources.items():
            if source.operator is None:
                dtype = operator._usual_dtype(key, beside)
                values[source] = variables.setdefault(source.name, dtype)
        common = _common_dtype(operator, {values[source] for source in operands}, usual)
        inputs[node] = [  # statistics are updated where they are
            values[sources[key]] if key in operator._selectors or role in STATISTICS else common
            for key, role in operator.inputs().items()
        ]
        values.update(zip(node.outputs, operator._output_dtypes(*inputs[node]), strict=True))
    values |= {head: variables.get(head.name, usual) for head in heads if not head.operator}
    return DTypes(values, inputs)


def with_casts(heads: Sequence[Value], given: Mapping[str, Any]) -> list[Value]:
    """The graph with a `Cast` before each input that its operator needs in another dtype."""
    values, needed = infer_dtypes(heads, given)

    def converted(source: Value, dtype: np.dtype) -> Value:
        attributes: dict[str, Any] = {"dtype": dtype.name}
        return Value(Node(f"{source.name}_as_{dtype}", Cast(**attributes), (source,)))

    def change(old: Node, new: Node) -> Node:
        if old.operator is None:
            return new
        inputs = (
            source if values[original] == dtype else converted(source, dtype)
            for original, source, dtype in zip(old.inputs, new.inputs, needed[old], strict=True)
        )
        return replace(new, inputs=tuple(inputs))

    return rebuilt(heads, change)


def rounded_variables(heads: Sequence[Value], given: Mapping[str, Any]) -> set[str]:
    """The integer variables that become float32 without a `Cast`, and have too many bits for it."""
    values, needed = infer_dtypes(heads, given)
    rounded: set[Value] = set()
    for node in reversed(needed):
        is_passed_on = not rounded.isdisjoint(node.outputs)
        for source, dtype in zip(node.inputs, needed[node], strict=True):
            is_wide = values[source].kind in "iu" and values[source].itemsize > 2
            if is_wide and (dtype == _FLOAT32 or is_passed_on):
                rounded.add(source)
    return {value.name for value in rounded if value.operator is None}


def checked_dtype(name: str, dtype: Any) -> np.dtype:
    """`dtype` in this machine's byte order, if the variable `name` can have it."""
    try:
        return DTYPES[DTYPES.index(np.dtype(dtype).newbyteorder("="))]
    except (TypeError, ValueError):
        raise ValueError(f"{name} must hold floats, integers or bools, not {dtype!r}") from None


def gradient_dtype(dtype: Any) -> np.dtype:
    """That in which the gradient of such a value is computed."""
    return _widest_float(np.dtype(dtype).newbyteorder("="))


def _starting_dtypes(nodes: Sequence[Node], given: Mapping[str, Any]) -> dict[str, np.dtype]:
    variables = [node for node in nodes if node.operator is None]
    names = dict.fromkeys(node.name for node in variables)
    if unknown := [name for name in given if name not in names]:
        raise ValueError(f"There is no variable {unknown[0]!r}; there are: {', '.join(names)}")
    numbers = ((node.name, node.annotations.get(DTYPE_KEY)) for node in variables)
    declared = {name: _BY_NUMBER[number] for name, number in numbers if number in _BY_NUMBER}
    return declared | {name: checked_dtype(name, dtype) for name, dtype in given.items()}


def _common_dtype(operator: Operator, operands: set[np.dtype], usual: np.dtype) -> np.dtype:
    if len({dtype.kind == "f" for dtype in operands}) == 2:
        return _widest_float(*operands)  # NumPy would take float64 for int32 and float32
    common: np.dtype = np.result_type(*operands or [usual])
    return common if common in (_FLOAT32, _FLOAT64) or operator._is_exact_in(common) else usual


def _widest_float(*dtypes: np.dtype) -> np.dtype:
    return _FLOAT64 if _FLOAT64 in dtypes else _FLOAT32
