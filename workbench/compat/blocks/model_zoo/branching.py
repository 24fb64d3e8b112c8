"""SqueezeNet, DenseNet and Inception, which join the channels of several branches."""

from collections.abc import Sequence
from typing import Any

from workbench.compat.blocks.contrib_layers import HybridConcurrent, Identity
from workbench.compat.blocks.model_zoo.parts import (
    Classifier,
    branches,
    conv,
    norm_relu,
    quartering_stem,
    relu,
    stack,
    stage,
)
from workbench.gluon import nn
from workbench.gluon.block import Block

# The stem's channels and size, and the squeezed channels of the modules after each pooling.
_SQUEEZENETS = {
    "1.0": (96, 7, [[16, 16, 32], [32, 48, 48, 64], [64]]),
    "1.1": (64, 3, [[16, 16], [32, 32], [48, 48, 64, 64]]),
}
_ROW, _COLUMN = (1, 7), (7, 1)


class SqueezeNet(Classifier):
    """A small network that squeezes its channels before each 3×3 filter (Iandola et al., 2016).

    It takes images of 224×224.

    Args:
        version: "1.0", or "1.1", which pools earlier and so is quicker.
        classes: The number of outputs.
        **naming: `prefix` and `params`, as for `Block`.
    """

    def __init__(self, version: str, classes: int = 1000, **naming: Any) -> None:
        if version not in _SQUEEZENETS:
            raise ValueError(f"version must be '1.0' or '1.1', not {version!r}")
        super().__init__(**naming)
        channels, size, stages = _SQUEEZENETS[version]
        with self.name_scope():
            self.features = stack(nn.Conv2D(channels, size, 2), relu())
            for widths in stages:
                self.features.add(nn.MaxPool2D(3, 2, ceil_mode=True), *map(_fire_module, widths))
            self.features.add(nn.Dropout(0.5))
            self.output = stack(nn.Conv2D(classes, 1), relu(), nn.AvgPool2D(13), nn.Flatten())


def _fire_module(squeezed: int) -> Block:
    def step(channels: int, size: int) -> Block:
        return stack(conv(channels, size, use_bias=True), relu())

    return stack(step(squeezed, 1), branches(step(4 * squeezed, 1), step(4 * squeezed, 3)))


class DenseNet(Classifier):
    """Each layer adds some channels to all that came before it (Huang et al., 2016).

    It takes images of 224×224.

    Args:
        num_init_features: The number of channels after the stem.
        growth_rate: The number that each layer adds.
        block_config: The number of layers in each stage.
        bn_size: How many times as many channels a layer has within it.
        dropout: The share of the new channels' values that training drops.
        classes: The number of outputs.
        **naming: `prefix` and `params`, as for `Block`.
    """

    def __init__(
        self,
        num_init_features: int,
        growth_rate: int,
        block_config: Sequence[int],
        bn_size: int = 4,
        dropout: float = 0,
        classes: int = 1000,
        **naming: Any,
    ) -> None:
        super().__init__(**naming)

        def layer() -> Block:
            new = stack(
                *norm_relu(), conv(bn_size * growth_rate), *norm_relu(), conv(growth_rate, 3)
            )
            if dropout:
                new.add(nn.Dropout(dropout))
            return branches(Identity(), new)

        with self.name_scope():
            self.features = stack(*quartering_stem(width := num_init_features))
            for number, count in enumerate(block_config, 1):
                if number > 1:
                    width //= 2
                    self.features.add(stack(*norm_relu(), conv(width), nn.AvgPool2D()))
                self.features.add(stage(f"stage{number}_", (layer() for _ in range(count))))
                width += count * growth_rate
            self.features.add(*norm_relu(), nn.AvgPool2D(7), nn.Flatten())
            self.output = nn.Dense(classes)


class Inception3(Classifier):
    """Filters of several shapes, side by side (Szegedy et al., 2015). It takes images of 299×299.

    Args:
        classes: The number of outputs.
        **naming: `prefix` and `params`, as for `Block`.
    """

    def __init__(self, classes: int = 1000, **naming: Any) -> None:
        super().__init__(**naming)
        with self.name_scope():
            self.features = stack(_halving(32), _step(32, 3, padding=0), _step(64, 3))
            self.features.add(nn.MaxPool2D(3, 2), _step(80), _step(192, 3, padding=0))
            self.features.add(nn.MaxPool2D(3, 2))
            for prefix, make, *widths in _INCEPTION_MODULES:
                self.features.add(module := HybridConcurrent(axis=1, prefix=f"{prefix}_"))
                with module.name_scope():
                    module.add(*make(*widths))
            self.features.add(nn.AvgPool2D(8), nn.Dropout(0.5))
            self.output = nn.Dense(classes)


def _step(channels: int, size: Any = 1, strides: int = 1, padding: Any = None) -> Block:
    if padding is None:
        padding = size // 2 if isinstance(size, int) else [side // 2 for side in size]
    filters = nn.Conv2D(channels, size, strides, padding, use_bias=False)
    return stack(filters, nn.BatchNorm(epsilon=0.001), relu())


def _halving(channels: int) -> Block:
    return _step(channels, 3, strides=2, padding=0)


def _averaged(channels: int) -> Block:
    return stack(nn.AvgPool2D(3, 1, 1), _step(channels))


def _with_squares(pooled: int) -> list[Block]:
    return [
        stack(_step(64)),
        stack(_step(48), _step(64, 5)),
        stack(_step(64), _step(96, 3), _step(96, 3)),
        _averaged(pooled),
    ]


def _first_halving() -> list[Block]:
    return [
        stack(_halving(384)),
        stack(_step(64), _step(96, 3), _halving(96)),
        stack(nn.MaxPool2D(3, 2)),
    ]


def _with_lines(width: int) -> list[Block]:
    return [
        stack(_step(192)),
        stack(_step(width), _step(width, _ROW), _step(192, _COLUMN)),
        stack(*(_step(width, size) for size in (1, _COLUMN, _ROW, _COLUMN)), _step(192, _ROW)),
        _averaged(192),
    ]


def _second_halving() -> list[Block]:
    return [
        stack(_step(192), _halving(320)),
        stack(_step(192), _step(192, _ROW), _step(192, _COLUMN), _halving(192)),
        stack(nn.MaxPool2D(3, 2)),
    ]


def _with_forks() -> list[Block]:
    def forked(*trunk: Block) -> Block:
        return stack(stack(*trunk), branches(stack(_step(384, (1, 3))), stack(_step(384, (3, 1)))))

    return [
        stack(_step(320)),
        forked(_step(384)),
        forked(_step(448), _step(384, 3)),
        _averaged(192),
    ]


_INCEPTION_MODULES: list[tuple[Any, ...]] = [
    *((f"A{n}", _with_squares, width) for n, width in enumerate((32, 64, 64), 1)),
    ("B", _first_halving),
    *((f"C{n}", _with_lines, width) for n, width in enumerate((128, 160, 160, 192), 1)),
    ("D", _second_halving),
    ("E1", _with_forks),
    ("E2", _with_forks),
]
