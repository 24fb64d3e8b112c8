"""A dataset at a glance, and in more detail."""

import math
import re
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from PIL import ImageColor

import workbench as wb
from workbench_widgets.charts import figures, masks
from workbench_widgets.markup import pictures, samples, texts, words
from workbench_widgets.markup.elements import muted, table
from workbench_widgets.markup.nodes import Child, Node, h

_LONG_DECIMALS = re.compile(r"(?<=\.\d{4})\d{4,}$")
_MOST_CLASSES, _MOST_COLUMNS, _MOST_POINTS = 50, 30, 1500
_MOST_CHARACTERS = 200
_IN_STRIP, _PER_CLASS, _PICTURE_SIDE, _SCATTER_SIDE = 9, 4, 64, 128


class Preview(NamedTuple):
    glance: Node
    details: Node


def preview(data: wb.datasets.Dataset) -> Preview:
    held_out = f"{len(data.val):,} to validate" if data.val else "none to validate"
    held_out += f", {len(data.test):,} to test" if data.test else ""
    counts = muted(f"{len(data.train):,} to train, {held_out}, {_kind(data)}"), _roles(data)
    details = _counts(data) if data.classes or data.tags else _targets(data)
    if "samples" in data.pictures:
        return Preview(h("div.wb-samples", _opening(data), counts), details)
    if pictures.is_picture(data.shape) or "overlays" in data.pictures:
        return Preview(h("div.wb-samples", _pictures(data), counts), details)
    if list(data.inputs.values()) == [(2,)] and data.classes and not data.vocabulary:
        return Preview(h("div.wb-samples.wb-row", _scatter(data), counts), details)
    return Preview(h("div.wb-samples", _first_rows(data), counts), details)


def augmented(data: wb.datasets.Dataset, loader: Any, seed: int) -> Child:
    """Some samples as they are, and below them as training might see them."""

    def strip(how: Any, what: str) -> Node:
        x, _ = wb.datasets.augmented(data, how, _IN_STRIP, seed)
        images = max(x.values(), key=np.size) if isinstance(x, dict) else x
        names = (f"{what} {number}" for number in range(1, len(images) + 1))
        return h("div.wb-strip", map(pictures.picture, map(pictures.as_pixels, images), names))

    return h("div.wb-samples", strip(None, "Original"), strip(loader, "Changed"))


def _kind(data: wb.datasets.Dataset) -> str:
    classes = words.counted(len(data.classes), "class", "classes")
    if "samples" in data.pictures:
        return f"each {data.shape[0]:,} characters out of {len(data.classes):,} different ones"
    if "overlays" in data.pictures:
        return f"masks of {classes}"
    if "reconstructions" in data.pictures:
        return "to be reconstructed"
    if data.classes or data.tags:
        return classes if data.classes else words.counted(len(data.tags), "tag")
    targets = data.train.labels.shape[1:]
    if "forecasts" in data.pictures:
        return f"each {data.shape[0]:,} rows that forecast the next {math.prod(targets):,}"
    return f"targets of shape {words.shape(targets)}" if targets else "a quantity"


