"""Operators with random outputs, in training and in inference alike. They draw from the plan's
seed, so a run that has them repeats and resumes exactly."""

import math
from abc import abstractmethod
from typing import Any

import numpy as np

from workbench.backend.arrays import Array, Shape, library_of
from workbench.backend.reference import dropout, embedding, movement, sampling
from workbench.base.settings import check_range
from workbench.ops.joining import numbered_outputs
from workbench.ops.operator import Backward, Operator, defines
from workbench.ops.plan import Plan
from workbench.ops.sorting import IndexType, check_holds_positions


class _Noise(Operator):
    def shapes(self, data: Shape) -> dict[str, Shape]:
        return {"output": data}

    def apply(self, plan: Plan, out: Array, data: Array) -> Backward:
        self._draw(plan, out)
        return lambda d_out, d_data: plan.launch(movement.fill, d_data, 0.0)

    @abstractmethod
    def _draw(self, plan: Plan, out: Array) -> None: ...


@defines("_random_uniform_like")
class UniformLike(_Noise):
    """Values spread evenly from `low` to `high`, in the shape of the data.

    Args:
        data: The array whose shape counts.
        low: The least value.
        high: The value that all stay below.
    """

    _stem = "uniform_like"

    low: float = 0.0
    high: float = 1.0

    def __post_init__(self) -> None:
        check_range("high", self.high, at_least=self.low)

    def _draw(self, plan: Plan, out: Array) -> None:
        plan.launch(dropout.uniform, out, *plan.noise(), self.low, self.high)


@defines("_random_normal_like")
class NormalLike(_Noise):
    """Gaussian values with mean `loc` and standard deviation `scale`, in the shape of the data.

    Args:
        data: The array whose shape counts.
        loc: The mean.
        scale: The standard deviation.
    """

    _stem = "normal_like"

    loc: float = 0.0
    scale: float = 1.0

    def __post_init__(self) -> None:
        check_range("scale", self.scale, at_least=0)

    def _draw(self, plan: Plan, out: Array) -> None:
        plan.launch(sampling.normal, out, *plan.noise(), self.loc, self.scale)


@defines("_shuffle", "shuffle")
class Shuffle(Operator):
    """The rows of the data in a random order."""

    _stem = "shuffle"
    _takes_integers = True
    _moves_values = True

    def shapes(self, data: Shape) -> dict[str, Shape]:
        return {"output": data}

    def apply(self, plan: Plan, out: Array, data: Array) -> Backward:
        order = plan.empty(data.shape[:1], np.int64)
        plan.launch(sampling.permutation, order, *plan.noise())
        plan.launch(movement.take, out, data, order)
        return lambda d_out, d_data: plan.launch(_put_back, d_data, d_out, order)


@defines("_sample_multinomial", "sample_multinomial")
class Multinomial(Operator):
    """Draws a position along the last axis, which holds probabilities, or an array of `shape` of
    them. With `get_prob`, a second output has the logarithms of the probabilities that were drawn,
    and a gradient.

    Args:
        data: The probabilities, along the last axis.
        shape: That of the draws from each row, by default one.
        get_prob: Whether there is that second output.
        dtype: That of the positions.
    """

    _stem = "sample_multinomial"

    shape: Shape = ()
    get_prob: bool = False
    dtype: IndexType = "int32"

    def __post_init__(self) -> None:
        check_range("shape", min(self.shape, default=None), at_least=1)

    def shapes(self, data: Shape) -> dict[str, Shape]:
        check_holds_positions(self.dtype, data[-1])
        return dict.fromkeys(self._output_names(), data[:-1] + self.shape or (1,))

    def apply(self, plan: Plan, out: Array, *rest: Array) -> Backward:
        *logarithms, data = rest
        places = plan.empty((math.prod(data.shape[:-1]), math.prod(self.shape)), np.int64)
        plan.launch(sampling.categories, places, data, *plan.noise())
        plan.launch(_write_draws, out, places, data, *logarithms)

        def backward(d_out: Array, *rest: Array) -> None:
            if self.get_prob and rest[0] is not None:
                plan.launch(_logarithm_gradient, rest[-1], rest[0], places, data)
            else:
                plan.launch(movement.fill, rest[-1], 0.0)

        return backward

    def _output_names(self) -> tuple[str, ...]:
        return numbered_outputs(2) if self.get_prob else ("output",)

    def _output_dtypes(self, *inputs: Any) -> tuple[Any, ...]:
        return (np.dtype(self.dtype), inputs[0])[: 1 + self.get_prob]


def _put_back(d_data: Array, d_out: Array, order: Array) -> None:
    d_data[order] = d_out


def _write_draws(out: Array, places: Array, data: Array, logarithms: Array = None) -> None:
    out[...] = (places % data.shape[-1]).reshape(out.shape)
    if logarithms is not None:
        logarithms[...] = np.log(data.reshape(-1)[places]).reshape(out.shape)


def _logarithm_gradient(d_data: Array, d_logarithms: Array, places: Array, data: Array) -> None:
    sums, places = library_of(data).empty((data.size, 1), d_data.dtype), places.reshape(-1)
    embedding.weight_gradient(sums, d_logarithms.reshape(-1) / data.reshape(-1)[places], places)
    d_data[...] = sums.reshape(data.shape)
