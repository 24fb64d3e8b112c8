"""Starting values for parameters."""

import functools
import json
import logging
import math
from abc import ABC
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np

from workbench.backend.arrays import Shape
from workbench.backend.devices import cpu
from workbench.backend.randomness import drawing_from, shared_generator
from workbench.backend.transfers import to_host
from workbench.base.registry import Configurable, Registry
from workbench.base.settings import check_range, parse_settings, settings_of
from workbench.eager.creation import zeros
from workbench.eager.ndarray import NDArray

# The method that fills a parameter, by the ending of its name.
_METHODS = {name: f"_init_{name}" for name in ("weight", "bias", "gamma", "beta")}
_METHODS |= {"mean": "_init_zero", "var": "_init_one"}


class InitDesc(str):
    """A parameter's name, together with what else an initializer may need to know of it.

    Args:
        name: The parameter's name.
        attrs: Its variable's attributes. An initializer under "__init__" comes before any other.
        global_init: The initializer of the whole network.
    """

    attrs: Mapping[str, Any]
    global_init: Any

    def __new__(
        cls, name: str, attrs: Mapping[str, Any] | None = None, global_init: Any = None
    ) -> Self:
        desc = super().__new__(cls, name)
        desc.attrs, desc.global_init = attrs or {}, global_init
        return desc


class Initializer(Configurable, ABC):
    """A scheme for weights.

    A subclass writes `draw`. As in MXNet, it may instead write `_init_weight(name, arr)`, which
    fills an array, and likewise `_init_bias`, `_init_gamma`, `_init_beta` and `_init_default`.

    Args:
        *args: A subclass may hand its arguments on, but they are remembered anyway.
        **kwargs: Likewise.

    Examples:
        >>> class Halves(wb.init.Initializer):
        ...     def draw(self, shape, generator):
        ...         return np.full(shape, 0.5)
        >>> weight = wb.nd.zeros(2)
        >>> Halves()("fc_weight", weight)
        >>> weight.asnumpy().tolist()
        [0.5, 0.5]
    """

    _describe: Callable[[NDArray], Any] | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def draw(self, shape: Shape, generator: np.random.Generator) -> np.ndarray:
        """The values for one weight.

        Args:
            shape: The weight's shape.
            generator: Where all randomness must come from, so that a seed repeats it.
        """
        raise NotImplementedError(f"{type(self).__name__} has no draw method")

    def __call__(self, desc: str, arr: NDArray) -> None:
        """Fill a parameter.

        Only a name is at hand here, so its ending decides: "bias" gives 0 and "gamma" 1. Under
        a name that tells nothing, such as `w0` or `b0`, a vector is taken for a bias. As in MXNet,
        a weight whose name starts with "upsampling" is `Bilinear`.

        Args:
            desc: The parameter's name, or an `InitDesc`.
            arr: The array to fill.
        """
        desc = desc if isinstance(desc, InitDesc) else InitDesc(desc)
        desc.global_init = desc.global_init or self
        if own := desc.attrs.get("__init__"):
            create(own)._init_weight(desc, arr)
        elif desc.startswith("upsampling") and desc.endswith("weight") and arr.ndim == 4:
            self._init_bilinear(desc, arr)
        else:
            methods = (method for ending, method in _METHODS.items() if desc.endswith(ending))
            getattr(self, next(methods, "_init_default"))(desc, arr)
        if self._describe:
            logging.info("%s starts at %s", desc, self._describe(arr))

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other._kwargs == self._kwargs

    def __hash__(self) -> int:
        return hash(type(self))

    def dumps(self) -> str:
        """The form that a variable's `__init__` annotation takes."""
        return json.dumps([INITIALIZERS._name_of(type(self)), self._kwargs])

    def set_verbosity(
        self, verbose: bool = False, print_func: Callable[[NDArray], Any] | None = None
    ) -> Self:
        """Choose whether a call logs what it has filled, and return the initializer.

        Args:
            verbose: Whether it does, through `logging.info`.
            print_func: Describes an array. By default it gives the root of its mean square.
        """
        self._describe = (print_func or _root_mean_square) if verbose else None
        return self

    @functools.cached_property
    def _kwargs(self) -> dict[str, Any]:
        """All settings, ready for JSON."""
        defaults = {s.name: s.default for s in settings_of(type(self)).values() if not s.required}
        return {name: _plain(value) for name, value in (defaults | self._arguments).items()}

    def _values_for(self, desc: str, shape: Shape, generator: np.random.Generator) -> np.ndarray:
        """`draw`, or what the subclass has written in its place, for the parameter `desc`."""
        if type(self)._init_weight is Initializer._init_weight:
            return self.draw(shape, generator)
        array = zeros(shape, cpu())
        with drawing_from(generator):
            self._init_weight(desc if isinstance(desc, InitDesc) else InitDesc(desc), array)
        return array.asnumpy()

    def _init_weight(self, desc: Any, arr: NDArray) -> None:
        arr[:] = self.draw(arr.shape, shared_generator())

    def _init_bilinear(self, desc: Any, arr: NDArray) -> None:
        Bilinear()._init_weight(desc, arr)

    def _init_default(self, desc: Any, arr: NDArray) -> None:
        if desc.endswith("parameters"):  # zeros would never learn
            raise ValueError(f"{desc} packs an RNN's weights and biases; give it init.FusedRNN")
        (self._init_weight if arr.ndim > 1 else self._init_bias)(desc, arr)

    def _init_zero(self, desc: Any, arr: NDArray) -> None:
        arr[:] = 0

    def _init_one(self, desc: Any, arr: NDArray) -> None:
        arr[:] = 1

    _init_bias = _init_beta = _init_zero
    _init_gamma = _init_one


