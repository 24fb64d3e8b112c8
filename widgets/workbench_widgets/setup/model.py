"""Choosing a network, and a trained one to start from."""

from pathlib import Path
from typing import Any

import workbench as wb
from workbench_widgets.charts.diagram import diagram
from workbench_widgets.core import notebook, settings
from workbench_widgets.core.inputs import arguments_with
from workbench_widgets.core.settings import AUTO, FROM_FILE, Held
from workbench_widgets.core.suiting import usual_network
from workbench_widgets.core.tasks import Cancelled, Latest, Task, explained
from workbench_widgets.core.view import waiting
from workbench_widgets.forms.fields import YES_OR_NO, Form, grid, group
from workbench_widgets.forms.section import Section
from workbench_widgets.markup import messages, words
from workbench_widgets.markup.elements import (
    alert,
    button,
    muted,
    notes,
    row,
    table,
    tick_box,
    upload,
)
from workbench_widgets.markup.nodes import Child, h
from workbench_widgets.setup import builder
from workbench_widgets.setup.data import shown_data

_SHAPING = "model", "loader", "loss", "new_head", "start"
_QUESTIONS = "shape", "resize", "mean", "std", "scale"
_FREEZE = "Freeze loaded layers"


class ModelSection(Section):
    title = "Model"

    def set_up(self) -> None:
        self._summaries = Latest(self.workspace.notify)

    def main(self, form: Form) -> Child:
        start = self._start(form)
        if start and start.error and not isinstance(start.error, Cancelled):
            form.errors["start"] = messages.reworded(explained(start.error), _start_keys())
        task = self._suggestion(form)
        is_chosen = form.draft.is_auto and (task.value if task else not self.workspace.asks_auto)
        chosen = form.values.get("start") or form.values["model"]
        options: dict[Any, str] = {AUTO: f"auto: {chosen}" if is_chosen else AUTO}
        options |= {name: name for name in wb.catalog("network")}
        options |= {held: held.name for held in notebook.networks()}
        has_network = start and start.value and start.value.symbol is not None
        options |= {FROM_FILE: FROM_FILE} if has_network else {}
        return grid(form.field("model", options, is_titled=True))

    def overview(self, form: Form) -> Child:
        if (task := self._suggestion(form)) is None:
            run = self.run if self._is_runs_own() else None
            return muted(run.choice) if run and run.choice else None, self._network(form)
        if not task.is_done:
            return waiting("Choosing a network", task)
        if task.error:
            again = button(
                "Try again", self.workspace.inputs.suggestions.forget, look="small", about="auto"
            )
            return alert(messages.reworded(explained(task.error))), row(again)
        what = muted(task.value.choice.rpartition(". ")[0] + ".")  # the fields tell the rest
        return what, notes(task.cautions, are_cautions=True), self._network(form)

    def _suggestion(self, form: Form) -> Task | None:
        return self.workspace.inputs.suggestion(form.values) if self.workspace.asks_auto else None

    def _network(self, form: Form) -> Child:
        start, task = self._start(form), self._summary(form)
        if start and not start.is_done:
            return waiting("Reading the trained model", start)
        if start and isinstance(start.error, Cancelled):
            again = button("Try again", self.workspace.inputs.starts.forget, look="small")
            return row(muted("The trained model was not fetched."), again)
        if task is None or not task.is_done:
            return h("div.wb-network")
        if task.error:
            text = messages.reworded(explained(task.error), form.values)
            is_told = self.workspace.message and self.workspace.message.text == text
            return None if is_told else alert(text), self._offer(form)
        return h("div.wb-network", diagram(task.value))

    def aside(self, form: Form) -> Child:
        layers = task.value if (task := self._summary(form)) else None
        return layers and muted(words.counted(sum(x.parameters for x in layers), "parameter"))

    def details(self, form: Form) -> Child:
        task = self._summary(form)
        layers = task.value if task and task.value else []
        is_building = form.values["model"] == builder.NETWORK
        was_folded, form.is_folded = form.is_folded, form.is_folded and not is_building
        rows = builder.builder(form, layers) if is_building else None
        form.is_folded = was_folded
        own = form.settings_of("model", but=["layers"] * is_building)
        return (
            rows,
            grid(own, form.field("frozen"), form.choice("recipe", "none")),
            self._start_fields(form),
            _layer_table(layers) if self.is_open and layers else None,
        )

    def _offer(self, form: Form) -> Child:
        """Of the network that suits the data, in place of one that does not."""
        usual = usual_network(shown_data(self.workspace).value)
        if usual == form.values["model"] or form.values.get("start") or "model" not in form.drawn:
            return None
        return row(button(f"Use {usual}", lambda: form.draft.edit("model", usual), look="small"))

    def _start_fields(self, form: Form) -> Child:
        hint = "a file, or timm/resnet18.a1_in1k"
        path = form.field("start", placeholder=hint, is_wide=True)
        source = grid(path), path and row(upload("Upload files", "trained model", self._take))
        if not form.values.get("start"):
            return source
        # Whatever the file lacks is asked for beside its error.
        was_folded, form.is_folded = form.is_folded, form.is_folded and "start" not in form.errors
        known = [form.field(key, placeholder="from the file") for key in _start_keys()]
        form.is_folded = was_folded
        freeze = self._freeze(form) if form.shows("frozen", _FREEZE.lower()) else None
        return (
            source,
            grid(form.field("new_head", YES_OR_NO), freeze),
            group("What the file may lack", grid(known)),
        )

    def _freeze(self, form: Form) -> Child:
        others = [name for name in form.values["frozen"] if name != "loaded"]
        tick = tick_box(
            _FREEZE,
            "loaded" in form.values["frozen"],
            lambda is_ticked: form.draft.edit("frozen", others + ["loaded"] * is_ticked),
        )
        tip = "Only the new layers learn, which suits few samples."
        return h("label.wb-field", h("span.wb-label", _FREEZE), tick, title=tip)

    def _take(self, path: Path) -> None:
        self.workspace.draft.edit("start", str(path))

    def _is_runs_own(self) -> bool:
        return not self.workspace.differs("data", *_SHAPING)

    def _start(self, form: Form) -> Task | None:
        """A run on show has its own network, so its starting file is not fetched for a look."""
        return None if self._is_runs_own() else self.workspace.inputs.start(form.values)

    def _summary(self, form: Form) -> Task | None:
        values, run, start = form.values, self.run, self._start(form)
        data, trained = shown_data(self.workspace).value, start and start.value
        is_own = run is not None and self._is_runs_own()
        if data and len(data.shape) == 3 and not is_own:  # a run's photos have its network's size
            anew = self.workspace.inputs.data(values)
            data = data if anew.error else anew.value
        if data is None or (start and not trained):
            return None

        def summarize(_: Task) -> Any:
            if run and is_own:
                loss = run.arguments["loss"] or run.config["loss"]  # only the first has a function
                return wb.summary(run.symbol, data, loader=run.config["loader"], loss=loss)
            given = arguments_with(values, data, trained)
            return wb.summary(**{k: given[k] for k in ("data", "params", *_SHAPING) if k in given})

        shaping = {key: value for key, value in values.items() if key.partition(".")[0] in _SHAPING}
        entry = settings.entries(values).get("model")
        definition = Held("", entry and entry.settings)  # another, once a cell registers it anew
        return self._summaries.get((data, trained, shaping, definition, is_own and run), summarize)


def _start_keys() -> list[str]:
    return [f"start.{name}" for name in _QUESTIONS]


def _layer_table(layers: Any) -> Child:
    rows = [((x.name, muted(x.operator)), words.shape(x.shape), x.parameters) for x in layers]
    report = notes(str(layers.transfer).splitlines() if layers.transfer else ())
    return report, table(("Layer", "Output", "Parameters"), rows)
