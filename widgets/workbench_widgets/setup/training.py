"""Choosing how to train, and what counts as good."""

import contextlib
from collections.abc import Callable
from typing import Any

import workbench as wb
from workbench_widgets.forms.fields import Form, grid, group
from workbench_widgets.forms.section import Section
from workbench_widgets.markup import texts, words
from workbench_widgets.markup.elements import button, labelled, row, tick_box
from workbench_widgets.markup.nodes import Child, Node, h
from workbench_widgets.setup.data import shown_data

_ALWAYS_COUNTED = "accuracy", "logloss", "mse", "mae", "rmse", "r2", "perplexity"
_FOR_CLASSES = "top_k_accuracy", "balanced_accuracy", "f1", "iou", "roc_auc"
_MAIN = {"tags": "f1", "overlays": "iou"}  # which those tasks always count
_SET_BY_THE_RUN = "average", "positive", "threshold"


class HyperparameterSection(Section):
    """`find_rate` begins a search for the learning rate."""

    title, unfolds_with = "Training", "More"
    find_rate: Callable[[], None] | None = None

    def main(self, form: Form) -> Child:
        return grid(
            form.choice("optimizer"),
            self._rate(form),
            form.field("batch_size"),
            form.field("epochs"),
        )

    def details(self, form: Form) -> Child:
        initializer = form.choice("initializer"), form.settings_of("initializer")
        optimizer = self._steps(form), form.field("wd_on"), form.settings_of("optimizer")
        return (
            group("Over time", grid(self._over_time(form))),
            group("Optimizer", grid(optimizer)),
            group("First weights", grid(initializer, form.field("seed"))),
            group("Hardware", grid(self._hardware(form))),
            self._recalibration(),
        )

    def _recalibration(self) -> Child:
        run, workspace = self.run, self.workspace
        if not (self.is_open and run and _has_batch_norm(run)):
            return None
        call = None if workspace.is_busy or workspace.stage.is_watching else workspace.recalibrate
        tip = "Measure BatchNorm's statistics anew on all the training data"
        return row(button("Recalibrate", call, tip, names=["Steer"]))

    def _rate(self, form: Form) -> Node | None:
        if "lr" not in form.known:
            return None
        name = form.values["optimizer"]
        reason = "adadelta sizes its own steps." if name == "adadelta" else ""
        tip = "Try rising rates on a copy, and suggest one"
        find = button("Find", self.find_rate, tip, look="link", names=["Steer"])
        return form.field(
            "lr", cannot_count=reason, beside=find if self.find_rate and not reason else None
        )

    def _steps(self, form: Form) -> Child:
        is_cycled = form.values.get("schedule.cycle_momentum")
        reasons = {"momentum": "The schedule sets it." if is_cycled else ""}
        keys = [
            key for key in ("momentum", "wd", "clip_gradient", "clip_norm") if key in form.known
        ]
        return [form.field(key, cannot_count=reasons.get(key, "")) for key in keys]

    def _over_time(self, form: Form) -> Child:
        has_length = "schedule.max_update" in form.known
        return (
            form.choice("schedule", "none"),
            form.field("patience"),
            form.field("keep_best"),
            form.field("schedule.max_update", placeholder="all epochs") if has_length else None,
            form.settings_of("schedule", but=["max_update"]),
        )

    def _hardware(self, form: Form) -> Child:
        gpus = [str(wb.gpu(number)) for number in range(wb.num_gpus())]
        devices = {name: name for name in ("all", "cpu(0)", *gpus)}
        automatic = {"auto": f"auto: {wb.auto_device().device}"} if form.shows("device") else {}
        return (
            form.field("device", automatic | devices),
            form.field("sub_batches"),
            form.field("precision"),
            form.field("tf32", cannot_count="" if gpus else "It needs a GPU."),
        )


class ScoringSection(Section):
    title = "Scoring"

    def main(self, form: Form) -> Child:
        return scoring_fields(form)


class TrainingSection(HyperparameterSection):
    def details(self, form: Form) -> Child:
        return super().details(form), group("Scoring", scoring_fields(form))


class SteeringSection(HyperparameterSection):
    """Only what can change in a run that is under way."""

    def main(self, form: Form) -> Child:
        return grid(self._rate(form), form.field("epochs"), self._steps(form), form.field("frozen"))

    def details(self, form: Form) -> Child:
        return grid(self._over_time(form), self._hardware(form)), self._recalibration()


def _has_batch_norm(run: wb.Run) -> bool:
    with contextlib.suppress(wb.RunError):  # the network's code may be missing
        return bool(run.symbol.list_auxiliary_states())
    return False


def scoring_fields(form: Form) -> Node | None:
    data = shown_data(form.workspace).value
    classes: list[str] = data.classes if data else []
    without = "It needs classes." if data and not classes else ""
    has_tags, has_many = bool(data and data.tags), bool(classes and data.train.labels.ndim > 1)
    usual: dict[Any, str] = {None: "auto"}
    weights: dict[Any, str] = {None: "none", "balanced": "balanced"}
    left_out = _ALWAYS_COUNTED + (_FOR_CLASSES if without and not has_tags else ())
    left_out += tuple(_MAIN[kind] for kind in (data.pictures if data else ()) if kind in _MAIN)
    return grid(
        form.choice("loss", "auto", is_wide=True),
        form.field("reduction"),
        form.field(
            "class_weights",
            weights,
            cannot_count="It needs one class for each sample." if has_many else without,
        ),
        form.field(
            "positive",
            usual | {name: texts.character(name) for name in classes},
            cannot_count=without,
        ),
        form.field(
            "threshold",
            placeholder="0.5",
            cannot_count="It needs two classes."
            if data and len(classes) != 2 and not has_tags
            else "",
        ),
        _metrics(form, left_out),
    )


def _metrics(form: Form, left_out: tuple[str, ...]) -> Child:
    """A tick for each further metric, with the settings of those that are ticked."""
    ticked, entries = form.values["metrics"], wb.catalog("metric")

    def tick(name: str) -> Node:
        def change(is_ticked: bool) -> None:
            others = [other for other in form.draft.values["metrics"] if other != name]
            form.draft.edit("metrics", others + [name] * is_ticked)

        title, entry = words.metric_title(name), entries.get(name)
        box = tick_box(title, name in ticked, change, aria_description=entry and entry.summary)
        look = ".wb-tick" + ".wb-edited" * (
            (name in ticked) != (name in form.draft.base["metrics"]) and bool(form.edits)
        )
        return h("div.wb-contents", labelled(title, box, look), title=entry and entry.summary)

    names = dict.fromkeys([*(name for name in entries if name not in left_out), *ticked])
    ticks = [tick(name) for name in names if form.shows("metrics", name.replace("_", " "))]
    return ticks, [form.settings_of(f"metrics.{name}", _SET_BY_THE_RUN) for name in ticked]
