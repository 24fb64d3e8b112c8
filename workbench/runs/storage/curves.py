"""A run's curves, which stay small and cheap to ask for however long it trains."""

import math
import threading
from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from workbench.base.settings import check_range, settings_of
from workbench.runs.storage.events import POINTS, Event, rescored
from workbench.runs.storage.journal import Journal

_MOST_BUCKETS = 200
# The columns of a point. A sum of points has their count first, too.
_COUNT, _NUMBER, _STEP, _EPOCH, _SECONDS, _VALUE = range(6)
_AXES = {"step": _STEP, "epoch": _EPOCH, "time": _SECONDS}


class Curve(NamedTuple):
    """The points of one curve: `x` tells when each was taken, and `y` has the values."""

    x: np.ndarray
    y: np.ndarray


class Curves:
    """What a run has logged, ready to draw. Any thread may use it, and it never waits.

    A loop that `is_watched` learns how long an epoch is only at its end, so the epochs of its
    points are worked out from their steps."""

    def __init__(self, journal: Journal, is_watched: bool = False) -> None:
        self._journal, self._is_watched, self._lock = journal, is_watched, threading.Lock()
        self._start_over()

    @property
    def names(self) -> list[str]:
        """The names of the curves, such as "train_loss", "val_accuracy" and "lr"."""
        with self._lock:
            self._catch_up()
            return [name for name in self._names if name != "epoch"]

    @property
    def changes(self) -> list[Event]:
        """The events at which a setting was changed, oldest first."""
        with self._lock:
            self._catch_up()
            return list(self._changes)

    def get(
        self,
        name: str,
        *,
        by: Literal["epoch", "step", "time"] = "epoch",
        smoothing: float = 0.0,
        probes: bool = False,
        since: int = 0,
    ) -> Curve:
        """One curve, as arrays `x` and `y` of about 400 points at most.

        A longer curve keeps the highest and the lowest point of each stretch, so that no spike
        hides. The curve is empty until something of that name is logged.

        Args:
            name: One of `names`, such as "val_accuracy".
            by: What `x` counts: epochs, steps, or seconds of training.
            smoothing: From 0 to below 1. Above 0, the curve is a moving average of the
                stretches' means, and a higher value averages over more of them.
            probes: Whether a val_ curve also gets the scores that were taken within epochs.
            since: The step to begin at.
        """
        axis = _AXES[settings_of(Curves.get)["by"].parse(by)]
        check_range("smoothing", smoothing, at_least=0, below=1)
        with self._lock:
            self._catch_up()
            kinds = self._kinds_of(name, probes)
            if (name, kinds) not in self._series:
                self._series[name, kinds] = _Series(name, kinds)
            series = self._series[name, kinds]
            series.catch_up(self._timeline[series.read : self._read], self._rescored)
            points = series.smoothed(smoothing) if smoothing else series.extremes()
            if self._is_watched and name in self._stepwise and len(self._epoch_ends) > 1:
                points = points.copy()
                points[:, _EPOCH] = self._epochs_at(points[:, _STEP], points[:, _EPOCH])
        first = max(0, int(np.searchsorted(points[:, _STEP], since, "right")) - 1) if since else 0
        return Curve(points[first:, axis].copy(), points[first:, _VALUE].copy())

    def _kinds_of(self, name: str, probes: bool = False) -> tuple[str, ...]:
        """An epoch's row repeats, as their mean, what was logged along the way."""
        return ("progress",) if name in self._stepwise else ("epoch", *["probe"] * probes)

    def _epochs_at(self, steps: np.ndarray, estimates: np.ndarray) -> np.ndarray:
        ends = self._epoch_ends
        return np.where(steps > ends[-1], estimates, np.interp(steps, ends, range(len(ends))))

    def _start_over(self) -> None:
        self._timeline, self._read = self._journal.timeline, 0
        self._names: dict[str, object] = {}
        self._stepwise: set[str] = set()
        self._epoch_ends = [0]  # as steps
        self._changes: list[Event] = []
        self._rescored: dict[int, dict[str, float]] = {}  # by step
        self._series: dict[tuple[str, tuple[str, ...]], _Series] = {}

    def _catch_up(self) -> None:
        if self._timeline is not self._journal.timeline:
            self._start_over()
        for event in self._timeline[self._read :]:
            self._read += 1
            if event.kind == "change":
                self._changes.append(event)
            elif event.kind in POINTS:
                self._names.update(event.values)
                if event.kind == "progress":
                    self._stepwise.update(event.values)
                elif event.kind == "epoch":  # one that is trained again has its own scores
                    self._rescored.pop(event.step, None)
                    self._epoch_ends[int(event.epoch) :] = [event.step]
            elif scores := rescored(event):
                self._rescored[event.step] = scores
                self._series.clear()  # the old point may have been merged with others


