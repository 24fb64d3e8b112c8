"""Numbers as words, and text made safe for HTML."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

Row = Sequence[str | int]

_MOST_NOTES = 50


class Markup(str):
    """Text that already is HTML."""


def muted(text: str) -> str:
    return f'<div class="wb-muted">{escape(text)}</div>'


def title(text: str) -> str:
    return f'<div class="wb-title">{escape(text)}</div>'


def hint(kind: str, text: str) -> str:
    return (
        f'<div class="wb-message wb-hint"><b>{escape(kind.capitalize())}.</b> {escape(text)}</div>'
    )


def button(key: str, label: str, tip: str = "") -> str:
    """For a `Clickable`."""
    return f'<button data-key="{escape(key)}" title="{escape(tip)}">{escape(label)}</button>'


def notes(lines: Sequence[str], are_cautions: bool = False) -> str:
    items = "".join(f"<li>{escape(line)}</li>" for line in lines[:_MOST_NOTES])
    items += f"<li>And {len(lines) - _MOST_NOTES:,} more.</li>" * (len(lines) > _MOST_NOTES)
    kind = "wb-cautions" if are_cautions else "wb-notes"
    return f'<ul class="{kind}">{items}</ul>' if lines else ""


def bar(fraction: float, label: str = "Progress") -> str:
    percent = f"{100 * fraction:.1f}"
    role = f'role="progressbar" aria-label="{label}" aria-valuenow="{percent}"'
    return f'<div class="wb-bar" {role}><span style="width: {percent}%"></span></div>'


def status_line(headline: str, facts: list[str], fraction: float) -> str:
    spans = "".join(f"<span>{escape(fact)}</span>" for fact in facts)
    line = f'<div><span class="wb-state">{headline}</span>{spans}</div>'
    return f'<div class="wb-status">{line}{bar(fraction)}</div>'


def table(header: Sequence[str], rows: Iterable[Row], footer: Row = ()) -> str:
    """Counts are set flush right, under headings that follow the first row's."""
    rows = list(rows)
    styles = [' class="wb-number"' if isinstance(cell, int) else "" for cell in rows[0]]

    def line(cells: Row, tag: str = "td") -> str:
        pairs = zip(cells, styles, strict=False)
        return "<tr>" + "".join(f"<{tag}{s}>{_cell(c)}</{tag}>" for c, s in pairs) + "</tr>"

    body = "".join(map(line, rows))
    foot = f"<tfoot>{line(footer)}</tfoot>" if footer else ""
    return f"<table><thead>{line(header, 'th')}</thead><tbody>{body}</tbody>{foot}</table>"


def shape(sides: Sequence[int]) -> str:
    return "×".join(map(str, sides))


def score(value: float, decimals: int) -> str:
    """A metric, which in regression may be of any size."""
    is_modest = value == 0 or 10 ** (1 - decimals) <= abs(value) < 1000
    return f"{value:.{decimals}f}" if is_modest else f"{value:.2e}"


def value(setting: Any) -> str:
    if isinstance(setting, list | tuple):
        return " ".join(map(value, setting)) or "none"
    if isinstance(setting, float):
        return f"{setting:.0f}" if 1e4 <= abs(setting) < 1e9 else f"{setting:.4g}"
    return "none" if setting is None else str(setting)


def settings(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {value(v)}" for name, v in values.items())


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def size(nbytes: float) -> str:
    for unit, factor in (("GB", 1e9), ("MB", 1e6)):
        if nbytes >= factor:
            return f"{nbytes / factor:.1f} {unit}"
    return f"{nbytes / 1e3:.0f} kB"


def duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02d}:{seconds:02d}" if hours else f"{minutes}:{seconds:02d}"


def _cell(value: str | int) -> str:
    if isinstance(value, int):
        return f"{value:,}" if value else ""
    return value if isinstance(value, Markup) else escape(value)
