"""What a network answers all over the plane of two features."""

import math
from dataclasses import dataclass

import numpy as np

from workbench.base.settings import check_range
from workbench.runs.inspection.snapshot import Snapshot

_MOST_POINTS = 600
_MARGIN = 0.08


@dataclass(frozen=True)
class Boundary:
    """`predictions[i, j]` is for the sample (x[j], y[i]). `points` are some of the training
    samples, and `labels` theirs."""

    x: np.ndarray
    y: np.ndarray
    predictions: np.ndarray
    points: np.ndarray
    labels: np.ndarray


def boundary(snapshot: Snapshot, side: int) -> Boundary:
    check_range("side", side, at_least=2)
    data = snapshot.manifest.data
    if len(data.inputs) > 1:
        raise ValueError(f"A boundary needs samples of one input, not {', '.join(data.inputs)}")
    if math.prod(shape := data.intake.shape) != 2:
        raise ValueError(f"A boundary needs samples of two numbers, not of shape {shape}")
    points, labels = snapshot.data.train._some(_MOST_POINTS).arrays()
    points = points.reshape(-1, 2).astype(np.float32)
    margin = _MARGIN * np.where(extent := np.ptp(points, axis=0), extent, 1)
    x, y = np.linspace(points.min(axis=0) - margin, points.max(axis=0) + margin, side).T
    grid = np.stack(np.meshgrid(x, y), axis=-1).astype(np.float32)
    predictions = snapshot.estimates(grid.reshape(-1, *shape))
    return Boundary(x, y, predictions.reshape(side, side, *predictions.shape[1:]), points, labels)
