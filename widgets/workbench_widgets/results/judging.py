"""Judging a network: beside simpler answers, by its probabilities, and by its evidence."""

from typing import Any

import numpy as np

from workbench_widgets.charts import figures
from workbench_widgets.markup import pictures, samples, words
from workbench_widgets.markup.elements import bar, muted, table
from workbench_widgets.markup.nodes import Child, Node, h

_MOST_COLUMNS, _MOST_HEAT_MAPS = 30, 8
_HEAT, _DIMMED = np.array([255, 120, 0]), 0.45


def scores(copy: Any, split: Any) -> Child:
    """`copy` is what `Run.inspect` gives."""
    found, mistakes = copy.scores(split), copy.mistakes(split)
    rows = [
        (name.capitalize(), *(_number(words.score(metric, score)) for metric, score in own.items()))
        for name, own in found.iterrows()
    ]
    listed = table(("", *(_number(words.metric_title(metric)) for metric in found)), rows)
    told = muted("A network is worth its trouble only where it beats the simpler answers.")
    return listed, told, _calibration(mistakes) if mistakes.classes or mistakes.tags else None


def importance(copy: Any, split: Any) -> Child:
    found = copy.importance(split)
    metric, largest = found.columns[-1], max(found["loss"].max(), 1e-12)

    def change(value: float) -> Node:
        return _number(("+" if value > 0 else "") + words.score(metric, value))

    rows = [
        (
            words.shortened(name, 30),
            change(own[metric]),
            bar(max(0, own["loss"] / largest), "Rise in the loss"),
        )
        for name, own in found[:_MOST_COLUMNS].iterrows()
    ]
    header = "Column", _number(f"{words.metric_title(metric)}, when shuffled"), "Rise in the loss"
    rest = f" These are the first {_MOST_COLUMNS} of {len(found):,}." * (len(found) > _MOST_COLUMNS)
    told = "Columns that tell the same stand in for each other, and so seem to matter less." + rest
    return h("div.wb-beside", table(header, rows)), muted(told)


def evidence(copy: Any, split: Any) -> Child:
    """Grad-CAM, for the samples with the highest loss."""
    mistakes = copy.mistakes(split)
    worst = mistakes.worst(_MOST_HEAT_MAPS)
    found = copy.grad_cam(samples.main_input(mistakes.split, worst.index.to_numpy()))

    def figure(image: np.ndarray, heat: np.ndarray, label: Any, answer: Any) -> Node:
        pixels, share = pictures.as_pixels(image), heat[..., None]
        lit = pixels * (_DIMMED + (1 - _DIMMED) * share)
        lit = (lit + _DIMMED * share * (_HEAT - lit)).astype(np.uint8)
        caption = f"{words.value(label)}, answered {words.value(answer)}"
        return pictures.side_by_side({"image": pixels, "evidence": lit}, caption)

    labels = worst.iloc[:, 0], found.labels or worst.iloc[:, 1]
    drawn = list(map(figure, found.images, found.maps, *labels))
    told = f"The highest losses. What glows speaks for the answer, by Grad-CAM at {found.layer}."
    return muted(told), pictures.comparisons(drawn, panes=4)


def _calibration(mistakes: Any) -> Node:
    bins, ends = mistakes.calibration(), np.array([0.0, 1.0])
    sizes = 5 + 12 * np.sqrt(bins["count"] / bins["count"].max())
    dots = {
        "marker": {"color": figures.BLUE, "size": sizes.round(1).tolist()},
        "text": bins["count"].tolist(),
    }
    hover = "%{y:.0%} of %{text:,} answers at %{x:.0%}<extra></extra>"
    lines = [
        figures.line(
            "to be trusted", ends, ends, figures.GREY, line={"color": figures.GREY, "dash": "dot"}
        ),
        figures.line(
            "network",
            bins["probability"],
            bins["came true"],
            figures.BLUE,
            True,
            hovertemplate=hover,
            **dots,
        ),
    ]
    axis = {"tickformat": ".0%", "range": [-0.03, 1.03]}
    return figures.cards(
        [figures.figure("How often an answer came true", lines, "its probability", axis, axis)]
    )


def _number(text: str) -> Node:
    return h("div.wb-number", text)
