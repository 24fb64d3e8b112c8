"""The elements that all views are made of."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from workbench_widgets.markup import messages
from workbench_widgets.markup.nodes import Action, Child, Node, h

_MOST_NOTES = 50


def button(
    label: str,
    call: Callable[[], object] | None,
    tip: str = "",
    *,
    look: str = "",
    about: object = "",
    names: Iterable[str] = (),
    **attributes: Any,
) -> Node:
    """Without `call` it is disabled. `about` is whatever it acts on, besides the run on show: a
    click that was made while it was about something else is dropped."""
    return h(
        f"button.wb-{look or 'button'}",
        label,
        click=call and Action(f"{label} {about}", call),
        # Unlike `disabled`, this leaves the keyboard's focus where it is.
        aria_disabled=None if call else "true",
        title=tip or None,
        names=(label, *names),
        **attributes,
    )


def menu(
    label: str, options: Mapping[Any, str], chosen: Any, call: Callable[[Any], object], **more: Any
) -> Node:
    """`options` has the words for each value. `call` gets the value that the user picks."""
    values = dict(zip(_distinct(options.values()), options, strict=True))
    return h(
        "select",
        (h("option", words, value=words) for words in values),
        value=next((words for words, value in values.items() if value == chosen), ""),
        change=Action(label, lambda words: call(values[words]) if words in values else None),
        aria_label=label,
        **more,
    )


def text_box(label: str, text: str, call: Callable[[str], object], **more: Any) -> Node:
    """`call` gets the text after Enter, or when the focus leaves."""
    return h("input", type="text", value=text, change=Action(label, call), aria_label=label, **more)


def text_area(label: str, text: str, call: Callable[[str], object], **more: Any) -> Node:
    """For several lines. `call` gets them when the focus leaves."""
    return h("textarea", rows=2, value=text, change=Action(label, call), aria_label=label, **more)


def tick_box(label: str, is_ticked: bool, call: Callable[[bool], object], **more: Any) -> Node:
    action = Action(f"{label} {more.pop('about', '')}", call)
    return h("input", type="checkbox", value=is_ticked, change=action, aria_label=label, **more)


def upload(label: str, about: str, call: Callable[..., object], is_folder: bool = False) -> Node:
    """`call` gets the path of what has arrived."""
    return h(
        "button.wb-small",
        label,
        upload=Action(f"{label} {about}", call),
        data_folder=is_folder,
        aria_label=f"{label}: {about}",
        title="Copies it from this computer into the folder “uploads”",
    )


def labelled(label: str, control: Node, look: str = "") -> Node:
    return h(
        f"label.wb-field{look}", h("span.wb-label", label), control, names=[label, label.lower()]
    )


def row(*children: Child, **attributes: Any) -> Node:
    return h("div.wb-row", *children, **attributes)


def muted(*children: Child) -> Node:
    return h("div.wb-muted", *children)


def title(text: str) -> Node:
    return h("div.wb-title", text)


def alert(text: str) -> Node | None:
    return h("div.wb-error", text, role="alert") if text else None


def notes(lines: Sequence[str], are_cautions: bool = False) -> Node | None:
    items = [messages.reworded(line) for line in lines[:_MOST_NOTES]]
    items += [f"And {len(lines) - _MOST_NOTES:,} more."] * (len(lines) > _MOST_NOTES)
    kind = "ul.wb-cautions" if are_cautions else "ul.wb-notes"
    return h(kind, (h("li", item) for item in items), tabindex=0) if lines else None


def bar(fraction: float | None, label: str = "Progress") -> Node:
    """With None it shows that something goes on for an unknown time."""
    percent = None if fraction is None else f"{100 * fraction:.1f}"
    filled = h("span", style=percent and f"width: {percent}%")
    return h("div.wb-bar", filled, role="progressbar", aria_label=label, aria_valuenow=percent)


def swatch(colour: str, dash: str = "solid") -> Node:
    return h("span.wb-swatch", style=f"border-top: 3px {dash} {colour}")


def table(header: Sequence[Child], rows: Iterable[Sequence[Child | int]]) -> Node:
    """Counts are set flush right, under headings that follow the first row's."""
    rows = list(rows)
    looks = [".wb-number" * isinstance(cell, int) for cell in (rows[0] if rows else header)]

    def line(cells: Sequence[Child | int], tag: str) -> Node:
        texts = (f"{cell:,}" if isinstance(cell, int) else cell for cell in cells)
        return h("tr", (h(tag + look, text) for text, look in zip(texts, looks, strict=True)))

    body = h("tbody", (line(cells, "td") for cells in rows))
    return h("div.wb-scroll", h("table", h("thead", line(header, "th")), body), tabindex=0)


def _distinct(texts: Iterable[str]) -> list[str]:
    seen: dict[str, None] = {}
    for label in texts:
        while label in seen:
            label += " "
        seen[label] = None
    return list(seen)
