"""A curve that stays small however long it grows."""

import math

Point = tuple[float, float]


class Curve:
    """Neighbouring points share a bucket that keeps their lowest and highest, so no spike hides.

    When the buckets run out, pairs of them merge.
    """

    def __init__(self, most_buckets: int = 200) -> None:
        self._most_buckets = most_buckets
        self._buckets: list[list[Point]] = []
        self._bucket_size = 1
        self._count = 0
        self.last: Point | None = None

    def add(self, x: float, y: float) -> None:
        if not math.isfinite(y):  # JSON has no NaN
            return
        if self._count == self._most_buckets * self._bucket_size:
            pairs = zip(self._buckets[::2], self._buckets[1::2], strict=True)
            self._buckets = [_extremes(first + second) for first, second in pairs]
            self._bucket_size *= 2
        if self._count % self._bucket_size == 0:
            self._buckets.append([])
        self.last = x, y
        self._buckets[-1] = _extremes([*self._buckets[-1], self.last])
        self._count += 1

    def points(self) -> list[Point]:
        kept = [point for bucket in self._buckets for point in bucket]
        return kept if self.last is None or self.last == kept[-1] else [*kept, self.last]


def _extremes(points: list[Point]) -> list[Point]:
    return sorted({min(points, key=lambda p: p[1]), max(points, key=lambda p: p[1])})
