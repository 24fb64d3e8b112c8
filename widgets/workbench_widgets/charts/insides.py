"""Charts of a network's insides."""

from typing import Any

import numpy as np
from PIL import ImageColor

from workbench_widgets.charts import figures
from workbench_widgets.markup import pictures, words

SIZES = "weights", "gradients", "updates"


def size_charts(history: Any) -> list[figures.Figure]:
    colours = layer_colours(history)
    by_layer = [(name, history[history.layer == name], colour) for name, colour in colours.items()]
    return [
        figures.figure(
            size.capitalize(),
            [figures.line(n, own.epoch, own[size], c, showlegend=False) for n, own, c in by_layer],
            "epoch",
            y=figures.log_axis(history[size]),
        )
        for size in SIZES
    ]


def boundary_chart(boundary: Any, classes: list[str], axes: list[str]) -> figures.Figure:
    predictions = np.nan_to_num(boundary.predictions.reshape(len(boundary.y), len(boundary.x), -1))
    edge = {"width": 0.5, "color": "rgba(128,128,128,0.9)"}
    if classes:
        scores = predictions[..., : len(classes)]
        colours = np.array([ImageColor.getrgb(figures.colour(i)) for i in range(len(classes))])
        rgb, strength = colours[scores.argmax(axis=2)], scores.max(axis=2) ** 3
        groups = [(name, boundary.labels == i, figures.colour(i)) for i, name in enumerate(classes)]
    else:
        targets = boundary.labels.reshape(len(boundary.labels), -1)[:, 0]
        offsets = predictions[..., 0] - (middle := np.median(targets))
        low, high = map(ImageColor.getrgb, (figures.BLUE, figures.ORANGE))
        rgb = np.where(offsets[..., None] > 0, high, low)
        strength = abs(offsets) / (abs(offsets).max() or 1)
        groups = [
            (f"up to {words.number(middle)}", targets <= middle, figures.BLUE),
            ("above", targets > middle, figures.ORANGE),
        ]
    pixels = np.dstack([rgb, 120 * strength]).astype(np.uint8)[::-1]
    (left, right), (bottom, top) = (side[[0, -1]].tolist() for side in (boundary.x, boundary.y))
    place = {"xref": "x", "yref": "y", "x": left, "y": top, "sizex": right - left}
    place |= {"sizey": top - bottom, "sizing": "stretch", "layer": "below"}
    traces = [
        figures.trace(
            name,
            *boundary.points[rows].T,
            mode="markers",
            marker={"color": colour, "size": 5, "line": edge},
        )
        for name, rows, colour in groups
    ]
    return figures.figure(
        "Decision boundary" if classes else "Predictions",
        traces,
        axes[0],
        x={"range": [left, right], "showgrid": False},
        y={"range": [bottom, top], "showgrid": False, "title": {"text": figures.plain(axes[1])}},
        images=[place | {"source": pictures.source(pixels, (512, 512))}],
    )


def layer_colours(history: Any) -> dict[str, str]:
    """Of a deep network, as many evenly spaced layers as there are colours."""
    layers = history.layer.unique().tolist()
    places = np.unique(np.linspace(0, len(layers) - 1, len(figures.COLOURS)).round().astype(int))
    return {layers[place]: figures.colour(number) for number, place in enumerate(places)}
