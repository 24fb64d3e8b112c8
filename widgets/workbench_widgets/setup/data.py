"""Choosing data, and saying how to read it."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import workbench as wb
from workbench_widgets.core import notebook, settings
from workbench_widgets.core.inputs import data_of
from workbench_widgets.core.settings import LEFT_OUT, OWN_FILE, Held, Values
from workbench_widgets.core.tasks import Cancelled, Latest, Task, explained
from workbench_widgets.core.view import outcome, waiting
from workbench_widgets.core.workspace import Workspace
from workbench_widgets.forms.fields import YES_OR_NO, Form, grid, group
from workbench_widgets.forms.reading import READING
from workbench_widgets.forms.section import Section
from workbench_widgets.markup import messages
from workbench_widgets.markup.elements import alert, button, muted, notes, row, upload
from workbench_widgets.markup.labels import COLUMN
from workbench_widgets.markup.nodes import Child, Node, h
from workbench_widgets.setup.preview import augmented, preview
from workbench_widgets.setup.task import context_field, tag_columns, task_field

_USES = "number", "category", "date", "text", LEFT_OUT
_PHOTO_SUFFIXES = ".zip", ".rec", ".idx", ".lst", ".bin"
_MOST_COLUMNS = 100
_RANDOM = (
    *("rand_mirror", "rand_crop", "pad", "random_resized_crop", "min_random_area"),
    *("max_rotate_angle", "brightness", "contrast", "saturation", "mixup"),
)


def shown_data(workspace: Workspace) -> Task:
    """The run's own, unless the form names other data."""
    if (run := workspace.run) is None or workspace.differs("data"):
        return workspace.inputs.data(workspace.draft.values)
    return workspace.inputs.of_run.get(run, lambda _: data_of(run))


