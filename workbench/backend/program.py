"""A flat list of kernel calls, built once and replayed."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import partial
from typing import Any, Literal

import numpy as np

Kernel = Callable[..., None]
"""Array code that writes its results into its first arguments."""

Precision = Literal["float32", "tf32", "bfloat16"]
"""That of the factors of dense and convolution products. Only a GPU has "tf32"."""

compile_listener: ContextVar[Callable[[], None]] = ContextVar("listener", default=lambda: None)


class Program:
    """Runs reference kernels as they are. A device's subclass swaps in its tuned ones."""

    def __init__(self) -> None:
        self._calls: list[Callable[[], None]] = []

    def add(self, kernel: Kernel, *args: Any) -> None:
        """Append a call. The arrays are aliased: each replay reads what they then hold."""
        self._calls.append(partial(kernel, *args))

    def run(self, times: int = 1) -> None:
        # Like compiled kernels, let infinities and NaN through; a run reports them in words.
        with np.errstate(all="ignore"):
            for _ in range(times):
                for call in self._calls:
                    call()


@contextlib.contextmanager
def on_compile(listener: Callable[[], None]) -> Iterator[None]:
    """Within the block, call `listener` on this thread before each kernel is compiled."""
    token = compile_listener.set(listener)
    try:
        yield
    finally:
        compile_listener.reset(token)
