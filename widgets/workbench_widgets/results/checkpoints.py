"""Checkpoints on a timeline: choose, save, load and download."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from operator import attrgetter
from typing import Any

import workbench as wb
from workbench_widgets.charts.curves import last_epoch_shown, loss_of
from workbench_widgets.charts.watched import measure_of
from workbench_widgets.core.stage import Shown, Stage
from workbench_widgets.core.view import View
from workbench_widgets.core.workspace import Workspace
from workbench_widgets.markup import words
from workbench_widgets.markup.elements import button, menu, row
from workbench_widgets.markup.nodes import Child, Node, h

_FORMATS = {"run": "whole run", "safetensors": "safetensors", "onnx": "ONNX", "mxnet": "MXNet"}
_STANDING_ALONE = "ONNX for raw data"
_FORMATS[_STANDING_ALONE] = _STANDING_ALONE
_REASONS = {"saved": "saved", "recalibrated": "recalibrated", "start": "untrained"}
_MOST_DOTS, _MOST_WHILE_RUNNING = 40, 20


class Checkpoints(View):
    format: Any = "run"

    def draw(self) -> Child:
        workspace, run = self.workspace, self.run
        chosen = workspace.stage.picked or next(reversed(workspace.stage.checkpoints), None)
        is_free = run is not None and not workspace.is_busy
        # Both read the pick when they act, as the page may not yet show one made just before.
        load = button(
            "Load as new run",
            self._load if chosen and is_free else None,
            "Go back to this checkpoint in a fork. This run is kept.",
            names=["Load"],
        )
        download = button(
            "Download",
            self._download if chosen and is_free else None,
            "One file, which “Start from” loads again",
        )
        form = menu(
            "Format", _FORMATS, self.format, self.setter("format"), names=["Format", "Download"]
        )
        return h(
            "div.wb-checkpoints",
            heading(workspace, is_free, self._usage()),
            row(checkpoint_menu(workspace.stage), load, download, form),
        )

    def _usage(self) -> str | None:
        if (run := self.run) is None:
            return None
        used = words.size(sum(c.nbytes for c in self.workspace.stage.checkpoints))
        budget = words.size(self.workspace.draft.base["checkpoint_bytes"])
        rule = f"Past {budget}, old ones go; the best, the newest and the saved ones stay."
        return f"{run.name} has {used} on disk. {rule}"

    def _load(self) -> None:
        self.workspace.fork(self.workspace.stage.picked or self.workspace.stage.kept_best)

    def _download(self) -> None:
        if run := self.run:
            picked, is_whole = self.workspace.stage.picked, self.format == _STANDING_ALONE
            form: Any = "onnx" if is_whole else self.format
            self.download(partial(run.pack, format=form, at=picked, preprocessing=is_whole))


def heading(workspace: Workspace, can_save: bool, tip: str | None = None) -> Node:
    """With the timeline, and the button that saves."""

    def save() -> None:
        if shown := workspace.stage.shown:
            workspace.say(f"Saved {shown.name} at {place_of(shown, shown.save())}.")

    saving = save if can_save and not workspace.stage.is_watching else None
    saver = button("Save now", saving, "Keep this moment for good", names=["Save"])
    return row(h("b", "Checkpoints", title=tip), timeline(workspace.stage), saver)


def place_of(shown: Shown, checkpoint: wb.Checkpoint) -> str:
    """A watch does not know how far into an epoch it is."""
    if isinstance(shown, wb.Watch) and "epoch" not in checkpoint.metrics:
        return f"step {checkpoint.step:,}"
    return f"epoch {words.epoch(checkpoint.epoch)}"


def timeline(stage: Stage) -> Node:
    """A dot for each checkpoint, or for some of many."""
    run = stage.shown
    if run is None or not stage.checkpoints:
        return h("div.wb-grow.wb-muted", "One is saved after each epoch.")
    stride, best = math.ceil(len(stage.checkpoints) / _MOST_DOTS), run.best
    by = measure_of(run) if isinstance(run, wb.Watch) else "epoch"
    x_of, dotted = attrgetter(by), (*stage.checkpoints[::-stride][::-1], best, stage.picked)
    by_x, focus = {x_of(c): c for c in dotted if c}, stage.picked or stage.checkpoints[-1]
    axis = x_of(run.progress) if isinstance(run, wb.Watch) else last_epoch_shown(run)
    end, describe = max(axis, x_of(stage.checkpoints[-1])) or 1, _describer(run, best)

    def dot(checkpoint: wb.Checkpoint) -> Node:
        told, is_picked = describe(checkpoint), checkpoint == stage.picked
        return button(
            "",
            partial(setattr, stage, "picked", None if is_picked else checkpoint),
            told,
            look="dot"
            + ".wb-best" * (checkpoint == best)
            + ".wb-saved" * (checkpoint.reason == "saved"),
            about=checkpoint.path,
            role="radio",
            aria_label=told,
            aria_checked=str(is_picked).lower(),
            tabindex=0 if x_of(checkpoint) == x_of(focus) else -1,
            style=f"left: {100 * x_of(checkpoint) / end:.2f}%",
        )

    dots = [dot(by_x[x]) for x in sorted(by_x)]
    return h("div.wb-grow.wb-timeline", dots, role="radiogroup", aria_label="Checkpoints")


def checkpoint_menu(stage: Stage) -> Node:
    """Every checkpoint, the newest first. The one that it picks holds for all results."""
    run, checkpoints = stage.shown, stage.checkpoints
    best = run.best if run else None
    listed = checkpoints[-_MOST_WHILE_RUNNING:] if stage.is_running else checkpoints
    by_path = {c.path: c for c in (*listed, best, stage.picked) if c}
    usual = "The best epoch so far" if stage.kept_best else "The run as it now stands"
    options: dict[Any, str] = {None: "The newest" if stage.watch else usual}
    if run:
        describe = _describer(run, best)
        options |= {path: describe(by_path[path]) for path in sorted(by_path, reverse=True)}
    chosen = stage.picked and stage.picked.path
    return menu(
        "Checkpoint",
        options,
        chosen,
        lambda path: setattr(stage, "picked", by_path.get(path)),
        disabled=not checkpoints,
        key="checkpoint",
    )


def _describer(shown: Shown, best: wb.Checkpoint | None) -> Callable[[wb.Checkpoint], str]:
    is_run = isinstance(shown, wb.Run)
    usual = [shown.main_metric, loss_of(shown)] if isinstance(shown, wb.Run) else []

    def describe(checkpoint: wb.Checkpoint) -> str:
        metrics, place = checkpoint.metrics, place_of(shown, checkpoint).capitalize()
        if is_run and checkpoint.epoch != int(checkpoint.epoch):
            place += f", step {checkpoint.step:,}"
        marks = [*["best"] * (checkpoint == best), *filter(None, [_REASONS.get(checkpoint.reason)])]
        place += f" ({', '.join(marks)})" if marks else ""
        scores = [
            f"{words.in_sentence(words.metric_title(title))} {words.score(name, metrics[name])}"
            for name, title in _scores_in(metrics, usual).items()
        ]
        return f"{place}: {', '.join(scores)}" if scores else place

    return describe


def _scores_in(metrics: Mapping[str, float], usual: list[str]) -> dict[str, str]:
    """Which to tell, each with the name to tell it by. Without `usual` ones, any two will do."""
    if not usual:
        names = sorted((n for n in metrics if n != "epoch"), key=lambda n: n.startswith("train_"))
        return {name: name for name in names[:2]}
    split = "val" if "val_loss" in metrics else "train"
    first = f"{split}_{usual[0]}"
    told = {f"{split}_{name}": name for name in usual} | {first: first}
    return {name: title for name, title in told.items() if name in metrics}
