"""What a chart holds, however it is drawn."""

import math
from typing import Literal, NamedTuple

import numpy as np

from workbench.runs.storage.curves import Curve, Curves, split_and_metric

Measure = Literal["epoch", "step", "time"]

SPLITS = {"train": "training", "val": "validation", "": "latest"}


class Axis(NamedTuple):
    low: float
    high: float

    @classmethod
    def around(cls, values: np.ndarray) -> "Axis":
        low, high = float(values.min()), float(values.max())
        is_flat = high - low <= 1e-9 * abs(high)
        room = (abs(high) / 10 or 1) if is_flat else (high - low) / 25
        return cls(low - room, high + room)

    def shares(self, values: np.ndarray | float) -> np.ndarray:
        """0 at its low end, and 1 at its high one."""
        return np.asarray((values - self.low) / (self.high - self.low))

    def ticks(self) -> list[float]:
        """A few round numbers."""
        least = (self.high - self.low) / 6
        decade = 10.0 ** math.floor(math.log10(least))
        step = next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= least)
        multiples = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [multiple * step for multiple in multiples]


class Chart(NamedTuple):
    """One metric, with a curve for each split that has points, and the places where a setting
    was changed."""

    metric: str
    by: Measure
    curves: dict[str, Curve]
    changes: list[float]

    @classmethod
    def of(cls, logged: Curves, metric: str, by: Measure) -> "Chart":
        """`metric` is a name such as "loss", or for a single curve "val_loss"."""
        names = (name for name in logged.names if metric in (name, split_and_metric(name)[1]))
        curves = {split_and_metric(name)[0]: logged.get(name, by=by) for name in names}
        drawn = {split: curves[split] for split in SPLITS if len(curves.get(split, [()])[0])}
        place = "seconds" if by == "time" else by
        return cls(metric, by, drawn, [getattr(event, place) for event in logged.changes])

    @property
    def x_axis(self) -> Axis:
        return Axis(0, 1.02 * max(float(curve.x.max()) for curve in self.curves.values()) or 1)

    @property
    def y_axis(self) -> Axis:
        return Axis.around(np.concatenate([curve.y for curve in self.curves.values()]))

    @property
    def x_title(self) -> str:
        return "seconds" if self.by == "time" else self.by
