"""DINOv2's weights, as the transformers library stores them, in the zoo's `vit`."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from workbench.backend.arrays import Shape
from workbench.trained.files import Found
from workbench.trained.heads import as_headless
from workbench.trained.hub import CONFIG, PREPROCESSING, card_for, reading_config
from workbench.zoo.vit import features

_LAYERS = {
    **{part: f"attention.attention.{part}" for part in ("query", "key", "value")},
    "merge": "attention.output.dense",
    "expand": "mlp.fc1",
    "shrink": "mlp.fc2",
}
_SCALES = {"merge": "layer_scale1.lambda1", "shrink": "layer_scale2.lambda1"}
_INTERPOLATIONS = {2: "bilinear", 3: "bicubic"}  # by Pillow's numbers
_CUBIC = -0.75  # PyTorch's coefficient


def is_beside(weights: Path) -> bool:
    config = weights.with_name(CONFIG)
    return config.is_file() and b'"Dinov2Model"' in config.read_bytes()


def as_network(found: Found, weights: Path, shape: Shape | None) -> Found:
    """For photos of that `shape`, or else of the published one. It has no head."""
    with reading_config(weights.with_name(PREPROCESSING), "DINOv2"):
        inputs = json.loads(weights.with_name(PREPROCESSING).read_bytes())
        published = 3, inputs["crop_size"]["height"], inputs["crop_size"]["width"]
        shape = shape or published
        resize = inputs["size"]["shortest_edge"] * min(shape[1:], default=0) // min(published[1:])
        size = {
            "shape": shape,
            "resize": resize,
            "interpolation": _INTERPOLATIONS[inputs["resample"]],
        }
        card = card_for(size, inputs["image_mean"], inputs["image_std"], None)
    with reading_config(weights.with_name(CONFIG), "DINOv2"):
        config = json.loads(weights.with_name(CONFIG).read_bytes())
        if config.get("use_swiglu_ffn"):
            raise ValueError("its blocks have gates, which the zoo's vit lacks; take a smaller one")
        patch, layers = config["patch_size"], config["num_hidden_layers"]
        symbol = features(
            shape, patch, layers, config["num_attention_heads"], config["hidden_size"]
        )
        params = dict(_renamed(found.params, layers, (shape[1] // patch, shape[2] // patch)))
    return replace(found, params=params, symbol=as_headless(symbol), card=card)


def _renamed(
    arrays: Mapping[str, np.ndarray], layers: int, grid: Shape
) -> Iterator[tuple[str, np.ndarray]]:
    yield "summary_weight", arrays["embeddings.cls_token"]
    yield "position_weight", _resized(arrays["embeddings.position_embeddings"][0], grid)[None]
    for ending, of_norm in (("weight", "gamma"), ("bias", "beta")):
        yield f"patches_{ending}", arrays[f"embeddings.patch_embeddings.projection.{ending}"]
        yield f"norm_{of_norm}", arrays[f"layernorm.{ending}"]
        for number in range(layers):
            ours, theirs = f"block{number + 1}", f"encoder.layer.{number}"
            for norm in ("norm1", "norm2"):
                yield f"{ours}.{norm}_{of_norm}", arrays[f"{theirs}.{norm}.{ending}"]
            for layer, path in _LAYERS.items():
                # A branch's scale for each channel is the same as a scale of its last layer.
                scale = arrays[f"{theirs}.{_SCALES[layer]}"] if layer in _SCALES else 1
                yield f"{ours}.{layer}_{ending}", (arrays[f"{theirs}.{path}.{ending}"].T * scale).T


def _resized(positions: np.ndarray, grid: Shape) -> np.ndarray:
    """They were learnt for a square grid of patches, after one for the summary."""
    side = math.isqrt(len(positions) - 1)
    square = positions[1:].reshape(side, side, -1)
    down, across = (_bicubic(side, new) for new in grid)
    patches = np.einsum("ia,jb,abc->ijc", down, across, square, optimize=True)
    return np.concatenate([positions[:1], patches.reshape(math.prod(grid), -1)], dtype=np.float32)


def _bicubic(old: int, new: int) -> np.ndarray:
    """What each of `new` points takes of each of `old`."""
    centres = (np.arange(new)[:, None] + 0.5) * old / new - 0.5
    nearest = np.floor(centres).astype(int) + np.arange(-1, 3)
    d = abs(centres - nearest)
    shares = np.where(
        d <= 1, ((_CUBIC + 2) * d - (_CUBIC + 3)) * d * d + 1, _CUBIC * (((d - 5) * d + 8) * d - 4)
    )
    return np.asarray((shares[..., None] * np.eye(old)[nearest.clip(0, old - 1)]).sum(axis=1))
