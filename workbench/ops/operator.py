"""What an operator is, and the registry that holds them all."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, SupportsIndex, TypeVar, dataclass_transform

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.base.errors import raises_mxnet_errors
from workbench.base.registry import Registry
from workbench.base.settings import settings_of
from workbench.ops.plan import Plan

Role = Literal["data", "label", "weight", "bias", "gamma", "beta", "slope", "mean", "variance"]
"""What an input is for. It decides how the input starts, decays and is saved."""

STATISTICS: tuple[Role, ...] = "mean", "variance"
WITHOUT_GRADIENT: tuple[Role, ...] = "label", *STATISTICS

Backward = Callable[..., None]
"""Takes the gradient of each output, then for each input an array to fill, or None to skip it.
Of several outputs, those that got no gradient have None."""

_TUNING_HINTS = {"workspace", "cudnn_tune", "cudnn_off", "min_calib_range", "max_calib_range"}
_OWN_PACKAGES = "workbench.ops.", "workbench.compat."


class Operator(ABC):
    """A subclass's annotated fields are its attributes, in the order of MXNet's arguments."""

    op_name: ClassVar[str]
    _stem: ClassVar[str] = ""  # of its nodes' default names, if that is not `op_name`
    _takes_integers: ClassVar[bool] = False
    _moves_values: ClassVar[bool] = False  # its outputs hold only values of its operands
    _is_elementwise: ClassVar[bool] = False  # it pairs the elements of its inputs
    _stops_gradients: ClassVar[bool] = False  # so a graph computes none for what lies before it
    _takes_any_arguments: ClassVar[bool] = False  # as pairs of texts, in its setting `arguments`
    _is_stepwise: ClassVar[bool] = False  # its gradient is zero, whichever one arrives
    _implied: ClassVar[tuple[str, ...]] = ()  # "data" inputs whose shapes follow from the first's
    _selectors: ClassVar[tuple[str, ...]] = ()  # inputs that are no operands, and of any dtype
    _is_plannable: ClassVar[bool] = False  # equal ones launch the same kernels, so may share a plan

    @property
    def is_loss(self) -> bool:
        """A loss makes its own gradient, and disregards the one that arrives."""
        return False

    @property
    def _is_mxnets(self) -> bool:
        """Unlike one that a user has written, which other programs cannot know."""
        return type(self).__module__.startswith(_OWN_PACKAGES)

    def inputs(self) -> dict[str, Role]:
        """The name of each input in order, with its role, such as "data", "label" or "weight"."""
        return {"data": "data"}

    @abstractmethod
    def shapes(self, *data: Any, **unused: Any) -> dict[str, Shape]:
        """From the shapes of the "data" inputs, those of the others and of the outputs."""

    @abstractmethod
    def apply(self, plan: Plan, out: Array, *inputs: Any, **unused: Any) -> Backward:
        """Launch the forward kernels and return the function that launches the backward ones.

        The arrays may be placeholders: use their shapes, and pass them on to kernels. An operator
        with several outputs gets all of them in the place of `out`.

        Args:
            plan: Where the kernel calls go.
            out: The array for the output.
            *inputs: The arrays of the inputs.
        """

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """Families of operators are defined within functions, where pickle cannot find them."""
        is_hidden = self._is_mxnets and "<locals>" in type(self).__qualname__
        by_name = create_operator, (self.op_name, dict(vars(self)))
        return by_name if is_hidden else super().__reduce_ex__(protocol)

    def _output_names(self) -> tuple[str, ...]:
        """The keys of the outputs in `shapes`."""
        return ("output",)

    def _needed_inputs(self) -> list[str]:
        """Those whose shapes must be known before it can tell the others."""
        return [name for name, role in self.inputs().items() if role == "data"]

    def _shapes_from(self, known: Mapping[str, Shape]) -> dict[str, Shape]:
        return self.shapes(*(known[name] for name in self._needed_inputs()))

    def _stored_settings(self) -> dict[str, str]:
        """As a graph file holds them. Defaults are among them, since those of a user's operator
        may have changed by the next reading."""
        settings = settings_of(type(self)).values()
        own = {s.name: str(getattr(self, s.name)) for s in settings if s.type is not object}
        return own | dict(vars(self)["arguments"] if self._takes_any_arguments else ())

    def _also_accepts(self, given: Shape, shapes: Mapping[str, Shape]) -> bool:
        """Whether the label or the slope may have the `given` shape, and not that in `shapes`."""
        return False

    def _annotations(self, key: str) -> Mapping[str, str]:
        """Those of the variable that is made for the input `key`, if none is given."""
        return {}

    def _output_dtype(self, *inputs: Any) -> Any:
        """From those of the inputs: the first floating one, so that nothing is truncated."""
        return next((dtype for dtype in inputs if dtype.kind == "f"), inputs[0])

    def _output_dtypes(self, *inputs: Any) -> tuple[Any, ...]:
        """One for each output, for an operator whose outputs differ."""
        return (self._output_dtype(*inputs),) * len(self._output_names())

    def _is_exact_in(self, dtype: np.dtype) -> bool:
        """Whether a graph may leave its operands in `dtype`, rather than make them floats."""
        return self._moves_values

    def _usual_dtype(self, key: str, beside: np.dtype) -> np.dtype:
        """Of a variable at the input `key` that has none. `beside` suits the other inputs."""
        return beside


OPERATORS: Registry[Operator] = Registry("operator", case_sensitive=True)

Definition = TypeVar("Definition", bound=type[Operator])


@dataclass_transform(kw_only_default=True, frozen_default=True)
def defines(name: str, *aliases: str) -> Callable[[Definition], Definition]:
    """Make a class the operator `name`, which gives `sym.name`, `nd.name` and JSON loading."""

    def define(definition: Definition) -> Definition:
        declare(definition)
        definition.op_name = name
        definition._is_plannable = vars(definition).get(
            "_is_plannable", definition.__module__.startswith(_OWN_PACKAGES)
        )
        return OPERATORS.named(name, *aliases)(definition)

    return define


def declare(definition: type[Operator]) -> None:
    """Turn the annotations into fields, unless that has been done."""
    if "__dataclass_fields__" not in vars(definition):
        dataclass(frozen=True, kw_only=True)(definition)


@raises_mxnet_errors
def create_operator(name: str, attributes: Mapping[str, Any]) -> Operator:
    """Make an operator from attributes given as Python values or as MXNet's strings."""
    kept = {key: value for key, value in attributes.items() if key not in _TUNING_HINTS}
    if getattr(definition := OPERATORS[name], "_takes_any_arguments", False):
        own = settings_of(definition).keys() - {"arguments"}
        others = tuple((key, str(value)) for key, value in attributes.items() if key not in own)
        kept = {key: attributes[key] for key in own & attributes.keys()} | {"arguments": others}
    return OPERATORS.create(name, **kept)


