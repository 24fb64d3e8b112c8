"""Generated points in a plane, whose decision boundaries can be drawn."""

from collections.abc import Callable

import numpy as np

from workbench.data.dataset import Dataset, Split

_TRAINING, _VALIDATION = 6000, 1200
_RADIUS = 4  # spread enough for a fresh network's units to differ within the plane

Shape = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From each point's class and its place along that class's line, 0 to 1, to a complex number."""


def spiral_arms(y: np.ndarray, along: np.ndarray) -> np.ndarray:
    return np.asarray((0.1 + 0.9 * along) * np.exp(2j * np.pi * (1.25 * along + y / 3)))


def half_moons(y: np.ndarray, along: np.ndarray) -> np.ndarray:
    return np.asarray((1 - 2 * y) * (np.exp(1j * np.pi * along) - (0.5 + 0.25j)) / 1.5)


def rings(y: np.ndarray, along: np.ndarray) -> np.ndarray:
    return np.asarray((1 - y / 2) * np.exp(2j * np.pi * along))


def scattered(shape: Shape, classes: int, noise: float) -> Dataset:
    # The legacy generator and the rounding give the same numbers on every machine.
    generator, count = np.random.RandomState(0), _TRAINING + _VALIDATION
    y = generator.permutation(count) % classes
    points = shape(y, generator.uniform(size=count))
    x = np.stack([points.real, points.imag], axis=1) + generator.normal(0, noise, (count, 2))
    x = (_RADIUS * x).round(3).astype(np.float32)
    train, val = (Split(x[rows], y[rows]) for rows in (slice(_TRAINING), slice(_TRAINING, None)))
    return Dataset("", train, val, [str(label) for label in range(classes)], _label_type="int")
