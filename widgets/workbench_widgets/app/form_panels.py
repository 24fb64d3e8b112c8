"""The panels that each give some of the arguments of `wb.Run`."""

from collections.abc import Mapping
from typing import Any

from workbench_widgets.app.presets import data_values
from workbench_widgets.core import settings
from workbench_widgets.core.panel import Panel
from workbench_widgets.core.workspace import Workspace
from workbench_widgets.forms.lesson import Lesson
from workbench_widgets.forms.section import Section
from workbench_widgets.setup.data import DataSection
from workbench_widgets.setup.model import ModelSection
from workbench_widgets.setup.training import HyperparameterSection, ScoringSection


class FormPanel(Panel):
    """One section of the form, unfolded."""

    def __init__(self, section: type[Section], presets: Mapping[str, Any]) -> None:
        super().__init__(Workspace(presets, has_form=True))
        view = self._add(section)
        view.is_open, view.lesson = True, Lesson(hide="recipe")  # that sets other panels' fields
        self._open()


class DataPanel(FormPanel):
    """A form for choosing data, with a preview of how it was read. `settings` has the choice."""

    def __init__(self) -> None:
        super().__init__(DataSection, {})

    @property
    def settings(self) -> dict[str, Any]:
        """The choice, as the arguments `data` and `loader` of `wb.Run`."""
        arguments = self._workspace.arguments()[1]
        return {name: arguments[name] for name in ("data", "loader")}


class ModelPanel(FormPanel):
    """A form for choosing a network, which shows its layers. `settings` has the choice.

    The shapes and the number of parameters are those that the network would have for `data`.

    Args:
        data: A dataset, or anything that `wb.datasets.load` takes.
    """

    def __init__(self, data: Any = "fashion-sample") -> None:
        super().__init__(ModelSection, {} if data is None else data_values(data, {}))

    @property
    def settings(self) -> dict[str, Any]:
        """The choice, as arguments of `wb.Run`."""
        values, arguments = self._workspace.arguments()
        start = ("params", "new_head") if values.get("start") else ()
        return {name: arguments[name] for name in ("model", "frozen", *start)}


class HyperparameterPanel(FormPanel):
    """A form for the optimizer, the schedule, the initializer, the epochs and the batch size.

    Examples:
        >>> from workbench_widgets import HyperparameterPanel
        >>> form = HyperparameterPanel()  # show it, and fill it in
        >>> wb.Run("mlp", "moons", **form.settings).config["batch_size"]
        128
    """

    def __init__(self) -> None:
        super().__init__(HyperparameterSection, {})

    @property
    def settings(self) -> dict[str, Any]:
        """The choices, as arguments of `wb.Run`. The learning rate is among the optimizer's."""
        values = self._workspace.draft.checked()
        arguments = settings.run_arguments(values)
        optimizer = {"name": values["optimizer"]} | arguments["optimizer_params"]
        own = {theirs: ours for theirs, ours in settings.SHORTCUTS.items() if ours in values}
        optimizer |= {theirs: settings.in_effect(ours, values) for theirs, ours in own.items()}
        basics = (
            "epochs",
            "batch_size",
            "seed",
            "sub_batches",
            "wd_on",
            "clip_norm",
            "precision",
            "tf32",
            "patience",
            "device",
        )
        return {name: arguments[name] for name in (*basics, "schedule", "initializer")} | {
            "optimizer": optimizer
        }


class ScoringPanel(FormPanel):
    """A form for the loss and the metrics. `settings` has the choices.

    For imbalanced `data`, it also has class weights and a threshold.

    Args:
        data: A dataset, or anything that `wb.datasets.load` takes.
    """

    def __init__(self, data: Any = "fashion-sample") -> None:
        super().__init__(ScoringSection, {} if data is None else data_values(data, {}))

    @property
    def settings(self) -> dict[str, Any]:
        """The choices, as arguments of `wb.Run`."""
        arguments = settings.run_arguments(self._workspace.draft.checked())
        names = "loss", "reduction", "metrics", "class_weights", "positive", "threshold"
        return {name: arguments[name] for name in names}
