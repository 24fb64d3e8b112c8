"""Boxes along a last axis of 4, as corners (left, top, right, bottom) unless they are centred as
(x, y, width, height)."""

from typing import Literal

import numpy as np

from workbench.backend.arrays import Array

Format = Literal["corner", "center"]


def centred(boxes: Array) -> Array:
    low, high = boxes[..., :2], boxes[..., 2:]
    return np.concatenate([(low + high) / 2, high - low], axis=-1)


def cornered(boxes: Array) -> Array:
    centre, half = boxes[..., :2], boxes[..., 2:] / 2
    return np.concatenate([centre - half, centre + half], axis=-1)


def converted(boxes: Array, given: Format, wanted: Format) -> Array:
    if given == wanted:
        return boxes
    return centred(boxes) if wanted == "center" else cornered(boxes)


def overlap(first: Array, second: Array) -> Array:
    """Intersection over union, with broadcasting."""
    sides = [
        np.minimum(first[..., i + 2], second[..., i + 2])
        - np.maximum(first[..., i], second[..., i])
        for i in (0, 1)
    ]
    shared = _area(*sides)
    areas = (_area(b[..., 2] - b[..., 0], b[..., 3] - b[..., 1]) for b in (first, second))
    union = sum(areas) - shared
    return shared / np.where(union > 0, union, 1)


def offsets_to(boxes: Array, anchors: Array) -> Array:
    """What a detector learns: the shift of the centre in anchor sizes, and the log of the scale."""
    boxes, anchors = centred(boxes), centred(anchors)
    shift = (boxes[..., :2] - anchors[..., :2]) / anchors[..., 2:]
    return np.concatenate([shift, np.log(boxes[..., 2:] / anchors[..., 2:])], axis=-1)


def moved_by(offsets: Array, anchors: Array) -> Array:
    """The inverse of `offsets_to`."""
    anchors = centred(anchors)
    centre = anchors[..., :2] + offsets[..., :2] * anchors[..., 2:]
    return cornered(np.concatenate([centre, np.exp(offsets[..., 2:]) * anchors[..., 2:]], axis=-1))


def best_first(scores: np.ndarray) -> np.ndarray:
    """Positions by falling score. Equal ones keep their order."""
    return np.argsort(-scores, kind="stable")


def unsuppressed(
    boxes: np.ndarray, most_overlap: float, classes: np.ndarray | None = None, limit: int = -1
) -> np.ndarray:
    """Non-maximum suppression: the positions of the first `limit` boxes that no earlier one of
    their class overlaps by more than `most_overlap`, unless that one was itself suppressed."""
    kept: list[int] = []
    boxes = np.asfortranarray(boxes)  # so that each coordinate is read in one sweep
    is_suppressed = np.zeros(len(boxes), bool)
    for best in range(len(boxes)):
        if len(kept) == limit:
            break
        if not is_suppressed[best]:
            kept.append(best)
            clashes = overlap(boxes[best], boxes[best:]) > most_overlap
            if classes is not None:
                clashes &= classes[best:] == classes[best]
            is_suppressed[best:] |= clashes
    return np.array(kept, np.int64)


def greedy_pairs(scores: np.ndarray, above: float, limit: int = -1) -> tuple[Array, Array]:
    """Rows and their columns, paired by the best score that is left while it is `above`."""
    left = np.where(scores > above, scores, -np.inf)
    pairs: list[tuple[int, int]] = []
    while len(pairs) != limit:
        row, column = divmod(int(left.argmax()), left.shape[1])
        if left[row, column] == -np.inf:
            break
        pairs.append((row, column))
        left[row] = left[:, column] = -np.inf
    rows, columns = np.array(pairs, np.int64).reshape(-1, 2).T
    return rows, columns


def _area(width: Array, height: Array) -> Array:
    return np.maximum(width, 0) * np.maximum(height, 0)
