"""Choosing data."""

import time
from pathlib import Path
from typing import Any

import ipywidgets as widgets

import workbench as wb
from workbench_widgets import text
from workbench_widgets.choices import Choice
from workbench_widgets.fields import form
from workbench_widgets.panel import Panel, noting_warnings, set_visible, styled
from workbench_widgets.path_field import PathField, unquoted
from workbench_widgets.preview import preview
from workbench_widgets.table_form import TableForm

_OWN, _GIVEN = "your file or folder", "the given data"
_PHOTO_SUFFIXES = ".zip", ".rec", ".idx", ".lst", ".bin"
_PROGRESS_SECONDS = 0.2


class DataPanel(Panel):
    """A source and an iterator, with a preview of what was understood."""

    def __init__(self) -> None:
        super().__init__()
        self._loaded: wb.datasets.Dataset | None = None
        self._given: wb.datasets.Dataset | None = None
        self._borrowed: tuple[str, Any] | None = None  # with the source before it
        self._reported_at = 0.0
        self._source = widgets.Dropdown(description="source", options=self._sources())
        self._path = PathField("path", "a table, photos or records, then Enter")
        self._val = widgets.Text(
            description="validation",
            placeholder="default",
            continuous_update=False,
            tooltip="A fraction to hold out, a second source, or 0 for none",
        )
        self._iterator = Choice("iterator", "NDArrayIter", on_change=self._notify)
        self._preview = widgets.HTML()
        self._on_edit = self._callback(self._reload)
        self._table = TableForm(self._on_edit)
        self._shape, self._resize = (
            widgets.Text(
                description=name, placeholder="auto", tooltip=hint, continuous_update=False
            )
            for name, hint in (
                ("image shape", "Such as 3,64,64"),
                ("shorter side", "Before the crop"),
            )
        )
        self._skip = widgets.Checkbox(description="skip damaged", indent=False)
        for control in (self._source, self._val, self._shape, self._resize, self._skip):
            control.observe(self._on_edit, "value")
        self._path.text.observe(self._callback(self._open_another), "value")
        self._own, self._photos = (
            form(*self._path.widgets),
            form(self._shape, self._resize, styled(self._skip, "wb-wide")),
        )
        self._lay_out(
            *(form(styled(self._source, "wb-wide"), self._val), self._own),
            *(self._table.main, self._photos, self._message, self._preview),
            *(self._table.details, self._iterator.widget),
        )
        self._on_edit()

    @property
    def settings(self) -> dict[str, Any]:
        """The choice, as arguments of `wb.Run`."""
        if self._loaded is None:  # the cause may be gone by now; if not, this raises it
            self._reload()
            self._message.show("")
        if self._loaded is None:
            raise ValueError("Under Data, type a path or upload your data")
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

    def _preset(self, source: Any) -> None:
        if isinstance(source, str) and source in wb.catalog("dataset"):
            self._source.value = source
        else:
            self._adopt(wb.datasets.load(source))

    def _borrow(self, name: str | None) -> None:
        """Switch to a recipe's own data; with None, back to the source from before that."""
        borrowed, before = self._borrowed or (None, None)
        current = before if self._source.value == borrowed else self._source.value
        self._borrowed = (name, current) if name else None
        self._source.value = name or current

    def _sources(self) -> list[str]:
        return [*wb.catalog("dataset"), _OWN, *([_GIVEN] if self._given else [])]

    def _open_another(self) -> None:
        self._table.reset()
        self._reload()

    def _reload(self) -> None:
        choice = self._source.value
        entry = wb.catalog("dataset").get(choice)
        self._source.tooltip = entry.summary if entry else ""
        source = {_OWN: self._path.get(), _GIVEN: self._given}.get(choice, choice)
        path = Path(self._path.get()).expanduser() if choice == _OWN and source else None
        has_images = bool(path and (path.is_dir() or path.suffix.lower() in _PHOTO_SUFFIXES))
        is_table = bool(path and path.is_file() and not has_images)
        set_visible(self._own, choice == _OWN)
        set_visible(self._photos, has_images)
        self._table.set_visible(is_table)
        may_be_table = is_table or bool(path and path.suffix.lower() == ".zip")
        self._loaded, self._preview.value = None, ""
        try:
            if source:
                how = self._table.arguments() if may_be_table else {}
                self._load(source, how | (self._photo_arguments() if has_images else {}))
        finally:
            self._notify()

    def _load(self, source: Any, how: dict[str, Any]) -> None:
        try:
            with noting_warnings() as cautions:
                data = wb.datasets.load(
                    source, val=self._validation(), progress=self._report, **how
                )
        except BaseException as error:
            self._preview.value = ""
            if isinstance(error, wb.datasets.TableError) and error.columns:
                self._table.show(dict.fromkeys(error.columns, "auto"))
            raise
        self._loaded = data
        if self._source.value == _OWN:
            self._table.show(data.columns)
            if len(data.columns) > 1:  # a zip file may turn out to hold a table
                self._table.set_visible(True)
                set_visible(self._photos, False)
        self._message.show("")
        others = text.notes([note for note in data.notes if note not in cautions])
        self._preview.value = text.notes(cautions, are_cautions=True) + preview(data) + others

    def _photo_arguments(self) -> dict[str, Any]:
        sizes = {"shape": self._shape.value, "resize": self._resize.value}
        return sizes | {"skip_damaged": self._skip.value}

    def _validation(self) -> float | str | None:
        typed = unquoted(self._val.value)
        try:
            return float(typed)
        except ValueError:
            return typed or None

    def _report(self, file: str, received: int, total: int) -> None:
        if time.monotonic() - self._reported_at >= _PROGRESS_SECONDS:
            self._reported_at = time.monotonic()
            words = f"Reading photos: {received:,} of {total:,}"
            status = text.muted(
                words if file == "photos" else f"Downloading {file}: {text.size(received)}"
            )
            self._preview.value = status + text.bar(received / total if total else 0)
