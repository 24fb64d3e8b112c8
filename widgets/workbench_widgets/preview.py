"""A dataset at a glance: its classes with counts and pictures, or its targets' range."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import workbench as wb
from workbench_widgets import pictures, text

_MOST_CLASSES = 50
_PICTURES = 5
_PICTURE_SIDE = 64


def preview(data: wb.datasets.Dataset) -> str:
    y = data.train.labels
    splits = {"Train": data.train} | ({"Val": data.val} if data.val else {})
    if data.task == "regression":
        return _targets(data, splits)
    counts = [np.bincount(s.labels, minlength=len(data.classes)) for s in splits.values()]
    has_pictures = pictures.is_picture(data.shape)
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
    pixels = pictures.as_pixels(np.concatenate(list(images), axis=2))
    return pictures.picture(pixels, "Sample pictures", (_PICTURES * _PICTURE_SIDE, _PICTURE_SIDE))
