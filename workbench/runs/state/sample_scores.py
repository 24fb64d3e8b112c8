"""How each training sample has fared, from the predictions that training makes anyway."""

from dataclasses import dataclass

import numpy as np

_SMALLEST_CHANCE = 1e-12


@dataclass
class SampleScores:
    """`sums` has a column for each sample: its visits, and the sums of its losses and margins."""

    sums: np.ndarray

    @classmethod
    def for_samples(cls, count: int) -> "SampleScores":
        return cls(np.zeros((3, count), np.float32))

    def add(self, rows: np.ndarray, losses: np.ndarray, margins: np.ndarray | None) -> None:
        """Strictly in order, so that the sums do not depend on how many batches come at once."""
        for sums, values in zip(self.sums, (1, losses, margins), strict=True):
            if values is not None:
                np.add.at(sums, rows, np.asarray(values, np.float32))

    def forget(self, rows: list[int]) -> None:
        self.sums[:, rows] = 0

    def means(self) -> np.ndarray:
        """Of the losses, and of the margins. They are NaN for a sample that has had no visit."""
        with np.errstate(invalid="ignore"):
            return np.asarray(self.sums[1:] / self.sums[0])


def losses_and_margins(chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From two rows: the probability of each sample's label, and of the likeliest other class."""
    own, rival = np.log(np.maximum(chances, _SMALLEST_CHANCE))
    return -own, own - rival
