"""The generator behind `wb.random.seed`. Runs have their own, and never touch it."""

import numpy as np

_generator = np.random.default_rng()


def seed(seed_state: int) -> None:
    """Make `nd.random`, initializers and shuffling iterators repeat from here on."""
    global _generator
    _generator = np.random.default_rng(seed_state)


def shared_generator() -> np.random.Generator:
    return _generator
