"""A run's randomness. It depends only on the seed and the position, so a checkpoint that holds
the position holds the random state, and runs never disturb each other."""

import numpy as np

INITIALIZATION, SHUFFLE, NOISE, RECALIBRATION = range(4)
AUGMENTATION, RANGE_TEST, OFFSET, IMPORTANCE = range(4, 8)


def stream(seed: int, purpose: int, position: int = 0) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose, position)))
