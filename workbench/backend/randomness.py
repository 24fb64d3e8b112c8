"""The generator behind `wb.random.seed`. Runs have their own, and never touch it."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar

import numpy as np

_generator = np.random.default_rng()
_stand_in: ContextVar[np.random.Generator | None] = ContextVar("generator", default=None)


def seed(seed_state: int, ctx: object = "all") -> None:
    """Make `nd.random`, dropout, initializers and shuffling iterators repeat from here on.

    Args:
        seed_state: A whole number.
        ctx: One generator serves all devices, so naming any of them seeds them all.

    Examples:
        >>> wb.random.seed(1)
        >>> first = wb.nd.random.uniform().item()
        >>> wb.random.seed(1)
        >>> wb.nd.random.uniform().item() == first
        True
    """
    global _generator
    is_negative = isinstance(seed_state, int | np.integer) and seed_state < 0
    _generator = np.random.default_rng(int(seed_state) % 2**64 if is_negative else seed_state)


def shared_generator() -> np.random.Generator:
    return _stand_in.get() or _generator


def draw_seed(generator: np.random.Generator) -> int:
    """A seed for the kernels that make noise."""
    return int(generator.integers(1 << 31))


@contextlib.contextmanager
def drawing_from(generator: np.random.Generator) -> Iterator[None]:
    """Within the block, `generator` is this thread's shared one."""
    token = _stand_in.set(generator)
    try:
        yield
    finally:
        _stand_in.reset(token)
