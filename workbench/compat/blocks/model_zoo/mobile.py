"""MobileNets, whose 3×3 filters each see only one channel."""

from collections.abc import Iterator
from typing import Any

from workbench.compat.blocks.model_zoo.parts import Classifier, conv, norm_relu, stack, stage
from workbench.gluon import nn
from workbench.gluon.block import Block

# The channels, the number of units and the first one's stride in each stage.
_STAGES_V1 = (64, 1, 1), (128, 2, 2), (256, 2, 2), (512, 6, 2), (1024, 2, 2)
_STAGES_V2 = (16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)


class MobileNet(Classifier):
    """Filters within each channel, in turn with 1×1 filters across them (Howard et al., 2017).

    Args:
        multiplier: The factor of every number of channels.
        classes: The number of outputs.
        **naming: `prefix` and `params`, as for `Block`.
    """

    def __init__(self, multiplier: float = 1.0, classes: int = 1000, **naming: Any) -> None:
        super().__init__(**naming)
        with self.name_scope():
            self.features = stack(conv(int(32 * multiplier), 3, 2), *norm_relu())
            for before, after, stride in _units(_STAGES_V1, multiplier):
                self.features.add(conv(before, 3, stride, groups=before), *norm_relu())
                self.features.add(conv(after), *norm_relu())
            self.features.add(nn.GlobalAvgPool2D(), nn.Flatten())
            self.output = nn.Dense(classes)


class MobileNetV2(Classifier):
    """Narrow residual units that are wide within (Sandler et al., 2018).

    Args:
        multiplier, classes, **naming: As for `MobileNet`.
    """

    def __init__(self, multiplier: float = 1.0, classes: int = 1000, **naming: Any) -> None:
        super().__init__(**naming)

        def features() -> Iterator[Block]:
            yield from _clipped(conv(int(32 * multiplier), 3, 2))
            for number, unit in enumerate(_units(_STAGES_V2, multiplier)):
                yield LinearBottleneck(*unit, expansion=6 if number else 1)
            yield from _clipped(conv(int(1280 * max(multiplier, 1))))
            yield nn.GlobalAvgPool2D()

        def output() -> Iterator[Block]:
            yield from (conv(classes, prefix="pred_"), nn.Flatten())

        with self.name_scope():
            self.features, self.output = stage("features_", features()), stage("output_", output())


class LinearBottleneck(nn.HybridBlock):
    def __init__(self, before: int, after: int, stride: int, expansion: int) -> None:
        super().__init__()
        self._is_residual, wide = stride == 1 and before == after, before * expansion
        with self.name_scope():
            self.out = stack(*_clipped(conv(wide)), *_clipped(conv(wide, 3, stride, groups=wide)))
            self.out.add(conv(after), nn.BatchNorm())

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.elemwise_add(self.out(x), x) if self._is_residual else self.out(x)


class RELU6(nn.HybridBlock):
    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.clip(x, 0, 6, name=f"{self.prefix}relu6")


def _clipped(convolution: Block) -> list[Block]:
    return [convolution, nn.BatchNorm(), RELU6()]


def _units(stages: Any, multiplier: float) -> Iterator[tuple[int, int, int]]:
    """Each one's channels before and after, and its stride."""
    before = 32
    for width, count, stride in stages:
        for number in range(count):
            yield int(before * multiplier), int(width * multiplier), 1 if number else stride
            before = width
