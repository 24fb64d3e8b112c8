"""Samples with one input or several, as a picture and as columns of text."""

import math
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import numpy as np

from workbench_widgets.markup import pictures, words

_MOST_NUMBERS = 30


def inputs_of(split: Any, rows: Any) -> dict[str, np.ndarray]:
    """Those rows of each input. An only one is called x."""
    x, _ = split.arrays(rows)
    return x if isinstance(x, dict) else {"x": x}


def main_input(split: Any, rows: Any) -> np.ndarray:
    return max(inputs_of(split, rows).values(), key=np.size)


def names_in(worst: Any) -> list[str]:
    """What to call the rows of `Mistakes.worst`: by their files, or else by their numbers."""
    if "name" in worst and len(worst.columns) == 2:
        return [PurePath(name).name for name in worst["name"]]
    return [f"Sample {row}" for row in worst.index]


def pictured(shapes: Mapping[str, tuple[int, ...]]) -> str | None:
    """The main input, which is the largest, if it is a picture."""
    main = max(shapes, key=lambda name: math.prod(shapes[name]))
    return main if pictures.is_picture(shapes[main]) else None


def shown(split: Any, rows: Any) -> tuple[np.ndarray | None, dict[str, list[str]]]:
    """The pictures of those rows, if they have any, and their other values by heading."""
    inputs = inputs_of(split, rows)
    images = inputs.pop(main) if (main := pictured(_shapes(inputs))) else None
    if images is None and len(inputs) == 1:
        (x,) = inputs.values()
        inputs = {f"x{i}": own for i, own in enumerate(x.reshape(len(x), -1).T[:_MOST_NUMBERS])}
    columns = {name: list(map(told, own)) for name, own in inputs.items()}
    if split.weights is not None:
        columns["weight" + " " * ("weight" in columns)] = list(map(told, split.weights[rows]))
    return images, columns


def told(values: Any) -> str:
    """One sample's input or target. Whole numbers stay exact, as they may be indices."""
    if np.ndim(values) > 1 and np.size(values) > _MOST_NUMBERS:
        return f"{words.shape(np.shape(values))} values"
    numbers = np.ravel(values)[:_MOST_NUMBERS].tolist()
    return words.shortened(
        ", ".join(words.number(n) if isinstance(n, float) else str(n) for n in numbers), 60
    )


def _shapes(inputs: Mapping[str, np.ndarray]) -> dict[str, tuple[int, ...]]:
    return {name: own.shape[1:] for name, own in inputs.items()}
