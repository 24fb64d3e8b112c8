"""Choosing what counts as good."""

from collections.abc import Mapping
from typing import Any

import ipywidgets as widgets

import workbench as wb
from workbench_widgets import text
from workbench_widgets.choices import Choice, Ticks
from workbench_widgets.fields import NONE, Field, form
from workbench_widgets.panel import Panel, set_visible, styled

_ALWAYS_COUNTED = "accuracy", "logloss", "mse", "mae"
_FOR_CLASSES = "top_k_accuracy", "balanced_accuracy", "f1", "roc_auc"
_UNSET = False  # a menu would take None to mean that nothing is chosen, and show a blank
_SET_BY_THE_RUN = "name", "average", "positive", "threshold"


class ScoringPanel(Panel):
    """The loss, further metrics, and for imbalanced `data` class weights and a threshold."""

    def __init__(self, data: Any = "fashion-sample") -> None:
        super().__init__()
        self._loss = Choice("loss", "auto", on_change=self._notify)
        self._metrics = Ticks("metric", _SET_BY_THE_RUN)
        self._weights = widgets.Dropdown(
            description="class weights",
            options=[(NONE, _UNSET), ("balanced", "balanced")],
            tooltip="Balanced makes every class count equally in the loss, however rare",
        )
        self._positive = widgets.Dropdown(
            description="positive class",
            tooltip="The class that F1, ROC AUC and the threshold are for",
        )
        self._threshold = Field(wb.Run.settings()["threshold"], live=True)
        self._threshold.widget.placeholder = "0.5"
        self._by_class = form(self._weights, self._positive, self._threshold.widget)
        self._note = widgets.HTML()
        self._classes: list[str] = []
        self._reduction = Field(wb.Run.settings()["reduction"], live=True)
        styled(self._loss.menu, "wb-wide")
        self._loss.end_with(self._reduction.widget)
        styled(self._metrics.widget, "wb-pairs")
        self._lay_out(self._loss.widget, self._by_class, self._note, self._metrics.widget)
        self._fit_to(None if data is None else wb.datasets.load(data))

    @property
    def settings(self) -> dict[str, Any]:
        """The choices, as arguments of `wb.Run`."""
        return {
            "loss": self._loss_name,
            "reduction": self._reduction.get(),
            "metrics": self._metrics.get(),
            "class_weights": (self._weights.value or None) if self._classes else None,
            "positive": None if self._positive.value is _UNSET else self._positive.value,
            "threshold": self._threshold.get() if len(self._classes) == 2 else None,
        }

    @property
    def _loss_name(self) -> str | None:
        return (self._loss.get() or {}).get("name")

    def _fit_to(self, data: wb.datasets.Dataset | None) -> None:
        self._classes, chosen = data.classes if data else [], self._positive.value
        self._positive.options = [("default", _UNSET), *((name, name) for name in self._classes)]
        self._positive.value = chosen if chosen in self._classes else _UNSET
        set_visible(self._by_class, bool(self._classes))
        set_visible(self._threshold.widget, len(self._classes) == 2)
        self._metrics.leave_out(_ALWAYS_COUNTED + (() if self._classes else _FOR_CLASSES))
        usual = "Accuracy and log loss" if self._classes else "MSE and MAE"
        self._note.value = text.muted(f"{usual} are always counted.")

    def _adopt(self, arguments: Mapping[str, Any]) -> None:
        self._loss.set(arguments.get("loss"))
        self._reduction.set(arguments.get("reduction", "mean"))
        self._metrics.set(arguments.get("metrics", ()))
        weights = arguments.get("class_weights")
        own = [("the run's own", weights)] if weights and isinstance(weights, dict) else []
        self._weights.options = [*self._weights.options[:2], *own]
        self._weights.value = weights or _UNSET
        positive = arguments.get("positive")
        self._positive.value = positive if positive in self._classes else _UNSET
        self._threshold.set(arguments.get("threshold"))
