"""Numbers whose differences float32 would round away, such as the Unix times of one hour."""

import numpy as np

from workbench.base.notes import Caution

_SAMPLED_VALUES = 1 << 20
_MOST_ERROR = 1e-3  # as a share of the standard deviation


def is_blurred(values: np.ndarray) -> np.ndarray:
    """For each column of finite `values`."""
    exact = values[:: 1 + values.size // _SAMPLED_VALUES].astype(np.float64)
    exact = exact.reshape(len(exact), -1)
    error, deviation = abs(exact.astype(np.float32) - exact).max(axis=0), (exact - exact[0]).std(0)
    return np.asarray((error > _MOST_ERROR * deviation) & (deviation > 1e-14 * abs(exact[0])))


def blur_notes(what: str, values: np.ndarray) -> list[str]:
    is_wide = values.dtype.kind in "iuf" and values.dtype.itemsize >= 4 and values.dtype != "f4"
    if not (is_wide and values.size and (blurred := is_blurred(values)).any()):
        return []
    example = values[0].flat[blurred.argmax()] if values.ndim > 1 else values[0]
    return [
        Caution(
            f"Check the {what}: values near {example:,} differ by less than float32 can tell. "
            "Subtract what they have in common first."
        )
    ]
