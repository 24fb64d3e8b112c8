"""Where the network goes wrong."""

from functools import partial
from typing import Any

import numpy as np

import workbench as wb
from workbench_widgets.charts import figures
from workbench_widgets.core.view import Measurement, View, moment_of, outcome, source_of
from workbench_widgets.markup import pictures, samples, words
from workbench_widgets.markup.elements import button, menu, muted, row, table, title
from workbench_widgets.markup.nodes import Child, Node, h
from workbench_widgets.results.checkpoints import checkpoint_menu

Cell = tuple[int, int]

_MOST_CLASSES, _MOST_EXAMPLES, _MOST_COLUMNS, _MOST_POINTS = 20, 24, 12, 1500
_MOST_UNDER_A_PICTURE = 4
_SPLITS = {None: "validation data", "train": "training data"}


class Mistakes(View):
    """The confusion matrix with each class's scores, or the residuals, as far as the task has
    them, and the samples with the highest loss. A click on a count shows that cell's samples."""

    split: Any = None

    def set_up(self) -> None:
        self._found, self._examples = Measurement(self), Measurement(self)
        self._cell: tuple[object, Cell] | None = None  # with the run that it was chosen in

    def draw(self) -> Child:
        run, stage, split = self.run, self.workspace.stage, self.split
        if run is None:
            return muted("Start a run to see its mistakes.")
        picked = stage.picked
        task = self._found.get(
            (run, picked, split), moment_of(self.workspace), lambda: _measure(run, picked, split)
        )
        on = menu("Scored on", _SPLITS, split, self.setter("split"), names=["on"])
        return row(checkpoint_menu(stage), on), outcome(task, "Scoring", self._show)

    def _show(self, measured: tuple[Any, str, Node | None]) -> Child:
        found, summary, residuals = measured
        cell = self._cell[1] if self._cell and self._cell[0] is self.run else None
        subject = self.run, self.workspace.stage.picked, self.split, cell
        examples = self._examples.get(subject, id(found), lambda: _examples(found, cell))
        return (
            muted(summary),
            self._confusion(found, cell) if "confusion" in found.pictures else None,
            residuals,
            outcome(examples, "Looking"),
        )

    def _confusion(self, mistakes: Any, chosen: Cell | None) -> Child:
        """Of many classes, those with the most mistakes are shown."""
        counts, classes = mistakes.confusion, mistakes.classes
        wrong = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
        shown = sorted(np.argsort(-wrong, kind="stable")[:_MOST_CLASSES].tolist())
        is_short = all(len(classes[i]) <= (3 if len(shown) > 4 else 10) for i in shown)
        scores = mistakes.per_class().to_numpy()

        def cell(label: int, answer: int) -> Node:
            if not (count := counts[label, answer]):
                return h("td")
            tint = figures.BLUE if label == answer else figures.ORANGE
            strength = 12 + 58 * (count / counts[label].sum()) ** 0.5
            is_chosen = (label, answer) == chosen
            pick = partial(
                setattr, self, "_cell", None if is_chosen else (self.run, (label, answer))
            )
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
            own = (h("td", "–" if np.isnan(s) else f"{s:.0%}") for s in scores[i, :3])
            return h("tr", h("th", name), (cell(i, j) for j in shown), own)

        titles = [classes[i] if is_short else str(i) for i in shown] + ["precision", "recall", "F1"]
        head = h("thead", h("tr", (h("th", text) for text in ["label ↓ answer →", *titles])))
        matrix = h("div.wb-scroll.wb-confusion", h("table", head, h("tbody", map(line, shown))))
        rest = f"These are the {len(shown)} most confused of {len(classes):,} classes."
        return matrix, muted(rest) if len(shown) < len(classes) else None


def _measure(run: wb.Run, at: wb.Checkpoint | None, split: Any) -> tuple[Any, str, Node | None]:
    copy = run.inspect(at)
    found = copy.mistakes(split)
    kind = "training" if found.split is run.data.train else "validation"
    counted, residuals = f"{len(found.labels):,} {kind} samples", None
    if "confusion" in found.pictures:
        told = f"{(found.labels != found.answers).sum():,} of {counted} are wrong"
    elif "residuals" in found.pictures:
        told = f"{counted} are off by {words.number(float(abs(found.residuals).mean()))} on average"
        residuals = _residuals(found)
    else:
        weights = 1 if found.split.weights is None else found.split.weights
        told = f"{counted} have a mean loss of {words.number((found.losses * weights).mean())}"
    return found, f"{source_of(run, copy.epoch)}: {told}.", residuals


def _examples(mistakes: Any, cell: Cell | None) -> Child:
    """Those with the highest loss, of all or of one cell: pictures, or else rows."""
    label, answer = (mistakes.classes[i] for i in cell) if cell else (None, None)
    worst = mistakes.worst(_MOST_EXAMPLES, label=label, answer=answer)
    heading = title(f"{label}, answered {answer}" if cell else "The highest losses")
    if not len(worst):
        return heading, muted("There are none now.")
    rows = worst.index.to_numpy()
    images, values = samples.shown(mistakes.split, rows)
    columns = [(str(name), list(map(_cell, own))) for name, own in worst.items()]
    scores, sources = columns[:3], columns[3:]  # such as a table's cells, or a photo's name
    if images is not None:
        names = dict(sources).get("name") or [f"Sample {number}" for number in rows]
        lines = zip(*(own for _, own in scores), strict=True)
        others = [[f"{name} {own[i]}" for name, own in values.items()] for i in range(len(rows))]
        return heading, h("div.wb-gallery", map(_card, images, names, lines, others))
    is_table = sources and len(samples.inputs_of(mistakes.split, rows[:1])) == 1
    titles, cells = zip(*(scores + (sources if is_table else [*values.items()])), strict=True)
    shown = ([words.shortened(cell, 30) for cell in own] for own in cells[:_MOST_COLUMNS])
    return heading, table(titles[:_MOST_COLUMNS], zip(*shown, strict=True))


def _cell(value: Any) -> str:
    return samples.told(value) if isinstance(value, list) else words.value(value)


def _residuals(mistakes: Any) -> Node:
    predictions, residuals = mistakes.predictions.ravel(), mistakes.residuals.ravel()
    stride = -(-len(residuals) // _MOST_POINTS)
    marker = {"color": figures.BLUE, "size": 4, "opacity": 0.5}
    dots = {"mode": "markers", "marker": marker, "showlegend": False}
    scatter = figures.trace("error", predictions[::stride], residuals[::stride], **dots)
    counts, edges = np.histogram(residuals[np.isfinite(residuals)].astype(np.float64), 30)
    bars = {"type": "bar", "marker": {"color": figures.BLUE}, "showlegend": False}
    histogram = figures.trace("samples", (edges[:-1] + edges[1:]) / 2, counts, **bars)
    zero = {"zeroline": True, "zerolinecolor": figures.GREY}
    return figures.cards(
        [
            figures.figure("Errors: label − prediction", [scatter], "prediction", y=zero),
            figures.figure("How many samples have each error", [histogram], "label − prediction"),
        ]
    )


def _card(image: np.ndarray, name: str, scores: tuple[str, ...], others: list[str]) -> Node:
    label, answer, loss = scores
    told = ", ".join([f"{name}: {label}, answered {answer}, loss {loss}", *others])
    fields = (h("div.wb-field-value", text) for text in others[:_MOST_UNDER_A_PICTURE])
    caption = h("figcaption", label, h("br"), h("i", answer), fields)
    return h("figure", pictures.picture(pictures.as_pixels(image), told), caption)
