"""The generator behind `wb.random.seed`. Runs have their own, and never touch it."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar

import numpy as np

_generator = np.random.default_rng()
_stand_in: ContextVar[np.random.Generator | None] = ContextVar("generator", default=None)


def seed(seed_state: int) -> None:
    """Make `nd.random`, dropout, initializers and shuffling iterators repeat from here on."""
    global _generator
    _generator = np.random.default_rng(seed_state)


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
