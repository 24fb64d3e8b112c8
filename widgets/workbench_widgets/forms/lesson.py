"""Hiding controls, so that a lesson shows only what it is about."""

import difflib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import ipywidgets as widgets

import workbench as wb
from workbench_widgets.result_tabs import ResultTabs

HIDDEN = "wb-hidden"

_KINDS = "network", "optimizer", "schedule", "initializer", "iterator", "metric", "loss"
# Where the label of an argument of `Run` is not its name.
_LABELS = {"lr": "learning rate", "model": "network", "data": "source", "loader": "iterator"}


class Lesson:
    """`hide` names tabs and controls. With `only`, the tabs on the left keep just those fields."""

    def __init__(self, hide: Iterable[str] | str, only: Iterable[str] | str | None) -> None:
        self._hide = _labels(hide)
        self._only = None if only is None else _labels(only)
        self._watched: set[Any] = set()

    def arrange(self, root: Any, setup: Any, results: ResultTabs) -> None:
        """`setup` is the Tab widget on the left of `root`."""
        titles = [*setup.titles, *results.widget.titles]
        _keep_tabs(results.widget, lambda title, _: title not in self._hide)
        results.open()  # only now, as the first charts to be made bring plotly.js for all
        if self._hide or self._only is not None:
            self._check(root, titles)
            self._apply(root, None)
            _keep_tabs(setup, self._has_use)
            for title, page in zip(setup.titles, setup.children, strict=True):
                self._apply(page, None if title in (self._only or ()) else self._only)

    def _check(self, root: Any, titles: list[str]) -> None:
        entries = (entry for kind in _KINDS for entry in wb.catalog(kind).values())
        known = {*_labels(name for entry in entries for name in entry.settings), *titles}
        known |= {label for widget in _within(root) if (label := _label_of(widget))}
        if unknown := (self._hide | (self._only or set())) - known:
            close = difflib.get_close_matches(name := min(unknown), known)
            raise ValueError(
                f"The workbench has no tab or control {name!r}"
                + (f"; did you mean {close[0]!r}?" if close else f". Its tabs: {', '.join(titles)}")
            )

    def _has_use(self, title: str, page: Any) -> bool:
        labels = {title, *map(_label_of, _within(page))}
        return title not in self._hide and (self._only is None or bool(labels & self._only))

    def _apply(self, root: Any, only: set[str] | None) -> None:
        """Forms get other fields as menus change, and a tab is filled when it is first opened."""
        for widget in _within(root):
            label = _label_of(widget)
            if label in self._hide or (only is not None and label and label not in only):
                widget.add_class(HIDDEN)
            if isinstance(widget, widgets.Box) and (widget, only is None) not in self._watched:
                self._watched.add((widget, only is None))
                widget.observe(lambda change: self._apply(change.owner, only), "children")


def _keep_tabs(tabs: Any, is_kept: Callable[[str, Any], bool]) -> None:
    pages = zip(tabs.titles, tabs.children, strict=True)
    kept = {title: page for title, page in pages if is_kept(title, page)}
    tabs.children = list(kept.values())
    tabs.titles, tabs.selected_index = tuple(kept), 0 if kept else None
    if not kept:
        tabs.add_class(HIDDEN)


def _labels(names: Iterable[str] | str) -> set[str]:
    listed = [names] if isinstance(names, str) else names
    return {_LABELS.get(name, name).replace("_", " ") for name in map(str, listed)}


def _label_of(widget: Any) -> str:
    label: str = getattr(widget, "description", "")
    return _LABELS.get(label, label)


def _within(widget: Any) -> Iterator[Any]:
    yield widget
    for child in getattr(widget, "children", ()):
        yield from _within(child)
