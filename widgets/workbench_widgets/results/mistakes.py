"""Where the network goes wrong."""

import contextlib
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import workbench as wb
from workbench_widgets.core.view import Measurement, View, moment_of, outcome, source_of
from workbench_widgets.markup import pictures
from workbench_widgets.markup.elements import menu, muted, row, title
from workbench_widgets.markup.nodes import Child, h
from workbench_widgets.results import judging
from workbench_widgets.results.checkpoints import checkpoint_menu
from workbench_widgets.results.kinds import (
    codes,
    confusion,
    forecasts,
    labelled,
    overlays,
    passages,
    reconstructions,
    residuals,
    tags,
)
from workbench_widgets.results.kinds.confusion import Cell
from workbench_widgets.results.suspects import Suspects

_MOST_EXAMPLES = 24
_SPLITS = {None: "validation data", "train": "training data", "test": "test data"}
_WORST, _SCORES, _SUSPECTS = "mistakes", "scores beside baselines", "likely wrong labels"
_IMPORTANCE, _EVIDENCE = "column importance", "where it looks"
_JUDGES = {_SCORES: judging.scores, _IMPORTANCE: judging.importance, _EVIDENCE: judging.evidence}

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

_convolves: "weakref.WeakKeyDictionary[wb.Run, bool]" = weakref.WeakKeyDictionary()


class Scored(NamedTuple):
    found: Any
    overview: Child
    matrix: confusion.Matrix | None


class Mistakes(View):
    """The pictures that the task asks for, and the samples with the highest loss. A click on a
    count of the confusion matrix shows that cell's samples. Its other topics are in `judging` and
    `suspects`."""

    split: Any = None
    topic = _WORST

    def set_up(self) -> None:
        self._found, self._examples, self._written = (Measurement(self) for _ in range(3))
        self._cell: tuple[object, Cell | None] = None, None  # with the run that it was chosen in
        self._judged, self._suspects = (
            Measurement(self),
            Suspects(self.workspace, self.screen, self.pace),
        )
        self._samples: passages.Samples | None = None

    def draw(self) -> Child:
        if (run := self.run) is None:
            return muted("Start a run to see its mistakes.")
        stage, topics = self.workspace.stage, _topics(run)
        topic = self.topic if self.topic in topics else _WORST
        show = menu(
            "Show",
            dict(zip(topics, topics, strict=True)),
            topic,
            self.setter("topic"),
            names=["show"],
        )
        if topic == _SUSPECTS:
            return row(show), self._suspects.draw()
        splits = {
            name: text
            for name, text in _SPLITS.items()
            if name != "test" or "test" in run.data_arguments
        }
        picked, split = stage.picked, self.split if self.split in splits else None
        on = menu("Scored on", splits, split, self.setter("split"), names=["on"])
        menus, moment = row(show, checkpoint_menu(stage), on), moment_of(self.workspace)
        if topic != _WORST:
            task = self._judged.get(
                (run, picked, split, topic), moment, lambda: _judged(run, picked, split, topic)
            )
            return menus, outcome(task, "Measuring")
        task = self._found.get((run, picked, split), moment, lambda: _scored(run, picked, split))
        written = self._texts_of(run) if "samples" in run.pictures else None
        return menus, written, outcome(task, "Scoring", self._show)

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


def _topics(run: wb.Run) -> list[str]:
    has_one_answer = not {"overlays", "reconstructions", "samples"} & set(run.pictures)
    is_row = len(run.sample_shape) == 1 and not run.vocabulary
    suits = {
        _WORST: True,
        _SCORES: bool(run.pictures),
        _IMPORTANCE: bool(run.columns or is_row or len(run.inputs) > 1),
        _EVIDENCE: has_one_answer and len(run.inputs) == 1 and _has_convolution(run),
        _SUSPECTS: "samples" not in run.pictures,
    }
    return [topic for topic, does in suits.items() if does]


def _has_convolution(run: wb.Run) -> bool:
    if run not in _convolves:  # it is asked in each frame
        with contextlib.suppress(wb.RunError):  # the network's code may be missing
            _convolves[run] = '"Convolution"' in run.symbol.tojson()
    return pictures.is_picture(run.sample_shape) and _convolves.get(run, False)


def _judged(run: wb.Run, at: wb.Checkpoint | None, split: Any, topic: str) -> Child:
    copy = run.inspect(at)
    return muted(f"{source_of(run, copy.epoch)}."), _JUDGES[topic](copy, split)


def _way(found: Any) -> tuple[Any, Any]:
    return _WAYS.get(next(iter(found.pictures), None), _WAYS[None])


def _scored(run: wb.Run, at: wb.Checkpoint | None, split: Any) -> Scored:
    copy = run.inspect(at)
    found = copy.mistakes(split)
    kind = _SPLITS[split or (None if run.data.val else "train")].removesuffix(" data")
    told = _way(found)[0](found, f"{len(found.labels):,} {kind} samples")
    charts: dict[str, Callable[[], Child]] = {
        "residuals": lambda: residuals.charts(found),
        "forecasts": lambda: forecasts.chart(found),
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
