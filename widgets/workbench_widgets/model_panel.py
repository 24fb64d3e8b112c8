"""Choosing a network."""

from collections.abc import Mapping
from typing import Any

import ipywidgets as widgets

import workbench as wb
from workbench_widgets import builder, text
from workbench_widgets.choices import Choice
from workbench_widgets.fields import names_in
from workbench_widgets.notebook_models import NotebookModels
from workbench_widgets.panel import Panel, set_visible
from workbench_widgets.start_form import StartForm

_FOR_IMAGES, _FOR_THE_REST, _FROM_FILE = "lenet", "mlp", "as in the file"


class ModelPanel(Panel):
    """A network with its layers, shapes and parameter count, as it would be for `data`."""

    def __init__(self, data: Any = "fashion-sample") -> None:
        super().__init__()
        self._data, self._how = data, dict[str, Any]()
        self._is_chosen = False  # until then, the network follows the data
        on_choice, redraw = self._callback(self._choose), self._callback(self._draw)
        self._network = Choice("network", _FOR_IMAGES, [f"{builder.NETWORK}.layers"], on_choice)
        self._builder = builder.Builder(redraw)
        self._frozen = widgets.Text(
            description="frozen",
            placeholder="none",
            tooltip="Layers that do not learn, such as: conv1, conv2",
        )
        self._network.end_with(self._frozen)
        self._start = StartForm(self._callback(self._load), redraw)
        self._layers = widgets.HTML()
        self._from_notebook = NotebookModels(self._network, redraw)
        self._lay_out(
            *(self._network.widget, *self._start.widgets),
            *(self._builder.widget, self._message, self._layers),
        )
        redraw()

    @property
    def settings(self) -> dict[str, Any]:
        """The choice, as arguments of `wb.Run`."""
        frozen = names_in(self._frozen.value)
        return self._model_arguments() | {"frozen": frozen + self._start.frozen}

    def _model_arguments(self) -> dict[str, Any]:
        if self._start.path.get() and self._start.model is None:
            self._load_start()  # the cause may be gone by now; if not, this raises it
        model, trained = self._network.get(), self._start.model
        if self._is_building():
            model |= {"layers": self._builder.layers}
        start = {"params": None if model is trained else trained, "new_head": self._start.new_head}
        return {"model": model} | (start if trained else {})

    def _adopt(self, arguments: Mapping[str, Any]) -> None:
        """Show arguments of `wb.Run`. Without `params`, any file to start from stays."""
        if "params" in arguments:
            self._start.path.text.value = arguments["params"] or ""
        model, self._frozen.value = arguments["model"], ", ".join(arguments.get("frozen", ()))
        self._is_chosen = model != _FOR_IMAGES or len(arguments) > 1
        if not isinstance(model, wb.sym.Symbol | wb.gluon.Block):
            self._network.set(model)
            if self._is_building() and "layers" in model:
                self._builder.set(model["layers"])
        elif self._network.menu.value != _FROM_FILE:
            self._network.offer(
                f"own {'symbol' if isinstance(model, wb.sym.Symbol) else 'block'}", model
            )

    def _fit_to(self, data: Any, how: dict[str, Any]) -> None:
        self._data, self._how = data, how
        if data is not None and not self._is_chosen and self._start.model is None:
            self._network.set(_FOR_IMAGES if len(data.shape) == 3 else _FOR_THE_REST)
        self._callback(self._draw)()

    def _is_building(self) -> bool:
        return bool(self._network.menu.value == builder.NETWORK)

    def _choose(self) -> None:
        self._is_chosen = True
        self._draw()

    def _load(self) -> None:
        self._layers.value = ""
        self._load_start()
        self._draw()

    def _load_start(self) -> None:
        before = self._start.model
        was_declined = self._network.menu.value != _FROM_FILE
        self._network.withdraw(_FROM_FILE, _FOR_IMAGES)
        self._start.load()
        if (trained := self._start.model) and trained.symbol is not None:
            is_same_file = before is not None and before.source == trained.source
            self._network.offer(_FROM_FILE, trained, choose=not (was_declined and is_same_file))

    def _draw(self) -> None:
        self._layers.value = ""
        self._builder.describe([])
        set_visible(self._builder.widget, self._is_building())
        if self._data is not None:
            layers = wb.summary(data=self._data, **self._model_arguments(), **self._how)
            rows = [(x.name, x.operator, text.shape(x.shape), x.parameters) for x in layers]
            total = "Total", "", "", sum(layer.parameters for layer in layers)
            table = text.table(("Layer", "Type", "Output", "Parameters"), rows, total)
            report = text.notes(str(layers.transfer).splitlines() if layers.transfer else ())
            if self._is_building():
                self._builder.describe(layers)
                table = ""
            self._layers.value = report + table + text.muted(self._network.summary)
