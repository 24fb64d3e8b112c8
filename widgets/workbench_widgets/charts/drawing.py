"""The panels' charts as a PNG. Plotly itself would need a browser to make one."""

import html
import io
import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from workbench_widgets.charts.figures import Figure, numbers_in

_WIDTH, _HEIGHT = 420, 260
_LEFT, _TOP, _RIGHT, _BOTTOM = 52, 56, _WIDTH - 14, _HEIGHT - 38
_ZOOM = 2  # Pillow's lines are jagged, so they are drawn larger and then shrunk
_INK, _GRID = "#333", "#e4e4e4"
_LEGEND_COLUMNS, _MOST_IN_LEGEND, _LETTERS_PER_CHART = 3, 6, 66


def png_of(figures: Sequence[Figure], caption: str) -> bytes:
    """The figures side by side, with `caption` below them."""
    lines = textwrap.wrap(caption, _LETTERS_PER_CHART * len(figures))
    sheet = Image.new("RGB", (len(figures) * _WIDTH, _HEIGHT + 16 * len(lines) + 6), "white")
    ImageDraw.Draw(sheet).text((10, _HEIGHT), "\n".join(lines), _INK, ImageFont.load_default(12))
    for index, figure in enumerate(figures):
        sheet.paste(_Chart(figure).image.reduce(_ZOOM), (index * _WIDTH, 0))
    sheet.quantize(128, Image.Quantize.MAXCOVERAGE).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


class _Axis:
    """From values to pixels between `start` and `end`."""

    def __init__(self, style: dict[str, Any], values: np.ndarray, start: int, end: int) -> None:
        self._style, self._start, self._end = style, start, end
        self._is_log = style.get("type") == "log"
        known = self._linear(values)
        known = np.append(known[np.isfinite(known)], [0] * (style.get("rangemode") == "tozero"))
        low, high = (known.min(), known.max()) if len(known) else (0, 1)
        room = (high - low) / 25 or abs(high) / 25 or 1
        ends = style.get("range") or (low - room * (low != 0), high + room)
        self._low, self._high = map(float, ends)

    def pixels(self, values: Any) -> Any:
        share = (self._linear(values) - self._low) / (self._high - self._low)
        return self._start + share * (self._end - self._start)

    def ticks(self) -> dict[float, str]:
        if "tickvals" in self._style or not self._style.get("visible", True):
            return dict(
                zip(*(self._style.get(k, ()) for k in ("tickvals", "ticktext")), strict=True)
            )
        least = (self._high - self._low) / 6
        decade = 10.0 ** math.floor(math.log10(least))
        step = next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= least)
        steps = range(math.ceil(self._low / step), math.floor(self._high / step) + 1)
        values = (10 ** (n * step) if self._is_log else n * step for n in steps)
        usual = ".2g" if self._is_log else ".6g"
        if self._style.get("tickformat", "").endswith("%"):
            return {value: f"{100 * value:{usual}}%" for value in values}
        return {value: f"{value:{usual}}" for value in values}

    def _linear(self, values: Any) -> Any:
        with np.errstate(all="ignore"):
            return np.log10(values) if self._is_log else values


class _Chart:
    def __init__(self, figure: Figure) -> None:
        self.image = Image.new("RGB", (_ZOOM * _WIDTH, _ZOOM * _HEIGHT), "white")
        self._pen, layout = ImageDraw.Draw(self.image), figure["layout"]
        traces = [trace for trace in figure["data"] if trace["x"]["bdata"]]
        x, y = (np.concatenate([[], *(numbers_in(t[axis]) for t in traces)]) for axis in "xy")
        self._x = _Axis(layout["xaxis"], x, _LEFT, _RIGHT)
        self._y = _Axis(layout["yaxis"], y, _BOTTOM, _TOP)
        self._draw_frame(layout)
        for trace in traces:
            self._draw_trace(trace)
        for label in layout.get("annotations", ()):
            if not {"xref", "yref"} & label.keys():
                self._write(
                    self._x.pixels(label["x"]) + 3, self._y.pixels(label["y"]), label["text"], "lb"
                )
        self._draw_legend(traces)

    def _draw_frame(self, layout: dict[str, Any]) -> None:
        self._write(10, 8, layout["meta"], "lt", size=14)
        self._write((_LEFT + _RIGHT) / 2, _HEIGHT - 6, layout["xaxis"]["title"]["text"], "mb")
        for value, words in self._x.ticks().items():
            self._line([(x := self._x.pixels(value), _TOP), (x, _BOTTOM)], _GRID)
            self._write(x, _BOTTOM + 5, words, "mt")
        for value, words in self._y.ticks().items():
            self._line([(_LEFT, y := self._y.pixels(value)), (_RIGHT, y)], _GRID)
            self._write(_LEFT - 5, y, words, "rm")
        for shape in layout.get("shapes", ()):
            if shape.get("yref") == "paper":
                x = self._x.pixels(shape["x0"])
                self._line([(x, _TOP), (x, _BOTTOM)], _faded(shape["line"]["color"], 0.5))

    def _draw_trace(self, trace: dict[str, Any]) -> None:
        x, y = self._x.pixels(numbers_in(trace["x"])), self._y.pixels(numbers_in(trace["y"]))
        points = np.stack([x, y], axis=1)[np.isfinite(x + y)]
        is_dotted = "dash" in trace["line"]
        colour = _faded(trace["line"]["color"], 0.35 if is_dotted else trace.get("opacity", 1))
        self._line(points, colour, trace["line"].get("width", 2))
        for point in points if "markers" in trace["mode"] and not is_dotted else ():
            self._pen.circle(tuple(_ZOOM * point), 2.5 * _ZOOM, colour)

    def _draw_legend(self, traces: list[dict[str, Any]]) -> None:
        colours = {t["name"]: t["line"]["color"] for t in traces if t.get("showlegend", True)}
        for place, name in enumerate(list(colours)[-_MOST_IN_LEGEND:]):
            row, column = divmod(place, _LEGEND_COLUMNS)
            x, y = _LEFT + column * (_RIGHT - _LEFT) / _LEGEND_COLUMNS, 32 + 14 * row
            self._line([(x, y), (x + 12, y)], colours[name], 2)
            self._write(x + 16, y, html.unescape(name)[:20], "lm")

    def _line(self, points: Any, colour: Any, width: float = 1) -> None:
        self._pen.line((_ZOOM * np.ravel(points)).tolist(), colour, round(_ZOOM * width))

    def _write(self, x: float, y: float, words: str, anchor: str, size: int = 11) -> None:
        words, font = " ".join(html.unescape(words).split()), ImageFont.load_default(_ZOOM * size)
        self._pen.text((_ZOOM * x, _ZOOM * y), words, _INK, font, anchor)


def _faded(colour: str, opacity: float) -> tuple[int, ...]:
    return tuple(round(255 - opacity * (255 - level)) for level in ImageColor.getrgb(colour))
