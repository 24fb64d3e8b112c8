"""Telling a cell's runs apart, and closing what an earlier one left behind."""

from typing import Any, NamedTuple

import ipywidgets as widgets
from IPython.core.getipython import get_ipython


class Execution(NamedTuple):
    """Each is None where the front end does not tell, or there is none."""

    cell: str | None
    request: str | None

    @classmethod
    def current(cls) -> "Execution":
        kernel = getattr(get_ipython(), "kernel", None)
        request = kernel.get_parent() if kernel else {}
        notes = request.get("metadata", {})
        cell = notes.get("cellId") or notes.get("colab", {}).get("cell_id")
        return cls(cell, request.get("header", {}).get("msg_id"))

    def replaces(self, other: "Execution") -> bool:
        """Whether it has cleared the other's output."""
        return self.cell is not None and self.cell == other.cell and self.request != other.request

    def may_replace(self, other: "Execution") -> bool:
        is_another = self.request is None or self.request != other.request
        return self.cell == other.cell and is_another


def widgets_of(root: Any) -> list[Any]:
    """All that this package's objects hold, on show or not. Until it is closed, ipywidgets keeps
    each one alive, and the data behind it."""
    found: dict[int, Any] = {}
    waiting = [root]
    while waiting:
        if id(item := waiting.pop()) in found:
            continue
        found[id(item)] = item
        if isinstance(item, dict | list | tuple):
            waiting += item.values() if isinstance(item, dict) else item
        if isinstance(item, widgets.Widget):
            waiting += (getattr(item, name, None) for name in ("children", "layout", "style"))
        if type(item).__module__.startswith(f"{__package__}."):
            waiting += getattr(item, "__dict__", {}).values()
    return [item for item in found.values() if isinstance(item, widgets.Widget)]
