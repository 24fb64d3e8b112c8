"""Overrides that serve every device, as they only arrange views for formulas, products and sums."""

from collections.abc import Callable
from typing import Any

import numpy as np

from workbench.backend.arrays import Array, Shape, library_of
from workbench.backend.packing import packed, packed_output
from workbench.backend.reference import (
    attention,
    elementwise,
    embedding,
    movement,
    products,
    reductions,
    sample_norm,
    softmax,
)
from workbench.backend.tuning import COMPOSED, TunedProgram

overrides = COMPOSED.overrides


@overrides(elementwise.residual)
def residual(program: TunedProgram, out: Array, outputs: Array, labels: Array, *how: Any) -> None:
    program.add_formula(
        elementwise.residual, out, outputs, _viewed(program, labels, outputs.shape), *how
    )


@overrides(movement.read_view, when=lambda out, source, _: out.dtype == source.dtype)
def read_view(program: TunedProgram, out: Array, source: Array, view: Callable[..., Array]) -> None:
    program.copy(out, view(source))


@overrides(movement.write_view)
def write_view(program: TunedProgram, out: Array, part: Array, view: Callable[..., Array]) -> None:
    program.copy(view(out), part)


@overrides(products.of_reshaped)
def product(
    program: TunedProgram, out: Array, left: Array, right: Array, sides: Shape, flips: Any
) -> None:
    left, right = (packed(program, array, by_rows=True) for array in (left, right))
    factors = products.factors(left, right, sides, flips)
    with packed_output(program, out, by_rows=True) as result:
        program.add(products.matmul, result.reshape(sides[0], sides[1], -1), *factors)


@overrides(softmax.loss_gradient)
def loss_gradient(
    program: TunedProgram, d_scores: Array, chances: Array, labels: Array, axis: int, *how: float
) -> None:
    by_class = _viewed(program, labels, _without(chances.shape, axis)), _positions(chances, axis)
    arguments = chances, *by_class, chances.shape[axis], *how
    program.add_formula(elementwise.apply, d_scores, softmax.distance_to_target, *arguments)


@overrides(embedding.pick)
def pick(program: TunedProgram, out: Array, data: Array, index: Array, axis: int) -> None:
    def picked(data: Array, *choice: Array) -> Array:
        return np.where(embedding.is_picked(*choice), data, 0).sum(axis, keepdims=True)

    choice = _viewed(program, index, shape := _without(data.shape, axis)), _positions(data, axis)
    with packed_output(program, out, by_rows=True) as result:
        program.add_formula(elementwise.apply, result.reshape(shape), picked, data, *choice)


@overrides(embedding.pick_gradient)
def pick_gradient(
    program: TunedProgram, d_data: Array, d_out: Array, index: Array, axis: int
) -> None:
    def placed(d_out: Array, *choice: Array) -> Array:
        return np.where(embedding.is_picked(*choice), d_out, 0)

    given = (_viewed(program, array, _without(d_data.shape, axis)) for array in (d_out, index))
    program.add_formula(elementwise.apply, d_data, placed, *given, _positions(d_data, axis))


@overrides(sample_norm.forward)
def normalize(
    program: TunedProgram, out: Array, normalized: Array, inverse_std: Array, *rest: Any
) -> None:
    data, gamma, beta, eps, axis = rest
    given = _viewed(program, data, normalized.shape), gamma[:, None], beta[:, None]
    with packed_output(program, out, by_rows=True) as result:
        results = result.reshape(normalized.shape), normalized, inverse_std
        program.add_formula(sample_norm.normalize, *results, *given, eps, axis)


@overrides(sample_norm.data_gradient)
def norm_gradient(
    program: TunedProgram, d_data: Array, d_out: Array, normalized: Array, *rest: Any
) -> None:
    inverse_std, gamma, axis = rest
    given = _viewed(program, d_out, normalized.shape), normalized, inverse_std, gamma[:, None], axis
    with packed_output(program, d_data, by_rows=True) as result:
        result = result.reshape(normalized.shape)
        program.add_formula(elementwise.apply, result, sample_norm.through_moments, *given)


@overrides(sample_norm.gamma_gradient)
def gamma_gradient(program: TunedProgram, d_gamma: Array, d_out: Array, normalized: Array) -> None:
    terms = program.scratch(normalized.shape)
    program.add(elementwise.multiply, terms, _viewed(program, d_out, terms.shape), normalized)
    program.add(reductions.total, d_gamma, terms, (0, 2), 1)


@overrides(sample_norm.beta_gradient)
def beta_gradient(program: TunedProgram, d_beta: Array, d_out: Array, normalized: Array) -> None:
    program.add(reductions.total, d_beta, _viewed(program, d_out, normalized.shape), (0, 2), 1)


@overrides(attention.compare)
def compare(program: TunedProgram, scores: Array, left: Array, right: Array) -> None:
    queries, keys = (attention.by_head(a, len(scores) // len(left)) for a in (left, right))
    out = attention.by_sample(scores, len(left))
    program.add(products.matmul, out, queries, keys.swapaxes(2, 3))


@overrides(attention.mix)
def mix(program: TunedProgram, out: Array, weights: Array, values: Array, transpose: bool) -> None:
    out, values = (attention.by_head(a, len(weights) // len(values)) for a in (out, values))
    weights = attention.by_sample(weights, len(values))
    program.add(products.matmul, out, weights.swapaxes(2, 3) if transpose else weights, values)


@overrides(attention.softmax)
def attention_softmax(program: TunedProgram, scores: Array, *how: Any) -> None:
    rows, *others = attention.softmax_arguments(scores, *how)
    program.add_formula(elementwise.apply, rows, attention.weights_of, rows, *others)


@overrides(attention.softmax_gradient)
def attention_gradient(program: TunedProgram, *args: Any) -> None:
    program.add_formula(attention.softmax_gradient, *args)


def _viewed(program: TunedProgram, array: Array, shape: Shape) -> Array:
    """In another shape, for reading."""
    return array if array.shape == shape else packed(program, array, by_rows=True).reshape(shape)


def _without(shape: Shape, axis: int) -> Shape:
    return *shape[:axis], 1, *shape[axis + 1 :]


def _positions(like: Array, axis: int) -> Array:
    """0, 1, 2 and so on along `axis`."""
    numbers = library_of(like).arange(like.shape[axis], dtype=np.float32)
    return numbers.reshape(-1, *[1] * (like.ndim - axis - 1))
