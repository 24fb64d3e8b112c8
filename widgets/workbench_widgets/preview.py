"""A dataset at a glance: its classes with counts and pictures, or its targets' range."""

import base64
import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image

import workbench as wb
from workbench_widgets import text

_MOST_CLASSES = 50
_PICTURES = 5
_PICTURE_SIDE = 64


def preview(data: wb.datasets.Dataset) -> str:
    y = data.train.labels
    splits = {"Train": data.train} | ({"Val": data.val} if data.val else {})
    if data.task == "regression":
        return _targets(data, splits)
    counts = [np.bincount(s.labels, minlength=len(data.classes)) for s in splits.values()]
    has_pictures = len(data.shape) == 3 and data.shape[0] in (1, 3)
    rows: list[text.Row] = [
        (
            name,
            _strip(data.train.arrays(np.flatnonzero(y == label)[:_PICTURES])[0])
            if has_pictures
            else "",
            *(int(c[label]) for c in counts),
        )
        for label, name in enumerate(data.classes[:_MOST_CLASSES])
    ]
    unlisted = len(data.classes) - len(rows)
    total = f"Total, with {unlisted:,} more classes" if unlisted else "Total"
    sample = text.shape(data.shape) + " features" * (len(data.shape) == 1)
    footer: text.Row = [total, sample, *map(len, splits.values())]
    table = text.table(("Class", "Samples", *splits), rows, footer)
    return f'<div class="wb-classes">{table}</div>'


def _targets(data: wb.datasets.Dataset, splits: Mapping[str, Any]) -> str:
    rows: list[text.Row] = []
    for name, split in splits.items():
        y = split.labels
        rows.append((name, len(y), *(f"{v:.4g}" for v in (y.min(), y.mean(), y.max(), y.std()))))
    table = text.table(("Targets", "Samples", "Least", "Mean", "Most", "Spread"), rows)
    return table + text.muted(f"Regression, from samples of shape {text.shape(data.shape)}.")


def _strip(images: np.ndarray) -> str:
    """(N, C, H, W) images side by side."""
    if not len(images):
        return ""
    pixels = np.concatenate(list(images), axis=2).transpose(1, 2, 0)
    if pixels.dtype != np.uint8:
        pixels = (255 * (pixels - pixels.min()) / (np.ptp(pixels) or 1)).astype(np.uint8)
    picture = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    picture.thumbnail((_PICTURES * _PICTURE_SIDE, _PICTURE_SIDE))
    picture.save(png := io.BytesIO(), "PNG")
    source = base64.b64encode(png.getvalue()).decode()
    return text.Markup(f'<img alt="Sample pictures" src="data:image/png;base64,{source}">')
