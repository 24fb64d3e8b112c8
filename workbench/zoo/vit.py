"""A vision transformer, as DINOv2 has it."""

from workbench import sym
from workbench.backend.arrays import Shape
from workbench.base.settings import check_range
from workbench.graph.symbol import Symbol
from workbench.optim.initializers import Normal
from workbench.zoo.registries import PHOTO_SHAPES, Sample, register

PHOTO_SHAPES["vit"] = 3, 224, 224

_EPS = 1e-6


@register
def vit(
    classes: int = 1000,
    sample: Sample | None = None,
    /,
    patch: int = 14,
    layers: int = 12,
    heads: int = 6,
    width: int = 384,
) -> Symbol:
    """A transformer that reads an image as a sequence of patches. It needs pretrained weights, or
    very many images.

    Args:
        classes: The number of classes.
        sample: A `Sample` that describes the data. Without it, the network is for 224×224 photos.
        patch: The side of a patch, in pixels.
        layers: The number of transformer blocks.
        heads: The number of attention heads in each.
        width: The number of values for each patch.
    """
    shape = sample.shape if sample else PHOTO_SHAPES["vit"]
    return _dense(features(shape, patch, layers, heads, width), "head", classes)


def features(shape: Shape, patch: int, layers: int, heads: int, width: int) -> Symbol:
    """The token that sums the image up, beside the mean of the patches' tokens."""
    check_range("patch", patch, at_least=1)
    if len(shape) != 3 or min(shape[1:]) < patch:
        raise ValueError(f"vit needs images of at least {patch}×{patch} pixels, not shape {shape}")
    down, across = shape[1] // patch, shape[2] // patch
    window = {"kernel": (patch, patch), "stride": (patch, patch)}
    x = sym.Convolution(sym.Variable("data"), num_filter=width, name="patches", **window)
    x = sym.SwapAxis(sym.Reshape(x, shape=(0, 0, -1), name="row"), dim1=1, dim2=2, name="tokens")
    room = sym.zeros_like(sym.slice_axis(x, axis=1, begin=0, end=1, name="first"), name="room")
    summary = sym.broadcast_add(room, _learnt("summary_weight", 1, width), name="summary")
    x = sym.Concat(summary, x, dim=1, name="sequence")
    x = sym.broadcast_add(x, _learnt("position_weight", 1 + down * across, width), name="input")

    for block in (f"block{number}" for number in range(1, layers + 1)):
        y = sym.LayerNorm(x, eps=_EPS, name=f"{block}.norm1")
        qkv = (_dense(y, f"{block}.{part}", width) for part in ("query", "key", "value"))
        y = sym.Attention(*qkv, num_heads=heads, name=f"{block}.attention")
        x = sym.elemwise_add(x, _dense(y, f"{block}.merge", width), name=f"{block}.add1")

        y = _dense(sym.LayerNorm(x, eps=_EPS, name=f"{block}.norm2"), f"{block}.expand", 4 * width)
        y = sym.LeakyReLU(y, act_type="gelu", name=f"{block}.gelu")
        x = sym.elemwise_add(x, _dense(y, f"{block}.shrink", width), name=f"{block}.add2")
    x = sym.LayerNorm(x, eps=_EPS, name="norm")

    summary = sym.Flatten(sym.slice_axis(x, axis=1, begin=0, end=1, name="whole"), name="image")
    x = sym.SwapAxis(
        sym.slice_axis(x, axis=1, begin=1, name="parts"), dim1=1, dim2=2, name="channels"
    )
    x = sym.Reshape(x, shape=(0, 0, down, across), name="map")
    mean = sym.Flatten(sym.Pooling(x, pool_type="avg", global_pool=True, name="pool"), name="mean")
    return sym.Concat(summary, mean, dim=1, name="features")


def _learnt(name: str, tokens: int, width: int) -> Symbol:
    return sym.Variable(name, shape=(1, tokens, width), init=Normal(0.02))


def _dense(x: Symbol, name: str, units: int) -> Symbol:
    return sym.FullyConnected(x, num_hidden=units, flatten=False, name=name)
