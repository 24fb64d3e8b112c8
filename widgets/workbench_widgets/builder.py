"""Editing the layers of the network "custom"."""

from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets as widgets

import workbench as wb
from workbench_widgets import text
from workbench_widgets.panel import styled

NETWORK = "custom"


class Builder:
    """`layers` is the setting of that name. `on_edit` is called after each edit by the user."""

    def __init__(self, on_edit: Callable[[], None]) -> None:
        self.layers: list[str] = []
        self._on_edit = on_edit
        self._rows: list[_Row] = []  # kept, so that a pressed button does not lose the focus
        self._is_showing = False
        self._add = widgets.Button(description="Add layer", icon="plus", tooltip="At the end")
        self._add.on_click(lambda _: self._edit([*self.layers, _with_defaults("dense")]))
        self._rest = widgets.HTML()
        self._footer = styled(widgets.HBox([self._add, styled(self._rest, "wb-grow")]), "wb-row")
        self.widget = styled(widgets.VBox(), "wb-builder")
        self.set(wb.catalog("network")[NETWORK].settings["layers"].default)

    def set(self, layers: Sequence[str] | str) -> None:
        self.layers = list(
            filter(str.strip, layers.split(",") if isinstance(layers, str) else layers)
        )
        while len(self._rows) < len(self.layers):
            self._rows.append(_Row(self, len(self._rows)))
        self._is_showing = True
        try:
            for row, layer in zip(self._rows, self.layers, strict=False):
                row.show(layer, is_last=row.place == len(self.layers) - 1)
        finally:
            self._is_showing = False
        self.widget.children = [*(r.widget for r in self._rows[: len(self.layers)]), self._footer]

    def describe(self, summary: Sequence[Any]) -> None:
        """`summary` is that of the network, or empty if it cannot be built."""
        found = summary[1:-1]
        for row in self._rows:
            row.result.value = _shape_and_count(found[row.place]) if row.place < len(found) else ""
        total = sum(layer.parameters for layer in summary)
        ending = f"Then {text.shape(found[-1].shape)} outputs. " if found else ""
        self._rest.value = text.muted(f"{ending}In all, {total:,} parameters." if found else "")

    def replace(self, place: int, *layers: str) -> None:
        self._edit([*self.layers[:place], *layers, *self.layers[place + 1 :]])

    def swap(self, place: int) -> None:
        """With the one after it."""
        pair = self.layers[place : place + 2]
        self._edit([*self.layers[:place], *pair[::-1], *self.layers[place + 2 :]])

    def _edit(self, layers: list[str]) -> None:
        if not self._is_showing:
            self.set(layers)
            self._on_edit()


class _Row:
    def __init__(self, builder: Builder, place: int) -> None:
        self.place, name = place, f"layer {place + 1}"
        self._kind = widgets.Dropdown(description=name, options=list(wb.catalog("layer")))
        self._kind.observe(lambda c: builder.replace(place, _with_defaults(c.new)), "value")
        self._numbers = widgets.Text(description=f"{name} settings", continuous_update=False)
        self._numbers.observe(lambda _: builder.replace(place, self._typed()), "value")
        self.result = styled(widgets.HTML(), "wb-grow")
        self._up, self._down, remove = (
            widgets.Button(icon=icon, tooltip=tip)
            for icon, tip in (
                ("arrow-up", f"Move {name} up"),
                ("arrow-down", f"Move {name} down"),
                ("times", f"Remove {name}"),
            )
        )
        self._up.on_click(lambda _: builder.swap(place - 1))
        self._down.on_click(lambda _: builder.swap(place))
        remove.on_click(lambda _: builder.replace(place))
        controls = self._kind, self._numbers, self.result, self._up, self._down, remove
        self.widget = styled(widgets.HBox(controls), "wb-layer")

    def show(self, layer: str, is_last: bool) -> None:
        kind, *numbers = layer.lower().split()
        entry = wb.catalog("layer")[kind]
        self._kind.value, self._kind.tooltip = kind, entry.summary
        self._numbers.value, self._numbers.disabled = " ".join(numbers), not entry.settings
        self._numbers.tooltip = self._numbers.placeholder = ", ".join(entry.settings)
        self._up.disabled, self._down.disabled = self.place == 0, is_last

    def _typed(self) -> str:
        return " ".join([self._kind.value, *self._numbers.value.replace(",", " ").split()])


def _with_defaults(kind: str) -> str:
    defaults = (str(setting.default) for setting in wb.catalog("layer")[kind].settings.values())
    return " ".join([kind, *defaults])


def _shape_and_count(layer: Any) -> str:
    count = f"{layer.parameters:,}" if layer.parameters else ""
    return f'<div class="wb-pair"><span>{text.shape(layer.shape)}</span><span>{count}</span></div>'
