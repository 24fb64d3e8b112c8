"""Checkpoints on a timeline: choose, save, load and download."""

import math
from functools import partial
from typing import Any

import workbench as wb
from workbench_widgets.charts.curves import last_epoch_shown, loss_of
from workbench_widgets.core.stage import Stage
from workbench_widgets.core.view import View
from workbench_widgets.markup import words
from workbench_widgets.markup.elements import button, menu, row
from workbench_widgets.markup.nodes import Child, Node, h

_FORMATS = {"run": "whole run", "safetensors": "safetensors", "onnx": "ONNX", "mxnet": "MXNet"}
_REASONS = {"saved": "saved", "recalibrated": "recalibrated", "start": "untrained"}
_MOST_DOTS, _MOST_WHILE_RUNNING = 40, 20


class Checkpoints(View):
    format: Any = "run"

    def draw(self) -> Child:
        workspace, run = self.workspace, self.run
        chosen = workspace.stage.picked or next(reversed(workspace.stage.checkpoints), None)
        is_free = run is not None and not workspace.is_busy
        can_write = is_free and not workspace.stage.is_watching
        about = workspace.stage.picked and workspace.stage.picked.path
        save = button(
            "Save now",
            self._save if can_write else None,
            "Keep this moment for good",
            names=["Save"],
        )
        load = button(
            "Load as new run",
            partial(self._load, workspace.stage.picked) if chosen and is_free else None,
            "Go back to this checkpoint in a fork. This run is kept.",
            about=about,
            names=["Load"],
        )
        download = button(
            "Download",
            partial(self._download, workspace.stage.picked) if chosen and is_free else None,
            "One file, which “Start from” loads again",
            about=about,
        )
        form = menu(
            "Format", _FORMATS, self.format, self.setter("format"), names=["Format", "Download"]
        )
        return h(
            "div.wb-checkpoints",
            row(h("b", "Checkpoints", title=self._usage()), timeline(workspace.stage), save),
            row(checkpoint_menu(workspace.stage), load, download, form),
        )

    def _usage(self) -> str | None:
        if (run := self.run) is None:
            return None
        used = words.size(sum(c.nbytes for c in self.workspace.stage.checkpoints))
        budget = words.size(self.workspace.draft.base["checkpoint_bytes"])
        rule = f"Past {budget}, old ones go; the best, the newest and the saved ones stay."
        return f"{run.name} has {used} on disk. {rule}"

    def _save(self) -> None:
        if run := self.run:
            self.workspace.say(f"Saved {run.name} at epoch {words.epoch(run.save().epoch)}.")

    def _load(self, picked: wb.Checkpoint | None) -> None:
        self.workspace.fork(picked)

    def _download(self, picked: wb.Checkpoint | None) -> None:
        if run := self.run:
            self.download(partial(run.pack, format=self.format, at=picked))


def timeline(stage: Stage) -> Node:
    """A dot for each checkpoint, or for some of many."""
    run = stage.run
    if run is None or not stage.checkpoints:
        return h("div.wb-grow.wb-muted", "One is saved after each epoch.")
    stride, best = math.ceil(len(stage.checkpoints) / _MOST_DOTS), run.best
    by_step = {c.step: c for c in (*stage.checkpoints[::-stride][::-1], best, stage.picked) if c}
    focus = stage.picked or stage.checkpoints[-1]
    end, scores = max(last_epoch_shown(run), stage.checkpoints[-1].epoch), _scores_of(run)

    def dot(checkpoint: wb.Checkpoint) -> Node:
        told, is_picked = _described(checkpoint, scores, best), checkpoint == stage.picked
        return button(
            "",
            partial(setattr, stage, "picked", None if is_picked else checkpoint),
            told,
            look="dot" + ".wb-best" * (checkpoint == best),
            about=checkpoint.path,
            role="radio",
            aria_label=told,
            aria_checked=str(is_picked).lower(),
            tabindex=0 if checkpoint.step == focus.step else -1,
            style=f"left: {100 * checkpoint.epoch / end:.2f}%",
        )

    dots = [dot(by_step[step]) for step in sorted(by_step)]
    return h("div.wb-grow.wb-timeline", dots, role="radiogroup", aria_label="Checkpoints")


def checkpoint_menu(stage: Stage) -> Node:
    """Every checkpoint, the newest first. The one that it picks holds for all results."""
    run, checkpoints = stage.run, stage.checkpoints
    best = run.best if run else None
    listed = checkpoints[-_MOST_WHILE_RUNNING:] if stage.is_running else checkpoints
    by_path = {c.path: c for c in (*listed, best, stage.picked) if c}
    options: dict[Any, str] = {None: "The run as it now stands"}
    if run:
        scores = _scores_of(run)
        options |= {p: _described(by_path[p], scores, best) for p in sorted(by_path, reverse=True)}
    chosen = stage.picked and stage.picked.path
    return menu(
        "Checkpoint",
        options,
        chosen,
        lambda path: setattr(stage, "picked", by_path.get(path)),
        disabled=not checkpoints,
        key="checkpoint",
    )


def _scores_of(run: wb.Run) -> list[str]:
    return list(dict.fromkeys([run.main_metric, loss_of(run)]))


def _described(checkpoint: wb.Checkpoint, names: list[str], best: wb.Checkpoint | None) -> str:
    metrics = checkpoint.metrics
    split = "val" if "val_loss" in metrics else "train"
    scores = [
        f"{words.in_sentence(words.metric_title(name if rank else f'{split}_{name}'))} "
        + words.score(name, metrics[f"{split}_{name}"])
        for rank, name in enumerate(names)
        if f"{split}_{name}" in metrics
    ]
    marks = [*["best"] * (checkpoint == best), *filter(None, [_REASONS.get(checkpoint.reason)])]
    is_whole = checkpoint.epoch == int(checkpoint.epoch)
    place = f"Epoch {words.epoch(checkpoint.epoch)}" + (
        "" if is_whole else f", step {checkpoint.step:,}"
    )
    place += f" ({', '.join(marks)})" if marks else ""
    return f"{place}: {', '.join(scores)}" if scores else place
