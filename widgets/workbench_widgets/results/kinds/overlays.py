"""Images beside their true and their predicted masks."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import workbench as wb
from workbench_widgets.charts import masks
from workbench_widgets.markup import pictures, samples, words
from workbench_widgets.markup.elements import muted
from workbench_widgets.markup.nodes import Child, h

_MOST_IMAGES = 12


def summary(found: Any, counted: str) -> str:
    wrong, iou = (found.labels != found.answers).mean(), found.per_class().iou.mean()
    return f"{wrong:.1%} of the pixels of {counted} are wrong, and the mean IoU is {iou:.1%}"


def examples(found: Any, worst: Any) -> Child:
    worst = worst[:_MOST_IMAGES]
    rows, scores = worst.index.to_numpy(), found.per_class().iou
    images, notes = samples.main_input(found.split, rows), [f"IoU {words.share(s)}" for s in scores]
    names = samples.names_in(worst)
    return _compared(found.classes, notes, names, images, found.answers[rows], found.labels[rows])


def answered(run: wb.Run, given: Any, labels: np.ndarray | None) -> Child:
    """`given` is what `Inspection.examples` returns."""
    counts = np.bincount(given.answers.ravel(), minlength=len(run.classes))
    notes = [f"{count / counts.sum():.1%} of the pixels" for count in counts]
    return _compared(run.classes, notes, given.names, given.inputs, given.answers, labels)


def _compared(
    classes: list[str],
    notes: list[str],
    names: Sequence[str],
    images: np.ndarray,
    answers: np.ndarray,
    labels: np.ndarray | None,
) -> Child:
    """The legend has those classes that are on show, each with its note."""
    kinds = ({} if labels is None else {"true mask": labels}) | {"predicted mask": answers}

    def figure(i: int) -> Any:
        panes = {what: masks.overlay(images[i], own[i], classes) for what, own in kinds.items()}
        wrong = "" if labels is None else f": {(labels[i] != answers[i]).mean():.1%} wrong"
        image = pictures.as_pixels(images[i])
        return pictures.side_by_side({"image": image} | panes, f"{names[i]}{wrong}")

    colours, shown = masks.colours(classes), np.unique(list(kinds.values()))
    keys = (
        h("span", masks.patch(colours[i]), classes[i], " ", h("small", notes[i])) for i in shown
    )
    return (
        h("div.wb-legend", keys),
        muted(f"From left to right: image, {', '.join(kinds)}."),
        pictures.comparisons(list(map(figure, range(len(images)))), 1 + len(kinds)),
    )
