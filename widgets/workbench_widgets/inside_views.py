"""A network's insides as HTML and charts."""

from html import escape
from typing import Any

import numpy as np
from PIL import ImageColor

from workbench_widgets import figures, pictures, text

_SIZES = "weights", "gradients", "updates"
_MOST_TILES = 64


def size_charts(history: Any) -> list[figures.Figure]:
    by_layer = [(layer, history[history.layer == layer], c) for layer, c in _drawn(history).items()]
    return [
        figures.figure(
            size.capitalize(),
            [figures.line(layer, own.epoch, own[size], colour) for layer, own, colour in by_layer],
            "epoch",
            y=figures.log_axis(history[size]),
        )
        for size in _SIZES
    ]


def size_table(history: Any) -> str:
    colours, now = _drawn(history), history[history.step == history.step.max()]
    rows = [
        (
            text.Markup(_swatch(colours.get(row.layer, "transparent")) + escape(row.layer)),
            *(_rough(size) for size in (row.weights, row.gradients, row.updates)),
            _rough(row.updates / row.weights if row.weights else np.nan),
        )
        for row in now.itertuples()
    ]
    return text.table(("Layer (RMS)", *_SIZES, "update/weight"), rows)


def unit_table(units: Any) -> str:
    rows = [
        (row.Index, row.activation, *map(str, (row.units, row.dead, row.saturated)))
        for row in units.itertuples()
    ]
    return text.table(("Activation", "kind", "units", "dead", "saturated"), rows) if rows else ""


def filter_tiles(filters: np.ndarray) -> str:
    if filters.ndim != 4:  # the input is no picture, so all units share one
        words = "A row for each unit, and a column for each input"
        matrix = pictures.signed_pixels(filters.reshape(len(filters), -1))
        return _stretched(matrix, words, "wb-matrix")
    is_colour = filters.shape[1] == 3
    shown = filters[:_MOST_TILES]
    tiles = [pictures.as_pixels(f) if is_colour else pictures.signed_pixels(f[0]) for f in shown]
    key = "" if is_colour else " Orange is above 0, and blue below."
    return _tiles(tiles, f"{len(shown)} of the first layer's {len(filters):,} filters.{key}")


def map_tiles(name: str, values: np.ndarray) -> str:
    maps = values if values.ndim == 3 else values.reshape(1, 1, -1)
    tiles = [pictures.signed_pixels(channel) for channel in maps[:_MOST_TILES]]
    if values.ndim != 3:
        words = (
            f"The {values.size:,} values of {name}, from {values.min():.3g} to {values.max():.3g}"
        )
        return _stretched(tiles[0], words, "wb-strip")
    return _tiles(
        tiles, f"{len(tiles)} of the {len(maps):,} maps of {name}, each scaled by itself."
    )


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
            (f"up to {middle:.3g}", targets <= middle, figures.BLUE),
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
        escape(axes[0], quote=False),
        x={"range": [left, right], "showgrid": False},
        y={"range": [bottom, top], "showgrid": False, "title": {"text": escape(axes[1], False)}},
        images=[place | {"source": pictures.source(pixels, (512, 512))}],
        showlegend=len(traces) <= len(figures.COLOURS),
        margin={"l": 42, "r": 12, "t": 32, "b": 36},
    )


def _drawn(history: Any) -> dict[str, str]:
    """Of a deep network, as many evenly spaced layers as there are colours."""
    layers = history.layer.unique().tolist()
    places = np.unique(np.linspace(0, len(layers) - 1, len(figures.COLOURS)).round().astype(int))
    return {layers[place]: figures.colour(number) for number, place in enumerate(places)}


def _swatch(colour: str) -> str:
    return f'<span class="wb-swatch" style="background: {colour}"></span>'


def _rough(size: float) -> str:
    return "–" if np.isnan(size) else f"{size:.2g}"


def _stretched(pixels: np.ndarray, words: str, style: str) -> str:
    picture = pictures.picture(pixels, words, (1024, 512))
    return f'{text.muted(words)}<div class="{style}">{picture}</div>'


def _tiles(tiles: list[np.ndarray], words: str) -> str:
    content = "".join(pictures.picture(tile, f"Number {i}") for i, tile in enumerate(tiles))
    return f'{text.muted(words)}<div class="wb-tiles">{content}</div>'
