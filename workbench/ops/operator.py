"""What an operator is, and the registry that gives each its `sym` and `nd` function."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Literal, ParamSpec, Protocol, TypeVar

from workbench.backend.arrays import Array, Shape
from workbench.base.registry import Registry
from workbench.base.settings import settings_of

P = ParamSpec("P")
T = TypeVar("T")

Role = Literal["data", "label", "weight", "bias", "statistic"]
"""What an input is for. It decides how the input starts, decays and is saved."""

Backward = Callable[..., None]
"""Takes the output's gradient, then for each input an array to fill, or None to skip it."""

_TUNING_HINTS = {"workspace", "cudnn_tune", "cudnn_off", "min_calib_range", "max_calib_range"}


class Plan(Protocol):
    """Where an operator sends its kernel calls, to be run at once or recorded for later."""

    def empty(self, shape: Shape) -> Array:
        """An array that lasts for as long as kernels use it."""

    def launch(self, kernel: Callable[P, None], *args: P.args, **kwargs: P.kwargs) -> None:
        """Call a reference kernel, or the device's tuned twin of it."""


class Operator(ABC):
    """Subclasses are frozen dataclasses whose fields are MXNet's attributes."""

    is_loss: ClassVar[bool] = False
    """A loss makes its own gradient, and disregards the one that arrives."""

    def inputs(self) -> dict[str, Role]:
        return {"data": "data"}

    @abstractmethod
    def shapes(self, data: Shape, /) -> dict[str, Shape]:
        """From the data's shape, those of the other inputs and of "output"."""

    @abstractmethod
    def apply(self, plan: Plan, out: Array, *inputs: Any, **named: Any) -> Backward:
        """Launch the forward kernels and return the function that launches the backward ones.

        The arrays may be placeholders: use their shapes, and pass them on to kernels.
        """


OPERATORS: Registry[Operator] = Registry("operator", case_sensitive=True)


def create_operator(name: str, attributes: Mapping[str, Any]) -> Operator:
    """Make an operator from attributes given as Python values or as MXNet's strings."""
    kept = {key: value for key, value in attributes.items() if key not in _TUNING_HINTS}
    return OPERATORS.create(name, **kept)


def infer_shapes(operator: Operator, known: Mapping[str, Shape]) -> dict[str, Shape]:
    """The shapes of all inputs and of "output", checked against the `known` inputs."""
    data = [known[name] for name, role in operator.inputs().items() if role == "data"]
    shapes = operator.shapes(*data)
    for name, shape in known.items():
        if shapes.setdefault(name, shape) != shape:
            raise ValueError(
                f"its {name} has shape {shape}, but data of shape {data[0]} needs {shapes[name]}"
            )
    return shapes


def split_arguments(
    name: str, args: tuple[Any, ...], kwargs: Mapping[str, Any], array_type: type[T]
) -> tuple[Operator, dict[str, T]]:
    """Sort a call such as `FullyConnected(x, weight=w, num_hidden=3)` into operator and inputs."""
    settings = settings_of(OPERATORS[name])
    named = {
        key: value
        for key, value in kwargs.items()
        if isinstance(value, array_type) or (value is None and key not in settings)
    }
    attributes = {k: v for k, v in kwargs.items() if k not in named and v is not None}
    operator = create_operator(name, attributes)
    expected = list(operator.inputs())
    given = {key: value for key, value in named.items() if value is not None}
    for position, value in enumerate(args):
        if value is not None:
            if position >= len(expected) or expected[position] in given:
                raise TypeError(f"{name} got too many inputs; it takes {', '.join(expected)}")
            given[expected[position]] = value
    for key, value in given.items():
        if key not in expected:
            raise TypeError(f"{name} has no input {key!r}; it takes {', '.join(expected)}")
        if not isinstance(value, array_type):
            kinds = f"{array_type.__name__}, not {type(value).__name__}"
            raise TypeError(f"{name}: the input {key} must be of type {kinds}")
    return operator, given


def operator_function(namespace: str, name: str, call: Callable[..., T]) -> Callable[..., T]:
    """`namespace.name`, as a documented function that passes its name on to `call`."""
    if name not in OPERATORS:
        raise AttributeError(f"{namespace} has no {name!r}; its operators: {', '.join(OPERATORS)}")
    definition = OPERATORS[name]

    def function(*inputs: Any, **attributes: Any) -> T:
        return call(OPERATORS.resolve(name), *inputs, **attributes)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = (
        f"{inspect.getdoc(definition)}\n\nAttributes: {inspect.signature(definition)}"
    )
    return function