class DataSection(Section):
    title = "Data"

    def set_up(self) -> None:
        self._previews, self._augmented = (Latest(self.workspace.notify) for _ in range(2))
        self._draw = 0
        self._columns: tuple[object, Mapping[str, str]] = None, {}

    def main(self, form: Form) -> Child:
        source, task = form.values["data"], shown_data(self.workspace)
        if task.error:  # it stands below, or beside the field that it is about
            key, text = messages.blamed(explained(task.error), form.values)
            form.errors.pop("data", None)
            form.errors |= {key: text} if key and key.startswith("data.") else {}
        options: dict[Any, str] = {name: name for name in wb.catalog("dataset")}
        options |= {held: held.name for held in notebook.datasets()} | {OWN_FILE: OWN_FILE}
        path = (
            form.field("data.path", placeholder="a path, then Enter", is_wide=True)
            if source == OWN_FILE
            else None
        )
        has_source = source != OWN_FILE or form.values.get("data.path")
        choice = form.field("data", options, is_titled=True)
        purpose = task_field(form, task.value) if has_source else None
        return (
            h("div.wb-source", choice, purpose) if choice and purpose else grid(choice, purpose),
            grid(path),
            path
            and row(
                upload("Upload files", "data", self._take),
                upload("Upload folder", "data", self._take, is_folder=True),
            ),
            grid(self._label_field(form, task), context_field(form, task.value)),
        )

    def overview(self, form: Form) -> Child:
        task = shown_data(self.workspace)
        if form.values["data"] == OWN_FILE and not form.values.get("data.path"):
            is_told = "data.path" in form.errors
            return None if is_told else muted("Type the path of your data, or upload it.")
        if not task.is_done:
            return waiting("Reading the data", task)
        if task.error:
            key, text = messages.blamed(explained(task.error), form.values)
            is_beside = key in form.told and form.errors.get(key) == text
            again = button("Try again", self._try_again, look="small", about="data")
            told = muted(text) if isinstance(task.error, Cancelled) else alert(text)
            return None if is_beside else told, row(again)
        glance = outcome(self._preview(task.value), "Reading the data", lambda made: made.glance)
        return glance, notes(task.cautions, are_cautions=True)

    def details(self, form: Form) -> Child:
        task, values = shown_data(self.workspace), form.values
        columns, data = self._columns_of(form, task), task.value
        path = Path(values.get("data.path") or "").expanduser() if values.get("data.path") else None
        has_photos = path is not None and (path.is_dir() or path.suffix.lower() in _PHOTO_SUFFIXES)
        has_photos &= not (data and len(data.shape) == 1)  # a zip file may hold a table
        is_file = path is not None and (bool(columns) or not has_photos)
        is_text = bool(data and data.vocabulary and not columns)
        found = None
        if data and self.is_open:
            told = [note for note in data.notes if note not in task.cautions]
            found = outcome(self._preview(data), "Reading", lambda made: made.details), notes(told)
        return (
            grid(
                form.field("data.val", placeholder="the usual"),
                form.field("data.test", placeholder="none"),
                form.field("data.seed", placeholder="0"),
            ),
            self._table_fields(form, columns) if columns and not has_photos else None,
            group("How the file is written", grid(self._reading(form, is_text)))
            if is_file
            else None,
            group("Photos", grid(self._photo_fields(form))) if has_photos else None,
            found,
            group(
                "Batches",
                grid(form.choice("loader", is_wide=True), form.settings_of("loader", _RANDOM)),
            ),
            self._augmentation(form, data),
        )

    def _augmentation(self, form: Form, data: Any) -> Child:
        if data and len(data.shape) != 3:
            return None
        keys = [key for name in _RANDOM if (key := f"loader.{name}") in form.known]
        fields, shown = grid(list(map(form.field, keys))), None
        if data and self.is_open and fields and settings.unusual(form.values).keys() & keys:
            loader, draw = settings.run_arguments(form.values)["loader"], self._draw
            task = self._augmented.get(
                (data, loader, draw), lambda _: augmented(data, loader, draw)
            )
            others = button("Draw again", partial(setattr, self, "_draw", draw + 1), look="small")
            shown = outcome(task, "Drawing"), row(others)
        return group("Random changes to images", fields, shown)

    def _take(self, path: Path) -> None:
        self.workspace.draft.edit("data.path", str(path))

    def _try_again(self) -> None:
        self.workspace.inputs.datasets.forget()
        self.workspace.inputs.of_run.forget()
        if not self.workspace.differs("data"):
            self.workspace.find_data()

    def _preview(self, data: wb.datasets.Dataset) -> Task:
        return self._previews.get(data, lambda _: preview(data))

    def _columns_of(self, form: Form, task: Task) -> Mapping[str, str]:
        """They stay while the same source is read anew, so that their fields do."""
        source = form.values["data"], form.values.get("data.path"), form.values.get("data.labels")
        if isinstance(source[0], Held) and isinstance(source[0].value, wb.datasets.Dataset):
            return {}  # its table was read before
        if fields := _fields_in(form.values):
            return _uses_of(fields, task.value, form.values)
        if task.value and len(task.value.inputs) == 1:  # or the run has made fields of the columns
            self._columns = source, task.value.columns
        elif names := getattr(task.error, "columns", None):
            self._columns = source, dict.fromkeys(names, "")
        return self._columns[1] if self._columns[0] == source else {}

    def _label_field(self, form: Form, task: Task) -> Child:
        fields: list[Child] = []
        samples = getattr(form.values["data"], "value", None)
        if isinstance(samples, np.ndarray):
            unset = "one of its columns" if samples.ndim == 2 else "choose"
            needs_none = form.values.get("data.task") == "reconstruction"
            arrays: dict[Any, str] = {None: "none" if needs_none else unset}
            arrays |= {held: held.name for held in notebook.labels_for(samples)}
            fields.append(form.field("data.labels", arrays, is_wide=True))
        columns = self._columns_of(form, task)
        found = [name for name, use in columns.items() if use == "label"]
        if columns and form.values.get("data.task") == "multilabel" and not _fields_in(form.values):
            fields.append(tag_columns(form, columns, found if task.value else []))
        elif columns:
            label = next(iter(found), None)
            is_found = label and not form.values.get("data.label")
            options: dict[Any, str] = {None: f"auto: {label}" if is_found else "auto"}
            fields.append(form.field("data.label", options | {name: name for name in columns}))
        if _fields_in(form.values):  # it would otherwise be taken for an input
            fields.append(_weight_field(form, columns))
        return fields

    def _table_fields(self, form: Form, columns: Mapping[str, str]) -> Child:
        names = [name for name, use in columns.items() if use not in ("pixel", "label", "weight")]
        is_table = not _fields_in(form.values)
        by: dict[Any, str] = {None: "no column"} | {name: name for name in names}
        start = self.workspace.inputs.start(form.values) if self.is_open else None
        is_fixed = bool(start and start.value and start.value.columns)
        reason = "The trained model decides how this is read." if is_fixed else ""

        def use_of(name: str) -> Child:
            is_found = columns[name] and not form.values.get(COLUMN + name)
            uses: dict[Any, str] = {None: f"auto: {columns[name]}" if is_found else "auto"}
            uses |= {use: use for use in (_USES if is_table else [LEFT_OUT])}
            return form.field(COLUMN + name, uses, cannot_count=reason)

        fields = list(map(use_of, names[:_MOST_COLUMNS]))
        unlisted = len(names) - len(fields)
        rest = muted(f"And {unlisted:,} more columns.") if unlisted and any(fields) else None
        if not is_table:
            return group("Fields", grid(fields), rest)
        splits = form.field("data.group_by", by), form.field("data.order_by", by)
        texts = form.field("data.free_text", YES_OR_NO)
        return grid(splits, _weight_field(form, columns), texts), group(
            "Columns", grid(fields), rest
        )

    def _reading(self, form: Form, is_text: bool) -> Child:
        return [
            form.field(f"data.{name}", options, placeholder="auto")
            for name, options in READING.items()
            if name == "encoding" or not is_text
        ]

    def _photo_fields(self, form: Form) -> Child:
        sizes = [form.field(key, placeholder="auto") for key in ("data.shape", "data.resize")]
        return sizes, form.field("data.skip_damaged", {None: "no", True: "yes"})


def _fields_in(values: Values) -> list[str]:
    return notebook.field_names(getattr(values["data"], "value", None))


def _uses_of(fields: list[str], data: Any, values: Values) -> dict[str, str]:
    """As `Dataset.columns` has them for a table. Without `data`, only what was chosen is known."""
    chosen = settings.load_arguments(values)
    uses = dict.fromkeys(data.inputs if data else (), "input")
    uses |= dict.fromkeys(chosen.get("drop", ()), LEFT_OUT)
    uses |= {chosen[role]: role for role in ("weight", "label") if role in chosen}
    return {name: uses.get(name, "label" if data else "") for name in fields}


def _weight_field(form: Form, columns: Mapping[str, str]) -> Node | None:
    names = {name: name for name, use in columns.items() if use not in ("pixel", "label")}
    none: dict[Any, str] = {None: "none"}
    return form.field("data.weight", none | names)
