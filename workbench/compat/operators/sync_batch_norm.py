"""The batch normalization of networks that were trained on several GPUs."""

from typing import Literal

from workbench.backend.arrays import Array
from workbench.ops.batch_norm import BatchNorm
from workbench.ops.operator import defines


@defines("_contrib_SyncBatchNorm")
class SyncBatchNorm(BatchNorm):
    """`BatchNorm` under another name. It predicts as MXNet's does, and trains alike on one device.
    On several, each one normalizes its own part of a batch.

    Args:
        output_mean_var: Whether the mean and the variance are further outputs.
        ndev: The number of devices that MXNet would wait for. It has no effect.
        key: The name by which MXNet's devices find each other. It has no effect.
    """

    axis: Literal[1] = 1
    ndev: int = 1
    key: str = ""

    def _reported_spread(self, variance: Array) -> Array:
        return variance
