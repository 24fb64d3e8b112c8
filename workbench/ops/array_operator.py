"""Operators written as two functions of arrays."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import elementwise, movement, reductions
from workbench.backend.transfers import to_host, write
from workbench.base.settings import settings_of
from workbench.ops.operator import Backward, Definition, Operator, declare, defines
from workbench.ops.plan import Plan


class ArrayOperator(Operator):
    """Write `forward` and `backward` in NumPy, and declare attributes as annotated fields.

    The output is shaped like the data, unless `shapes` says otherwise. `inputs` may name more
    inputs, each with its role.
    """

    _takes_integers = True

    def shapes(self, data: Shape, *others: Any, **unused: Any) -> dict[str, Shape]:
        return {"output": data}

    @abstractmethod
    def forward(self, *inputs: Any, **unused: Any) -> Array:
        """The output. It must not change the inputs."""

    @abstractmethod
    def backward(self, d_out: Array, out: Array, *inputs: Any, **unused: Any) -> Any:
        """The gradient of the input, or a tuple with one for each. None stands for zeros, and
        the gradient of an input that was broadcast may keep the output's shape.

        Args:
            d_out: The gradient of the output.
            out: The output.
            *inputs: The inputs, as `forward` got them.
        """

    def apply(self, plan: Plan, out: Array, *inputs: Array) -> Backward:
        plan.launch(self._fill_output, out, *inputs)
        return lambda d_out, *d_inputs: plan.launch(
            self._fill_gradients, d_out, out, *inputs, *d_inputs
        )

    def _fill_output(self, out: Array, *inputs: Array) -> None:
        result = self.forward(*self._handed(*inputs))
        shape = getattr(result, "shape", None)
        if shape != out.shape and not (shape == () and out.size == 1):
            raise ValueError(
                f"{self.op_name}.forward must return an array of shape {out.shape}, as its "
                f"`shapes` says, not {shape}"
            )
        write(out, result)

    def _fill_gradients(self, d_out: Array, out: Array, *arrays: Array) -> None:
        inputs, targets = arrays[: len(arrays) // 2], arrays[len(arrays) // 2 :]
        gradients = self.backward(*self._handed(d_out, out, *inputs))
        if not isinstance(gradients, tuple | list):
            gradients = [gradients] * (len(inputs) if gradients is None else 1)
        if len(gradients) != len(inputs):
            raise ValueError(
                f"{self.op_name}.backward gave {len(gradients)} gradients for {len(inputs)} inputs"
            )
        for target, gradient in zip(targets, gradients, strict=True):
            if target is not None:
                total = None if gradient is None else unbroadcast(gradient, target.shape)
                if total is not None and total.shape != target.shape:
                    raise ValueError(
                        f"{self.op_name}.backward gave a gradient of shape {gradient.shape} "
                        f"for an input of shape {target.shape}"
                    )
                write(target, 0 if total is None else total)

    def _handed(self, *arrays: Array) -> Iterable[Array]:
        """A user's operator was promised NumPy's arrays, so on a GPU they go there and back."""
        return arrays if self._is_mxnets else map(to_host, arrays)


class Stepwise(ArrayOperator):
    """An operator whose gradient is zero wherever it has one."""

    _is_stepwise = True

    def backward(self, d_out: Array, out: Array, *inputs: Array) -> None:
        return None


class FormulaOperator(ArrayOperator):
    """An operator whose two functions can be traced as formulas. In float32 they then become
    native code, which a graph fuses with that of their neighbours."""

    _is_elementwise = True

    def apply(self, plan: Plan, out: Array, *inputs: Array) -> Backward:
        if not are_float32(out, *inputs):
            return super().apply(plan, out, *inputs)
        plan.launch(elementwise.apply, out, self.forward, *inputs)

        def backward(d_out: Array, *d_inputs: Array) -> None:
            for position, d_input in enumerate(d_inputs):
                if d_input is not None:
                    is_whole = d_input.shape == out.shape
                    terms = d_input if is_whole else plan.empty(out.shape, out.dtype)
                    plan.launch(
                        elementwise.apply, terms, self._gradient, position, d_out, out, *inputs
                    )
                    if terms is not d_input:
                        axes = _stretched_axes(out.shape, d_input.shape)
                        plan.launch(reductions.total, d_input, terms, axes, 1)

        return backward

    def _gradient(self, position: int, *arrays: Array) -> Array:
        gradients = self.backward(*arrays)
        gradient = gradients[position] if isinstance(gradients, tuple | list) else gradients
        return 0 if gradient is None else gradient


def are_float32(*arrays: Array) -> bool:
    return all(array.dtype == np.float32 for array in arrays)


def reshaped(plan: Plan, array: Array, shape: Shape) -> Array:
    """For reading. A plan's arrays may be placeholders, which have no views."""
    if array.shape == shape:
        return array
    plan.launch(movement.copy, result := plan.empty(shape, array.dtype), array)
    return result


def register(definition: Definition) -> Definition:
    """Offer a subclass of `Operator` as `nd.Name` and `sym.Name`, replacing any of that name.

    Args:
        definition: The class, so that this serves as its decorator.
    """
    if not (isinstance(definition, type) and issubclass(definition, Operator)):
        raise TypeError(f"Register a subclass of wb.operator.Operator, not {definition!r}")
    if "__init__" in vars(definition) and "__dataclass_fields__" not in vars(definition):
        raise TypeError(
            f"{definition.__name__} must not define __init__. Declare each attribute as a "
            "field, such as `beta: float = 1.0`."
        )
    declare(definition)
    if unstorable := [s.name for s in settings_of(definition).values() if s.type is object]:
        raise TypeError(
            f"A graph file cannot hold {definition.__name__}.{unstorable[0]}. Annotate it as "
            "bool, int, float, str or tuple[int, ...]."
        )
    return defines(definition.__name__)(definition)


def unbroadcast(gradient: Array, shape: Shape) -> Array:
    added = gradient.ndim - len(shape)
    if added < 0 or gradient.shape == shape:
        return gradient
    return gradient.sum(_stretched_axes(gradient.shape, shape), keepdims=True)[(0,) * added]


def _stretched_axes(broadcast: Shape, shape: Shape) -> Shape:
    added = len(broadcast) - len(shape)
    return *range(added), *(added + axis for axis, side in enumerate(shape) if side == 1)
