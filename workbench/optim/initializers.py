"""Starting values for parameters."""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal

import numpy as np

from workbench.backend.arrays import Shape
from workbench.backend.randomness import shared_generator
from workbench.base.registry import Configurable, Registry
from workbench.base.settings import check_range, parse_settings, settings_of
from workbench.eager.ndarray import NDArray

_STARTS_AT = {"bias": 0, "beta": 0, "mean": 0, "gamma": 1, "var": 1}


class Initializer(Configurable, ABC):
    """A scheme for weights. Subclasses write `draw`."""

    @abstractmethod
    def draw(self, shape: Shape, generator: np.random.Generator) -> np.ndarray:
        """Values of `shape`, with all randomness taken from `generator`."""

    def __call__(self, desc: str, arr: NDArray) -> None:
        """Fill the parameter named `desc`.

        Only a name is at hand here, so its ending decides: "bias" gives 0 and "gamma" 1. Under
        a name that tells nothing, such as `w0` or `b0`, a vector is taken for a bias. As in MXNet,
        a weight whose name starts with "upsampling" is `Bilinear`.
        """
        constants = [value for ending, value in _STARTS_AT.items() if desc.endswith(ending)]
        if desc.startswith("upsampling") and desc.endswith("weight") and arr.ndim == 4:
            arr[:] = Bilinear().draw(arr.shape, shared_generator())
        elif desc.endswith("weight") or (not constants and arr.ndim > 1):
            arr[:] = self.draw(arr.shape, shared_generator())
        else:
            arr[:] = constants[0] if constants else 0

    def dumps(self) -> str:
        """The form that a variable's `__init__` annotation takes."""
        settings = INITIALIZERS.spec(self)
        return json.dumps([settings.pop("name"), settings])


INITIALIZERS: Registry[Initializer] = Registry("initializer")


def from_annotation(text: str) -> Initializer:
    """The inverse of `Initializer.dumps`; a bare name works too."""
    name, settings = json.loads(text) if text.startswith("[") else (text, {})
    return INITIALIZERS.create(name, **settings)


@INITIALIZERS.register
class Xavier(Initializer):
    """Random weights scaled by √(magnitude / fan), which keeps signals of like size."""

    def __init__(
        self,
        rnd_type: Literal["uniform", "gaussian"] = "uniform",
        factor_type: Literal["avg", "in", "out"] = "avg",
        magnitude: float = 3.0,
    ) -> None:
        parse_settings(
            "Xavier", settings_of(Xavier), {"rnd_type": rnd_type, "factor_type": factor_type}
        )
        check_range("magnitude", magnitude, at_least=0)
        self.rnd_type, self.factor_type, self.magnitude = rnd_type, factor_type, magnitude

    def draw(self, shape: Shape, generator: np.random.Generator) -> np.ndarray:
        if len(shape) < 2:  # a vector has no fan
            return np.zeros(shape)
        fan_out, fan_in = (side * math.prod(shape[2:]) for side in shape[:2])
        fan = {"in": fan_in, "out": fan_out, "avg": (fan_in + fan_out) / 2}[self.factor_type]
        scheme = Uniform if self.rnd_type == "uniform" else Normal
        return scheme(math.sqrt(self.magnitude / fan)).draw(shape, generator)


@INITIALIZERS.register
class Uniform(Initializer):
    """Weights spread evenly from −scale to scale."""

    def __init__(self, scale: float = 0.07) -> None:
        check_range("scale", scale, at_least=0)
        self.scale = scale

    def draw(self, shape: Shape, generator: np.random.Generator) -> np.ndarray:
        return generator.uniform(-self.scale, self.scale, shape)


@INITIALIZERS.register
class Normal(Initializer):
    """Gaussian weights with standard deviation sigma."""

    def __init__(self, sigma: float = 0.01) -> None:
        check_range("sigma", sigma, at_least=0)
        self.sigma = sigma

    def draw(self, shape: Shape, generator: np.random.Generator) -> np.ndarray:
        return generator.normal(0, self.sigma, shape)


@INITIALIZERS.named("bilinear", is_listed=False)
class Bilinear(Initializer):
    """The filters with which a transposed convolution interpolates, as `UpSampling` needs them."""

    def draw(self, shape: Shape, generator: np.random.Generator) -> np.ndarray:
        if len(shape) != 4:
            raise ValueError(f"Bilinear is for the filters of images, not for shape {shape}")
        reach = math.ceil(shape[3] / 2)
        centre = (2 * reach - 1 - reach % 2) / 2
        down, across = (1 - abs(np.arange(side) - centre) / reach for side in shape[2:])
        return np.broadcast_to(np.outer(down, across), shape)


@INITIALIZERS.register
class Constant(Initializer):
    """One value everywhere. Hidden units that start alike stay alike, so not for weights."""

    def __init__(self, value: float) -> None:
        self.value = value

    def draw(self, shape: Shape, generator: np.random.Generator) -> np.ndarray:
        return np.broadcast_to(np.asarray(self.value), shape)


@INITIALIZERS.named("values", is_listed=False)
class Values(Initializer):
    """The given numbers, such as a network has worked out from its data."""

    def __init__(self, values: Sequence[float]) -> None:
        self.values = values

    def draw(self, shape: Shape, generator: np.random.Generator) -> np.ndarray:
        return np.reshape(self.values, shape)


@INITIALIZERS.named("zero", "zeros")
class Zero(Constant):
    """All zeros."""

    def __init__(self) -> None:
        super().__init__(0.0)


@INITIALIZERS.named("one", "ones")
class One(Constant):
    """All ones."""

    def __init__(self) -> None:
        super().__init__(1.0)
