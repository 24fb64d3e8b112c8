"""The notebook around the panels: its cells, and the data and networks in its variables."""

import re
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from IPython.core.getipython import get_ipython

import workbench as wb
from workbench_widgets.core.settings import Held

_SUFFIX = " (notebook)"
_SHORTEST_TEXT, _FEWEST_LISTED, _LONGEST_NAME = 1000, 10, 255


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


def is_colab() -> bool:
    """Colab drops what any thread but the main one sends to a widget."""
    return "google.colab" in sys.modules


def after_each_cell(callback: Callable[[BaseException | None], None]) -> None:
    """It is given the error that ended the cell, if one did."""
    if shell := get_ipython():
        shell.events.register("post_run_cell", lambda result: callback(result.error_in_exec))


def networks() -> list[Held]:
    return _variables(_is_network)


def datasets() -> list[Held]:
    """DataFrames, datasets, dicts of arrays, arrays of samples, long texts, and pairs of samples
    and labels."""
    return _variables(_is_data)


def labels_for(samples: np.ndarray) -> list[Held]:
    """The arrays that have a value, a row or a mask for each sample, the likeliest labels first."""
    found = _variables(lambda value: _is_array(value) and value is not samples)
    fitting = [v for v in found if np.ndim(v.value) in (1, 2, 3) and len(v.value) == len(samples)]
    return sorted(fitting, key=lambda held: (np.ndim(held.value), held.name[0] not in "yY"))


def likely_labels(data: Any) -> Held | None:
    is_array = isinstance(data, Held) and isinstance(data.value, np.ndarray)
    found = labels_for(data.value) if is_array else []
    return found[0] if found and np.ndim(found[0].value) == 1 else None


def held(value: Any, otherwise: str) -> Held:
    """Under the name of a variable that holds it, if one does."""
    return next(iter(_variables(lambda other: other is value)), Held(otherwise, value))


def renewed(value: Any) -> Any:
    """If `value` came from a variable, whatever that holds now."""
    if not isinstance(value, Held):
        return value
    usable = _variables(lambda other: _is_data(other) or _is_array(other) or _is_network(other))
    return next((other for other in usable if other.name == value.name), value)


def field_names(value: Any) -> list[str]:
    """Those of a dict of named fields. One with only single values for each sample is a table."""
    has_rows = type(value) is dict and any(_is_array(v) and v.ndim > 1 for v in value.values())
    return list(map(str, value)) if has_rows else []


def is_text(value: Any) -> bool:
    """Unlike the name of a dataset or a file."""
    if not isinstance(value, str):
        return False
    return "\n" in value or max(map(len, re.split(r"[/\\]", value))) > _LONGEST_NAME


def is_frame(value: Any) -> bool:
    return _is_pandas(value, "DataFrame")


def _variables(is_wanted: Callable[[Any], bool]) -> list[Held]:
    variables = dict(shell.user_ns) if (shell := get_ipython()) else {}
    return [Held(n + _SUFFIX, v) for n, v in variables.items() if n[:1] != "_" and is_wanted(v)]


# These go by type, since asking an unknown object for its class may run its code.
def _is_network(value: Any) -> bool:
    if issubclass(type(value), wb.sym.Symbol):
        return len(value) == 1 and value.list_arguments() != [value.name]
    return issubclass(type(value), wb.gluon.Block) and not isinstance(value, wb.gluon.loss.Loss)


def _is_data(value: Any) -> bool:
    if type(value) is str:
        return is_text(value) and len(value) >= _SHORTEST_TEXT
    if type(value) is tuple and len(value) == 2:
        has_lists = _is_column(value[0]) and _is_column(value[1]) and len(set(map(len, value))) == 1
        is_long = has_lists and len(value[0]) >= _FEWEST_LISTED
        return is_long or all(_is_array(part) or is_frame(part) for part in value)
    if type(value) is dict:
        return _has_fields(list(value.values()))
    if issubclass(type(value), np.ndarray):
        return bool(value.ndim > 1)
    return is_frame(value) or issubclass(type(value), wb.datasets.Dataset)


def _has_fields(parts: list[Any]) -> bool:
    """Arrays of one length, and perhaps lists beside them."""
    if len(parts) < 2 or not all(map(_is_column, parts)):
        return False
    return any(map(_is_array, parts)) and len(set(map(len, parts))) == 1


def _is_column(value: Any) -> bool:
    return type(value) is list or (_is_array(value) and value.ndim > 0)


def _is_array(value: Any) -> bool:
    return issubclass(type(value), np.ndarray) or _is_pandas(value, "Series")


def _is_pandas(value: Any, kind: str) -> bool:
    return issubclass(type(value), getattr(sys.modules.get("pandas"), kind, ()))
