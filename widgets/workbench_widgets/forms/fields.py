"""One form field for each setting."""

import json
import threading
from collections.abc import Callable, Collection, Mapping
from typing import Any

import ipywidgets as widgets

from workbench_widgets.panel import styled

NONE = "none"


def form(*fields: Any) -> Any:
    return styled(widgets.Box(fields), "wb-form")


def names_in(typed: str) -> list[str]:
    return typed.replace(",", " ").split()


class Menu:
    """A dropdown or list whose options are rewritten from any thread. Only the user's own choices
    reach `on_choice`."""

    def __init__(self, widget: Any, on_choice: Callable[[], None]) -> None:
        self.widget, self._on_choice = widget, on_choice
        self._writing_thread: int | None = None
        widget.observe(self._changed, "value")

    @property
    def value(self) -> Any:
        return self.widget.value

    def offer(self, labels: Mapping[Any, str], usual: Any = None, keep: bool = True) -> None:
        """With `keep`, the choice stays if it can. Otherwise it is `usual`, or else the first."""
        options = tuple((label, value) for value, label in labels.items())
        wishes = (*[self.value] * keep, usual, *labels)
        chosen = next((wish for wish in wishes if wish in labels), None)
        self._writing_thread = threading.get_ident()
        try:
            with self.widget.hold_sync():
                if options != self.widget.options:
                    self.widget.options = options
                self.widget.index = list(labels).index(chosen) if labels else None
        finally:
            self._writing_thread = None

    def _changed(self, _: object) -> None:
        if self._writing_thread != threading.get_ident():
            self._on_choice()


class Field:
    """One setting. Numbers are typed as text, so that a slip gets a message and "1e-3" works."""

    def __init__(self, setting: Any, live: bool) -> None:
        self._setting = setting
        label = setting.name.replace("_", " ")
        if setting.choices:
            unset = [(NONE, "")] if setting.allows_none else []  # None would show as a blank
            options = unset + [(str(choice), choice) for choice in setting.choices]
            self.widget = widgets.Dropdown(description=label, options=options)
        elif setting.type is bool:
            self.widget = widgets.Checkbox(description=label, indent=False)
        else:
            hint = "required" if setting.required else "not set" if setting.allows_none else ""
            self.widget = widgets.Text(description=label, placeholder=hint, continuous_update=live)
        if not setting.required:
            self.set(setting.default)

    def get(self) -> Any:
        value, setting = self.widget.value, self._setting
        if setting.type is not object or not value.strip():
            return setting.parse(value)
        try:  # the setting's type is unknown, so take numbers for numbers and the rest as text
            parts = json.loads(f"[{value}]")
        except ValueError:
            return value
        return parts if len(parts) > 1 or isinstance(setting.default, tuple | list) else parts[0]

    def set(self, value: Any) -> None:
        if isinstance(self.widget, widgets.Text):
            parts = value if isinstance(value, tuple | list) else [] if value is None else [value]
            value = ", ".join(map(str, parts))
        elif value is None:
            value = ""
        self.widget.value = bool(value) if isinstance(self.widget, widgets.Checkbox) else value


class EntryFields:
    """The fields of each entry of a registry, kept so that switching back loses nothing. `hidden`
    names settings of all entries, or as "entry.setting" of one."""

    def __init__(self, hidden: Collection[str], on_edit: Callable[..., None] | None) -> None:
        self._hidden, self._on_edit = hidden, on_edit
        self._made: dict[str, tuple[Any, dict[str, Field]]] = {}

    def is_current(self, entry: Any) -> bool:
        return entry.name in self._made and self._made[entry.name][0] is entry.settings

    def of(self, entry: Any) -> dict[str, Field]:
        """If the entry was registered again, settings that are as they were keep their fields."""
        if not self.is_current(entry):
            _, old = self._made.get(entry.name, (None, {}))
            hidden = [name.removeprefix(f"{entry.name}.") for name in self._hidden]
            shown = [s for s in entry.settings.values() if s.name not in hidden]
            shown.sort(key=lambda setting: setting.name != "learning_rate")
            kept = {name: field for name, field in old.items() if field._setting in shown}
            fields = {s.name: kept.get(s.name) or self._new_field(s) for s in shown}
            self._made[entry.name] = entry.settings, fields
        return self._made[entry.name][1]

    def spec(self, entry: Any) -> dict[str, Any]:
        return {"name": entry.name} | {key: field.get() for key, field in self.of(entry).items()}

    def show(self, entry: Any, spec: dict[str, Any]) -> None:
        """Settings that `spec` omits get their defaults."""
        for key, field in self.of(entry).items():
            setting = entry.settings[key]
            field.set(spec.get(key, setting.default))

    def _new_field(self, setting: Any) -> Field:
        field = Field(setting, live=self._on_edit is None)
        if self._on_edit:
            field.widget.observe(self._on_edit, "value")
        return field
