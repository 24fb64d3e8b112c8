"""The softmax head, with its cross-entropy loss."""

from dataclasses import dataclass
from typing import Literal

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import softmax
from workbench.base.settings import check_range
from workbench.ops.operator import OPERATORS, Backward, Operator, Plan, Role


@OPERATORS.named("SoftmaxOutput", "Softmax")
@dataclass(frozen=True)
class SoftmaxOutput(Operator):
    """Outputs p = softmax(data). Its gradient is that of the summed cross-entropy: p − onehot."""

    is_loss = True

    grad_scale: float = 1.0
    normalization: Literal["null", "batch", "valid"] = "null"
    use_ignore: bool = False
    ignore_label: float = -1.0
    smooth_alpha: float = 0.0
    multi_output: Literal[False] = False
    preserve_shape: Literal[False] = False
    out_grad: Literal[False] = False

    def __post_init__(self) -> None:
        check_range("smooth_alpha", self.smooth_alpha, at_least=0, at_most=1)

    def inputs(self) -> dict[str, Role]:
        return {"data": "data", "label": "label"}

    def shapes(self, data: Shape) -> dict[str, Shape]:
        if len(data) != 2:
            raise ValueError(f"it needs scores as (batch, classes), but gets {data}")
        return {"label": data[:1], "output": data}

    def apply(self, plan: Plan, out: Array, data: Array, label: Array) -> Backward:
        plan.launch(softmax.forward, out, data)
        scale = self.grad_scale / (out.shape[0] if self.normalization == "batch" else 1)
        by_valid = self.normalization == "valid"

        def backward(d_out: None, d_data: Array, d_label: None) -> None:
            plan.launch(softmax.loss_gradient, d_data, out, label, scale, self.smooth_alpha)
            if self.use_ignore or by_valid:
                plan.launch(
                    softmax.ignore_rows, d_data, label, self.ignore_label, self.use_ignore, by_valid
                )

        return backward
