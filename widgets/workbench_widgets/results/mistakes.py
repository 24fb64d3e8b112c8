"""Where the network goes wrong."""

from collections.abc import Callable
from typing import Any, NamedTuple

import workbench as wb
from workbench_widgets.core.view import Measurement, View, moment_of, outcome, source_of
from workbench_widgets.markup.elements import menu, muted, row, title
from workbench_widgets.markup.nodes import Child, h
from workbench_widgets.results.checkpoints import checkpoint_menu
from workbench_widgets.results.kinds import (
    codes,
    confusion,
    labelled,
    overlays,
    passages,
    reconstructions,
    residuals,
    tags,
)
from workbench_widgets.results.kinds.confusion import Cell

_MOST_EXAMPLES = 24
_SPLITS = {None: "validation data", "train": "training data"}

# By a task's first kind of picture: a sentence on all samples, and how the worst ones look.
_WAYS: dict[str | None, tuple[Any, Any]] = {
    "confusion": (confusion.summary, labelled.examples),
    "residuals": (residuals.summary, labelled.examples),
    "tags": (tags.summary, tags.examples),
    "reconstructions": (residuals.summary, None),
    "overlays": (overlays.summary, overlays.examples),
    "samples": (passages.summary, passages.examples),
    None: (labelled.summary, labelled.examples),
}


class Scored(NamedTuple):
    found: Any
    overview: Child
    matrix: confusion.Matrix | None


class Mistakes(View):
    """The pictures that the task asks for, and the samples with the highest loss. A click on a
    count of the confusion matrix shows that cell's samples."""

    split: Any = None

    def set_up(self) -> None:
        self._found, self._examples, self._written = (Measurement(self) for _ in range(3))
        self._cell: tuple[object, Cell | None] = None, None  # with the run that it was chosen in
        self._samples: passages.Samples | None = None

    def draw(self) -> Child:
        run, stage, split = self.run, self.workspace.stage, self.split
        if run is None:
            return muted("Start a run to see its mistakes.")
        picked = stage.picked
        task = self._found.get(
            (run, picked, split), moment_of(self.workspace), lambda: _scored(run, picked, split)
        )
        on = menu("Scored on", _SPLITS, split, self.setter("split"), names=["on"])
        written = self._texts_of(run) if "samples" in run.pictures else None
        return row(checkpoint_menu(stage), on), written, outcome(task, "Scoring", self._show)

    def _texts_of(self, run: wb.Run) -> Child:
        """They take less time than scoring does, and so are renewed more often."""
        if self._samples is None or self._samples.run is not run:
            self._samples = passages.Samples(run)
        samples, picked = self._samples, self.workspace.stage.picked
        task = self._written.get(
            (run, picked), moment_of(self.workspace), lambda: samples.up_to(picked)
        )
        return outcome(task, "Writing")

    def _show(self, scored: Scored) -> Child:
        found, run = scored.found, self.run
        cell = self._cell[1] if self._cell[0] is run else None
        subject = run, self.workspace.stage.picked, self.split, cell
        examples = self._examples.get(subject, id(found), lambda: _examples(found, cell))

        def choose(cell: Cell | None) -> None:
            self._cell = run, cell

        matrix = scored.matrix.draw(cell, choose) if scored.matrix else None
        return scored.overview, matrix, outcome(examples, "Looking")


def _way(found: Any) -> tuple[Any, Any]:
    return _WAYS.get(next(iter(found.pictures), None), _WAYS[None])


def _scored(run: wb.Run, at: wb.Checkpoint | None, split: Any) -> Scored:
    copy = run.inspect(at)
    found = copy.mistakes(split)
    kind = "training" if found.split is run.data.train else "validation"
    told = _way(found)[0](found, f"{len(found.labels):,} {kind} samples")
    charts: dict[str, Callable[[], Child]] = {
        "residuals": lambda: residuals.charts(found),
        "tags": lambda: tags.charts(found),
        "reconstructions": lambda: reconstructions.charts(run, found),
        "codes": lambda: codes.chart(copy.codes()),
    }
    drawn = [h("div.wb-stack", charts[name]()) for name in found.pictures if name in charts]
    overview = muted(f"{source_of(run, copy.epoch)}: {told}."), drawn and h("div.wb-beside", drawn)
    return Scored(
        found, overview, confusion.Matrix(found) if "confusion" in found.pictures else None
    )


def _examples(found: Any, cell: Cell | None) -> Child:
    """Those with the highest loss, of all or of one cell."""
    if (show := _way(found)[1]) is None:
        return None
    label, answer = (found.classes[i] for i in cell) if cell else (None, None)
    worst = found.worst(_MOST_EXAMPLES, label=label, answer=answer)
    heading = title(f"{label}, answered {answer}" if cell else "The highest losses")
    return heading, show(found, worst) if len(worst) else muted("There are none now.")
