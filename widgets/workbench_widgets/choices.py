"""Menus and tick lists of the engine's registries. They catch up after each notebook cell."""

import contextlib
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

import ipywidgets as widgets
from IPython.core.getipython import get_ipython

import workbench as wb
from workbench_widgets.fields import EntryFields, form

_shown: "weakref.WeakSet[Any]" = weakref.WeakSet()


def follow_cells(control: Any) -> None:
    """Have its `refresh` called after each cell."""
    _shown.add(control)


def catch_up(*_: object) -> None:
    """Show whatever has been registered, or registered again."""
    for control in list(_shown):
        control.refresh()


if shell := get_ipython():
    shell.events.register("post_run_cell", catch_up)


class Choice:
    """A menu of a registry's entries, followed by the settings of the chosen one.

    `initial` may be a word such as "none" that is no entry, and then stands for None.
    """

    def __init__(
        self,
        kind: str,
        initial: str,
        hidden: Collection[str] = (),
        on_change: Callable[..., None] | None = None,
    ) -> None:
        self._kind, self._on_change = kind, on_change
        self._unset = [] if initial in wb.catalog(kind) else [initial]
        self._extra: dict[str, Any] = {}
        self._fields = EntryFields(hidden, on_change and self._changed)
        self._leading: list[Any] = []
        self._trailing: list[Any] = []
        self._is_quiet = False
        self.menu = widgets.Dropdown(description=kind, options=self._names(), value=initial)
        self.menu.observe(self._chosen, "value")
        self.widget = form()
        self._show_fields()
        follow_cells(self)

    @property
    def summary(self) -> str:
        return str(entry.summary) if (entry := self._entry()) else ""

    def get(self) -> Any:
        """The choice as `Run` takes it."""
        entry = self._entry()
        return self._fields.spec(entry) if entry else self._extra.get(self.menu.value)

    def set(self, choice: str | Mapping[str, Any] | None) -> None:
        """Show `choice`, without reporting a change. Settings that it omits get their defaults."""
        spec = as_spec(choice or self._unset[0])
        if spec["name"] not in self._names():
            raise ValueError(f"The {self._kind} {spec['name']!r} is not registered in this kernel")
        with self._quietly():
            self._show_menu(spec["name"])
            if entry := self._entry():
                self._fields.show(entry, spec)
            self._show_fields()

    def offer(self, label: str, value: Any, choose: bool = True) -> None:
        """Add something that is in no registry."""
        self._extra[label] = value
        if choose:
            self.set(label)
        self.refresh()

    def withdraw(self, label: str, instead: str) -> None:
        self._extra.pop(label, None)
        if self.menu.value == label:
            self.set(instead)
        self.refresh()

    def lead_with(self, widget: Any) -> None:
        """Put another control before the menu."""
        self._leading = [widget]
        self._show_fields()

    def end_with(self, widget: Any) -> None:
        """Put another control after the settings."""
        self._trailing = [widget]
        self._show_fields()

    def refresh(self) -> None:
        if self.menu.value in self._names():
            with self._quietly():
                self._show_menu(self.menu.value)
        if (entry := self._entry()) and not self._fields.is_current(entry):
            self._chosen(None)

    def _entry(self) -> Any:
        return wb.catalog(self._kind).get(self.menu.value)

    def _names(self) -> list[str]:
        return [*self._unset, *wb.catalog(self._kind), *self._extra]

    @contextlib.contextmanager
    def _quietly(self) -> Iterator[None]:
        self._is_quiet = True
        try:
            yield
        finally:
            self._is_quiet = False

    def _chosen(self, _: object) -> None:
        if not self._is_quiet:
            self._show_fields()
            self._changed()

    def _changed(self, *_: object) -> None:
        if self._on_change and not self._is_quiet:
            self._on_change()

    def _show_menu(self, name: str) -> None:
        with self.menu.hold_sync():
            if list(self.menu.options) != self._names():
                self.menu.options = self._names()
            self.menu.value = name

    def _show_fields(self) -> None:
        fields = self._fields.of(entry).values() if (entry := self._entry()) else ()
        self.menu.tooltip = self.summary
        self.widget.children = [
            *self._leading,
            self.menu,
            *(field.widget for field in fields),
            *self._trailing,
        ]


class Ticks:
    """A checkbox for each entry of a registry, with the settings of the ticked ones."""

    def __init__(self, kind: str, hidden: Collection[str]) -> None:
        self._kind, self._fields = kind, EntryFields(hidden, None)
        self._boxes: dict[str, Any] = {}
        self._left_out: Collection[str] = ()
        self.widget = form()
        self.refresh()
        follow_cells(self)

    def get(self) -> list[dict[str, Any]]:
        return [self._fields.spec(e) for e in self._entries() if self._boxes[e.name].value]

    def set(self, choices: Iterable[str | Mapping[str, Any]]) -> None:
        specs = {spec["name"]: spec for spec in map(as_spec, choices)}
        for entry in self._entries():
            self._fields.show(entry, specs.get(entry.name, {}))
            self._boxes[entry.name].value = entry.name in specs
        self.refresh()

    def leave_out(self, names: Collection[str]) -> None:
        self._left_out = names
        self.refresh()

    def refresh(self, *_: object) -> None:
        entries = self._entries()
        ticked = (entry for entry in entries if self._boxes[entry.name].value)
        fields = [field.widget for entry in ticked for field in self._fields.of(entry).values()]
        self.widget.children = [*(self._boxes[entry.name] for entry in entries), *fields]

    def _entries(self) -> list[Any]:
        entries = [e for e in wb.catalog(self._kind).values() if e.name not in self._left_out]
        for entry in entries:
            if entry.name not in self._boxes:
                box = widgets.Checkbox(description=entry.name, indent=False, tooltip=entry.summary)
                box.observe(self.refresh, "value")
                self._boxes[entry.name] = box
        return entries


def as_spec(choice: str | Mapping[str, Any]) -> dict[str, Any]:
    return dict(choice) if isinstance(choice, Mapping) else {"name": choice}
