"""Looking up rows of a learned table."""

import math
from typing import Any, Literal

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import embedding, movement
from workbench.base.settings import check_range
from workbench.ops.operator import Backward, Operator, Role, defines
from workbench.ops.plan import Plan
from workbench.ops.unary import DType


@defines("Embedding")
class Embedding(Operator):
    """For each index in the data, that row of the weight, which is (input_dim, output_dim).

    Indices are integers, or floats whose fractions are dropped. One out of range means the first
    or the last row.

    Args:
        data: The indices, in any shape.
        weight: The table.
        input_dim: Its number of rows, such as the size of a vocabulary.
        output_dim: The length of each row.
        dtype: That of the weight, unless a graph is told another.
        sparse_grad: Only False, as there are no sparse arrays.
    """

    _takes_integers = True
    _moves_values = True
    _selectors = ("data",)

    input_dim: int
    output_dim: int
    dtype: DType = "float32"
    sparse_grad: Literal[False] = False

    def __post_init__(self) -> None:
        check_range("input_dim", self.input_dim, at_least=1)
        check_range("output_dim", self.output_dim, at_least=1)

    def inputs(self) -> dict[str, Role]:
        return {"data": "data", "weight": "weight"}

    def shapes(self, data: Shape) -> dict[str, Shape]:
        return {"weight": (self.input_dim, self.output_dim), "output": (*data, self.output_dim)}

    def apply(self, plan: Plan, out: Array, data: Array, weight: Array) -> Backward:
        rows = plan.empty((math.prod(data.shape),), np.int64)
        plan.launch(embedding.find_rows, rows, data, self.input_dim)
        plan.launch(embedding.forward, out, rows, weight)

        def backward(d_out: Array, d_data: Array, d_weight: Array) -> None:
            if d_weight is not None:
                plan.launch(embedding.weight_gradient, d_weight, d_out, rows)
            if d_data is not None:
                plan.launch(movement.fill, d_data, 0.0)

        return backward

    def _output_dtype(self, *inputs: Any) -> Any:
        return inputs[1]

    def _usual_dtype(self, key: str, beside: np.dtype) -> np.dtype:
        return np.dtype(self.dtype) if key == "weight" else beside