def _opening(data: wb.datasets.Dataset) -> Node:
    rows = np.arange(min(len(data.train), -(-_MOST_CHARACTERS // data.shape[0])))
    numbers = samples.main_input(data.train, rows).ravel()[:_MOST_CHARACTERS]
    return texts.passage("".join(data.classes[number] for number in numbers))


def _label(data: wb.datasets.Dataset, row: int) -> str:
    if data.tags:
        return words.value(list(compress(data.tags, data.train.labels[row])))
    return data.classes[data.train.labels[row]] if data.classes else f"Sample {row}"


def _roles(data: wb.datasets.Dataset) -> Child:
    """What a sample has beyond one input and its label."""
    inputs = ", ".join(f"{name} ({words.shape(shape)})" for name, shape in data.inputs.items())
    told = [f"Inputs: {inputs}"] * (len(data.inputs) > 1)
    told += [f"Weighted by {data.arguments.get('weight')}"] * (data.train.weights is not None)
    return list(map(muted, told))


def _images(data: wb.datasets.Dataset, rows: Any) -> Any:
    return samples.shown(data.train, rows)[0]


def _pictures(data: wb.datasets.Dataset) -> Node:
    """One of each class, as far as that goes. An image with a mask is there with and without."""
    rows = list(range(min(_IN_STRIP, len(data.train))))
    if "overlays" in data.pictures:
        rows = rows[: _IN_STRIP // 2]
        drawn = [
            pictures.picture(pixels, f"{what} {row}")
            for row, image in zip(rows, samples.main_input(data.train, rows), strict=True)
            for what, pixels in (
                ("Image", pictures.as_pixels(image)),
                ("Mask", masks.overlay(image, data.train.labels[row], data.classes)),
            )
        ]
        return h("div.wb-strip", drawn)
    firsts = np.unique(data.train.labels, return_index=True)[1].tolist() if data.classes else []
    rows = list(dict.fromkeys([*firsts, *rows]))[:_IN_STRIP]
    images = map(pictures.as_pixels, _images(data, rows))
    return h("div.wb-strip", map(pictures.picture, images, (_label(data, row) for row in rows)))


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
    first = list(range(min(2, len(data.train))))
    _, columns = samples.shown(data.train, first)
    if data.vocabulary:
        read = map(data.vocabulary.decode, samples.main_input(data.train, first))
        columns = {"text, as it is read": [words.shortened(text, 80) for text in read]}
    if data.vocabulary or data.tags:
        columns = {"label": [words.shortened(_label(data, row), 24) for row in first]} | columns
    return table(list(columns), zip(*columns.values(), strict=True))


def _splits(data: wb.datasets.Dataset) -> dict[str, np.ndarray]:
    return {"Training": data.train.labels} | ({"Validation": data.val.labels} if data.val else {})


def _counts(data: wb.datasets.Dataset) -> Node:
    """Of each class, tag or character. Those of masks are pixels."""
    splits, names = _splits(data), data.classes or data.tags
    counts = [
        own.sum(axis=0) if data.tags else np.bincount(own.ravel(), minlength=len(names))
        for own in splits.values()
    ]
    is_text = "samples" in data.pictures
    order = np.argsort(-counts[0], kind="stable") if is_text else np.arange(len(names))
    rows = [
        (texts.character(names[i]), _examples(data, i), *(int(own[i]) for own in counts))
        for i in order[:_MOST_CLASSES]
    ]
    heading = "Character" if is_text else "Tag" if data.tags else "Class"
    heading = "Pixels of" if "overlays" in data.pictures else heading
    unlisted = len(names) - len(rows)
    rest = muted(f"And {unlisted:,} more.") if unlisted else None
    sample = muted(f"Each sample has the shape {words.shape(data.shape)}.")
    listed = table((heading, "", *splits), rows)
    return h("div.wb-classes", listed, rest, sample if len(data.inputs) == 1 else None)


def _examples(data: wb.datasets.Dataset, label: int) -> Child:
    if "overlays" in data.pictures:
        return masks.patch(masks.colours(data.classes)[label])
    labels = data.train.labels
    rows = np.flatnonzero(labels[:, label] if data.tags else labels == label)[:_PER_CLASS]
    if not (pictures.is_picture(data.shape) and len(rows)):
        return ""
    pixels = pictures.as_pixels(np.concatenate(list(_images(data, rows)), axis=2))
    return pictures.picture(pixels, "Sample pictures", (_PER_CLASS * _PICTURE_SIDE, _PICTURE_SIDE))


def _targets(data: wb.datasets.Dataset) -> Node:
    if "reconstructions" in data.pictures:  # all photos would have to be decoded for more
        return muted(f"Each sample has the shape {words.shape(data.shape)}.")
    rows = [
        (name, *(words.number(float(v)) for v in (y.min(), y.mean(), y.max())))
        for name, y in _splits(data).items()
    ]
    return table(("Label", "Lowest", "Mean", "Highest"), rows)
