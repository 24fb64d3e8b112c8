"""The softmax head, with its cross-entropy loss."""

import math
from collections.abc import Mapping
from typing import Literal

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import elementwise, softmax
from workbench.base.settings import check_range
from workbench.ops.operator import Backward, Operator, Role, defines
from workbench.ops.plan import Plan


@defines("SoftmaxOutput", "Softmax")
class SoftmaxOutput(Operator):
    """Outputs p = softmax(data). Its gradient is that of the summed cross-entropy: p − target.

    The label holds class numbers, or if it is shaped like p the target itself. Above two axes,
    the classes are axis 1 with `multi_output`, and the last axis with `preserve_shape`.

    Args:
        data: The scores.
        label: The class numbers or the targets.
        grad_scale: What the gradient is multiplied by.
        ignore_label: The label of samples to leave out, with `use_ignore`.
        multi_output: Whether the classes are axis 1, with a label for each position after it.
        use_ignore: Whether samples with `ignore_label` get no gradient.
        preserve_shape: Whether the classes are the last axis, with a label for each position before
            it.
        normalization: What the gradient is divided by: nothing ("null"), the "batch" size, or the
            number of "valid" labels.
        out_grad: Only False: the gradient that arrives is disregarded.
        smooth_alpha: The share of the target that is spread over the wrong classes.
    """

    grad_scale: float = 1.0
    ignore_label: float = -1.0
    multi_output: bool = False
    use_ignore: bool = False
    preserve_shape: bool = False
    normalization: Literal["null", "batch", "valid"] = "null"
    out_grad: Literal[False] = False
    smooth_alpha: float = 0.0

    def __post_init__(self) -> None:
        check_range("smooth_alpha", self.smooth_alpha, at_least=0, at_most=1)
        if self.multi_output and self.smooth_alpha:
            raise ValueError("smooth_alpha does not work with multi_output")

    @property
    def is_loss(self) -> bool:
        return True

    def inputs(self) -> dict[str, Role]:
        return {"data": "data", "label": "label"}

    def shapes(self, data: Shape) -> dict[str, Shape]:
        if len(data) < 2 or (len(data) > 2 and not (self.multi_output or self.preserve_shape)):
            raise ValueError(
                f"it needs scores as (batch, classes), but gets {data}. Flatten them, or choose "
                "the class axis with multi_output or preserve_shape"
            )
        axis = self._axis(data)
        return {"label": data[:axis] + data[axis + 1 :], "output": data}

    def apply(self, plan: Plan, out: Array, data: Array, label: Array) -> Backward:
        axis, by_valid = self._axis(out.shape), self.normalization == "valid"
        plan.launch(softmax.forward, out, data, axis)

        def backward(d_out: None, d_data: Array, d_label: None) -> None:
            if label.shape == out.shape:
                plan.launch(elementwise.residual, d_data, out, label, self.grad_scale, False)
            else:
                scale, alpha = self.grad_scale / self._divisor(out.shape), self.smooth_alpha
                plan.launch(softmax.loss_gradient, d_data, out, label, axis, scale, alpha)
                if self.use_ignore or by_valid:
                    how = self.ignore_label, self.use_ignore, by_valid
                    plan.launch(softmax.ignore_labels, d_data, label, axis, *how)

        return backward

    def _also_accepts(self, given: Shape, shapes: Mapping[str, Shape]) -> bool:
        usual = shapes["label"]
        is_reshaped = given[0] == usual[0] and math.prod(given) == math.prod(usual)
        return is_reshaped or given == shapes["output"]

    def _axis(self, data: Shape) -> int:
        return 1 if self.multi_output else len(data) - 1

    def _divisor(self, data: Shape) -> int:
        """The part of the normalization that does not depend on the labels."""
        axis = self._axis(data)
        rows, positions = math.prod(data[:axis]), math.prod(data[axis + 1 :])
        return {"null": positions, "batch": rows * positions, "valid": 1}[self.normalization]
