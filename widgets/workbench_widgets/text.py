"""Numbers as words, and text made safe for HTML."""

from collections.abc import Iterable, Sequence
from html import escape

Row = Sequence[str | int]

_MOST_NOTES = 50


class Markup(str):
    """Text that already is HTML."""


def muted(text: str) -> str:
    return f'<div class="wb-muted">{escape(text)}</div>'


def notes(lines: Sequence[str]) -> str:
    items = "".join(f"<li>{escape(line)}</li>" for line in lines[:_MOST_NOTES])
    items += f"<li>And {len(lines) - _MOST_NOTES:,} more.</li>" * (len(lines) > _MOST_NOTES)
    return f'<ul class="wb-notes">{items}</ul>' if lines else ""


def bar(fraction: float) -> str:
    percent = f"{100 * fraction:.1f}"
    role = f'role="progressbar" aria-label="Progress" aria-valuenow="{percent}"'
    return f'<div class="wb-bar" {role}><span style="width: {percent}%"></span></div>'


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
