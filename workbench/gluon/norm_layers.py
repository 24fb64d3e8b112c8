"""Layers that normalize, and then scale by gamma and shift by beta."""

from typing import Any

from workbench.gluon.layers import Layer


class _Norm(Layer):
    def _vector(self, name: str, length: int, init: Any, is_learned: bool = False) -> Any:
        return self._parameter(name, (length,), init, differentiable=is_learned)


class BatchNorm(_Norm):
    """Normalizes each channel, then scales it by gamma and shifts it by beta.

    Training uses the batch's mean and variance, and prediction their running averages.

    Args:
        axis: The axis of the channels.
        momentum: The share of the running averages that each batch leaves as it is.
        epsilon: What is added to the variance.
        center: Whether beta is learned.
        scale: Whether gamma is learned. Otherwise it counts as 1.
        use_global_stats: Whether training too uses the running averages, and leaves them alone.
        beta_initializer, gamma_initializer: Initializers or their names.
        running_mean_initializer, running_variance_initializer: Those of the running averages.
        in_channels: The number of channels, or 0 to take it from the first batch.
        **naming: `prefix` and `params`, as for `Block`.
    """

    def __init__(
        self,
        axis: int = 1,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        use_global_stats: bool = False,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        running_mean_initializer: Any = "zeros",
        running_variance_initializer: Any = "ones",
        in_channels: int = 0,
        **naming: Any,
    ) -> None:
        attributes = {"axis": axis, "eps": epsilon, "momentum": momentum, "fix_gamma": not scale}
        super().__init__("BatchNorm", attributes | {"use_global_stats": use_global_stats}, **naming)
        self.gamma = self._vector("gamma", in_channels, gamma_initializer, scale)
        self.beta = self._vector("beta", in_channels, beta_initializer, center)
        self.running_mean = self._vector("running_mean", in_channels, running_mean_initializer)
        self.running_var = self._vector("running_var", in_channels, running_variance_initializer)

    def hybrid_forward(self, F: Any, x: Any, **arrays: Any) -> Any:
        mean, variance = arrays.pop("running_mean"), arrays.pop("running_var")
        return super().hybrid_forward(F, x, moving_mean=mean, moving_var=variance, **arrays)


class LayerNorm(_Norm):
    """Normalizes along one axis, then scales by gamma and shifts by beta, which lie along it too.

    Args:
        axis: That axis.
        epsilon: What is added to the variance.
        center, scale: Whether beta and gamma are learned, or keep their first values.
        beta_initializer, gamma_initializer: Initializers or their names.
        in_channels: The length of the axis, or 0 to take it from the first batch.
        **naming: `prefix` and `params`, as for `Block`.
    """

    def __init__(
        self,
        axis: int = -1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        in_channels: int = 0,
        **naming: Any,
    ) -> None:
        super().__init__("LayerNorm", {"axis": axis, "eps": epsilon}, **naming)
        self.gamma = self._vector("gamma", in_channels, gamma_initializer, scale)
        self.beta = self._vector("beta", in_channels, beta_initializer, center)


class GroupNorm(_Norm):
    """Normalizes each group of a sample's channels, over those and all positions.

    As in MXNet 1.9, gamma and beta have one value for each group.

    Args:
        num_groups: The number of groups.
        epsilon, center, scale, beta_initializer, gamma_initializer: As for `LayerNorm`.
        **naming: `prefix` and `params`, as for `Block`.
    """

    def __init__(
        self,
        num_groups: int = 1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        **naming: Any,
    ) -> None:
        super().__init__("GroupNorm", {"num_groups": num_groups, "eps": epsilon}, **naming)
        self.gamma = self._vector("gamma", num_groups, gamma_initializer, scale)
        self.beta = self._vector("beta", num_groups, beta_initializer, center)


class InstanceNorm(_Norm):
    """Normalizes each channel of each sample over its positions.

    Args:
        axis: The axis of the channels.
        epsilon, center, scale, beta_initializer, gamma_initializer, in_channels: As for
            `LayerNorm`, but by default gamma is not learned.
        **naming: `prefix` and `params`, as for `Block`.
    """

    def __init__(
        self,
        axis: int = 1,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = False,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        in_channels: int = 0,
        **naming: Any,
    ) -> None:
        super().__init__("InstanceNorm", {"eps": epsilon}, **naming)
        self._axis = axis
        self.gamma = self._vector("gamma", in_channels, gamma_initializer, scale)
        self.beta = self._vector("beta", in_channels, beta_initializer, center)

    def hybrid_forward(self, F: Any, x: Any, **arrays: Any) -> Any:
        if self._axis == 1:
            return super().hybrid_forward(F, x, **arrays)
        result = super().hybrid_forward(F, x.swapaxes(1, self._axis), **arrays)
        return result.swapaxes(1, self._axis)
