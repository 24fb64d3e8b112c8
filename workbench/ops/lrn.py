"""Local response normalization."""

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.ops.array_operator import ArrayOperator
from workbench.ops.operator import defines
from workbench.ops.windows import image_size


@defines("LRN")
class LRN(ArrayOperator):
    """y = x·(knorm + alpha/nsize · Σx²)^−beta, summed over `nsize` neighbouring channels."""

    alpha: float = 1e-4
    beta: float = 0.75
    knorm: float = 2.0
    nsize: int

    def __post_init__(self) -> None:
        if self.nsize < 1 or self.nsize % 2 == 0:
            raise ValueError(f"nsize must be odd and positive, not {self.nsize}")

    def shapes(self, data: Shape) -> dict[str, Shape]:
        image_size(data)
        return {"output": data}

    def forward(self, data: Array) -> Array:
        return data * self._base(data) ** -self.beta

    def backward(self, d_out: Array, out: Array, data: Array) -> Array:
        base = self._base(data)
        through_neighbours = self._neighbourhood(d_out * out / base) * data
        return d_out * base**-self.beta - 2 * self.beta * through_neighbours

    def _base(self, data: Array) -> Array:
        return self.knorm + self._neighbourhood(data * data)

    def _neighbourhood(self, values: Array) -> Array:
        sums = np.copy(values)
        for distance in range(1, min(self.nsize // 2 + 1, values.shape[1])):
            sums[:, distance:] += values[:, :-distance]
            sums[:, :-distance] += values[:, distance:]
        return self.alpha / self.nsize * sums
