"""Widgets with browser code of their own, as `Upload` has too. All else is stock ipywidgets."""

import functools
import gzip
import importlib.resources
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anywidget
import traitlets


def _static(*names: str) -> str:
    folder = Path(__file__).parent / "static"
    return "".join((folder / name).read_text(encoding="utf-8") for name in names)


def script(name: str) -> str:
    return _static("late_start.js", name)


class Scripted(anywidget.AnyWidget):
    """Its `script` can find the widget behind anywidget's stand-in, by `_id`."""

    _id = traitlets.Unicode().tag(sync=True)

    def __init__(self, **traits: Any) -> None:
        id = uuid.uuid4().hex
        super().__init__(model_id=id, _id=id, **traits)


class Bridge(Scripted):
    """Invisible. Brings the style sheet, saves downloads, and tells whether anyone is looking."""

    _esm = script("bridge.js")
    _css = _static("style.css", "views.css")

    def ping(self) -> None:
        """Every open page answers."""
        self.send({"type": "ping"})

    def on_seen(self, callback: Callable[[float], None]) -> None:
        """Call back when a page answers a ping, or first shows this widget, with the seconds
        that its frames take on this machine: 0 if it is on another."""
        self.on_msg(lambda _, message, buffers: callback(float(message.get("cost", 0))))

    def download(self, name: str, content: bytes) -> None:
        self.send({"type": "download", "name": name}, [content])


class Plots(Scripted):
    """Plotly figures side by side.

    Unlike plotly's FigureWidget, it keeps the whole figures in its state, so they survive a
    page reload, and several share one copy of plotly.js.
    """

    _esm = script("plots.js")
    library = traitlets.Bytes().tag(sync=True)
    figures: Any = traitlets.List().tag(sync=True)

    def __init__(self, brings_library: bool) -> None:
        super().__init__(library=_compressed_plotly() if brings_library else b"")

    def on_click(self, callback: Callable[[float], None]) -> None:
        """Call back with the x of a point that is clicked."""
        self.on_msg(lambda _, message, buffers: callback(message["x"]))


class Clickable(Scripted):
    """HTML in which a click on an element with a `data-key` calls back with that key."""

    _esm = script("clickable.js")
    value = traitlets.Unicode().tag(sync=True)

    def __init__(self, on_key: Callable[[str], None]) -> None:
        super().__init__()
        self.on_msg(lambda _, message, buffers: on_key(message["key"]))


@functools.cache
def _compressed_plotly() -> bytes:
    script = importlib.resources.files("plotly") / "package_data" / "plotly.min.js"
    return gzip.compress(script.read_bytes(), compresslevel=3)
