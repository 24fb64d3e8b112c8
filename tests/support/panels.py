"""Working the panels without a browser, by the labels that a user sees."""

import html
import re

import ipywidgets as widgets


def visible(widget):
    if widget.layout.display != "none":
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
    return " ".join(w.value for w in visible(panel) if isinstance(w, widgets.HTML))


def words(panel):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup(panel))).split())


def errors(panel):
    return " ".join(map(html.unescape, re.findall('role="alert">([^<]*)', markup(panel))))


def checkpoint_list(panel):
    return next(w for w in visible(panel) if isinstance(w, widgets.Select))


def figures(panel):
    return next(w.figures for w in visible(panel) if hasattr(w, "figures"))
