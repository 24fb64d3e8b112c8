"""Local response normalization."""

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import lrn
from workbench.ops.operator import Backward, Operator, defines
from workbench.ops.plan import Plan
from workbench.ops.windows import image_size


@defines("LRN")
class LRN(Operator):
    """y = x·(knorm + alpha/nsize · Σx²)^−beta, summed over `nsize` neighbouring channels.

    Args:
        data: The values x, as (N, C, H, W) images.
        alpha: The weight of the neighbours' squares.
        beta: The power of the divisor.
        knorm: What is added to the divisor before that.
        nsize: The number of channels in a neighbourhood, which is odd.
    """

    alpha: float = 1e-4
    beta: float = 0.75
    knorm: float = 2.0
    nsize: int

    def __post_init__(self) -> None:
        if self.nsize < 1 or self.nsize % 2 == 0:
            raise ValueError(f"nsize must be odd and positive, not {self.nsize}")

    def shapes(self, data: Shape) -> dict[str, Shape]:
        image_size(data)
        return {"output": data}

    def apply(self, plan: Plan, out: Array, data: Array) -> Backward:
        rule = lrn.Rule(self.nsize // 2, self.knorm, self.alpha / self.nsize, self.beta)
        plan.launch(lrn.forward, out, data, rule)
        return lambda d_out, d_data: plan.launch(lrn.gradient, d_data, d_out, data, rule)
