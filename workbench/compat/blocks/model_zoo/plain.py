"""AlexNet and VGG: convolutions in a row, and then two wide dense layers."""

from collections.abc import Iterator, Sequence
from typing import Any

from workbench.compat.blocks.model_zoo.parts import Classifier, conv, norm_relu, relu, stack
from workbench.gluon import nn
from workbench.gluon.block import Block
from workbench.optim.initializers import Xavier


class AlexNet(Classifier):
    """The network of Krizhevsky, Sutskever and Hinton (2012).

    Args:
        classes: The number of outputs.
        **naming: `prefix` and `params`, as for `Block`.
    """

    def __init__(self, classes: int = 1000, **naming: Any) -> None:
        super().__init__(**naming)
        with self.name_scope():
            self.features = stack(nn.Conv2D(64, 11, 4, 2, activation="relu"), nn.MaxPool2D(3, 2))
            for size, widths in ((5, [192]), (3, [384, 256, 256])):
                self.features.add(
                    *(conv(w, size, use_bias=True, activation="relu") for w in widths)
                )
                self.features.add(nn.MaxPool2D(3, 2))
            self.features.add(nn.Flatten(), *_dense_layers())
            self.output = nn.Dense(classes)


class VGG(Classifier):
    """Stages of 3×3 convolutions, each of which halves the image (Simonyan and Zisserman, 2014).

    Args:
        layers: The number of convolutions in each stage.
        filters: The number of channels in each stage.
        classes: The number of outputs.
        batch_norm: Whether a BatchNorm follows each convolution.
        **naming: `prefix` and `params`, as for `Block`.
    """

    def __init__(
        self,
        layers: Sequence[int],
        filters: Sequence[int],
        classes: int = 1000,
        batch_norm: bool = False,
        **naming: Any,
    ) -> None:
        super().__init__(**naming)
        start = Xavier("gaussian", "out", 2)
        with self.name_scope():
            self.features = stack()
            for count, width in zip(layers, filters, strict=True):
                for _ in range(count):
                    self.features.add(conv(width, 3, use_bias=True, weight_initializer=start))
                    self.features.add(*norm_relu() if batch_norm else [relu()])
                self.features.add(nn.MaxPool2D())
            self.features.add(*_dense_layers("normal"))
            self.output = nn.Dense(classes, weight_initializer="normal")


def _dense_layers(initializer: str | None = None) -> Iterator[Block]:
    for _ in range(2):
        yield nn.Dense(4096, "relu", weight_initializer=initializer)
        yield nn.Dropout(0.5)
