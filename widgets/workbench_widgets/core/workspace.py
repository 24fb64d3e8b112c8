"""The commands that act on a panel's state."""

import contextlib
from collections.abc import Callable
from pathlib import Path

import workbench as wb
from workbench_widgets.core import origins, settings
from workbench_widgets.core.inputs import check_can_train
from workbench_widgets.core.stage import Shown, active_runs, given_watches
from workbench_widgets.core.state import Message, State
from workbench_widgets.core.tasks import Task
from workbench_widgets.markup import messages, words


class Workspace(State):
    """A command may wait for the run. One that may take long becomes the `job`."""

    def work(self, doing: str, job: Callable[[Task], object]) -> None:
        """Carry out a slow command in the background."""

        def reported(task: Task) -> None:
            with self.reporting():
                job(task)
            if task.cautions and self.message is None:
                self.say(messages.reworded("\n".join(dict.fromkeys(task.cautions))))
            self.expire()

        if not self.is_busy:
            self.job = doing, Task(reported, self.notify)

    def take_over(self, other: "Workspace") -> None:
        """Its run goes on as it is."""
        self.show(other.stage.release())
        self.stage.claim()

    def open(self, folder: Path | None, goes_on: bool = False) -> None:
        """Put the run in that folder on show, or with None no run."""

        def open(task: Task) -> None:
            self.open_now(folder, task)
            if goes_on:
                self.apply().start()

        self.work("Opening", open)

    def open_now(self, folder: Path | None, task: Task) -> None:
        before, was_running = self.stage.shown, self.run and self.stage.is_running
        with wb.cautions() as damage:
            run = self.opened(folder) if folder else None
        task.check()
        if run is not before:
            self.show(run)
        if damage:
            self.message = Message("\n".join(damage), is_error=True)
        elif before and was_running and run is not before:
            self.say(f"{before.name} is stopped, with a checkpoint, so that none trains unseen.")

    def opened(self, folder: Path) -> Shown:
        """The run in that folder: the very one, if this kernel's panels have it."""
        for run in (self.stage.shown, active_runs().get(folder), *given_watches()):
            if run is not None and run.dir == folder:
                with contextlib.suppress(wb.RunError):  # another run may have taken its place
                    run.refresh()
                    return run
        is_watched = any(i.is_watched and i.dir == folder for i in wb.list_runs(folder.parent))
        return wb.Watch.open(folder) if is_watched else origins.opened(folder)

    def rename(self, folder: Path, name: str) -> None:
        others = (entry for entry in self.entries if entry.info and entry.dir != folder)
        name = " ".join(name.split())
        if (name or folder.name) in {e.info.name for e in others if e.dir.parent == folder.parent}:
            raise ValueError(f"Another run is called {name or folder.name}.")
        self.opened(folder).rename(name)

    def delete(self, folder: Path) -> None:
        run = self.opened(folder)
        name = run.name
        run.delete()
        if run is self.stage.shown:
            self.show(None)
        self.say(f"{name} is deleted.")

    def start_new(self, train: Callable[[wb.Run], None] = wb.Run.start) -> None:
        def start(task: Task) -> None:
            if self.new_run is not None:
                self.show(run := self.new_run())
            else:
                values, arguments = self.arguments(task)
                shown = self.draft.values
                origins.note(run := wb.Run(**arguments), values)
                self._switch(run)
                self.draft.rebase(origins.settings_of(run), edited_since=shown)
                self.draft.commit()
            task.check()
            train(run)

        self.work("Starting", start)

    def apply(self) -> wb.Run:
        """Give the run on show the form's values."""
        self.draft.checked()
        if obstacle := self.obstacle:
            raise ValueError(obstacle)
        run, values = self._trainable(), self.draft.values
        check_can_train(run)  # before anything is changed
        changed = {key.partition(".")[0] for key in self.draft.edits}
        if "epochs" in changed and values.get("schedule.max_update", 0) is None:
            changed.add("schedule")  # its length follows the epochs
        if changed:
            given = settings.run_arguments(values)
            given |= {key: settings.in_effect(key, values) for key in settings.SHORTCUTS.values()}
            run.set(**{key: value for key, value in given.items() if key in changed})
            self.draft.rebase(origins.settings_of(run), edited_since=values)
            self.draft.commit()
        return run

    def train_on(self, more_epochs: int) -> None:
        """With a schedule that lasts to the new end. New runs keep a lesson's hidden epochs."""
        run = self._trainable()
        check_can_train(run)
        schedule = run.arguments["schedule"] or {}
        longer = {"schedule": schedule | {"max_update": None}} if "max_update" in schedule else {}
        run.set(epochs=run.progress.epochs + more_epochs, **longer)
        run.start()

    def fork(self, checkpoint: wb.Checkpoint | None) -> None:
        """From a checkpoint, or with None from the run as it now stands. The form keeps its edits,
        as they are likely what the user went back for."""
        parent = self._trainable()
        is_ahead = parent.progress.step > parent.checkpoints[-1].step
        if checkpoint is None and is_ahead and not self.stage.is_watching:
            checkpoint = parent.save()
        fork = self._adopted(parent.fork(checkpoint))
        self._switch(fork)
        self.draft.rebase(origins.settings_of(fork))
        place = f"epoch {words.epoch(fork.progress.epoch)} of {parent.name}"
        self.say(f"{fork.name} stands at {place}, which is kept as it was.")

    def retrain(self) -> None:
        """From the first step, in a fork that has the run's corrections."""
        parent = self._trainable()
        corrections = {name: parent.config[name] for name in settings.CORRECTIONS}
        self.show(fork := self._adopted(parent.fork(0, **corrections)))
        self.say(f"{fork.name} learns anew, with the corrections. {parent.name} is kept.")
        fork.start()

    def recover(self) -> None:
        parent = self._trainable()
        fork = self._adopted(parent.recover())
        self.show(fork)
        self.say(
            f"{fork.name} goes on from epoch {words.epoch(fork.progress.epoch)} with the learning "
            f"rate {words.value(fork.config['lr'])}. {parent.name} is kept."
        )
        fork.start()

    def recalibrate(self) -> None:
        def recalibrate(_: Task) -> None:
            run = self._trainable()
            epoch = words.epoch(run.recalibrate_batchnorm().epoch)
            self.say(f"{run.name} is recalibrated at epoch {epoch}, and scored anew.")

        self.work("Measuring BatchNorm's statistics", recalibrate)

    def find_data(self) -> None:
        """Look among the notebook's variables for data that the run on show has lost."""
        self.work("Looking for the data", lambda _: self.run and self._trainable())

    def _adopted(self, fork: wb.Run) -> wb.Run:
        """A fork of the run on show has that run's epochs, but the schedule of its checkpoint. One
        that then ended with an earlier last epoch is stretched, or it would run out."""
        origins.note(fork, self.draft.base)
        schedule, progress = fork.arguments["schedule"] or {}, fork.progress
        length = schedule.get("max_update")
        is_outdated = length != self.draft.base.get("schedule.max_update")
        if length and is_outdated and length % (progress.steps // progress.epochs) == 0:
            fork.set(schedule=schedule | {"max_update": None})
        return fork

    def _trainable(self) -> wb.Run:
        if (run := self.run) is None:
            raise ValueError("There is no run on show.")
        if (whole := origins.with_data(run)) is not run:
            self._switch(whole)
            self.draft.rebase(origins.settings_of(whole))
        return whole