def infer_shapes(operator: Operator, known: Mapping[str, Shape]) -> dict[str, Shape]:
    """The shapes of all inputs and outputs, checked against the `known` inputs."""
    roles, shapes = operator.inputs(), operator._shapes_from(known)
    for name, shape in known.items():
        if shapes.setdefault(name, shape) != shape:
            if not (roles[name] in ("label", "slope") and operator._also_accepts(shape, shapes)):
                data = operator._needed_inputs()
                needer = f"data of shape {known[data[0]]}" if data else "it"
                raise ValueError(f"its {name} has shape {shape}, but {needer} needs {shapes[name]}")
            shapes[name] = shape
    return shapes


def has_gradient(role: Role) -> bool:
    return role not in WITHOUT_GRADIENT


def as_numbers(dtype: np.dtype) -> np.dtype:
    """The dtype of sums and the like. In a mask's own, every count above 0 would be True."""
    return np.dtype(np.float32) if dtype.kind == "b" else dtype


def is_wide_integer(dtype: np.dtype, *numbers: float) -> bool:
    """Whether `dtype` has room for everyday sums and products, and holds `numbers` exactly."""
    are_whole = all(abs(number) < 2**31 and number == int(number) for number in numbers)
    return dtype in (np.int32, np.int64) and are_whole


def axis_in(shape: Shape, axis: int) -> int:
    """`axis`, counted from the front."""
    if not -len(shape) <= axis < len(shape):
        raise ValueError(f"shape {shape} has no axis {axis}")
    return axis % len(shape)
