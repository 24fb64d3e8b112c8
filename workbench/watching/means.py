"""The means of the numbers that a loop logs: since the last point, and in this epoch."""

_MOST_NAMES, _LONGEST_NAME = 200, 60


class Means:
    def __init__(self) -> None:
        self._recent: dict[str, list[float]] = {}  # a sum and a count, by the name that was given
        self._earlier: dict[str, tuple[float, float]] = {}

    def add(self, name: str, number: float) -> None:
        if (total := self._recent.get(name)) is None:
            if len(self._recent) == _MOST_NAMES:
                raise ValueError(f"{name} is one too many: a watch keeps {_MOST_NAMES} names")
            total = self._recent[checked_name(name)] = [0.0, 0]
        total[0] += number
        total[1] += 1

    def end_point(self) -> dict[str, float]:
        """Under the names that they are logged by."""
        means = {}
        for given, total in self._recent.items():
            if total[1]:
                name = given if given.startswith(("train_", "val_")) else f"train_{given}"
                before, count = self._earlier.get(name, (0.0, 0))
                self._earlier[name] = before + total[0], count + total[1]
                means[name], total[:] = total[0] / total[1], (0.0, 0)
        return means

    def so_far(self) -> dict[str, float]:
        """Of the points of this epoch."""
        return {name: total / count for name, (total, count) in self._earlier.items()}

    def begin_epoch(self) -> None:
        self._earlier = {}


def checked_name(name: str) -> str:
    if not (name.isprintable() and 0 < len(name.encode()) <= _LONGEST_NAME):
        raise ValueError(
            f"A name must be printable and 1 to {_LONGEST_NAME} bytes, not {name!r:.80}"
        )
    return name
