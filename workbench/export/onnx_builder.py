"""What the rules for ONNX write their nodes with."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import helper, numpy_helper

from workbench.backend.arrays import Shape

BATCH = -1
"""In a shape, a side that depends on the batch size."""


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: Shape
    dtype: Any = np.float32


class Builder:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.scope = ""

    def __call__(
        self, kind: str, *inputs: Tensor | str | float | np.ndarray, **attributes: Any
    ) -> str:
        """Add a node, and give the name of its output. Numbers and arrays become constants, of
        the dtype of the first tensor among `inputs`."""
        dtype = next((x.dtype for x in inputs if isinstance(x, Tensor)), np.float32)
        names = [
            x.name
            if isinstance(x, Tensor)
            else x
            if isinstance(x, str)
            else self.constant(x, dtype)
            for x in inputs
        ]
        output = f"{self.scope}/{kind}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], output, **attributes))
        return output

    def several(self, count: int, kind: str, *inputs: Tensor | str, **attributes: Any) -> list[str]:
        """Add a node with `count` outputs, and give their names."""
        first = self(kind, *inputs, **attributes)
        self.nodes[-1].output.extend(f"{first}_{index}" for index in range(1, count))
        return list(self.nodes[-1].output)

    def constant(self, values: Any, dtype: Any = np.float32, name: str | None = None) -> str:
        name = name or f"{self.scope}/constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def integers(self, values: Any) -> str:
        return self.constant(values, np.int64)

    def cast(self, x: Tensor | str, dtype: Any) -> str:
        return self("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def as_float(self, x: Tensor | str) -> str:
        return self.cast(x, np.float32)

    def reshaped(self, x: Tensor | str, shape: Shape) -> str:
        if shape.count(BATCH) > 1:
            raise ValueError("more than one of its axes depends on the batch size")
        return self("Reshape", x, self.integers(shape))

    def side(self, x: Tensor | str, axis: int) -> str:
        """Its length when the model runs, which may depend on the batch size."""
        return self("Gather", self("Shape", x), self.integers(axis))

    def swapped(self, x: Tensor | str, rank: int, first: int, second: int = -1) -> str:
        order = list(range(rank))
        order[first], order[second] = order[second], order[first]
        return self("Transpose", x, perm=order)

    def positions(self, x: Tensor, most: int) -> str:
        """Indices as int64 from 0 to `most`."""
        # Converting a float beyond int64 is undefined, so floats are limited before as well.
        indices = self("Clip", x, 0, most + 1) if x.dtype == np.float32 else x
        return self("Clip", self.cast(indices, np.int64), self.integers(0), self.integers(most))


def is_constant(name: str) -> bool:
    """Whether `Builder.constant` made the name up, unlike a parameter's."""
    return re.search(r"/constant_\d+$", name) is not None


Rule = Callable[..., Any]
"""Takes the builder, the operator, each output's shape and the inputs. Gives the output's name, or
a list of names."""

RULES: dict[str, Rule] = {}


def translates(*operators: str) -> Callable[[Rule], Rule]:
    def add(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(operators, rule))
        return rule

    return add
