"""Normalizing each sample by itself, and so alike in training and in inference."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import sample_norm
from workbench.base.settings import check_range
from workbench.ops.normalizing import Normalizing
from workbench.ops.operator import Backward, Role, axis_in, defines
from workbench.ops.plan import Plan


class _SampleNorm(Normalizing):
    _moments_axis: ClassVar[int] = 2  # of the view

    eps: float

    def __post_init__(self) -> None:
        check_range("eps", self.eps, at_least=0)

    @abstractmethod
    def _view(self, data: Shape) -> Shape:
        """The data as three axes, with gamma and beta along the middle one."""

    def inputs(self) -> dict[str, Role]:
        return {"data": "data", "gamma": "gamma", "beta": "beta"}

    def shapes(self, data: Shape) -> dict[str, Shape]:
        channels = self._view(data)[1:2]
        moments = dict.fromkeys(self._moment_names, self._moments_shape(data))
        return {"gamma": channels, "beta": channels, "output": data} | moments

    def _moments_shape(self, data: Shape) -> Shape:
        return self._view(data)[:2]

    def _normalize(
        self, plan: Plan, out: Array, moments: Sequence[Array], data: Array, *learned: Array
    ) -> Backward:
        gamma, beta = learned
        view, axis = self._view(data.shape), self._moments_axis
        dtype = np.result_type(out.dtype, np.float32)  # squares overflow in float16
        normalized = plan.empty(view, dtype)
        inverse_std = plan.empty((*view[:axis], 1, *view[axis + 1 :]), dtype)
        kept = normalized, inverse_std
        plan.launch(sample_norm.forward, out, *kept, data, gamma, beta, self.eps, axis)
        if moments:
            plan.launch(sample_norm.moments, moments[0], moments[1], data, inverse_std, view, axis)

        def backward(d_out: Array, d_data: Array, d_gamma: Array, d_beta: Array) -> None:
            if d_gamma is not None:
                plan.launch(sample_norm.gamma_gradient, d_gamma, d_out, normalized)
            if d_beta is not None:
                plan.launch(sample_norm.beta_gradient, d_beta, d_out, normalized)
            if d_data is not None:
                plan.launch(sample_norm.data_gradient, d_data, d_out, *kept, gamma, axis)

        return backward


@defines("LayerNorm")
class LayerNorm(_SampleNorm):
    """y = γ·(x − mean)/√(variance + eps) + β, with the moments, γ and β all along `axis`.

    Args:
        data: The values x.
        gamma: γ, a factor for each position along the axis.
        beta: β, a shift for each.
        axis: The axis to normalize along.
        eps: Keeps the result finite where the variance is 0.
        output_mean_var: Whether to add two outputs, through which no gradient passes: the mean,
            and √(variance + eps).
    """

    _moments_axis = 1

    axis: int = -1
    eps: float = 1e-5
    output_mean_var: bool = False

    def _view(self, data: Shape) -> Shape:
        axis = axis_in(data, self.axis)
        return math.prod(data[:axis]), data[axis], math.prod(data[axis + 1 :])

    def _moments_shape(self, data: Shape) -> Shape:
        axis = axis_in(data, self.axis)
        return *data[:axis], 1, *data[axis + 1 :]


@defines("GroupNorm")
class GroupNorm(_SampleNorm):
    """Normalizes each group of a sample's channels, over those channels and all positions.

    Args:
        data: The values, as (N, C, ...).
        gamma: A factor for each group, as in MXNet 1.9.
        beta: A shift for each group.
        num_groups: The number of groups, which must divide that of the channels.
        eps: Keeps the result finite where the variance is 0.
        output_mean_var: Whether to add two outputs, through which no gradient passes: each
            group's mean, and √(variance + eps).
    """

    num_groups: int = 1
    eps: float = 1e-5
    output_mean_var: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("num_groups", self.num_groups, at_least=1)

    def _view(self, data: Shape) -> Shape:
        batch, channels, positions = _by_channel(data)
        if channels % self.num_groups:
            raise ValueError(f"num_groups={self.num_groups} must divide the channels of {data}")
        return batch, self.num_groups, channels // self.num_groups * positions


@defines("InstanceNorm")
class InstanceNorm(_SampleNorm):
    """Normalizes each channel of (N, C, ...) data over its positions, then applies its γ and β.

    Args:
        data: The values.
        gamma: γ, a factor for each channel.
        beta: β, a shift for each channel.
        eps: Keeps the result finite where the variance is 0.
    """

    eps: float = 1e-3

    def _view(self, data: Shape) -> Shape:
        return _by_channel(data)


def _by_channel(data: Shape) -> Shape:
    if len(data) < 3:
        raise ValueError(f"it needs data as (batch, channels, positions, ...), but gets {data}")
    return *data[:2], math.prod(data[2:])
