"""How each input of a network comes from raw values."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from workbench.backend.arrays import Shape
from workbench.base.settings import from_json
from workbench.data.intake import Intake
from workbench.data.preprocess.scaling import Scaling


@dataclass(frozen=True)
class Input:
    """The main input's `scaling` is also that of the targets."""

    intake: Intake
    input_shape: Shape  # of one sample, as the network gets it
    scaling: Scaling

    def __post_init__(self) -> None:
        if math.prod(self.intake.shape) != math.prod(self.input_shape):
            raise ValueError("a sample's shape and input_shape differ in size")
        self.scaling.check_shape(self.intake.shape)

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Input":
        intake, scaling = Intake.from_dict(values["intake"]), from_json(Scaling, values["scaling"])
        return from_json(
            cls, {"intake": intake, "input_shape": values["input_shape"], "scaling": scaling}
        )
