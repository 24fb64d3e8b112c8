"""Editing the layers of the network "custom"."""

from collections.abc import Sequence
from typing import Any

import workbench as wb
from workbench_widgets.forms.fields import Form
from workbench_widgets.markup import words
from workbench_widgets.markup.elements import alert, button, menu, row, text_box
from workbench_widgets.markup.nodes import Child, Node, h

NETWORK, KEY = "custom", "model.layers"

_HEADINGS = "Layer", "Settings", "Output", ""


def builder(form: Form, summary: Sequence[Any]) -> Child:
    """`summary` is that of the network, or empty if it cannot be built."""
    given = form.values[KEY]
    layers = [
        x.strip() for x in (given.split(",") if isinstance(given, str) else given) if x.strip()
    ]
    numbered = [f"layer {n + 1}{end}" for n in range(len(layers)) for end in ("", " settings")]
    if not form.shows(
        KEY, "network", "model", "Add layer", *(set(numbered) & (form.lesson.only or set()))
    ):
        return None
    # A layer's last operator is named by its kind and its number.
    shapes = {layer.name: words.shape(layer.shape) for layer in summary}
    outputs = (shapes.get(f"{x.split()[0].lower()}{n}", "") for n, x in enumerate(layers, 1))
    rows = [_row(form, layers, place, output) for place, output in enumerate(outputs)]
    add = button(
        "Add layer",
        lambda: form.draft.edit(KEY, [*layers, _with_defaults("dense")]),
        "A dense layer of the right size always follows the last",
        look="small",
        data_repeats=True,
    )
    head = h("thead", h("tr", (h("th", heading) for heading in _HEADINGS)))
    look = "table.wb-builder" + ".wb-edited" * (KEY in form.edits)
    return h(look, head, h("tbody", rows)), alert(form.error(KEY)), row(add)


def _row(form: Form, layers: list[str], place: int, output: str) -> Node:
    name = f"layer {place + 1}"
    kind, *numbers = layers[place].lower().split()
    entry = wb.catalog("layer").get(kind)

    def replace(start: int, stop: int, *new: str) -> None:
        form.draft.edit(KEY, [*layers[:start], *new, *layers[stop:]])

    def swap(sign: str, direction: str, first: int) -> Node:
        pair = layers[first : first + 2] if first >= 0 else []
        call = (lambda: replace(first, first + 2, *pair[::-1])) if len(pair) == 2 else None
        return button(
            sign, call, look="icon", about=(place, layers), aria_label=f"Move {name} {direction}"
        )

    kinds = {known: known for known in (*wb.catalog("layer"), kind)}
    meaning = ", ".join(entry.settings) if entry else ""
    choice = menu(
        name.capitalize(),
        kinds,
        kind,
        lambda new: replace(place, place + 1, _with_defaults(new)),
        title=entry and entry.summary,
        names=[name],
    )
    typed = text_box(
        f"{name.capitalize()} settings",
        " ".join(numbers),
        lambda text: replace(place, place + 1, " ".join([kind, *text.replace(",", " ").split()])),
        title=meaning,
        placeholder=meaning,
        names=[f"{name} settings"],
    )
    remove = button(
        "×",
        lambda: replace(place, place + 1),
        look="icon",
        about=(place, layers),
        aria_label=f"Remove {name}",
    )
    buttons = swap("↑", "up", place - 1), swap("↓", "down", place), remove
    return h(
        "tr", (h("td", cell) for cell in (choice, typed if meaning else None, output, buttons))
    )


def _with_defaults(kind: str) -> str:
    defaults = (str(setting.default) for setting in wb.catalog("layer")[kind].settings.values())
    return " ".join([kind, *defaults])
