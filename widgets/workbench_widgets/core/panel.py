"""A widget that shows views of one workspace."""

import time
import weakref
from collections.abc import Callable
from typing import TypeVar

import ipywidgets as widgets
from IPython.display import display

from workbench_widgets.core import notebook
from workbench_widgets.core.monitor import Monitor
from workbench_widgets.core.screen import Screen
from workbench_widgets.core.stage import given_watches
from workbench_widgets.core.still import Picture, Still
from workbench_widgets.core.tasks import explained
from workbench_widgets.core.view import View, waiting
from workbench_widgets.core.workspace import Workspace
from workbench_widgets.markup.elements import alert, button
from workbench_widgets.markup.nodes import Child, Node, h

V = TypeVar("V", bound=View)

_PING_SECONDS = 5
_WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
_WITHOUT_WIDGETS = (
    "This panel needs a running notebook that shows widgets; `workbench lab` opens one.\n"
    "Without widgets, run.fit() shows a run's progress and run.plot() its curves."
)

_panels: "weakref.WeakSet[Panel]" = weakref.WeakSet()


class Panel(widgets.VBox):  # type: ignore[misc]
    """A subclass makes its views with `_add`, and then calls `_open`. While a watch is on show, its
    `_watch_views` take their place."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._views = workspace, list[View]()
        self._watch_views: list[View] = []
        self._monitor = Monitor(workspace.stage, self._draw, self._follows_others)
        self._screen = Screen(self._perform, self._monitor.pace.seen)
        self._still: Still | None = None
        self._pinged_at = 0.0
        self.children = (self._screen,)

    def close(self) -> None:
        """Take the panel out of the notebook."""
        if "_screen" in vars(self):  # a failed constructor is closed too
            _panels.discard(self)
            self._monitor.close()
            self._workspace.stage.detach()
            for widget in (self._screen.layout, self._screen, self.layout):
                widget.close()
            self._still = None
        super().close()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"  # the default would put the whole tree in the notebook

    def _new(self, kind: type[V]) -> V:
        return kind(self._workspace, self._screen, self._monitor.pace)

    def _add(self, kind: type[V]) -> V:
        self._views.append(view := self._new(kind))
        return view

    def _open(self) -> None:
        self._workspace.on_news = self._monitor.note
        self._monitor.redraw()
        self._screen.send_state("page")
        _panels.add(self)

    def _shown(self) -> list[View]:
        return self._watch_views if self._workspace.stage.watch else self._views

    def _content(self) -> Child:
        views = [view.drawn() for view in self._shown()]
        return views, self._notices()

    def _notices(self) -> Child:
        """What is going on in the background, and what became of the last command."""
        workspace = self._workspace
        is_told = not workspace.is_busy or any(view.shows_job for view in self._shown())
        job = None if is_told or workspace.job is None else waiting(*workspace.job)
        if (message := workspace.message) is None or self._is_beside_field(message.key):
            return job
        look, role = ("error", "alert") if message.is_error else ("message", "status")
        dismiss = button("×", lambda: workspace.say(""), look="icon", aria_label="Dismiss this")
        return job, h(f"div.wb-{look}.wb-row", h("span.wb-grow", message.text, role=role), dismiss)

    def _is_beside_field(self, key: str | None) -> bool:
        return any(key in view.told_keys for view in self._shown())

    def _is_hidden(self, node: Node) -> bool:
        return False

    def _picture(self) -> Picture | None:
        return next(filter(None, (view.picture() for view in self._shown())), None)

    def _ipython_display_(self) -> None:
        # Spelled out, as ipywidgets 7, which Colab has, cannot give it.
        view = {"version_major": 2, "version_minor": 0, "model_id": self.model_id}
        shown = {_WIDGET_VIEW: view, "text/plain": f"{self!r}\n{_WITHOUT_WIDGETS}"}
        display(shown, raw=True)  # type: ignore[no-untyped-call]
        if self._picture():
            self._screen.bring_plotly()
            self.add_class("wb-pictured")
            self._still = self._still or Still(
                lambda: self._picture() or Picture([], ""), self._screen.send
            )
            self._still.display()

    def _perform(self, action: Callable[[], object]) -> None:
        workspace = self._workspace
        workspace.say("")
        with workspace.reporting():
            workspace.refresh()
            action()
        workspace.expire()
        self._monitor.pace.seen()
        self._monitor.redraw()

    def _follows_others(self) -> bool:
        return any(view.follows_others for view in self._shown())

    def _draw(self) -> None:
        stage, screen = self._workspace.stage, self._screen
        with self._workspace.reporting():
            self._workspace.refresh()
        turn = stage.turn
        try:
            content = self._content()
        except Exception as error:  # or the writer would end, and leave the panel as it was
            content = alert(explained(error))
        downloads = [
            h(
                "div",
                download={"id": id, "page": page, "name": path.name, "size": size},
            )
            for id, (path, size, page) in screen.transfers.downloads.items()
        ]
        is_live = stage.is_running or stage.is_watching or self._follows_others()
        look = f"div.wb-panel.wb-{type(self).__name__.lower()}"
        shelf = h("div", downloads, hidden=True)
        tree = h(look, content, shelf, data_live=is_live, data_polled=notebook.is_colab())
        screen.show(tree, turn, self._is_hidden)
        if self._still:
            with self._workspace.reporting():
                self._still.update(is_live)
        if is_live and time.monotonic() - self._pinged_at > _PING_SECONDS:
            self._pinged_at = time.monotonic()
            screen.ping()


def _catch_up(error: BaseException | None = None) -> None:
    for watch in given_watches():
        watch.leave(error)  # if its loop was in that cell, it is over
    for panel in list(_panels):
        panel._workspace.after_cell()
        panel._monitor.redraw()


notebook.after_each_cell(_catch_up)
