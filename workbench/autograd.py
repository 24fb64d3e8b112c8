"""Recording operations on NDArrays, and differentiating them."""

from workbench.eager.ndarray import backward
from workbench.eager.scopes import (
    is_recording,
    is_training,
    pause,
    predict_mode,
    record,
    train_mode,
)

__all__ = [
    "backward",
    "is_recording",
    "is_training",
    "pause",
    "predict_mode",
    "record",
    "train_mode",
]
