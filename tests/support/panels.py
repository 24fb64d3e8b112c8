"""Working the panels without a browser, by the labels that a user sees."""

import html
import re
import threading

import ipywidgets as widgets
import numpy as np

from support.runs import wait_until
from workbench_widgets.browser import Clickable


def visible(widget):
    if widget.layout.display != "none" and "wb-hidden" not in widget._dom_classes:
        yield widget
        for child in getattr(widget, "children", ()):
            yield from visible(child)


def control(panel, label):
    (found,) = (w for w in visible(panel) if getattr(w, "description", None) == label)
    return found


def press(panel, *labels):
    for label in labels:
        assert not control(panel, label).disabled, label
        control(panel, label).click()


def fill(panel, **values):
    for label, value in values.items():
        control(panel, label.replace("_", " ")).value = value


def markup(panel):
    return " ".join(w.value for w in visible(panel) if isinstance(w, widgets.HTML | Clickable))


def words(panel):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup(panel))).split())


def errors(panel):
    return " ".join(map(html.unescape, re.findall('role="alert">([^<]*)', markup(panel))))


def checkpoint_list(panel):
    return next(w for w in visible(panel) if isinstance(w, widgets.Select))


def figures(panel):
    def unpacked(trace):
        return trace | {axis: np.frombuffer(trace[axis]).tolist() for axis in "xy"}

    found = next(w.figures for w in visible(panel) if hasattr(w, "figures"))
    return [figure | {"data": list(map(unpacked, figure["data"]))} for figure in found]


def open_tab(bench, title):
    tabs = bench._results.widget
    tabs.selected_index = tabs.titles.index(title)
    return settled(tabs.children[tabs.selected_index].children[0])


def settled(panel):
    """Once it has finished what it does in the background."""
    wait_until(lambda: all(t.name != "workbench-inspector" for t in threading.enumerate()))
    return panel


def click(panel, key):
    (target,) = (w for w in visible(panel) if isinstance(w, Clickable))
    assert f'data-key="{html.escape(key)}"' in target.value
    target._handle_custom_msg({"key": key}, [])
