"""Charts as a picture. It is clear, and its colours can be read on light and on dark pages."""

from collections.abc import Iterator, Sequence
from typing import Any

from workbench.base.html import Html, image, listed, tag
from workbench.runs.storage.plots.chart import SPLITS, Chart

_WIDTH, _HEIGHT, COLUMNS = 400, 240, 2
_LEFT, _TOP, _RIGHT, _BOTTOM = 56, 28, _WIDTH - 16, _HEIGHT - 38
_INK, GREEN = "#858585", "#12a37f"
COLOURS = {"train": "#2f86dd", "val": "#e8770e", "": GREEN}  # as in the panels
_MOST_DOTS, _MOST_CHANGES, _LONGEST_TITLE = 60, 30, 24


def as_svg(charts: Sequence[Chart]) -> str:
    places = (divmod(number, COLUMNS) for number in range(len(charts)))
    groups = (
        tag("g", *_parts(chart), transform=f"translate({column * _WIDTH} {row * _HEIGHT})")
        for chart, (row, column) in zip(charts, places, strict=True)
    )
    width, height = _WIDTH * min(len(charts), COLUMNS), _HEIGHT * -(-len(charts) // COLUMNS)
    size = {"width": width, "height": height, "viewBox": f"0 0 {width} {height}"}
    font = {"font_family": "system-ui, sans-serif", "font_size": 12, "fill": _INK}
    return str(tag("svg", *groups, xmlns="http://www.w3.org/2000/svg", **size, **font))


def as_image(charts: Sequence[Chart]) -> Html | None:
    """A notebook that is not trusted shows SVG only as an image."""
    drawn = [chart for chart in charts if chart.curves]
    description = f"Curves of {listed(chart.metric for chart in drawn)}"
    return image(as_svg(drawn).encode(), "svg+xml", description) if drawn else None


def _parts(chart: Chart) -> Iterator[Html]:
    x_axis, y_axis = chart.x_axis, chart.y_axis

    def across(values: Any) -> Any:
        return (_LEFT + x_axis.shares(values) * (_RIGHT - _LEFT)).round(1)

    def up(values: Any) -> Any:
        return (_BOTTOM - y_axis.shares(values) * (_BOTTOM - _TOP)).round(1)

    title = "".join(filter(str.isprintable, chart.metric))[:_LONGEST_TITLE]  # as XML demands
    yield tag("text", title, x=8, y=16, font_size=13, font_weight="bold")
    yield tag("text", chart.x_title, x=(_LEFT + _RIGHT) / 2, y=_HEIGHT - 6, text_anchor="middle")
    for tick in x_axis.ticks():
        yield tag("text", f"{tick:,.10g}", x=across(tick), y=_BOTTOM + 16, text_anchor="middle")
    for tick in y_axis.ticks():
        yield tag("path", d=f"M{_LEFT} {up(tick)}H{_RIGHT}", stroke=_INK, opacity=0.25)
        yield tag("text", f"{tick:g}", x=_LEFT - 6, y=round(up(tick) + 4), text_anchor="end")
    for change in chart.changes[-_MOST_CHANGES:]:
        if 0 < change <= x_axis.high:
            course = f"M{across(change)} {_TOP}V{_BOTTOM}"
            yield tag("path", d=course, stroke=GREEN, stroke_dasharray="5 4")
    for split, curve in chart.curves.items():
        points, colour = list(zip(across(curve.x), up(curve.y), strict=True)), COLOURS[split]
        course = " ".join(f"{x},{y}" for x, y in points)
        yield tag("polyline", points=course, fill="none", stroke=colour, stroke_width=1.5)
        if len(points) <= (_MOST_DOTS if split == "val" else 1):
            yield from (tag("circle", cx=x, cy=y, r=2.5, fill=colour) for x, y in points)
    for place, split in enumerate(reversed([split for split in chart.curves if split])):
        x, colour = _RIGHT - 80 * place, COLOURS[split]
        yield tag("text", f"— {SPLITS[split]}", x=x, y=16, text_anchor="end", fill=colour)
