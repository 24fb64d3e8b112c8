"""The controls for starting from a trained network."""

from collections.abc import Callable
from typing import Any

import ipywidgets as widgets

import workbench as wb
from workbench_widgets.fields import form
from workbench_widgets.panel import set_visible, styled
from workbench_widgets.path_field import PathField

_PRETRAINED = "timm/resnet18.a1_in1k"
_QUESTIONS = {
    "shape": "Of one sample, such as 3,224,224",
    "resize": "The shorter side of a photo, before it is cropped",
    "mean": "The network sees (x − mean)·scale/std. One number, or one for each channel",
    "std": "One number, or one for each channel",
    "scale": "Such as 1 or 1/255",
}


class StartForm:
    """`model` is what the path holds, once `load` has succeeded."""

    def __init__(self, on_source: Callable[..., None], on_edit: Callable[..., None]) -> None:
        self.model: wb.model.TrainedModel | None = None
        self.path = PathField("start from", "random values, or a checkpoint's path", [_PRETRAINED])
        self._answers = {
            name: widgets.Text(
                description=name, placeholder="from the file", tooltip=hint, continuous_update=False
            )
            for name, hint in _QUESTIONS.items()
        }
        self._freeze = widgets.Checkbox(description="freeze loaded layers", indent=False)
        self._new_head = widgets.Checkbox(description="new head", indent=False)
        for control in (self.path.text, *self._answers.values()):
            control.observe(on_source, "value")
        self._new_head.observe(on_edit, "value")
        self._details = form(
            *self._answers.values(), self._new_head, styled(self._freeze, "wb-wide")
        )
        self.widgets = form(*self.path.widgets), self._details
        set_visible(self._details, False)

    @property
    def new_head(self) -> bool | None:
        return self._new_head.value or None

    @property
    def frozen(self) -> list[str]:
        return ["loaded"] if self.model and self._freeze.value else []

    def load(self) -> None:
        self.model = None
        set_visible(self._details, bool(self.path.get()))
        if self.path.get():
            known: dict[str, Any] = {
                k: field.value.strip() or None for k, field in self._answers.items()
            }
            self.model = wb.model.load(self.path.get(), **known)
