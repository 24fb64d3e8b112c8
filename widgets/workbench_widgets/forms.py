"""Forms generated from the engine's registries."""

import json
from collections.abc import Callable, Collection, Mapping
from typing import Any

import ipywidgets as widgets

import workbench as wb
from workbench_widgets.panel import styled

NONE = "none"


def form(*fields: Any) -> Any:
    return styled(widgets.Box(fields), "wb-form")


class Field:
    """One setting. Numbers are typed as text, so that a slip gets a message and "1e-3" works."""

    def __init__(self, setting: Any, live: bool) -> None:
        self._setting = setting
        label = setting.name.replace("_", " ")
        if setting.choices:
            unset = [(NONE, None)] if setting.allows_none else []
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
        self.widget.value = bool(value) if isinstance(self.widget, widgets.Checkbox) else value


class Choice:
    """A menu of a registry's entries, followed by the settings of the chosen one."""

    def __init__(
        self,
        kind: str,
        initial: str,
        hidden: Collection[str] = (),
        on_change: Callable[..., None] | None = None,
    ) -> None:
        self._kind, self._hidden, self._on_change = kind, hidden, on_change
        self._is_optional = initial == NONE
        self._extra: dict[str, Any] = {}
        self._fields: dict[str, dict[str, Field]] = {}  # kept, so that switching back loses nothing
        self._leading: list[Any] = []
        self._is_quiet = False
        self.menu = widgets.Dropdown(description=kind, options=self._names(), value=initial)
        self.menu.observe(self._chosen, "value")
        self.widget = form()
        self._show_fields()

    @property
    def summary(self) -> str:
        entry = wb.catalog(self._kind).get(self.menu.value)
        return entry.summary if entry else ""

    def get(self) -> Any:
        """The choice as `Run` takes it."""
        name = self.menu.value
        if name in self._extra or name == NONE:
            return self._extra.get(name)
        return {"name": name} | {key: field.get() for key, field in self._fields[name].items()}

    def set(self, choice: str | Mapping[str, Any] | None) -> None:
        """Show `choice`, without reporting a change. Settings that it omits get their defaults."""
        spec = dict(choice) if isinstance(choice, Mapping) else {"name": choice or NONE}
        self._fields.pop(spec["name"], None)
        self._is_quiet = True
        try:
            self.menu.options = self._names()
            if spec["name"] not in self.menu.options:
                raise ValueError(
                    f"The {self._kind} {spec['name']!r} is not registered in this kernel"
                )
            self.menu.value = spec["name"]
            self._show_fields()
            for key, field in self._fields[spec["name"]].items():
                if key in spec:
                    field.set(spec[key])
        finally:
            self._is_quiet = False

    def offer(self, label: str, value: Any) -> None:
        """Add and choose something that is in no registry."""
        self._extra[label] = value
        self.set(label)

    def lead_with(self, widget: Any) -> None:
        """Put another control before the menu."""
        self._leading = [widget]
        self._show_fields()

    def _names(self) -> list[str]:
        return [NONE] * self._is_optional + [*wb.catalog(self._kind), *self._extra]

    def _chosen(self, _: object) -> None:
        self._show_fields()
        self._changed()

    def _changed(self, *_: object) -> None:
        if self._on_change and not self._is_quiet:
            self._on_change()

    def _show_fields(self) -> None:
        name = self.menu.value
        if name not in self._fields:
            entry = wb.catalog(self._kind).get(name)
            settings = [
                s for s in (entry.settings.values() if entry else ()) if s.name not in self._hidden
            ]
            settings.sort(key=lambda setting: setting.name != "learning_rate")
            self._fields[name] = {s.name: Field(s, live=self._on_change is None) for s in settings}
            for field in self._fields[name].values():
                field.widget.observe(self._changed, "value")
        self.menu.tooltip = self.summary
        self.widget.children = [
            *self._leading,
            self.menu,
            *(f.widget for f in self._fields[name].values()),
        ]
