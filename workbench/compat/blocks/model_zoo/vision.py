"""Networks for images, each a hybrid block with `features` and an `output`.

They take batches of (N, 3, H, W). MXNet's weights expect values from 0 to 1, less ImageNet's means
of (0.485, 0.456, 0.406) and divided by its standard deviations of (0.229, 0.224, 0.225).
"""

import os
import re
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from workbench.base.files import PathLike
from workbench.compat.blocks.model_zoo.branching import DenseNet, Inception3, SqueezeNet
from workbench.compat.blocks.model_zoo.mobile import MobileNet, MobileNetV2
from workbench.compat.blocks.model_zoo.model_store import get_model_file
from workbench.compat.blocks.model_zoo.parts import Classifier
from workbench.compat.blocks.model_zoo.plain import VGG, AlexNet
from workbench.compat.blocks.model_zoo.residual import (
    BasicBlockV1,
    BasicBlockV2,
    BottleneckV1,
    BottleneckV2,
    ResNetV1,
    ResNetV2,
)
from workbench.compat.namespaces import adds_to
from workbench.gluon.parameter import Devices

__all__ = [
    "VGG",
    "AlexNet",
    "BasicBlockV1",
    "BasicBlockV2",
    "BottleneckV1",
    "BottleneckV2",
    "DenseNet",
    "Inception3",
    "MobileNet",
    "MobileNetV2",
    "ResNetV1",
    "ResNetV2",
    "SqueezeNet",
    "get_mobilenet",
    "get_mobilenet_v2",
    "get_model",
    "get_resnet",
    "get_vgg",
]

Weights = bool | PathLike

# The number of units or layers in each stage, by the depth.
_RESNETS = {
    18: (2, 2, 2, 2),
    34: (3, 4, 6, 3),
    50: (3, 4, 6, 3),
    101: (3, 4, 23, 3),
    152: (3, 8, 36, 3),
}
_VGGS = {11: (1, 1, 2, 2, 2), 13: (2, 2, 2, 2, 2), 16: (2, 2, 3, 3, 3), 19: (2, 2, 4, 4, 4)}
_DENSENETS = {
    121: (6, 12, 24, 16),
    161: (6, 12, 36, 24),
    169: (6, 12, 32, 32),
    201: (6, 12, 48, 32),
}
_MULTIPLIERS = 1.0, 0.75, 0.5, 0.25


def _resnet(version: int, depth: int, **settings: Any) -> Classifier:
    is_deep = depth >= 50
    units = (BottleneckV1, BottleneckV2) if is_deep else (BasicBlockV1, BasicBlockV2)
    channels = [64, *((256 if is_deep else 64) << stage for stage in range(4))]
    network = ResNetV1 if version == 1 else ResNetV2
    return network(units[version - 1], _RESNETS[depth], channels, **settings)


def _vgg(depth: int, **settings: Any) -> Classifier:
    return VGG(_VGGS[depth], (64, 128, 256, 512, 512), **settings)


def _densenet(depth: int, **settings: Any) -> Classifier:
    growth = 48 if depth == 161 else 32
    return DenseNet(2 * growth, growth, _DENSENETS[depth], **settings)


_NETWORKS: dict[str, Callable[..., Classifier]] = {
    "alexnet": AlexNet,
    **{f"densenet{depth}": partial(_densenet, depth) for depth in _DENSENETS},
    "inceptionv3": Inception3,
    **{f"mobilenet{factor}": partial(MobileNet, factor) for factor in _MULTIPLIERS},
    **{f"mobilenetv2_{factor}": partial(MobileNetV2, factor) for factor in _MULTIPLIERS},
    **{f"resnet{depth}_v{v}": partial(_resnet, v, depth) for v in (1, 2) for depth in _RESNETS},
    **{f"squeezenet{version}": partial(SqueezeNet, version) for version in ("1.0", "1.1")},
    **{f"vgg{depth}": partial(_vgg, depth) for depth in _VGGS},
    **{f"vgg{depth}_bn": partial(_vgg, depth, batch_norm=True) for depth in _VGGS},
}


