"""Activations, padding, and functions as layers."""

from collections.abc import Callable
from typing import Any

from workbench import nd
from workbench.compat.namespaces import adds_to
from workbench.gluon import nn
from workbench.gluon.block import Block
from workbench.gluon.hybrid import HybridBlock
from workbench.gluon.layers import Layer
from workbench.optim.initializers import Constant


@adds_to(nn)
class Lambda(Block):
    """A function of arrays as a layer.

    Args:
        function: One that gets the inputs, or the name of one in `nd`.
        prefix: As for `Block`.

    Examples:
        >>> wb.gluon.nn.Lambda(lambda x: x / 2)(wb.nd.array([1, 2])).tolist()
        [0.5, 1.0]
    """

    def __init__(self, function: str | Callable[..., Any], prefix: str | None = None) -> None:
        super().__init__(prefix)
        self._function = _checked(function)

    def forward(self, *args: Any) -> Any:
        function = self._function
        return (getattr(nd, function) if isinstance(function, str) else function)(*args)

    def _describe(self) -> str:
        return _name_of(self._function)


@adds_to(nn)
class HybridLambda(HybridBlock):
    """A function of arrays or symbols as a layer, which can be hybridized.

    Args:
        function: One that gets `F` and then the inputs, or the name of one in `nd` and `sym`.
        prefix: As for `Block`.
    """

    def __init__(self, function: str | Callable[..., Any], prefix: str | None = None) -> None:
        super().__init__(prefix)
        self._function = _checked(function)

    def hybrid_forward(self, F: Any, *args: Any) -> Any:
        function = self._function
        return getattr(F, function)(*args) if isinstance(function, str) else function(F, *args)

    def _describe(self) -> str:
        return _name_of(self._function)


@adds_to(nn)
class PReLU(Layer):
    """x above 0, and alpha·x below, with an alpha that is learned.

    Args:
        alpha_initializer: An initializer or its name. By default alpha starts at 0.25.
        in_channels: The number of channels, if each is to have its own alpha.
        **naming: `prefix` and `params`, as for `Block`.
    """

    def __init__(self, alpha_initializer: Any = None, in_channels: int = 1, **naming: Any) -> None:
        super().__init__("LeakyReLU", {"act_type": "prelu"}, **naming)
        self.alpha = self._parameter("alpha", (in_channels,), alpha_initializer or Constant(0.25))

    def hybrid_forward(self, F: Any, x: Any, **arrays: Any) -> Any:
        return super().hybrid_forward(F, x, gamma=arrays["alpha"])


@adds_to(nn)
class ELU(Layer):
    """x above 0, and alpha·(eˣ − 1) below.

    Args:
        alpha: How far below 0 the output can go.
        **naming: `prefix` and `params`, as for `Block`.
    """

    def __init__(self, alpha: float = 1.0, **naming: Any) -> None:
        super().__init__("LeakyReLU", {"act_type": "elu", "slope": alpha}, **naming)


@adds_to(nn)
class SELU(Layer):
    """An `ELU` that is scaled to keep a mean of 0 and a variance of 1 from layer to layer.

    Args:
        **naming: `prefix` and `params`, as for `Block`.
    """

    def __init__(self, **naming: Any) -> None:
        super().__init__("LeakyReLU", {"act_type": "selu"}, **naming)


@adds_to(nn)
class Swish(HybridBlock):
    """x·sigmoid(beta·x).

    Args:
        beta: The larger it is, the more this is like a ReLU.
        **naming: `prefix` and `params`, as for `Block`.
    """

    def __init__(self, beta: float = 1.0, **naming: Any) -> None:
        super().__init__(**naming)
        self._beta = beta

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return x * F.sigmoid(self._beta * x)


@adds_to(nn)
class ReflectionPad2D(Layer):
    """Enlarges images of (N, C, H, W) by mirroring them at their edges.

    Args:
        padding: The pixels to add on each side, or eight numbers: before and after each axis.
        **naming: `prefix` and `params`, as for `Block`.
    """

    def __init__(self, padding: Any = 0, **naming: Any) -> None:
        widths = padding if isinstance(padding, tuple | list) else (0,) * 4 + (padding,) * 4
        super().__init__("Pad", {"mode": "reflect", "pad_width": tuple(widths)}, **naming)


def _checked(function: str | Callable[..., Any]) -> str | Callable[..., Any]:
    if not callable(getattr(nd, function, None) if isinstance(function, str) else function):
        raise ValueError(f"Give a function, or the name of one in nd, not {function!r}")
    return function


def _name_of(function: str | Callable[..., Any]) -> str:
    return str(getattr(function, "__name__", function))
