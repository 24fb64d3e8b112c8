"""A dataset at a glance, and in more detail."""

import re
from typing import Any, NamedTuple

import numpy as np
from PIL import ImageColor

import workbench as wb
from workbench_widgets.charts import figures
from workbench_widgets.markup import pictures, samples, words
from workbench_widgets.markup.elements import muted, table
from workbench_widgets.markup.nodes import Child, Node, h

_LONG_DECIMALS = re.compile(r"(?<=\.\d{4})\d{4,}$")
_MOST_CLASSES, _MOST_COLUMNS, _MOST_POINTS = 50, 30, 1500
_IN_STRIP, _PER_CLASS, _PICTURE_SIDE, _SCATTER_SIDE = 9, 4, 64, 128


class Preview(NamedTuple):
    glance: Node
    details: Node


def preview(data: wb.datasets.Dataset) -> Preview:
    targets = data.train.labels.shape[1:]
    kind = f"targets of shape {words.shape(targets)}" if targets else "a quantity"
    kind = words.counted(len(data.classes), "class", "classes") if data.classes else kind
    held_out = f"{len(data.val):,} to validate" if data.val else "none to validate"
    counts = muted(f"{len(data.train):,} to train, {held_out}, {kind}"), _roles(data)
    if pictures.is_picture(data.shape):
        glance = h("div.wb-samples", _pictures(data), counts)
    elif list(data.inputs.values()) == [(2,)] and data.classes:
        glance = h("div.wb-samples.wb-row", _scatter(data), counts)
    else:
        glance = h("div.wb-samples", _first_rows(data), counts)
    return Preview(glance, _classes(data) if data.classes else _targets(data))


def _roles(data: wb.datasets.Dataset) -> Child:
    """What a sample has beyond one input and its label."""
    inputs = ", ".join(f"{name} ({words.shape(shape)})" for name, shape in data.inputs.items())
    told = [f"Inputs: {inputs}"] * (len(data.inputs) > 1)
    told += [f"Weighted by {data.arguments.get('weight')}"] * (data.train.weights is not None)
    return list(map(muted, told))


def _images(data: wb.datasets.Dataset, rows: Any) -> Any:
    return samples.shown(data.train, rows)[0]


def _pictures(data: wb.datasets.Dataset) -> Node:
    """One of each class, as far as that goes."""
    labels = data.train.labels
    firsts = np.unique(labels, return_index=True)[1].tolist() if data.classes else []
    rows = list(dict.fromkeys([*firsts, *range(min(_IN_STRIP, len(labels)))]))[:_IN_STRIP]
    names = [data.classes[labels[row]] if data.classes else f"Sample {row}" for row in rows]
    images = map(pictures.as_pixels, _images(data, rows))
    return h("div.wb-strip", map(pictures.picture, images, names))


def _scatter(data: wb.datasets.Dataset) -> Node:
    x, y = data.train.arrays(np.arange(min(len(data.train), _MOST_POINTS)))
    x = np.nan_to_num(x.astype(np.float64))
    extent = np.maximum(np.ptp(x, axis=0), 1e-12)
    across, up = ((x - x.min(axis=0)) / extent * (_SCATTER_SIDE - 2)).astype(int).T
    colours = [ImageColor.getcolor(figures.colour(i), "RGBA") for i in range(len(data.classes))]
    pixels = np.zeros((_SCATTER_SIDE, _SCATTER_SIDE, 4), np.uint8)
    for right, down in np.ndindex(2, 2):
        pixels[up + down, across + right] = np.array(colours)[y]
    return pictures.picture(pixels[::-1], "The samples, coloured by class", (128, 128))


def _first_rows(data: wb.datasets.Dataset) -> Node:
    if (head := data.head(2)) is not None:
        head = head.iloc[:, :_MOST_COLUMNS]
        rows = [
            [words.shortened(_LONG_DECIMALS.sub("…", cell), 24) for cell in row]
            for row in head.to_numpy()
        ]
        return table([words.shortened(name, 24) for name in head.columns], rows)
    _, columns = samples.shown(data.train, np.arange(min(2, len(data.train))))
    return table(list(columns), zip(*columns.values(), strict=True))


def _splits(data: wb.datasets.Dataset) -> dict[str, np.ndarray]:
    return {"Training": data.train.labels} | ({"Validation": data.val.labels} if data.val else {})


def _classes(data: wb.datasets.Dataset) -> Node:
    splits = _splits(data)
    counts = [np.bincount(labels, minlength=len(data.classes)) for labels in splits.values()]
    rows = [
        (name, _examples(data, label), *(int(c[label]) for c in counts))
        for label, name in enumerate(data.classes[:_MOST_CLASSES])
    ]
    unlisted = len(data.classes) - len(rows)
    rest = muted(f"And {unlisted:,} more classes.") if unlisted else None
    sample = muted(f"Each sample has the shape {words.shape(data.shape)}.")
    listed = table(("Class", "", *splits), rows)
    return h("div.wb-classes", listed, rest, sample if len(data.inputs) == 1 else None)


def _examples(data: wb.datasets.Dataset, label: int) -> Child:
    rows = np.flatnonzero(data.train.labels == label)[:_PER_CLASS]
    if not (pictures.is_picture(data.shape) and len(rows)):
        return ""
    pixels = pictures.as_pixels(np.concatenate(list(_images(data, rows)), axis=2))
    return pictures.picture(pixels, "Sample pictures", (_PER_CLASS * _PICTURE_SIDE, _PICTURE_SIDE))


def _targets(data: wb.datasets.Dataset) -> Node:
    rows = [
        (name, *(words.number(float(v)) for v in (y.min(), y.mean(), y.max())))
        for name, y in _splits(data).items()
    ]
    return table(("Label", "Lowest", "Mean", "Highest"), rows)