INITIALIZERS: Registry[Initializer] = Registry("initializer")


def create(name: Initializer | str, /, *args: Any, **values: Any) -> Initializer:
    """Make an initializer.

    Args:
        name: A name such as "xavier", or what `dumps` gave. An initializer is returned as it is.
        *args: Arguments for its class.
        **values: Its keyword arguments.

    Examples:
        >>> wb.init.create("normal", sigma=0.1).dumps()
        '["normal", {"sigma": 0.1}]'
    """
    if isinstance(name, Initializer):
        return name
    if isinstance(name, str) and name.startswith("["):
        name, values = json.loads(name)
    if INITIALIZERS[str(name)] is Constant and isinstance(values.get("value"), list):
        return Constant(**values)  # as a setting, it is one number
    return INITIALIZERS.create(str(name), *args, **values)


def _plain(value: Any) -> Any:
    if isinstance(value, Initializer):
        return value.dumps()
    return to_host(value).tolist() if hasattr(value, "shape") else value


def _root_mean_square(array: NDArray) -> float:
    return float(np.sqrt(np.mean(np.square(array.asnumpy(), dtype=np.float64))))


@INITIALIZERS.register
class Xavier(Initializer):
    """Random weights scaled by √(magnitude / fan), which keeps signals of like size.

    Args:
        rnd_type: Whether that scale bounds a "uniform" spread or is a "gaussian" one's deviation.
        factor_type: Whether the fan counts a unit's inputs ("in"), its outputs ("out"), or the
            mean of the two ("avg").
        magnitude: The larger it is, the wider they spread.
    """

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
    """Weights spread evenly from −scale to scale.

    Args:
        scale: The largest size of a weight.
    """

    def __init__(self, scale: float = 0.07) -> None:
        check_range("scale", scale, at_least=0)
        self.scale = scale

    def draw(self, shape: Shape, generator: np.random.Generator) -> np.ndarray:
        return generator.uniform(-self.scale, self.scale, shape)


@INITIALIZERS.register
class Normal(Initializer):
    """Gaussian weights with standard deviation sigma.

    Args:
        sigma: The standard deviation. The mean is 0.
    """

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
    """One value everywhere. Hidden units that start alike stay alike, so not for weights.

    Args:
        value: A number. Outside a run's settings, an array of the parameter's shape works too.
    """

    def __init__(self, value: float) -> None:
        self.value = value

    def draw(self, shape: Shape, generator: np.random.Generator) -> np.ndarray:
        return np.broadcast_to(to_host(self.value), shape)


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