def every_point(curves: Curves) -> list[tuple[str, Event, float]]:
    """The name, the event and the value of each point, with none merged and in order."""
    with curves._lock:
        curves._catch_up()
        return [
            (name, event, value)
            for event in curves._timeline[: curves._read]
            for name, value in _values_of(event, curves._rescored).items()
            if name != "epoch" and event.kind in curves._kinds_of(name)
        ]


def split_and_metric(name: str) -> tuple[str, str]:
    """("val", "loss") for "val_loss", and ("", "lr") for "lr"."""
    split, _, metric = name.partition("_")
    return (split, metric) if split in ("train", "val") and metric else ("", name)


def _values_of(event: Event, new_scores: Mapping[int, Mapping[str, float]]) -> Mapping[str, float]:
    is_rescored = event.kind == "epoch" and event.step in new_scores
    return {**event.values, **new_scores[event.step]} if is_rescored else event.values


class _Series:
    """Neighbouring points share a bucket. When the buckets run out, pairs of them merge."""

    def __init__(self, name: str, kinds: tuple[str, ...]) -> None:
        self._name, self._kinds = name, kinds
        self.read = self._count = 0
        self._bucket_size = 1
        self._kept = self._sums = self._last = np.zeros((0, _VALUE + 1))

    def catch_up(self, events: list[Event], new_scores: Mapping[int, Mapping[str, float]]) -> None:
        self.read += len(events)
        rows = [
            (1, 0, event.step, event.epoch, event.seconds, value)
            for event in events
            if event.kind in self._kinds
            and math.isfinite(value := _values_of(event, new_scores).get(self._name, math.nan))
        ]
        if rows:
            self._add(np.array(rows, np.float64))

    def extremes(self) -> np.ndarray:
        has_last = not self._count or self._kept[-1, _NUMBER] == self._count - 1
        return self._kept if has_last else np.concatenate([self._kept, self._last])

    def smoothed(self, smoothing: float) -> np.ndarray:
        means = self._sums / self._sums[:, :1]
        if len(means):
            weights = smoothing ** np.arange(len(means))
            sums = np.convolve(means[:, _VALUE], weights)[: len(means)]
            means[:, _VALUE] = sums / weights.cumsum()  # the start is not drawn towards 0
        return means

    def _add(self, points: np.ndarray) -> None:
        points[:, _NUMBER] = self._count + np.arange(len(points))
        self._count, self._last = self._count + len(points), points[-1:].copy()
        while self._count > _MOST_BUCKETS * self._bucket_size:
            self._bucket_size *= 2
        sums, kept = (np.concatenate([old, points]) for old in (self._sums, self._kept))
        self._sums = np.add.reduceat(sums, self._bucket_starts(sums))
        starts = self._bucket_starts(kept)
        rising = np.lexsort((kept[:, _VALUE], kept[:, _NUMBER] // self._bucket_size))
        is_kept = np.zeros(len(kept), bool)
        is_kept[rising[starts]] = is_kept[rising[starts - 1]] = True
        self._kept = kept[is_kept]

    def _bucket_starts(self, points: np.ndarray) -> np.ndarray:
        buckets = points[:, _NUMBER] // (points[:, _COUNT] * self._bucket_size)
        return np.flatnonzero(np.diff(buckets, prepend=-1))
