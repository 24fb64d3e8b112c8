"""Choosing data."""

import time
from typing import Any

import ipywidgets as widgets

import workbench as wb
from workbench_widgets import text
from workbench_widgets.choices import Choice
from workbench_widgets.fields import form
from workbench_widgets.panel import Panel, set_visible, styled
from workbench_widgets.preview import preview

_FOLDER, _GIVEN = "folder of IDX files", "the run's data"
_PROGRESS_SECONDS = 0.2


class DataPanel(Panel):
    """A source and an iterator, with sample images and class counts."""

    def __init__(self) -> None:
        super().__init__()
        self._loaded: wb.datasets.Dataset | None = None
        self._given: wb.datasets.Dataset | None = None
        self._borrowed: tuple[str, Any] | None = None  # with the source before it
        self._reported_at = 0.0
        self._source = widgets.Dropdown(description="source", options=self._sources())
        self._path = widgets.Text(
            description="folder", placeholder="path, then Enter", continuous_update=False
        )
        self._val = widgets.Text(
            description="validation",
            placeholder="default",
            continuous_update=False,
            tooltip="A fraction to hold out, a second source, or 0 for none",
        )
        self._iterator = Choice("iterator", "NDArrayIter", on_change=self._notify)
        self._preview = widgets.HTML()
        self._on_edit = self._callback(self._reload)
        for control in (self._source, self._path, self._val):
            control.observe(self._on_edit, "value")
        sources = form(styled(self._source, "wb-wide"), self._val, styled(self._path, "wb-full"))
        self._lay_out(sources, self._iterator.widget, self._message, self._preview)
        self._on_edit()

    @property
    def settings(self) -> dict[str, Any]:
        """The choice, as arguments of `wb.Run`."""
        if self._loaded is None:  # the cause may be gone by now; if not, this raises it
            self._reload()
            self._message.show("")
        if self._loaded is None:
            raise ValueError("Under Data, type the path of a folder of IDX files")
        return {"data": self._loaded, "loader": self._iterator.get()}

    def _adopt(self, data: wb.datasets.Dataset) -> None:
        if data is not self._loaded:
            self._given = data
            # Each of these edits would otherwise load a dataset of its own.
            for control in (self._source, self._val):
                control.unobserve(self._on_edit, "value")
            self._source.options = self._sources()
            self._val.value, self._source.value = "", _GIVEN
            for control in (self._source, self._val):
                control.observe(self._on_edit, "value")
            self._on_edit()

    def _borrow(self, name: str | None) -> None:
        """Switch to a recipe's own data; with None, back to the source from before that."""
        borrowed, before = self._borrowed or (None, None)
        current = before if self._source.value == borrowed else self._source.value
        self._borrowed = (name, current) if name else None
        self._source.value = name or current

    def _sources(self) -> list[str]:
        return [*wb.catalog("dataset"), _FOLDER, *([_GIVEN] if self._given else [])]

    def _reload(self) -> None:
        choice = self._source.value
        set_visible(self._path, choice == _FOLDER)
        entry = wb.catalog("dataset").get(choice)
        self._source.tooltip = entry.summary if entry else ""
        self._loaded, self._preview.value = None, ""
        # Windows' "Copy as path" adds the quotes.
        source = {_FOLDER: self._path.value.strip().strip('"'), _GIVEN: self._given}.get(
            choice, choice
        )
        try:
            if source:
                self._loaded = wb.datasets.load(
                    source, val=self._validation(), progress=self._report
                )
                self._message.show("")
                self._preview.value = preview(self._loaded)
        finally:
            self._notify()

    def _validation(self) -> float | str | None:
        typed: str = self._val.value.strip().strip('"')
        try:
            return float(typed)
        except ValueError:
            return typed or None

    def _report(self, file: str, received: int, total: int) -> None:
        if time.monotonic() - self._reported_at >= _PROGRESS_SECONDS:
            self._reported_at = time.monotonic()
            status = text.muted(f"Downloading {file}: {text.size(received)}")
            self._preview.value = status + text.bar(received / total if total else 0)
