"""Points of many dimensions on a map."""

import numpy as np


def principal_plane(points: np.ndarray) -> np.ndarray:
    """Each row's place along the two directions in which the rows vary most. Rows of one or two
    numbers stay where they are."""
    rows = points.reshape(len(points), -1).astype(np.float64)
    if rows.shape[1] > 2 and np.isfinite(rows).all():
        rows = rows - rows.mean(axis=0)
        directions = np.linalg.svd(rows, full_matrices=False)[2][:2]
        # Their signs are arbitrary, and would flip the map from one step to the next.
        largest = directions[np.arange(len(directions)), abs(directions).argmax(axis=1)]
        rows = rows @ (directions.T * np.sign(largest))
    return np.pad(rows[:, :2], ((0, 0), (0, max(0, 2 - rows.shape[1]))))
