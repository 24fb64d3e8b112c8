"""Choosing among this machine's devices."""

import ipywidgets as widgets

import workbench as wb


class DeviceMenu:
    """It also offers whatever it is set to, such as a list of devices that a run was given."""

    def __init__(self, *extra: str) -> None:
        self._choices = [*extra, "all", "cpu(0)", *map(str, map(wb.gpu, range(wb.num_gpus())))]
        self.widget = widgets.Dropdown(description="device", options=self._choices)

    def get(self) -> str:
        return str(self.widget.value)

    def set(self, device: str | None) -> None:
        chosen = "cpu(0)" if device in (None, "cpu") else device
        self.widget.options = list(dict.fromkeys([*self._choices, chosen]))
        self.widget.value = chosen
