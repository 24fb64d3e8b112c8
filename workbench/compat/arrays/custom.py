"""`CustomOp` and `CustomOpProp`: what a program subclasses to write an operator on NDArrays."""

from collections.abc import Sequence
from typing import Any

from workbench import operator
from workbench.backend.devices import Device
from workbench.compat.namespaces import adds_to
from workbench.eager.ndarray import NDArray


@adds_to(operator)
class CustomOp:
    """The two passes of an operator of your own. A `CustomOpProp` describes it and makes it."""

    def forward(
        self,
        is_train: bool,
        req: list[str],
        in_data: list[NDArray],
        out_data: list[NDArray],
        aux: list[NDArray],
    ) -> None:
        """Fill the outputs, usually through `assign`.

        Args:
            is_train: Whether this pass is for training.
            req: For each output, what `assign` is to do with it.
            in_data: The inputs.
            out_data: The arrays for the outputs.
            aux: The auxiliary states, which it may change.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a forward method")

    def backward(
        self,
        req: list[str],
        out_grad: list[NDArray],
        in_data: list[NDArray],
        out_data: list[NDArray],
        in_grad: list[NDArray],
        aux: list[NDArray],
    ) -> None:
        """Fill the gradients of the inputs, usually through `assign`. Unless it does, they are 0.

        Args:
            req: For each input, what `assign` is to do with its gradient.
            out_grad: The gradients of the outputs.
            in_data: The inputs.
            out_data: The outputs.
            in_grad: The arrays for the gradients of the inputs.
            aux: The auxiliary states.
        """

    def assign(self, dst: NDArray, req: str, src: Any) -> None:
        """Store a result in the way that was asked for.

        Args:
            dst: The array to fill.
            req: "write" or "inplace" to replace its values, "add" to add to them, or "null".
            src: The result.
        """
        if req != "null":
            dst[:] = dst + src if req == "add" else src


@adds_to(operator)
class CustomOpProp:
    """Describes an operator of your own. Decorate the subclass with `operator.register("name")`,
    and call `nd.Custom` or `sym.Custom` with `op_type="name"`. Their other keywords reach
    `__init__` as texts.

    Args:
        need_top_grad: False for a loss, which makes its gradient from nothing but its inputs.

    Examples:
        >>> class Twice(wb.operator.CustomOp):
        ...     def forward(self, is_train, req, in_data, out_data, aux):
        ...         self.assign(out_data[0], req[0], 2 * in_data[0])
        >>> @wb.operator.register("twice")
        ... class TwiceProp(wb.operator.CustomOpProp):
        ...     def create_operator(self, ctx, in_shapes, in_dtypes):
        ...         return Twice()
        >>> wb.nd.Custom(wb.nd.array([1, 2]), op_type="twice").tolist()
        [2.0, 4.0]
    """

    def __init__(self, need_top_grad: bool = True) -> None:
        self.need_top_grad_ = need_top_grad

    def list_arguments(self) -> Sequence[str]:
        """The names of the inputs. One that ends in "label" gets no gradient."""
        return ["data"]

    def list_outputs(self) -> Sequence[str]:
        """The names of the outputs."""
        return ["output"]

    def list_auxiliary_states(self) -> Sequence[str]:
        """The names of the arrays that it keeps up to date itself."""
        return []

    def infer_shape(self, in_shape: list[list[int]]) -> Sequence[Sequence[Any]]:
        """Three lists: the shapes of the inputs, the outputs and the auxiliary states. By default
        the outputs are shaped like the first input.

        Args:
            in_shape: The shape of each input. Any but the first may be unknown, and then empty.
        """
        return in_shape, in_shape[:1] * len(self.list_outputs()), []

    def infer_type(self, in_type: list[Any]) -> Sequence[Sequence[Any]]:
        """Three lists: the dtypes of the inputs, the outputs and the auxiliary states. By default
        the last two have that of the first input.

        Args:
            in_type: The dtype of each input.
        """
        outputs, states = self.list_outputs(), self.list_auxiliary_states()
        return in_type, in_type[:1] * len(outputs), in_type[:1] * len(states)

    def create_operator(
        self, ctx: Device, in_shapes: list[list[int]], in_dtypes: list[Any]
    ) -> CustomOp:
        """A new `CustomOp`. Each call of `nd.Custom` gets one, and an executor gets one for
        training and one for predicting, so keep what must last in auxiliary states.

        Args:
            ctx: The device that it will run on.
            in_shapes: The shape of each input.
            in_dtypes: The dtype of each input.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a create_operator method")
