"""Choosing how to train."""

from collections.abc import Mapping
from typing import Any

import ipywidgets as widgets

import workbench as wb
from workbench_widgets import text
from workbench_widgets.choices import Choice
from workbench_widgets.device_menu import DeviceMenu
from workbench_widgets.fields import NONE, Field, form
from workbench_widgets.panel import Panel, set_visible

_RUN_SETTINGS = "epochs", "batch_size", "seed", "sub_batches", "wd_on", "tf32", "patience"
_SET_BY_THE_RUN = "rescale_grad", "lr_scheduler", "param_idx2name", "begin_num_update"
# Arguments of a recipe or an adopted run that have no field, but still go into the next run.
_CARRIED = "initializer_for", "min_score", "groups"


class HyperparameterPanel(Panel):
    """The optimizer with its own settings, the schedule, the initializer, and a run's basics."""

    def __init__(self) -> None:
        super().__init__()
        self._run_settings = wb.Run.settings()
        self._fields = {name: Field(self._run_settings[name], live=True) for name in _RUN_SETTINGS}
        self._device = DeviceMenu("auto")
        self._optimizer = Choice("optimizer", "adam", hidden=_SET_BY_THE_RUN)
        self._schedule = Choice("schedule", NONE, hidden=("base_lr",))
        self._initializer = Choice("initializer", "xavier")
        self._carried: dict[str, Any] = {}
        self._note = widgets.HTML()
        set_visible(self._fields["tf32"].widget, wb.num_gpus() > 0)
        *basics, patience = (field.widget for field in self._fields.values())
        patience.tooltip = "Stop after this many epochs without a lower validation loss"
        self._schedule.end_with(patience)
        choices = self._optimizer, self._initializer, self._schedule
        self._lay_out(
            form(*basics[:3], self._device.widget, *basics[3:]),
            *(c.widget for c in choices),
            self._note,
        )

    @property
    def settings(self) -> dict[str, Any]:
        """The choices, as arguments of `wb.Run`."""
        return self._carried | {
            **{name: field.get() for name, field in self._fields.items()},
            "device": self._device.get(),
            "optimizer": self._optimizer.get(),
            "schedule": self._schedule.get(),
            "initializer": self._initializer.get(),
        }

    def _adopt(self, arguments: Mapping[str, Any]) -> None:
        """Show arguments of `wb.Run`; those that are missing get their defaults."""
        given = {name: s.default for name, s in self._run_settings.items()} | dict(arguments)
        for name, field in self._fields.items():
            field.set(given[name])
        automatic = None if given["device"] == "auto" else wb.auto_device()
        is_automatic = automatic is None or given["device"] == str(automatic.device)
        self._device.set("auto" if is_automatic else given["device"])
        self._schedule.set(given["schedule"])
        self._initializer.set(given["initializer"])
        shortcuts = {name: given[name] for name in ("momentum", "wd", "clip_gradient")}
        shortcuts["learning_rate"] = given["lr"]
        optimizer = {name: value for name, value in shortcuts.items() if value is not None}
        self._optimizer.set(
            {"name": given["optimizer"]} | optimizer | (given["optimizer_params"] or {})
        )
        self._carried = {name: given[name] for name in _CARRIED if given[name]}
        listed = "; ".join(f"{name}={value}" for name, value in self._carried.items())
        notes = [f"Also set: {listed}"] * bool(listed)
        notes += [f"Auto means {automatic}."] if automatic and is_automatic else []
        self._note.value = "".join(map(text.muted, notes))
