"""The controls for reading a table: its label, its split, each column's type and its spelling."""

from collections.abc import Callable, Mapping
from html import escape
from typing import Any

import ipywidgets as widgets

from workbench_widgets import text
from workbench_widgets.fields import form
from workbench_widgets.panel import set_visible, styled

_AUTO, _LEFT_OUT = "auto", "left out"
_USES = "number", "category", "date", _LEFT_OUT
_MOST_COLUMNS = 100
_YES_OR_NO = {"yes": True, "no": False}
# For each argument of `load`: its label, and its choices by name.
_MENUS: dict[str, tuple[str, dict[str, Any]]] = {
    "regression": ("task", {"classes": False, "regression": True}),
    "header": ("header", _YES_OR_NO),
    "separator": (
        "separator",
        {"comma": ",", "semicolon": ";", "tab": "\t", "bar": "|", "space": " "},
    ),
    "decimal": ("decimal mark", {"point": ".", "comma": ","}),
    "day_first": ("day first", _YES_OR_NO),
    "as_is": ("rows as is", _YES_OR_NO),
}


class TableForm:
    """It holds only what the user has changed, so that all else is detected anew."""

    def __init__(self, on_edit: Callable[..., None]) -> None:
        self._on_edit, self._is_quiet = on_edit, False
        self._uses: dict[str, str] = {}
        self._rows: dict[str, Any] = {}
        self._label = widgets.Dropdown(description="label")
        self._split = widgets.Dropdown(description="split", tooltip="Which rows validate")
        self._menus = {
            name: widgets.Dropdown(description=label, options=[_AUTO, *choices])
            for name, (label, choices) in _MENUS.items()
        }
        self._texts = {
            name: widgets.Text(description=name, placeholder=_AUTO, continuous_update=False)
            for name in ("encoding", "sheet")
        }
        task, *spelling = *self._menus.values(), *self._texts.values()
        for control in (self._label, self._split, task, *spelling):
            control.observe(self._edited, "value")
        self._columns = styled(widgets.VBox(), "wb-uses")
        self.main = form(self._label, task, self._split)
        self.details = styled(widgets.VBox([self._columns, form(*spelling)]), "wb-stack")
        self.reset()

    def arguments(self) -> dict[str, Any]:
        """For `datasets.load`."""
        chosen = {name: _MENUS[name][1].get(menu.value) for name, menu in self._menus.items()}
        chosen |= {name: field.value.strip() or None for name, field in self._texts.items()}
        uses = {name: use for name, use in self._uses.items() if name != self._label.value}
        return (
            chosen
            | dict(self._split.value)
            | {
                "label": self._label.value or None,
                "drop": [name for name, use in uses.items() if use == _LEFT_OUT],
                "types": {name: use for name, use in uses.items() if use != _LEFT_OUT},
            }
        )

    def reset(self) -> None:
        """For another file."""
        self._uses, self._is_quiet = {}, True
        for menu in self._menus.values():
            menu.value = _AUTO
        for field in self._texts.values():
            field.value = ""
        self.show({})

    def show(self, columns: Mapping[str, str]) -> None:
        """List the columns with their uses; "auto" where that is not known."""
        self._is_quiet = True
        names = [name for name, use in columns.items() if use != "pixel"]
        label = next((name for name, use in columns.items() if use == "label"), None)
        usual = f"{_AUTO}: {label}" if label and not self._label.value else _AUTO
        _refill(self._label, [(usual, ""), *((name, name) for name in columns)])
        ways = ("group_by", "grouped by"), ("order_by", "latest by")
        splits = [(f"{words} {n}", ((key, n),)) for key, words in ways for n in names]
        _refill(self._split, [("at random", ()), *splits])
        self._uses = {name: use for name, use in self._uses.items() if name in columns}
        features = [name for name in names if name != label]
        rows = [self._row(name, columns[name]) for name in features[:_MOST_COLUMNS]]
        if unlisted := len(features) - len(rows):
            rows.append(widgets.HTML(text.muted(f"And {unlisted:,} more columns.")))
        self._columns.children = rows
        self._is_quiet = False

    def set_visible(self, visible: bool) -> None:
        for part in (self.main, self.details):
            set_visible(part, visible)

    def _row(self, name: str, use: str) -> Any:
        if name not in self._rows:
            # The menu's own label is hidden, since Jupyter would typeset "$" in it as maths.
            menu = widgets.Dropdown(description=f"column {name}", options=[_AUTO, *_USES])
            menu.observe(lambda change: self._retyped(name, change.new), "value")
            self._rows[name] = widgets.HBox([styled(widgets.HTML(escape(name)), "wb-grow"), menu])
        self._rows[name].children[1].value = self._uses.get(name, use)
        return self._rows[name]

    def _retyped(self, name: str, use: str) -> None:
        if not self._is_quiet:
            self._uses = {
                key: kept for key, kept in (self._uses | {name: use}).items() if kept != _AUTO
            }
            self._on_edit()

    def _edited(self, _: object) -> None:
        if not self._is_quiet:
            self._on_edit()


def _refill(menu: Any, options: list[tuple[str, Any]]) -> None:
    chosen, values = menu.value, [value for _, value in options]
    with menu.hold_sync():
        menu.options = options
        menu.index = values.index(chosen) if chosen in values else 0
