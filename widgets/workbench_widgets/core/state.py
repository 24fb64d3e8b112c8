"""The one state behind a panel: the run on show, the draft, and what can be done about their
difference. It knows no widget."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import workbench as wb
from workbench_widgets.core import library, notebook, origins, settings
from workbench_widgets.core.draft import Draft
from workbench_widgets.core.inputs import Inputs, arguments_with
from workbench_widgets.core.settings import Values
from workbench_widgets.core.stage import Shown, Stage
from workbench_widgets.core.suiting import as_values, seems_auto, usual_network, usual_training
from workbench_widgets.core.tasks import Cancelled, Task, explained
from workbench_widgets.markup import labels, messages


class Message(NamedTuple):
    """What became of the last command. An error about one setting has its `key`."""

    text: str
    is_error: bool = False
    key: str | None = None


class State:
    """With `has_form`, new runs come from the draft, which begins as `presets`; otherwise they
    come from `new_run`, if that is given. `is_hidden` tells which keys a lesson hides.

    `on_news` is called from any thread, with the event if the run has logged one.
    """

    def __init__(
        self,
        presets: Mapping[str, Any] | None = None,
        *,
        has_form: bool = False,
        new_run: Callable[[], wb.Run] | None = None,
        is_hidden: Callable[[str], bool] = lambda key: False,
    ) -> None:
        self.on_news: Callable[[wb.Event | None], None] = lambda event: None
        self.stage = Stage(self._note)
        self.draft, self.inputs = Draft(presets or {}, is_hidden), Inputs(self.notify)
        self.has_form, self.new_run, self.can_steer = has_form, new_run, True
        self.folders, self.adds_folders = [Path("runs").resolve()], True
        self.message: Message | None = None
        self.job: tuple[str, Task] | None = None
        self._entries: list[library.Entry] | None = None
        self._is_steered = False

    @property
    def run(self) -> wb.Run | None:
        return self.stage.run

    @property
    def entries(self) -> list[library.Entry]:
        """The runs and sweeps on disk, as of the last command, cell or change of state."""
        if (entries := self._entries) is None:
            entries = self._entries = library.entries_in(self.folders)
        return entries

    @property
    def is_busy(self) -> bool:
        return self.job is not None and not self.job[1].is_done

    @property
    def can_start(self) -> bool:
        return self.has_form or self.new_run is not None

    @property
    def obstacle(self) -> str | None:
        """Why the run on show cannot train on with the form's values, if it cannot."""
        run, edits = self.run, self.draft.edits
        if run is None or self.stage.is_watching:
            return "Another program is training this run." if run else "There is no run."
        allowed = set(run.changeable if self.can_steer else ())
        if "schedule" in allowed and self.draft.values.get("schedule.cycle_momentum"):
            allowed.discard("momentum")
        elif "schedule" in allowed and run.config["momentum"] is not None:
            allowed.add("momentum")
        if fixed := [key for key in edits if key.partition(".")[0] not in allowed]:
            return f"A change of “{labels.label(min(fixed, key=len))}” needs a new run."
        epochs, reached = self.draft.values["epochs"], run.progress.epoch
        if epochs < reached:
            return f"This run is already past epoch {epochs}."
        is_scored = self.stage.last_epoch.get("epoch") == epochs  # it may halt just before that
        if epochs == reached and is_scored and run.state != "running":
            return "This run has finished. With more epochs it can go on."
        return None

    def differs(self, *heads: str) -> bool:
        """Whether these, or any of their own settings, are not those of a run on show."""
        return self.run is None or any(key.partition(".")[0] in heads for key in self.draft.edits)

    def notify(self) -> None:
        self.on_news(None)

    def say(self, text: str) -> None:
        self.message = Message(text) if text else None

    def expire(self) -> None:
        """Something on disk may have changed."""
        self._entries = None

    @contextlib.contextmanager
    def reporting(self) -> Iterator[None]:
        """Show any error of the block; in a callback it would otherwise vanish."""
        try:
            yield
        except Cancelled:
            self.say("Cancelled.")
        except Exception as error:
            key, text = messages.blamed(explained(error), self.draft.values)
            key = getattr(error, "key", key) or _quoted_in(text, self.draft.values)
            self.message = Message(text, True, key)

    def refresh(self) -> None:
        """Take in what has happened elsewhere: a change to the run, or data that has loaded."""
        if self._is_steered and (run := self.run):
            self._is_steered = False
            self.draft.rebase(origins.settings_of(run))
            self._is_steered |= run is not self.run  # another went on show meanwhile
        if self.has_form:
            self._suit(self.draft.values)

    def after_cell(self) -> None:
        self.draft.catch_up(notebook.renewed)
        self.expire()

    def arguments(self, within: Task | None = None) -> tuple[Values, Values]:
        """The values that a new run gets, and the arguments of `Run` that they come to."""
        self.draft.checked()
        self.inputs.renew(self.draft.for_new_run())
        while True:
            values = self.draft.for_new_run()
            data, trained = self.inputs.wait(values, within)
            if self.asks_auto and (suggestion := self.inputs.suggestion(values)):
                suggestion.result(within)
            self._suit(values)
            if values == self.draft.for_new_run():
                return values, arguments_with(values, data, trained)

    def show(self, run: Shown | None) -> None:
        """Put a run on show, and its settings in the form. For a watch or None, that stays."""
        self._switch(run)
        if isinstance(run, wb.Run):
            base = origins.settings_of(run)
            origins.note(run, base)  # so that it is whole when it comes back on show
            usual = settings.completed({"model": usual_network(run)})
            is_usual = all(base.get(k) == v for k, v in usual.items() if k.startswith("model"))
            is_usual |= seems_auto(run) or base["model"] == settings.FROM_FILE
            self.draft.replace(base, is_usual)

    @property
    def asks_auto(self) -> bool:
        """A run on show has had its say, until other data is chosen or its recipe is left."""
        return self.draft.is_auto and (self.differs("data", "recipe") or self.draft.awaits_auto)

    def _suit(self, values: Values) -> None:
        draft = self.draft
        if self.asks_auto:
            if (task := self.inputs.suggestion(values)) and task.value:
                draft.suggest(as_values(task.value), values)
            return
        if self.differs("data") and (data := self.inputs.data(values).value):
            draft.suggest(usual_training(data), values)
        is_open = (
            draft.follows_data and not draft.is_auto and self.differs("data", "start", "model")
        )
        if is_open and (model := self.inputs.suited_model(draft.values)):
            draft.suggest_model(model)

    def _switch(self, run: Shown | None) -> None:
        self.stage.show(run)
        if run and self.adds_folders and (folder := library.folder_around(run)) not in self.folders:
            self.folders = [*self.folders, folder]
        self.expire()

    def _note(self, event: wb.Event) -> None:
        self._is_steered |= event.kind == "change"
        if event.kind == "state":
            self.expire()
        self.on_news(event)


def _quoted_in(text: str, values: Values) -> str | None:
    """The key of a list of names, such as the frozen layers, one of which `text` quotes."""
    lists = {key: value for key, value in values.items() if isinstance(value, list)}
    return next((key for key in lists for name in lists[key] if f"'{name}'" in text), None)
