"""What all parts of a panel share."""

import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import workbench as wb
from workbench_widgets.core.pace import Pace
from workbench_widgets.core.screen import Screen
from workbench_widgets.core.still import Picture
from workbench_widgets.core.tasks import Latest, Task, explained
from workbench_widgets.core.workspace import Workspace
from workbench_widgets.markup import messages, words
from workbench_widgets.markup.elements import alert, bar, button, muted, row
from workbench_widgets.markup.nodes import Child, Node, h

_LEAST_REST_SECONDS = 1


class View:
    """A part of a panel. It keeps only what is about looking, such as which menu item is chosen."""

    follows_others = False  # whether it shows what other processes are writing
    shows_job = False  # whether it tells what the workspace is doing in the background
    has_run_menu = False  # whether it names the run by a menu of them all, if it names it
    told_keys: Collection[str] = ()  # the settings whose errors it last showed

    def __init__(self, workspace: Workspace, screen: Screen, pace: Pace) -> None:
        self.workspace, self.screen, self.pace = workspace, screen, pace
        self.set_up()

    def set_up(self) -> None:
        """Give it its first state."""

    @property
    def run(self) -> wb.Run | None:
        return self.workspace.run

    def draw(self) -> Child:
        """It only reads the workspace, and never waits."""
        raise NotImplementedError

    def drawn(self) -> Node:
        try:
            return h("div.wb-contents", self.draw())
        except Exception as error:  # one broken view leaves the others usable
            return h("div.wb-contents", alert(explained(error)))

    def picture(self) -> Picture | None:
        """Its charts, if a saved notebook should have them."""
        return None

    def setter(self, name: str) -> Callable[[Any], None]:
        return lambda value: setattr(self, name, value)

    def download(self, write: Callable[[Path], Path]) -> None:
        """`write` puts a file into the folder that it is given, and returns its path."""
        transfers, page = self.screen.transfers, self.screen.clicked_page

        def prepare(task: Task) -> None:
            path = write(transfers.fresh_folder())
            task.check()
            transfers.offer(path, page)

        self.workspace.work("Preparing the download", prepare)

    def download_text(self, name: str, text: Callable[[], str], encoding: str = "utf-8") -> None:
        def write(folder: Path) -> Path:
            (folder / name).write_bytes(text().encode(encoding))
            return folder / name

        self.download(write)


class Measurement:
    """A result that takes computing. While the run trains, the last one stays on show, and the
    next waits for `rest` times as long as that took."""

    def __init__(self, view: View, rest: float = 10) -> None:
        self._view, self._rest, self._latest = view, rest, Latest(self._notify)
        self._subject: object = None
        self._task: Task | None = None
        self._shown: Task | None = None
        self._asked_at = 0.0

    def get(self, subject: object, moment: object, measure: Callable[[], Any]) -> Task:
        """Another `subject` clears the result at once, and another `moment` renews it."""
        stage, task = self._view.workspace.stage, self._task
        if subject != self._subject:
            self._subject, self._shown, task = subject, None, None
        if task and task.is_done:
            self._shown = task
        is_training = stage.is_running or stage.is_watching
        if task is None or (task.is_done and not (is_training and self._is_resting(task))):
            self._task = self._latest.get((subject, moment), lambda _: measure())
            self._asked_at = self._asked_at if self._task is task else time.monotonic()
        return self._shown or self._task  # type: ignore[return-value]

    def _notify(self) -> None:
        """While the run trains, a renewed result waits for the next frame."""
        if self._shown is None or not self._view.workspace.stage.is_running:
            self._view.workspace.notify()

    def _is_resting(self, task: Task) -> bool:
        rest = max(_LEAST_REST_SECONDS, (1 + self._rest) * task.seconds)
        return time.monotonic() - self._asked_at < rest or not self._view.pace.is_watched


def moment_of(workspace: Workspace) -> object:
    """What changes whenever the weights that the results are for do."""
    stage = workspace.stage
    return stage.picked or (stage.run and stage.run.progress.step, stage.checkpoints[-1:])


def source_of(run: wb.Run, epoch: float) -> str:
    """What a result calls the state that it came from."""
    return f"{run.name} at epoch {words.epoch(epoch)}"


def waiting(doing: str, task: Task, can_cancel: bool = True) -> Child:
    """A line with a task's progress."""
    what, done, total = task.progress or ("", 0, None)
    if what == "photos":
        doing = f"Reading photos: {done:,} of {total:,}"
    elif what:
        whole = f" of {words.size(total)}" if total else ""
        doing = f"Fetching {what}: {words.size(done)}{whole}"
    status = h("div.wb-grow", muted(f"{doing}…"), bar(done / total if total else None, doing))
    cancel = button("Cancel", task.cancel, look="small", about=id(task)) if can_cancel else None
    return h("div.wb-waiting", row(status, cancel))


def outcome(task: Task, doing: str, show: Callable[[Any], Child] = lambda value: value) -> Child:
    """A task's value as `show` draws it, or else its progress or its error."""
    if not task.is_done:
        return waiting(doing, task, can_cancel=False)
    return alert(messages.reworded(explained(task.error))) if task.error else show(task.value)