def get_model(
    name: str,
    pretrained: Weights = False,
    ctx: Devices = None,
    root: PathLike | None = None,
    **settings: Any,
) -> Classifier:
    """A network by its name. Unless it is pretrained, call its `initialize` next.

    Args:
        name: Such as "resnet18_v1", "vgg16_bn", "densenet121" or "mobilenetv2_1.0".
        pretrained: True to load its weights from `root`, or the path of a `.params` file.
        ctx: The device for those weights, or a list of them.
        root: The folder that holds MXNet's weight files, by default `~/.mxnet/models`.
        **settings: Those of the network's class, such as `classes` and `prefix`.

    Examples:
        >>> net = wb.gluon.model_zoo.vision.get_model("mobilenet0.25", classes=10)
        >>> net.initialize()
        >>> net(wb.nd.ones((1, 3, 32, 32))).shape
        (1, 10)
    """
    if (name := name.lower()) not in _NETWORKS:
        raise ValueError(f"Unknown network {name!r}; choose from: {', '.join(_NETWORKS)}")
    return _filled(_NETWORKS[name](**settings), name, pretrained, ctx, root)


def get_resnet(
    version: int,
    num_layers: int,
    pretrained: Weights = False,
    ctx: Devices = None,
    root: PathLike | None = None,
    **settings: Any,
) -> Classifier:
    """A ResNet.

    Args:
        version: 1 or 2.
        num_layers: 18, 34, 50, 101 or 152.
        pretrained, ctx, root, **settings: As for `get_model`.
    """
    return get_model(f"resnet{num_layers}_v{version}", pretrained, ctx, root, **settings)


def get_vgg(
    num_layers: int,
    pretrained: Weights = False,
    ctx: Devices = None,
    root: PathLike | None = None,
    **settings: Any,
) -> Classifier:
    """A VGG network, which with `batch_norm=True` normalizes after each convolution.

    Args:
        num_layers: 11, 13, 16 or 19.
        pretrained, ctx, root, **settings: As for `get_model`.
    """
    name = f"vgg{num_layers}{'_bn' if settings.get('batch_norm') else ''}"
    return get_model(name, pretrained, ctx, root, **settings)


def get_mobilenet(
    multiplier: float,
    pretrained: Weights = False,
    ctx: Devices = None,
    root: PathLike | None = None,
    **settings: Any,
) -> Classifier:
    """A MobileNet of any width.

    Args:
        multiplier: The factor of every number of channels.
        pretrained, ctx, root, **settings: As for `get_model`.
    """
    name = f"mobilenet{float(multiplier)}"
    return _filled(MobileNet(multiplier, **settings), name, pretrained, ctx, root)


def get_mobilenet_v2(
    multiplier: float,
    pretrained: Weights = False,
    ctx: Devices = None,
    root: PathLike | None = None,
    **settings: Any,
) -> Classifier:
    """A MobileNetV2 of any width.

    Args:
        multiplier: The factor of every number of channels.
        pretrained, ctx, root, **settings: As for `get_model`.
    """
    name = f"mobilenetv2_{float(multiplier)}"
    return _filled(MobileNetV2(multiplier, **settings), name, pretrained, ctx, root)


def _filled(
    network: Classifier, name: str, weights: Weights, ctx: Devices, root: PathLike | None
) -> Classifier:
    if weights:
        file = weights if isinstance(weights, str | os.PathLike) else get_model_file(name, root)
        network.load_parameters(file, ctx)
    return network


def _function_for(name: str) -> Callable[..., Classifier]:
    """Such as `mobilenet_v2_0_5` for "mobilenetv2_0.5"."""

    def function(
        pretrained: Weights = False,
        ctx: Devices = None,
        root: PathLike | None = None,
        **settings: Any,
    ) -> Classifier:
        return get_model(name, pretrained, ctx, root, **settings)

    function.__name__ = function.__qualname__ = re.sub(r"(?<=[a-z])(?=v\d)|\.", "_", name)
    function.__doc__ = f"""The network "{name}".

    Args:
        pretrained, ctx, root, **settings: As for `get_model`.
    """
    return function


for _function in map(_function_for, _NETWORKS):
    adds_to(sys.modules[__name__])(_function)
