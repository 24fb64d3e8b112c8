"""Choosing a network."""

from collections.abc import Mapping
from typing import Any

import ipywidgets as widgets

import workbench as wb
from workbench_widgets import text
from workbench_widgets.choices import Choice
from workbench_widgets.panel import Panel


class ModelPanel(Panel):
    """A network with its layers, shapes and parameter count, as it would be for `data`."""

    def __init__(self, data: Any = "fashion-sample") -> None:
        super().__init__()
        self._data, self._how = data, dict[str, Any]()
        self._network = Choice("network", "lenet", on_change=self._callback(self._draw))
        self._frozen = widgets.Text(
            description="frozen",
            placeholder="none",
            tooltip="Layers that do not learn, such as: conv1, conv2",
        )
        self._network.end_with(self._frozen)
        self._layers = widgets.HTML()
        self._lay_out(self._network.widget, self._message, self._layers)
        self._callback(self._draw)()

    @property
    def settings(self) -> dict[str, Any]:
        """The choice, as arguments of `wb.Run`."""
        return {
            "model": self._network.get(),
            "frozen": self._frozen.value.replace(",", " ").split(),
        }

    def _adopt(self, arguments: Mapping[str, Any]) -> None:
        model, self._frozen.value = arguments["model"], ", ".join(arguments.get("frozen", ()))
        if isinstance(model, wb.sym.Symbol):
            self._network.offer("own symbol", model)
        else:
            self._network.set(model)

    def _fit_to(self, data: Any, how: dict[str, Any]) -> None:
        self._data, self._how = data, how
        self._callback(self._draw)()

    def _draw(self) -> None:
        self._layers.value = ""
        if self._data is not None:
            layers = wb.summary(self._network.get(), self._data, **self._how)
            rows = [(x.name, x.operator, text.shape(x.shape), x.parameters) for x in layers]
            total = "Total", "", "", sum(layer.parameters for layer in layers)
            table = text.table(("Layer", "Type", "Output", "Parameters"), rows, total)
            self._layers.value = table + text.muted(self._network.summary)
