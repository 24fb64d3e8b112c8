"""The two products of attention, as GluonNLP's transformers lay them out.

A projection is (steps, batch, heads * parts * width): each head has its query, key and value, or
as many of them as there are, side by side. Scores are (batch * heads, queries, keys).
"""

from typing import ClassVar

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.base.settings import check_range
from workbench.compat.operators.routine import Routine, check_sides
from workbench.ops.operator import defines


class _Interleaved(Routine):
    _parts: ClassVar[int]  # of the projection that has the keys and the values, in that order, last

    heads: int

    def __post_init__(self) -> None:
        check_range("heads", self.heads, at_least=1)

    def _width(self, projection: Shape) -> int:
        """That of one part in all heads."""
        check_sides("a projection", projection, "steps", "batch", "width")
        if projection[2] % (self._parts * self.heads):
            raise ValueError(f"{projection} does not hold {self._parts} parts for each head")
        return projection[2] // self._parts

    def _split(self, projection: Array, parts: int) -> Array:
        """As (parts, batch * heads, steps, width)."""
        steps, batch, _ = projection.shape
        return projection.reshape(steps, batch * self.heads, parts, -1).transpose(2, 1, 0, 3)

    def _joined(self, *parts: Array) -> Array:
        sequences, steps, _ = parts[0].shape
        return np.stack(parts).transpose(2, 1, 0, 3).reshape(steps, sequences // self.heads, -1)


class _Weighing(_Interleaved):
    def shapes(self, projection: Shape, attention: Shape) -> dict[str, Shape]:
        width, (steps, batch, _) = self._width(projection), projection
        check_sides("attention", attention, batch * self.heads, "queries", steps)
        return {"output": (attention[1], batch, width)}

    def forward(self, projection: Array, attention: Array) -> Array:
        return self._joined(attention @ self._split(projection, self._parts)[-1])

    def backward(self, d_out: Array, out: Array, projection: Array, attention: Array) -> Array:
        d_sums, values = self._split(d_out, 1)[0], self._split(projection, self._parts)[-1]
        unused = [np.zeros_like(values)] * (self._parts - 1)
        d_values = attention.swapaxes(1, 2) @ d_sums
        return self._joined(*unused, d_values), d_sums @ values.swapaxes(1, 2)


@defines("_contrib_interleaved_matmul_selfatt_qk")
class SelfAttentionScores(_Interleaved):
    """The product of each query with each key, over the root of a head's width.

    Args:
        queries_keys_values: As (steps, batch, heads * 3 * width).
        heads: The number of heads.
    """

    _parts = 3
    _inputs = ("queries_keys_values",)

    heads: int

    def shapes(self, projection: Shape) -> dict[str, Shape]:
        self._width(projection)
        return {"output": (projection[1] * self.heads, projection[0], projection[0])}

    def forward(self, projection: Array) -> Array:
        return _scores(*self._split(projection, 3)[:2])

    def backward(self, d_out: Array, out: Array, projection: Array) -> Array:
        queries, keys, values = self._split(projection, 3)
        return self._joined(*_score_gradients(d_out, queries, keys), np.zeros_like(values))


@defines("_contrib_interleaved_matmul_encdec_qk")
class CrossAttentionScores(_Interleaved):
    """The product of each query with each key of another sequence, over the root of a head's width.

    Args:
        queries: As (steps, batch, heads * width).
        keys_values: As (other steps, batch, heads * 2 * width).
        heads: The number of heads.
    """

    _parts = 2
    _inputs = "queries", "keys_values"

    heads: int

    def shapes(self, queries: Shape, projection: Shape) -> dict[str, Shape]:
        width = self._width(projection)
        check_sides("queries", queries, "steps", projection[1], width)
        return {"output": (queries[1] * self.heads, queries[0], projection[0])}

    def forward(self, queries: Array, projection: Array) -> Array:
        return _scores(self._split(queries, 1)[0], self._split(projection, 2)[0])

    def backward(self, d_out: Array, out: Array, queries: Array, projection: Array) -> Array:
        keys, values = self._split(projection, 2)
        d_queries, d_keys = _score_gradients(d_out, self._split(queries, 1)[0], keys)
        return self._joined(d_queries), self._joined(d_keys, np.zeros_like(values))


@defines("_contrib_interleaved_matmul_selfatt_valatt")
class SelfAttentionSums(_Weighing):
    """The weighted sum of the values for each query, as (steps, batch, heads * width).

    Args:
        queries_keys_values: As (steps, batch, heads * 3 * width).
        attention: The weights, as (batch * heads, steps, steps).
        heads: The number of heads.
    """

    _parts = 3
    _inputs = "queries_keys_values", "attention"

    heads: int


@defines("_contrib_interleaved_matmul_encdec_valatt")
class CrossAttentionSums(_Weighing):
    """The weighted sum of another sequence's values, as (queries, batch, heads * width).

    Args:
        keys_values: As (steps, batch, heads * 2 * width).
        attention: The weights, as (batch * heads, queries, steps).
        heads: The number of heads.
    """

    _parts = 2
    _inputs = "keys_values", "attention"

    heads: int


@defines("_contrib_div_sqrt_dim")
class DivSqrtDim(Routine):
    """Divides by the square root of the length of the last axis.

    Args:
        data: Such as queries, whose last axis is a head's width.
    """

    def forward(self, data: Array) -> Array:
        return _scaled(data)

    def backward(self, d_out: Array, out: Array, data: Array) -> Array:
        return _scaled(d_out)


def _scaled(vectors: Array) -> Array:
    return vectors / vectors.shape[-1] ** 0.5


def _scores(queries: Array, keys: Array) -> Array:
    return _scaled(queries) @ keys.swapaxes(1, 2)


def _score_gradients(d_scores: Array, queries: Array, keys: Array) -> tuple[Array, Array]:
    return _scaled(d_scores @ keys), _scaled(d_scores.swapaxes(1, 2) @ queries)
