"""Choosing a network."""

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
        self._layers = widgets.HTML()
        self._lay_out(self._network.widget, self._message, self._layers)
        self._callback(self._draw)()

    @property
    def settings(self) -> dict[str, Any]:
        """The choice, as arguments of `wb.Run`."""
        return {"model": self._network.get()}

    def _adopt(self, model: Any) -> None:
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
