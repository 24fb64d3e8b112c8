"""Which classes are taken for which."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from workbench_widgets.charts import figures
from workbench_widgets.markup import words
from workbench_widgets.markup.elements import button, muted
from workbench_widgets.markup.nodes import Child, Node, h

Cell = tuple[int, int]

_MOST_CLASSES = 20
_SCORES = {"precision": "precision", "recall": "recall", "f1": "F1", "iou": "IoU"}


def summary(found: Any, counted: str) -> str:
    return f"{(found.labels != found.answers).sum():,} of {counted} are wrong"


class Matrix:
    """Counting pixels takes a while, so it is done once, and drawn for each frame."""

    def __init__(self, found: Any) -> None:
        self._counts, self._classes = found.confusion, found.classes
        self._scores = found.per_class().filter(list(_SCORES))
        self._corner = "pixels: " * (found.labels.ndim > 1) + "label ↓ answer →"

    def draw(self, chosen: Cell | None, choose: Callable[[Cell | None], None]) -> Child:
        """Of many classes, those with the most mistakes are shown."""
        counts, classes, scores = self._counts, self._classes, self._scores.to_numpy()
        wrong = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
        shown = sorted(np.argsort(-wrong, kind="stable")[:_MOST_CLASSES].tolist())
        is_short = all(len(classes[i]) <= (3 if len(shown) > 4 else 10) for i in shown)

        def cell(label: int, answer: int) -> Node:
            if not (count := counts[label, answer]):
                return h("td")
            tint = figures.BLUE if label == answer else figures.ORANGE
            strength = 12 + 58 * (count / counts[label].sum()) ** 0.5
            is_chosen = (label, answer) == chosen
            pick = partial(choose, None if is_chosen else (label, answer))
            tip = f"{count:,} of {classes[label]}, answered {classes[answer]}"
            count_button = button(
                f"{count:,}",
                pick,
                tip,
                look="cell",
                about=(label, answer),
                aria_label=tip,
                aria_pressed=str(is_chosen).lower(),
            )
            return h(
                "td",
                count_button,
                style=f"background: color-mix(in srgb, {tint} {strength:.0f}%, transparent)",
            )

        def line(i: int) -> Node:
            name = classes[i] if is_short else f"{i} {words.shortened(classes[i], 18)}"
            own = (h("td", words.share(score)) for score in scores[i])
            return h("tr", h("th", name), (cell(i, j) for j in shown), own)

        titles = [classes[i] if is_short else str(i) for i in shown]
        titles += [_SCORES[name] for name in self._scores]
        head = h("thead", h("tr", (h("th", text) for text in [self._corner, *titles])))
        matrix = h("div.wb-scroll.wb-confusion", h("table", head, h("tbody", map(line, shown))))
        rest = f"These are the {len(shown)} most confused of {len(classes):,} classes."
        return matrix, muted(rest) if len(shown) < len(classes) else None
