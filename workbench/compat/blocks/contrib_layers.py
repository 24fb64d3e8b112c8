"""The layers of `gluon.contrib.nn`: branches, pixel shuffling and synchronized normalization."""

import numbers
from collections.abc import Sequence
from typing import Any, ClassVar

from workbench import nd
from workbench.base.errors import Unsupported
from workbench.eager.scopes import is_training
from workbench.gluon.containers import HybridSequential, Sequential
from workbench.gluon.hybrid import HybridBlock
from workbench.gluon.norm_layers import BatchNorm
from workbench.gluon.parameter_dict import ParameterDict

__all__ = [
    "Concurrent",
    "HybridConcurrent",
    "Identity",
    "PixelShuffle1D",
    "PixelShuffle2D",
    "PixelShuffle3D",
    "SyncBatchNorm",
]


class Concurrent(Sequential):
    """Gives one input to each block that was added, and joins their outputs.

    Args:
        axis: The axis along which they are joined.
        prefix, params: As for `Block`.
    """

    def __init__(
        self, axis: int = -1, prefix: str | None = None, params: ParameterDict | None = None
    ) -> None:
        super().__init__(prefix, params)
        self.axis = axis

    def forward(self, x: Any) -> Any:
        return nd.concat(*[block(x) for block in self], dim=self.axis)

    def _empty_copy(self) -> "Concurrent":
        return Concurrent(self.axis, self.prefix)


class HybridConcurrent(HybridSequential):
    """Like `Concurrent`, for hybrid blocks.

    Args:
        axis: The axis along which their outputs are joined.
        prefix, params: As for `Block`.

    Examples:
        >>> both = wb.gluon.contrib.nn.HybridConcurrent(axis=1)
        >>> both.add(wb.gluon.contrib.nn.Identity(), wb.gluon.nn.Activation("relu"))
        >>> both(wb.nd.array([[-1, 2]])).tolist()
        [[-1.0, 2.0, 0.0, 2.0]]
    """

    def __init__(
        self, axis: int = -1, prefix: str | None = None, params: ParameterDict | None = None
    ) -> None:
        super().__init__(prefix, params)
        self.axis = axis

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.concat(*[block(x) for block in self], dim=self.axis)

    def _empty_copy(self) -> "HybridConcurrent":
        return HybridConcurrent(self.axis, self.prefix)


class Identity(HybridBlock):
    """Gives its input back, as the shortcut among `HybridConcurrent`'s branches.

    Args:
        prefix, params: As for `Block`.
    """

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return x


class SyncBatchNorm(BatchNorm):
    """`BatchNorm` under the name that networks for several GPUs use.

    A loop calls the network for one device after the other, so their statistics cannot be shared.
    It therefore refuses to train with parameters on several devices.

    Args:
        num_devices: It has no effect.
        in_channels, momentum, epsilon, center, scale, use_global_stats, beta_initializer,
            gamma_initializer, running_mean_initializer, running_variance_initializer, **naming: As
            for `BatchNorm`.
    """

    def __init__(
        self,
        in_channels: int = 0,
        num_devices: int | None = None,
        momentum: float = 0.9,
        epsilon: float = 1e-5,
        center: bool = True,
        scale: bool = True,
        use_global_stats: bool = False,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        running_mean_initializer: Any = "zeros",
        running_variance_initializer: Any = "ones",
        **naming: Any,
    ) -> None:
        settings = momentum, epsilon, center, scale, use_global_stats
        learned = beta_initializer, gamma_initializer
        running = running_mean_initializer, running_variance_initializer
        super().__init__(1, *settings, *learned, *running, in_channels, **naming)

    def hybrid_forward(self, F: Any, x: Any, **arrays: Any) -> Any:
        needs_batch = is_training() and not self._attributes["use_global_stats"]
        if needs_batch and len(self.gamma._copies) > 1:
            raise Unsupported(
                "SyncBatchNorm cannot share statistics among devices. Train on one, or use "
                "nn.BatchNorm, with which each device normalizes its own part of the batch."
            )
        return super().hybrid_forward(F, x, **arrays)


class _PixelShuffle(HybridBlock):
    _rank: ClassVar[int]

    def __init__(self, factor: Any) -> None:
        super().__init__()
        is_one = isinstance(factor, numbers.Real)
        self._factors: Sequence[int] = tuple(map(int, [factor] * self._rank if is_one else factor))
        if len(self._factors) != self._rank or min(self._factors) < 1:
            raise ValueError(f"factor must be one positive number or {self._rank}, not {factor}")

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        # The last factor varies fastest among the channels, so it is the first to leave them.
        for axis, factor in reversed(list(enumerate(self._factors, 2))):
            x = x.reshape(0, -4, -1, factor, -2)
            x = x.transpose(0, 1, *range(3, axis + 2), 2, *range(axis + 2, self._rank + 3))
            x = x.reshape(*[0] * axis, -3, -2)
        return x

    def _describe(self) -> str:
        return ", ".join(map(str, self._factors))


class PixelShuffle1D(_PixelShuffle):
    """Spreads channels out over the width: (N, C·f, W) becomes (N, C, W·f).

    Args:
        factor: The number f.
    """

    _rank = 1


class PixelShuffle2D(_PixelShuffle):
    """Spreads channels out into blocks of pixels: (N, C·f·g, H, W) becomes (N, C, H·f, W·g).

    Args:
        factor: (f, g), or one number for both.
    """

    _rank = 2


class PixelShuffle3D(_PixelShuffle):
    """Like `PixelShuffle2D`, for volumes of (N, C, D, H, W).

    Args:
        factor: A number for each of the last three axes, or one for all.
    """

    _rank = 3
