"""The panels that describe the next run, working together."""

import contextlib
from collections.abc import Mapping
from typing import Any

import ipywidgets as widgets

import workbench as wb
from workbench_widgets.data_panel import DataPanel
from workbench_widgets.fields import NONE
from workbench_widgets.hyperparameter_panel import HyperparameterPanel
from workbench_widgets.model_panel import ModelPanel
from workbench_widgets.presets import spelled_for_forms
from workbench_widgets.scoring_panel import ScoringPanel

_WITHOUT_FIELD = "threads", "checkpoint_seconds", "checkpoint_bytes"


class SetupTabs:
    def __init__(self, recipe: str | None, presets: Mapping[str, Any]) -> None:
        self._data, self._model = DataPanel(), ModelPanel(None)
        self._hyperparameters, self._scoring = HyperparameterPanel(), ScoringPanel(None)
        self._last_made: wb.Run | None = None
        self._recipe = widgets.Dropdown(
            description="recipe",
            options=[NONE, *wb.catalog("recipe")],
            tooltip="Fills in all tabs with a reference program",
        )
        self._recipe.observe(self._model._callback(self._apply_recipe), "value")
        self._model._network.lead_with(self._recipe)
        self._data._on_change(self._fit_to_data)
        self._scoring._on_change(self._fit_model)
        self._fit_to_data()
        self._panels = self._model, self._data, self._hyperparameters, self._scoring
        self.widget = widgets.Tab(
            self._panels, titles=("Model", "Data", "Hyperparameters", "Scoring")
        )
        self._carried = {name: value for name, value in presets.items() if name in _WITHOUT_FIELD}
        if recipe is not None or presets:
            self._preset(recipe, presets)

    def settings(self) -> dict[str, Any]:
        return self._carried | {k: v for p in self._panels for k, v in p.settings.items()}

    def new_run(self) -> wb.Run:
        self._last_made = wb.Run(**self.settings())
        return self._last_made

    def describe(self, run: wb.Run) -> None:
        """Show the settings of a run that was made elsewhere."""
        if run is not self._last_made:
            self._recipe.value = NONE
            model = run.config["model"]
            with contextlib.suppress(wb.RunError):  # continuing the run will ask for what it lacks
                self._data._adopt(run.data)
            with contextlib.suppress(wb.RunError):
                model = model or run.symbol
            start = run.transfer.source if run.transfer else None
            self._adopt(run.config | {"model": model, "params": start})

    def _preset(self, recipe: str | None, presets: Mapping[str, Any]) -> None:
        arguments = spelled_for_forms(recipe, presets)
        self._recipe.value = recipe or NONE
        if "data" in presets:
            self._data._preset(presets["data"])
        self._adopt({"model": self._model._network.menu.value} | arguments)

    def _apply_recipe(self) -> None:
        name = self._recipe.value
        arguments = {"model": "lenet"} if name == NONE else wb.zoo.recipe(name)
        self._data._borrow(arguments.get("data"))
        self._adopt(arguments)

    def _adopt(self, arguments: Mapping[str, Any]) -> None:
        if arguments["model"] is not None:
            self._model._adopt(arguments)
        self._data._iterator.set(arguments.get("loader", "NDArrayIter"))
        self._hyperparameters._adopt(arguments)
        self._scoring._adopt(arguments)
        self._fit_model()

    def _fit_to_data(self) -> None:
        self._scoring._fit_to(self._data._loaded)
        self._fit_model()

    def _fit_model(self) -> None:
        with self._model._message.catching():
            how = {"loader": self._data._iterator.get(), "loss": self._scoring._loss_name}
            self._model._fit_to(self._data._loaded, how)
