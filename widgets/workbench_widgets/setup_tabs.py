"""The Model, Data and Hyperparameters panels, working together."""

import contextlib
from collections.abc import Mapping
from typing import Any

import ipywidgets as widgets

import workbench as wb
from workbench_widgets.data_panel import DataPanel
from workbench_widgets.forms import NONE
from workbench_widgets.hyperparameter_panel import HyperparameterPanel
from workbench_widgets.model_panel import ModelPanel


class SetupTabs:
    """Describes the next run."""

    def __init__(self) -> None:
        self._data, self._model = DataPanel(), ModelPanel(None)
        self._hyperparameters = HyperparameterPanel()
        self._last_made: wb.Run | None = None
        self._recipe = widgets.Dropdown(
            description="recipe",
            options=[NONE, *wb.catalog("recipe")],
            tooltip="Fills in all three tabs with a reference program",
        )
        self._recipe.observe(self._model._callback(self._apply_recipe), "value")
        self._model._network.lead_with(self._recipe)
        self._data._on_change(self._fit_model)
        self._fit_model()
        panels = self._model, self._data, self._hyperparameters
        self.widget = widgets.Tab(panels, titles=("Model", "Data", "Hyperparameters"))

    def new_run(self) -> wb.Run:
        settings = self._model.settings | self._data.settings | self._hyperparameters.settings
        self._last_made = wb.Run(**settings)
        return self._last_made

    def describe(self, run: wb.Run) -> None:
        """Show the settings of a run that was made elsewhere."""
        if run is not self._last_made:
            self._recipe.value = NONE
            with contextlib.suppress(wb.RunError):  # continuing the run will ask for its data
                self._data._adopt(run.data)
            self._adopt(run.config | {"model": run.config["model"] or run.symbol})

    def _apply_recipe(self) -> None:
        name = self._recipe.value
        self._adopt({"model": "lenet"} if name == NONE else wb.zoo.recipe(name))

    def _adopt(self, arguments: Mapping[str, Any]) -> None:
        self._model._adopt(arguments["model"])
        self._data._iterator.set(arguments.get("loader", "NDArrayIter"))
        self._hyperparameters._adopt(arguments)
        self._fit_model()

    def _fit_model(self) -> None:
        with self._model._message.catching():
            self._model._fit_to(self._data._loaded, self._data._iterator.get())
