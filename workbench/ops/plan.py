"""Where an operator sends its kernel calls, and what it may ask about the pass."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ParamSpec, Protocol

from workbench.backend.arrays import Array, Shape
from workbench.backend.program import Kernel

P = ParamSpec("P")


@dataclass(frozen=True)
class Mode:
    """What a pass is for. Statistics are known by the `id` of their running mean's array."""

    is_train: bool = False
    frozen: frozenset[int] = frozenset()
    """Statistics that are used as they are, even in training."""
    on_moments: Kernel | None = None
    """If set, statistics stay as they are, and this gets `(id, mean, variance, eps)` instead."""


class Plan(Protocol):
    """Runs kernel calls at once, or records them for later."""

    mode: Mode

    def empty(self, shape: Shape, dtype: Any) -> Array:
        """An array that lasts for as long as kernels use it."""

    def launch(self, kernel: Callable[P, None], *args: P.args, **kwargs: P.kwargs) -> None:
        """Call a reference kernel, or the device's override of it."""

    def noise(self) -> tuple[Array, int]:
        """An array that holds a new seed in each pass, and a number of the caller's own."""
