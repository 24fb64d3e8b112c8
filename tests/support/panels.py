"""Working the panels without a browser, by the labels that a user sees and through the messages
that a page sends."""

import base64
import io
import json
import threading
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from support.runs import wait_until
from workbench_widgets.charts.figures import numbers_in

CONTROLS = "input", "select", "textarea"


class Element(NamedTuple):
    tag: str
    attributes: dict
    children: list

    @property
    def text(self):
        """A menu counts as the option that it shows."""
        if self.tag == "select":
            return self.attributes["value"]
        parts = (
            child if isinstance(child, str) else Element(*child).text for child in self.children
        )
        return " ".join(" ".join(parts).split())

    @property
    def exact_text(self):
        return "".join(c if isinstance(c, str) else Element(*c).exact_text for c in self.children)

    @property
    def label(self):
        return self.attributes.get("aria-label") or (self.text if self.tag == "button" else "")

    @property
    def options(self):
        return [Element(*option).text for option in self.children]

    def has_class(self, name):
        return name in self.attributes.get("class", "").split()

    def all(self):
        found, waiting = [], [self]
        while waiting:
            if not isinstance(node := waiting.pop(), str):
                found.append(Element(*node))
                waiting += reversed(node[2])
        return found


def tour(page):
    """The trees of all views, none of which shows an error."""
    seen = []
    for title in [*page.unfold().tabs, "Curves"]:
        page.press(title)
        for topic in page.field("Show").options if "Show" in page.fields else [None]:
            if topic:
                page["Show"] = topic
            assert not page.errors, (title, topic, page.errors)
            json.dumps(page.root, allow_nan=False)
            seen.append(page.root)
    return seen


def is_working():
    return any(thread.name == "workbench-task" for thread in threading.enumerate())


class Page:
    """After each action it waits for the panel's background work, unless `waits` is off."""

    def __init__(self, panel, waits=True):
        self.panel, self.waits = panel, waits
        self._version, self._elements = None, []
        self.settle()

    @property
    def run(self):
        return self.panel.run

    @property
    def root(self):
        return Element(*self.panel._screen.page["tree"])

    @property
    def elements(self):
        if (version := self.panel._screen.page["version"]) != self._version:
            self._version, self._elements = version, self.root.all()
        return self._elements

    @property
    def text(self):
        return self.root.text

    @property
    def errors(self):
        return " ".join(e.text for e in self.elements if e.attributes.get("role") == "alert")

    @property
    def fields(self):
        return [e.label for e in self.elements if e.tag in CONTROLS]

    @property
    def buttons(self):
        """Those that can be pressed."""
        return [e.label for e in self.elements if "click" in e.attributes]

    @property
    def tabs(self):
        return [e.text for e in self.elements if e.attributes.get("role") == "tab"]

    @property
    def charts(self):
        """Each one's traces, as lists of x and y by name."""
        figures = (e.attributes["figure"] for e in self.elements if "figure" in e.attributes)
        return [
            {t["name"]: [numbers_in(t[axis]).tolist() for axis in "xy"] for t in figure["data"]}
            for figure in figures
        ]

    @property
    def rows(self):
        """The texts of the cells of all tables behind the open tab."""
        part = next(iter(self.parts("wb-page")), self.root)
        return [[Element(*c).text for c in e.children] for e in part.all() if e.tag == "tr"]

    @property
    def passages(self):
        """The texts behind the open tab, with their spaces and line breaks."""
        return [e.exact_text for e in self.parts("wb-page")[0].all() if e.has_class("wb-passage")]

    @property
    def pictures(self):
        """The pixels of those behind the open tab, by what they are said to show."""
        images = (e.attributes for e in self.parts("wb-page")[0].all() if e.tag == "img")
        files = {own["alt"]: base64.b64decode(own["src"].partition(",")[2]) for own in images}
        return {alt: np.asarray(Image.open(io.BytesIO(png))) for alt, png in files.items()}

    def parts(self, class_name):
        return [e for e in self.elements if e.has_class(class_name)]

    def part(self, class_name):
        return " ".join(e.text for e in self.parts(class_name))

    def field(self, label):
        (found,) = (e for e in self.elements if e.tag in CONTROLS and e.label == label)
        return found

    def __getitem__(self, label):
        return self.field(label).attributes.get("value", False)

    def __setitem__(self, label, value):
        """For a menu, the beginning of an option will do, and "auto" for "auto: tabular"."""
        field = self.field(label)
        assert not field.attributes.get("disabled"), label
        if field.tag == "select" and value not in field.options:
            named = [option for option in field.options if option.startswith(f"{value}: ")]
            (value,) = named or (option for option in field.options if option.startswith(value))
        self.act(field.attributes["change"], value)

    def fill(self, **values):
        for name, value in values.items():
            self[name.replace("_", " ").capitalize()] = value

    def error_beside(self, label):
        (field,) = (e for e in self.parts("wb-field") if any(c.label == label for c in e.all()))
        return " ".join(e.text for e in field.all() if e.attributes.get("role") == "alert")

    def token(self, label):
        found = [e for e in self.elements if e.label == label and "click" in e.attributes]
        assert found, f"No {label!r} among {self.buttons}. {self.errors}"
        return found[0].attributes["click"]

    def press(self, *labels, times=1):
        """With `times`, the same click is sent again before the page has heard back."""
        for label in labels:
            token = self.token(label)
            for _ in range(times):
                self.send(type="act", page="page", token=token, values=[])
            self.settle()

    def unfold(self):
        while folded := {"Details", "More"} & set(self.buttons):
            self.press(min(folded))
        return self

    def act(self, token, *values):
        self.send(type="act", page="page", token=token, values=values)
        self.settle()

    def send(self, *buffers, **message):
        self.panel._screen._handle_custom_msg(message, list(buffers))

    def settle(self):
        """One result may call for another."""
        monitor, page, calm_frames = self.panel._monitor, self.panel._screen.page, 0
        while self.waits:
            wait_until(lambda: not is_working())
            version = page["version"]
            monitor.redraw()
            calm_frames = 0 if is_working() else calm_frames + 1
            with monitor._drawing:
                is_still = version == page["version"] and not monitor._is_stale
            is_moving = calm_frames > 1 and self.panel._workspace.stage.is_running
            if calm_frames and (is_still or is_moving):
                return

    def finish(self, button="Start"):
        self.press(button)
        assert not self.errors, self.errors
        self.run.wait()
        self.settle()
        return self.run

    def upload(self, label, *paths):
        (token,) = (e.attributes["upload"] for e in self.elements if e.label == label)
        id = f"{paths} {self.panel._screen.page['version']}"
        for path in map(Path, paths):
            self.send(path.read_bytes(), type="write", id=id, name=path.name, start=0)
        self.send(type="finish", id=id, token=token)
        self.settle()

    def download(self, label):
        """The file that a button gives, saved into ./downloads."""
        self.press(label)
        assert not self.errors
        (offer,) = (e.attributes["download"] for e in self.elements if "download" in e.attributes)
        content = b""
        while len(content) < offer["size"]:
            content += self.panel._screen.transfers.read(offer["id"], len(content))
        self.send(type="discard", id=offer["id"])
        (path := Path("downloads", offer["name"])).parent.mkdir(exist_ok=True)
        path.write_bytes(content)
        return path
