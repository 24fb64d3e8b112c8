"""Batch normalization."""

import math
from collections.abc import Sequence

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import elementwise, movement, normalization
from workbench.base.settings import check_range
from workbench.ops.normalizing import Normalizing
from workbench.ops.operator import Backward, Role, axis_in, defines
from workbench.ops.plan import Plan


@defines("BatchNorm", "BatchNorm_v1")
class BatchNorm(Normalizing):
    """y = γ·(x − mean)/√(variance + eps) + β for each channel.

    Training uses the batch's mean and biased variance, and moves the running ones towards them.
    Inference uses the running ones.

    Args:
        data: The values x.
        gamma: γ, a factor for each channel.
        beta: β, a shift for each channel.
        moving_mean: The running mean of each channel.
        moving_var: Its running variance.
        eps: Keeps the result finite where the variance is 0.
        momentum: How much of the running statistics stays at each step.
        fix_gamma: Whether γ is 1, whatever `gamma` holds.
        use_global_stats: Whether training too uses the running statistics, and leaves them alone.
        output_mean_var: Whether to add two outputs, through which no gradient passes: the mean
            that was used, and 1/√(variance + eps).
        axis: The axis of the channels.
    """

    _moment_names = "mean", "var"

    eps: float = 1e-3
    momentum: float = 0.9
    fix_gamma: bool = True
    use_global_stats: bool = False
    output_mean_var: bool = False
    axis: int = 1

    def __post_init__(self) -> None:
        check_range("eps", self.eps, at_least=0)
        check_range("momentum", self.momentum, at_least=0, at_most=1)

    def inputs(self) -> dict[str, Role]:
        learned: dict[str, Role] = {"data": "data", "gamma": "gamma", "beta": "beta"}
        return learned | {"moving_mean": "mean", "moving_var": "variance"}

    def shapes(self, data: Shape) -> dict[str, Shape]:
        channels = (data[axis_in(data, self.axis)],)
        return dict.fromkeys([*self.inputs(), "mean", "var"], channels) | {
            "data": data,
            "output": data,
        }

    def _normalize(
        self, plan: Plan, out: Array, moments: Sequence[Array], data: Array, *learned: Array
    ) -> Backward:
        gamma, beta, *running = learned
        axis, mode, channels = axis_in(data.shape, self.axis), plan.mode, gamma.shape
        learns = mode.is_train and not self.use_global_stats and id(running[0]) not in mode.frozen
        mean, variance = self._measure(plan, data, axis, running) if learns else running
        if self.fix_gamma:
            gamma = gamma if learns and not mode.on_moments else plan.empty(channels, out.dtype)
            plan.launch(movement.fill, gamma, 1.0)
        plan.launch(normalization.forward, out, data, mean, variance, gamma, beta, self.eps, axis)
        if moments:
            plan.launch(movement.copy, moments[0], mean)
            plan.launch(elementwise.apply, moments[1], self._reported_spread, variance)

        def backward(d_out: Array, d_data: Array, d_gamma: Array, d_beta: Array, *_: None) -> None:
            sums = [plan.empty(channels, out.dtype) if d is None else d for d in (d_gamma, d_beta)]
            known, setup = (d_out, data, mean, variance), (self.eps, axis)
            plan.launch(normalization.parameter_gradients, sums[0], sums[1], *known, *setup)
            if d_data is not None:
                share = learns * channels[0] / math.prod(data.shape)
                terms = gamma, sums[0], sums[1], share
                plan.launch(normalization.data_gradient, d_data, *known, *terms, *setup)
            if self.fix_gamma and d_gamma is not None:
                plan.launch(movement.fill, d_gamma, 0.0)

        return backward

    def _reported_spread(self, variance: Array) -> Array:
        return (variance + self.eps) ** -0.5

    def _measure(
        self, plan: Plan, data: Array, axis: int, running: Sequence[Array]
    ) -> Sequence[Array]:
        mean, variance = (plan.empty(statistic.shape, data.dtype) for statistic in running)
        plan.launch(normalization.moments, mean, variance, data, axis)
        if plan.mode.on_moments:
            plan.launch(plan.mode.on_moments, id(running[0]), mean, variance, self.eps)
        else:
            plan.launch(normalization.track, running[0], mean, self.momentum)
            plan.launch(normalization.track, running[1], variance, self.momentum)
        return mean, variance
