"""Making images larger."""

from collections.abc import Mapping
from typing import Literal

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import pooling
from workbench.backend.window import Window
from workbench.base.settings import check_range
from workbench.ops.convolution import Deconvolution
from workbench.ops.joining import AddN, Concat
from workbench.ops.operator import Backward, Operator, Role, defines
from workbench.ops.plan import Plan
from workbench.ops.windows import image_size


@defines("UpSampling")
class UpSampling(Operator):
    """Makes the height and width of (N, C, H, W) images `scale` times as large.

    "nearest" repeats each pixel. Any further inputs are brought to the same size, and joined along
    the channels or summed. "bilinear" is a transposed convolution of each of the `num_filter`
    channels, whose weight starts from `init.Bilinear`.

    Args:
        data: The images.
        weight: For "bilinear", a filter for each channel.
        scale: The factor for both sides.
        num_filter: For "bilinear", the number of channels.
        sample_type: "nearest" or "bilinear".
        multi_input_mode: Whether several inputs are joined ("concat") or added ("sum").
    """

    scale: int
    num_filter: int = 0
    sample_type: Literal["nearest", "bilinear"]
    multi_input_mode: Literal["concat", "sum"] = "concat"
    num_args: int

    def __post_init__(self) -> None:
        check_range("scale", self.scale, at_least=1)
        # As in MXNet, a weight need not be counted, nor an input that is given by name.
        count = 2 if self.sample_type == "bilinear" else max(1, self.num_args)
        object.__setattr__(self, "num_args", count)

    def inputs(self) -> dict[str, Role]:
        if self.sample_type == "bilinear":
            return {"data": "data", "weight": "weight"}
        return {f"arg{i}" if i else "data": "data" for i in range(self.num_args)}

    def shapes(self, data: Shape, *others: Shape) -> dict[str, Shape]:
        height, width = (side * self.scale for side in image_size(data))
        if self.sample_type == "bilinear":
            if self.num_filter != data[1]:
                raise ValueError(
                    f"num_filter must be the number of channels of {data}, not {self.num_filter}"
                )
            return self._deconvolution().shapes(data)
        for other in others:
            scale = width // image_size(other)[1]
            if (other[2] * scale, other[3] * scale) != (height, width):
                raise ValueError(f"no whole scale turns {other} into {height}×{width} images")
        return self._joining().shapes(*((*each[:2], height, width) for each in (data, *others)))

    def apply(self, plan: Plan, out: Array, *inputs: Array) -> Backward:
        if self.sample_type == "bilinear":
            return self._deconvolution().apply(plan, out, *inputs)
        if len(inputs) == 1:
            return _repeat_pixels(plan, out, *inputs)
        parts = [plan.empty((*data.shape[:2], *out.shape[2:]), out.dtype) for data in inputs]
        shrinking = [_repeat_pixels(plan, *pair) for pair in zip(parts, inputs, strict=True)]
        parting = self._joining().apply(plan, out, *parts)

        def backward(d_out: Array, *d_inputs: Array) -> None:
            d_parts = [plan.empty(part.shape, d_out.dtype) for part in parts]
            parting(d_out, *d_parts)
            for shrink, d_part, d_data in zip(shrinking, d_parts, d_inputs, strict=True):
                if d_data is not None:
                    shrink(d_part, d_data)

        return backward

    def _annotations(self, key: str) -> Mapping[str, str]:
        return {"__init__": '["bilinear", {}]'} if key == "weight" else {}

    def _deconvolution(self) -> Deconvolution:
        return Deconvolution(
            kernel=(2 * self.scale - self.scale % 2,) * 2,
            stride=(self.scale,) * 2,
            pad=(self.scale // 2,) * 2,
            num_filter=self.num_filter,
            num_group=self.num_filter,
        )

    def _joining(self) -> Operator:
        return (Concat if self.multi_input_mode == "concat" else AddN)(num_args=self.num_args)


def _repeat_pixels(plan: Plan, out: Array, data: Array) -> Backward:
    """This is the transpose of sum pooling, whose kernels are tuned."""
    block = (out.shape[3] // data.shape[3],) * 2
    window = Window(kernel=block, stride=block)
    plan.launch(pooling.total_gradient, out, data, window, "one")
    return lambda d_out, d_data: plan.launch(pooling.total, d_data, d_out, window, "one")
