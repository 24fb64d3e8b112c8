"""Choosing what is to be learnt, with the fields that only some tasks have."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

import workbench as wb
from workbench_widgets.core import notebook, settings
from workbench_widgets.core.settings import OWN_FILE, Values
from workbench_widgets.forms.fields import Form
from workbench_widgets.markup.elements import alert, labelled, tick_box
from workbench_widgets.markup.nodes import Child, h

_KINDS = {"multiclass": "classes", "binary": "classes", "regression": "a quantity"}
_KINDS |= {"segmentation": "masks"}  # as the menu is narrow
_OF_A_ROW = "classes", "a quantity", "multilabel", "reconstruction"
_OWN = *_OF_A_ROW, *_KINDS, "language", "text", "forecast"
_TABLES = ".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet", ".feather", ".npz"
_MOST_TICKS = 200


def task_field(form: Form, data: Any) -> Child:
    """`data` is the dataset, once it has loaded."""
    found = data and not form.values.get("data.task") and _KINDS.get(data.task, data.task)
    options: dict[Any, str] = {None: f"auto: {found}" if found else "auto"}
    options |= {name: name for name in _possible(form.values, data)}
    return form.field("data.task", options)


def context_field(form: Form, data: Any) -> Child:
    is_chosen = (task := form.values.get("data.task")) in ("language", "text", "forecast")
    is_set = form.values.get("data.context") or "data.context" in form.errors
    if not (is_chosen or is_set or (data and data.vocabulary)):
        return None
    context = form.field("data.context", placeholder=f"auto: {data.shape[0]}" if data else "auto")
    return context, form.field("data.horizon", placeholder="1") if task == "forecast" else None


def tag_columns(form: Form, names: Collection[str], found: list[str]) -> Child:
    """A tick for each of a table's columns. `found` are those that are now read as tags."""
    if not form.shows("data.label"):
        return None
    chosen = settings.listed(form.values.get("data.label")) or found

    def tick(name: str) -> Child:
        def change(is_ticked: bool) -> None:
            now = settings.listed(form.draft.values.get("data.label")) or found
            ticked = [own for own in names if (is_ticked if own == name else own in now)]
            form.draft.edit("data.label", ticked or None)

        return labelled(
            name, tick_box(f"Tag {name}", name in chosen, change, title=tip), ".wb-tick"
        )

    tip = "Tick columns of 0 and 1, or one column with cells such as “red; round”."
    return h(
        "div.wb-field.wb-wide" + ".wb-edited" * ("data.label" in form.edits),
        h("span.wb-label", "Columns with tags"),
        h("div.wb-ticks", map(tick, list(names)[:_MOST_TICKS])),
        alert(form.error("data.label")),
        h("div.wb-help", tip, aria_hidden="true"),
    )


def _possible(values: Values, data: Any) -> list[str]:
    """The tasks that the source may serve."""
    source = getattr(values["data"], "value", values["data"])
    others = [name for name in wb.catalog("task") if name not in _OWN]  # a cell may register one
    if values["data"] == OWN_FILE:
        path = Path(values["data.path"]).expanduser()
        masks = ["segmentation"] * (path.is_dir() or path.suffix.lower() in (".zip", ".npz"))
        prose = ["language"] * (path.suffix.lower() not in _TABLES)
        return [*_OF_A_ROW, "text", "forecast", *masks, *prose, *others]
    if notebook.is_frame(source):
        return [*_OF_A_ROW, "text", "forecast", *others]
    if isinstance(source, np.ndarray | tuple | dict):
        return [*_OF_A_ROW, "segmentation", *["text"] * isinstance(source, tuple), *others]
    if data is None or data.vocabulary:
        return []
    if "overlays" in data.pictures:
        return ["multilabel", "reconstruction"]
    return ["reconstruction", *[name for name in others if name != "custom" or not data.classes]]
