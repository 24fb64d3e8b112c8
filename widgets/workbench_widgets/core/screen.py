"""The one widget that shows a panel's tree in a browser, and hears what the user does there."""

import functools
import gzip
import importlib.resources
import threading
import uuid
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import anywidget
import traitlets

from workbench_widgets.core.transfers import Transfers
from workbench_widgets.markup.nodes import Action, Encoded, Node, differences

Message = Mapping[str, Any]

open_screens: set[str] = set()
"""The ids of their comms."""


def _static(*names: str) -> str:
    folder = importlib.resources.files("workbench_widgets") / "static"
    return "".join((folder / name).read_text(encoding="utf-8") for name in names)


class Screen(anywidget.AnyWidget):
    """Only the parts that differ are sent. A page that has missed some asks for the whole.

    `perform` is given each action of the user's, to call. `on_seen` is told whenever a page is
    there, with the seconds that its frames take on this machine: 0 if it is on another.
    """

    _esm = _static("late_start.js", "line.js", "plots.js", "tree.js", "transfers.js", "screen.js")
    _css = _static("style.css", "forms.css", "views.css")
    _id = traitlets.Unicode().tag(sync=True)  # finds the widget behind anywidget's stand-in
    # It is changed in place, which sends nothing but is what a reloaded page gets.
    page: Any = traitlets.Dict().tag(sync=True)

    def __init__(
        self, perform: Callable[[Callable[[], object]], None], on_seen: Callable[[float], None]
    ) -> None:
        id = uuid.uuid4().hex
        super().__init__(model_id=id, _id=id, page={"version": 0, "tree": ["div", {}, []]})
        self.transfers, self.clicked_page = Transfers(), ""
        self._perform, self._on_seen = perform, on_seen
        self._actions: dict[str, Action] = {}
        self._clicks: Counter[str] = Counter()
        self._showing = threading.Lock()
        self.on_msg(self._receive)
        open_screens.add(id)

    def show(self, tree: Node, stamp: object, is_hidden: Callable[[Node], bool]) -> None:
        """A click counts once, and only if `stamp` is still the one that the page had. One on a
        tab changes no run, so it also counts if one went on show meanwhile."""
        actions: dict[str, Action] = {}

        def token(node: Node, event: str, action: Action) -> str:
            name, own = action.name, None if node.attributes.get("role") == "tab" else stamp
            name += f" {own} {self._clicks[name]}" if event == "click" else ""
            actions[name] = action
            return name

        def encoded(node: Node) -> Encoded:
            attributes = {
                name: token(node, name, value) if isinstance(value, Action) else value
                for name, value in node.attributes.items()
            }
            shown = (c for c in node.children if isinstance(c, str) or not is_hidden(c))
            return [node.tag, attributes, [c if isinstance(c, str) else encoded(c) for c in shown]]

        with self._showing:
            new, version = encoded(tree), self.page["version"] + 1
            self._actions = actions
            if patches := list(differences(self.page["tree"], new)):
                self.page.update(version=version, tree=new)
                self.send({"type": "patch", "version": version, "patches": patches})

    def ping(self) -> None:
        """Every open page answers."""
        self.send({"type": "ping"})

    def bring_plotly(self) -> None:
        """A page asks for it, but a kernel that is busy with `fit` may not hear that. So the
        kernel's first charts send it unasked."""
        if not _compressed_plotly.cache_info().currsize:
            self.send({"type": "plotly"}, [_compressed_plotly()])

    def close(self) -> None:
        if "transfers" in vars(self):
            open_screens.discard(self._id)
            self.transfers.close()
            self._actions = {}
        super().close()

    def _receive(self, _: object, message: Message, buffers: Sequence[bytes]) -> None:
        try:
            answer = self._answer(message, buffers[0] if buffers else b"")
        except (OSError, ValueError) as error:
            answer = {"error": str(error)}
        if "ask" in message:
            content, pieces = ({}, [answer]) if isinstance(answer, bytes) else (answer, [])
            self.send({"type": "answer", "ask": message["ask"], **(content or {})}, pieces)

    def _answer(self, message: Message, piece: bytes) -> Message | bytes | None:
        match message["type"]:
            case "seen":
                self._on_seen(float(message["cost"]))
            case "whole":
                return dict(self.page)
            case "newer":
                self._on_seen(0)
                return dict(self.page) if self.page["version"] > message["version"] else None
            case "plotly":
                return _compressed_plotly()
            case "act":
                self.clicked_page = message["page"]
                self._act(message["token"], *message["values"])
            case "read":
                return self.transfers.read(message["id"], message["start"])
            case "write":
                self.transfers.write(message["id"], message["name"], message["start"], piece)
            case "finish":
                self._deliver(message["token"], self.transfers.finish(message["id"]))
            case "discard":
                self._perform(lambda: self.transfers.discard(message["id"]))
        return None

    def _act(self, token: str, *values: Any) -> None:
        with self._showing:
            if (action := self._actions.get(token)) is None:
                return
            if not values:
                self._clicks[action.name] += 1
                del self._actions[token]
        self._perform(lambda: action.call(*values))

    def _deliver(self, token: str, path: Path | None) -> None:
        if path is not None and token not in self._actions:
            raise ValueError(f"its field is no longer on show. The file is kept as {path}")
        if path is not None:
            self._act(token, path)


@functools.cache
def _compressed_plotly() -> bytes:
    script = importlib.resources.files("plotly") / "package_data" / "plotly.min.js"
    return gzip.compress(script.read_bytes(), compresslevel=3)
