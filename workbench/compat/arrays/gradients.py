"""`autograd.grad`, `Function` and `mark_variables`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from workbench import autograd
from workbench.backend.arrays import Array
from workbench.backend.transfers import copy_to
from workbench.base.errors import MXNetError, MXNetValueError
from workbench.compat.arrays.higher_order import recorded_way_back
from workbench.compat.namespaces import add, adds_to
from workbench.eager.creation import zeros
from workbench.eager.ndarray import NDArray, check_grad_req, is_tracked, seeds_of, unwrap
from workbench.eager.scopes import current_mode, scope, set_recording, set_training
from workbench.eager.tape import Leaf, Output, Step, gradients_from


@adds_to(autograd)
def mark_variables(
    variables: NDArray | Sequence[NDArray],
    gradients: NDArray | Sequence[NDArray],
    grad_reqs: str | Sequence[str] = "write",
) -> None:
    """Like `attach_grad`, with the caller's own arrays to hold the gradients.

    Args:
        variables: The arrays whose gradients are wanted.
        gradients: For each an array of the same shape and device.
        grad_reqs: "write", "add" or "null", for all or for each.
    """
    arrays, targets = _as_list(variables), _as_list(gradients)
    requests = [grad_reqs] * len(arrays) if isinstance(grad_reqs, str) else grad_reqs
    if not len(arrays) == len(targets) == len(requests):
        raise MXNetValueError("mark_variables needs one gradient and one request for each variable")
    for array, target, request in zip(arrays, targets, requests, strict=True):
        check_grad_req(request)
        if (target.shape, target.context) != (array.shape, array.context):
            raise MXNetValueError(f"A gradient needs shape {array.shape} on {array.context}")
        if np.dtype(target.dtype).kind != "f":
            raise MXNetValueError(f"A gradient must hold floats, not {np.dtype(target.dtype)}")
        array._source = None if request == "null" else Leaf(unwrap(target), adds=request == "add")


@adds_to(autograd)
def grad(
    heads: NDArray | Sequence[NDArray],
    variables: NDArray | Sequence[NDArray],
    head_grads: NDArray | Sequence[NDArray | None] | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    train_mode: bool = True,
) -> list[NDArray]:
    """Like `backward`, but it returns a list of the gradients, and leaves every `grad` as it is.

    Args:
        heads: The recorded array, or a list of them.
        variables: The array or arrays to differentiate by, each after `attach_grad`.
        head_grads: For each head a weight for each element, or None for ones.
        retain_graph: Whether the record is kept for another pass. By default it is with
            `create_graph`.
        create_graph: Whether the gradients go on the record, to be differentiated in their turn.
            That is an error for an operator without a rule for it, such as BatchNorm.
        train_mode: Unused: each layer goes back in the mode in which it was recorded.

    Examples:
        >>> x = wb.nd.array([2])
        >>> x.attach_grad()
        >>> with wb.autograd.record():
        ...     (slope,) = wb.autograd.grad(x**3, [x], create_graph=True)
        >>> slope.backward()
        >>> slope.item(), x.grad.item()
        (12.0, 12.0)
    """
    arrays, seeds = _as_list(variables), seeds_of(heads, head_grads)
    leaves = [array._source for array in arrays if isinstance(array._source, Leaf)]
    if len(leaves) < len(arrays):
        raise MXNetError("grad needs attach_grad() on each variable, before the recording")
    retain = create_graph if retain_graph is None else retain_graph
    with scope(create_graph, current_mode()), np.errstate(all="ignore"):
        if create_graph:
            weights = [None] * len(seeds) if head_grads is None else _as_list(head_grads)
            seeds = [
                (source, NDArray(seed, head.context) if weight is None else weight)
                for (source, seed), head, weight in zip(
                    seeds, _as_list(heads), weights, strict=True
                )
            ]
        found = gradients_from(seeds, retain, recorded_way_back if create_graph else None)
        if any(leaf not in found for leaf in leaves):
            raise MXNetError("A variable has no gradient, since no head was computed from it")
        # With zeros_like even a constant gradient is on the record, and has the derivative 0.
        return [
            found[leaf] + array._call("zeros_like")
            if create_graph
            else NDArray(copy_to(found[leaf], array.context, array.dtype), array.context)
            for array, leaf in zip(arrays, leaves, strict=True)
        ]


@adds_to(autograd)
class Function:
    """A computation with a gradient of your own. Subclass it with `forward` and `backward`, and
    call a new instance each time.

    Examples:
        >>> class Rounding(wb.autograd.Function):
        ...     def forward(self, x):
        ...         return x.round()
        ...     def backward(self, dy):
        ...         return dy
        >>> x = wb.nd.array([0.4])
        >>> x.attach_grad()
        >>> with wb.autograd.record():
        ...     y = Rounding()(x) * 3
        >>> y.backward()
        >>> y.item(), x.grad.item()
        (0.0, 3.0)
    """

    saved_tensors: tuple[Any, ...] = ()
    _is_on_record = False

    def save_for_backward(self, *args: Any) -> None:
        """Keep values from `forward`, which `backward` finds in `saved_tensors`.

        Args:
            *args: The values.
        """
        self.saved_tensors = args

    def forward(self, *inputs: Any) -> Any:
        """The output, or a tuple of them. Nothing in it is recorded.

        Args:
            *inputs: The arrays that the instance was called with.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a forward method")

    def backward(self, *output_grads: Any) -> Any:
        """The gradient of the input, or a tuple with one for each.

        Args:
            *output_grads: The gradient of each output.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a backward method")

    def __call__(self, *inputs: NDArray) -> Any:
        if self._is_on_record:
            raise MXNetError(
                f"This {type(self).__name__} holds what an earlier call saved; make a new one"
            )
        sources = [array._source if is_tracked(array) else None for array in inputs]
        with scope(False, mode := current_mode()):
            result = self.forward(*inputs)
        if not any(sources):
            return result
        self._is_on_record, outputs = True, _as_list(result)

        def pull(arriving: list[Array | None]) -> list[Array | None]:
            given = (
                zeros(y.shape, y.context, y.dtype)
                if values is None
                else NDArray(copy_to(values, y.context), y.context)
                for y, values in zip(outputs, arriving, strict=True)
            )
            with scope(False, mode):
                gradients = _as_list(self.backward(*given))
            shapes, needed = ([np.shape(unwrap(a)) for a in each] for each in (gradients, inputs))
            if len(shapes) != len(needed) or any(
                source and have != want
                for source, have, want in zip(sources, shapes, needed, strict=True)
            ):
                raise MXNetValueError(
                    f"{type(self).__name__}.backward gave shapes {shapes} for inputs of {needed}"
                )
            return list(map(unwrap, gradients))

        step = Step(sources, pull, len(outputs))
        recorded = [NDArray(unwrap(y), y.context, Output(step, i)) for i, y in enumerate(outputs)]
        return recorded[0] if isinstance(result, NDArray) else tuple(recorded)


def _as_list(arrays: Any) -> list[Any]:
    return list(arrays) if isinstance(arrays, list | tuple) else [arrays]


def _is_fresh(array: NDArray) -> bool:
    return isinstance(array._source, Leaf) and array._source.is_fresh


def _set_fresh(array: NDArray, is_fresh: bool) -> None:
    if isinstance(array._source, Leaf):
        array._source.is_fresh = bool(is_fresh)


add(autograd, set_recording=set_recording, set_training=set_training)
add(autograd, NDArray=NDArray)  # programs get it through `from mxnet.autograd import *`
add(NDArray, _fresh_grad=property(_is_fresh, _set_fresh))  # trainers of one's own use it
