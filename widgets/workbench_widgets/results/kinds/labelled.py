"""Samples with a short label and answer: as pictures, as texts, or as rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from workbench_widgets.markup import pictures, samples, texts, words
from workbench_widgets.markup.elements import table
from workbench_widgets.markup.nodes import Child, Node, h

_MOST_COLUMNS, _MOST_UNDER_A_PICTURE, _MOST_CHARACTERS = 12, 4, 400


def summary(found: Any, counted: str) -> str:
    weights = 1 if found.split.weights is None else found.split.weights
    return f"{counted} have a mean loss of {words.number((found.losses * weights).mean())}"


def examples(found: Any, worst: Any, verdicts: Sequence[Child] | None = None) -> Child:
    """`worst` is as `Mistakes.worst` gives it. `verdicts` stand for its labels and answers."""
    rows = worst.index.to_numpy()
    images, values = samples.shown(found.split, rows)
    columns = [(str(name), list(map(_cell, own))) for name, own in worst.items()]
    scores, sources = columns[:3], columns[3:]  # such as a table's cells, or a photo's name
    if images is not None:
        names = dict(sources).get("name") or [f"Sample {number}" for number in rows]
        lines = zip(*(own for _, own in scores), strict=True)
        others = [[f"{name} {own[i]}" for name, own in values.items()] for i in range(len(rows))]
        cards = map(_card, images, names, lines, others, verdicts or [None] * len(rows))
        return h("div.wb-gallery" + ".wb-tagged" * bool(verdicts), cards)
    is_table = sources and len(samples.inputs_of(found.split, rows[:1])) == 1
    shown: list[tuple[str, Sequence[Child]]] = [
        (name, [_fitted(cell, name == "text") for cell in own])
        for name, own in scores + (sources if is_table else [*values.items()])
    ]
    shown = [("tags", verdicts), *shown[2:]] if verdicts else shown
    titles, cells = zip(*shown[:_MOST_COLUMNS], strict=True)
    return table(titles, zip(*cells, strict=True))


def _cell(value: Any) -> str:
    return samples.told(value) if isinstance(value, list) else words.value(value)


def _fitted(cell: str, is_text: bool) -> Child:
    if is_text:
        return texts.passage(words.shortened(cell, _MOST_CHARACTERS))
    return words.shortened(cell, 30)


def _card(
    image: np.ndarray, name: str, scores: tuple[str, ...], others: list[str], verdict: Child
) -> Node:
    label, answer, loss = (text or "none" for text in scores)
    told = ", ".join([f"{name}: {label}, answered {answer}, loss {loss}", *others])
    fields = (h("div.wb-field-value", text) for text in others[:_MOST_UNDER_A_PICTURE])
    caption = h("figcaption", verdict or (label, h("br"), h("i", answer)), fields)
    return h("figure", pictures.picture(pictures.as_pixels(image), told), caption)
