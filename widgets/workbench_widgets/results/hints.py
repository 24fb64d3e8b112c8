"""What the run's symptoms suggest, each with a button that does it."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import workbench as wb
from workbench_widgets.core.view import Measurement, View
from workbench_widgets.markup import words
from workbench_widgets.markup.elements import button
from workbench_widgets.markup.nodes import Child, Node, h

_REST = 200  # hints are sought beside whatever else is measured, so they get far less time


class Hints(View):
    """`find_rate` begins a search for the learning rate."""

    find_rate: Callable[[], None] | None = None

    def set_up(self) -> None:
        self._hints = Measurement(self, _REST)
        self._closed: list[object] = []

    def draw(self) -> Child:
        run, stage = self.run, self.workspace.stage
        if run is None or not (run.progress.step or run.error):
            return None
        # A hint that was acted on goes at once, and so does the lack of one about divergence.
        subject = stage.turn, run.state == "running", len(run.curves.changes), run.is_diverging
        moment = (
            stage.last_epoch.get("epoch"),
            stage.checkpoints[-1:],
            stage.is_running or run.progress.step,
        )
        found = self._hints.get(subject, moment, run.hints).value or ()
        closed = self._closed
        return [self._hint(run, hint) for hint in found if (stage.turn, hint.kind) not in closed]

    def _hint(self, run: wb.Run, hint: Any) -> Node:
        text = h("span.wb-grow", h("b", f"{hint.kind.capitalize()}. "), hint.message, role="status")
        stage, offer = self.workspace.stage, None
        if (remedy := self._remedy(run, hint.kind)) and not stage.is_watching:
            label, call, *names = remedy
            # It would otherwise apply the edits unasked, or train on without them.
            is_held = "Steer" in names and "Find" not in names and bool(self.workspace.draft.edits)
            tip = "Apply or undo your edits first" if is_held else ""
            is_free = not (self.workspace.is_busy or is_held)
            offer = button(label, call if is_free else None, tip, about=hint.kind, names=names)
        closing = partial(self._closed.append, (stage.turn, hint.kind))
        close = button("×", closing, look="icon", about=hint.kind, aria_label="Close this hint")
        return h("div.wb-hint.wb-row", text, offer, close)

    def _remedy(self, run: wb.Run, kind: str) -> tuple[Any, ...] | None:
        """A button's label, what it does, and the names by which a lesson hides it."""
        workspace, more = self.workspace, math.ceil(run.progress.epochs / 2)
        longer = (
            f"Train {words.counted(more, 'more epoch')}",
            partial(workspace.train_on, more),
            "Steer",
        )
        match kind:
            case "diverging":
                return "Recover", workspace.recover
            case "lagging statistics":
                return "Recalibrate", workspace.recalibrate, "Steer"
            case "schedule ended" if run.state != "finished":
                return "Stretch the schedule", partial(workspace.train_on, 0), "Steer"
            case "still improving" | "schedule ended":
                return longer
            case "one class" if workspace.has_form and self._may_balance(run):
                return "Start anew, with balanced classes", self._balance, "Start"
            case "stuck" | "one class" if self.find_rate:
                return "Find a learning rate", self.find_rate, "Find", "Steer"
            case "overfitting" if scored := [
                c for c in workspace.stage.checkpoints if "val_loss" in c.metrics
            ]:
                lowest = min(scored, key=lambda checkpoint: checkpoint.metrics["val_loss"])
                return (
                    f"Load epoch {words.epoch(lowest.epoch)}",
                    partial(workspace.fork, lowest),
                    "Load",
                )
        return None

    def _may_balance(self, run: wb.Run) -> bool:
        has_one_class_each = run.main_metric == "accuracy"
        is_uneven = has_one_class_each and (run.baseline or 0) > 1.5 / len(run.classes)
        is_open = not (
            run.config["class_weights"] or self.workspace.draft.is_hidden("class_weights")
        )
        return is_uneven and is_open

    def _balance(self) -> None:
        self.workspace.draft.edit("class_weights", "balanced")
        self.workspace.start_new()
