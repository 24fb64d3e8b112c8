"""The pieces of what a notebook shows for one of our objects.

Whatever is not `Html` is escaped, so a user's text stays text. Styles are inline and take their
colour from the page, so they suit any theme, and survive in a notebook that is not trusted.
"""

import base64
import html
from collections.abc import Iterable, Mapping, Sequence

_MOST_LISTED, _LONGEST_TEXT = 12, 300
_CELL = "padding: 2px 12px 2px 0; text-align: left; vertical-align: top; border: 0"
_MUTED = "opacity: 0.7; font-weight: normal"
_ROW = "background: none"
_TABLE = "margin: 4px 0; border-collapse: collapse; font-size: 12px; color: inherit"


class Html(str):
    """Text that is markup already."""


def tag(name: str, /, *children: object, **attributes: object) -> Html:
    """An element, in which None is left out. An attribute's underscores become hyphens."""
    spelled = "".join(
        f' {key.strip("_").replace("_", "-")}="{html.escape(str(value))}"'
        for key, value in attributes.items()
    )
    content = "".join(_escaped(child) for child in children if child is not None)
    return Html(f"<{name}{spelled}>{content}</{name}>" if children else f"<{name}{spelled}/>")


def card(kind: str, name: str, summary: str, *parts: Html | None) -> str:
    """An object's heading, and below it the `parts`."""
    heading = tag("b", f"{kind} {_spelled(name)}"), " ", tag("span", summary, style=_MUTED)
    # MathJax would take whatever stands between two dollar signs for a formula.
    look = {"class": "tex2jax_ignore mathjax_ignore", "style": "font-size: 13px; padding: 4px 0"}
    return str(tag("div", tag("div", *heading), *parts, **look))


def facts(values: Mapping[str, object]) -> Html:
    """A line for each name, unless its value is None or empty."""
    rows = (
        tag("tr", _heading(name), _cell(value), style=_ROW)
        for name, value in values.items()
        if value is not None and value != ""
    )
    return tag("table", tag("tbody", "", *rows), style=_TABLE)


def table(headings: Sequence[str], rows: Sequence[Sequence[object]], most: int = 20) -> Html | None:
    """Of more than `most` rows it shows the first and the last."""
    if not rows:
        return None
    half, hidden = most // 2, len(rows) - most
    shown = [*rows[:half], *rows[-half:]] if hidden > 1 else rows
    lines = [tag("tr", *map(_cell, row), style=_ROW) for row in shown]
    if hidden > 1:
        gap = tag("td", f"… {hidden:,} more", colspan=len(headings), style=f"{_CELL}; {_MUTED}")
        lines.insert(half, tag("tr", gap, style=_ROW))
    head = tag("thead", tag("tr", *map(_heading, headings), style=_ROW))
    whole = tag("table", head, tag("tbody", *lines), style=_TABLE)
    return tag("div", whole, style="overflow-x: auto")


def note(text: str) -> Html:
    return tag("div", text, style=f"{_MUTED}; font-size: 12px; white-space: pre-line")


def image(content: bytes, kind: str, description: str, style: str = "max-width: 100%") -> Html:
    """`kind` is "png" or "svg+xml"."""
    source = f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
    return tag("img", src=source, alt=description, style=style)


def listed(values: Iterable[object]) -> str:
    """The first few, and how many follow."""
    values = list(values)
    rest = [f"and {len(values) - _MOST_LISTED:,} more"] * (len(values) > _MOST_LISTED)
    return ", ".join([*map(_spelled, values[:_MOST_LISTED]), *rest])


def _heading(text: str) -> Html:
    return tag("th", _spelled(text), style=f"{_CELL}; {_MUTED}")


def _cell(value: object) -> Html:
    return tag("td", value if isinstance(value, Html) else _spelled(value), style=_CELL)


def _spelled(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}"
    text = "" if value is None else f"{value:,}" if type(value) is int else str(value)
    return text if len(text) <= _LONGEST_TEXT else f"{text[: _LONGEST_TEXT - 1]}…"


def _escaped(value: object) -> str:
    return value if isinstance(value, Html) else html.escape(str(value), quote=False)
