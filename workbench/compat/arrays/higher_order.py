"""The way back along the record, in operations that go on the record themselves.

There are three rules. An operator's own array code for its gradient is replayed on recorded
arrays. An activation's slope is written here. For an operator that is linear in an input, the
derivatives of the gradient follow from the operator itself. Any other gradient has the right
values, and differentiating it is an error.
"""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from workbench import nd
from workbench.backend.arrays import Array, Shape
from workbench.backend.devices import Device
from workbench.backend.formula import Untraceable
from workbench.backend.transfers import copy_to
from workbench.base.errors import Unsupported
from workbench.compat.arrays.functions import isnan
from workbench.eager.at_once import run_operator
from workbench.eager.ndarray import NDArray, outputs_of, unwrap
from workbench.eager.tape import Output, Pull, Source, Step
from workbench.ops.activation import Increasing
from workbench.ops.array_operator import FormulaOperator
from workbench.ops.operator import Operator

_SLOPES: dict[str, Callable[[NDArray], NDArray]] = {  # from the output
    "relu": lambda y: y > 0,
    "sigmoid": lambda y: y * (1 - y),
    "tanh": lambda y: 1 - y * y,
    "softrelu": lambda y: 1 - (-y).exp(),
    "softsign": lambda y: (1 - abs(y)) ** 2,
}
_MASKS = "Dropout", "BlockGrad", "leaky", "rrelu"  # they multiply the gradient by constants
_PRODUCTS = "dot", "batch_dot", "_npi_matmul", "FullyConnected", "Convolution", "Deconvolution"
_LINEAR = (
    *("Flatten", "Reshape", "reshape_like", "expand_dims", "squeeze", "transpose", "SwapAxis"),
    *("Concat", "SliceChannel", "stack", "tile", "repeat", "broadcast_to", "broadcast_like"),
    *("Subscript", "slice", "slice_axis", "take", "pick", "Embedding", "reverse"),
    *("sum", "mean", "add_n", "_copy"),
)
_UNNAMED = "a hybridized block, a Function, a copy between devices or a linear layer's gradient"
_TOLERANCE = 1e-2  # beyond the rounding of any dtype
_OWN_NAMES = {"absolute": "abs", "less": "lesser", "less_equal": "lesser_equal"}


def recorded_way_back(step: Step) -> Pull:
    """Like the step's own, from NDArrays to NDArrays."""
    return functools.partial(_gradients, step)


def _gradients(step: Step, arriving: list[NDArray | None]) -> Sequence[NDArray | None]:
    operator, device = step.operator, next(a.context for a in arriving if a is not None)
    if operator is None:
        return _last_derivative(step, arriving, device)
    inputs = [NDArray(a, device, s) for a, s in zip(step.inputs, step.sources, strict=True)]
    if operator.op_name in _PRODUCTS + _LINEAR:
        return _of_linear(step, operator, inputs, arriving, device)
    if (d_out := arriving[0]) is not None:
        if operator.op_name in _MASKS or vars(operator).get("act_type") in _MASKS:
            (mask,) = _values(step, [nd.ones(d_out.shape, device, d_out.dtype)], device)
            return [d_out * mask]
        if isinstance(operator, Increasing):
            return [d_out * _SLOPES[operator.act_type](outputs_of(operator, inputs)[0])]
        if isinstance(operator, FormulaOperator):
            with contextlib.suppress(Untraceable, AttributeError, TypeError):
                # With some settings an operator goes back by other code than its `backward`.
                terms = _replayed(operator, inputs, d_out)
                if all(map(_agree, terms, _values(step, arriving, device))):
                    return terms
    return _last_derivative(step, arriving, device)


def _values(step: Step, arriving: Sequence[NDArray | None], device: Device) -> list[Any]:
    """The gradients as arrays of their own, with no record."""
    assert step.pull is not None
    terms = step.pull(list(map(unwrap, arriving)))
    return [None if term is None else NDArray(copy_to(term, device), device) for term in terms]


def _last_derivative(
    step: Step, arriving: list[NDArray | None], device: Device
) -> list[NDArray | None]:
    what = step.operator.op_name if step.operator else _UNNAMED

    def refuse(_: object) -> Any:
        raise Unsupported(f"The gradient of {what} cannot be differentiated again")

    barrier = Output(Step([], refuse), 0)
    terms = _values(step, arriving, device)
    return [None if term is None else NDArray(unwrap(term), device, barrier) for term in terms]


def _of_linear(
    step: Step,
    operator: Operator,
    inputs: list[NDArray],
    arriving: list[NDArray | None],
    device: Device,
) -> list[NDArray | None]:
    """If g is the gradient of input i for the arriving v, then u·g = v·f(u), where f(u) is the
    operator with u as that input, and zeros for whatever would only be added to it."""
    heads = list(map(unwrap, arriving))

    def source_of(place: int) -> Source:
        factor = 1 - place if operator.op_name in _PRODUCTS and place < 2 else None

        def pull(weights: list[Array | None]) -> list[Array | None]:
            arrays = [
                unwrap(
                    given
                    if i == factor or key in operator._selectors
                    else nd.zeros_like(given.detach())
                )
                for i, (key, given) in enumerate(zip(operator.inputs(), inputs, strict=True))
            ]
            arrays[place] = copy_to(weights[0], device, inputs[place].dtype)
            wanted = tuple(i == factor for i in range(len(arrays)))
            outputs, back = run_operator(operator, arrays, wanted, device, "")
            return [*outputs, None if factor is None else back(heads)[factor]]

        behind = *arriving, None if factor is None else inputs[factor]
        return Output(Step([None if a is None else a._source for a in behind], pull), 0)

    selectors = [key in operator._selectors for key in operator.inputs()]
    return [
        term
        if term is None or selectors[place]
        else NDArray(unwrap(term), device, source_of(place))
        for place, term in enumerate(_values(step, arriving, device))
    ]


def _replayed(operator: FormulaOperator, inputs: list[NDArray], d_out: NDArray) -> list[Any]:
    terms = operator.backward(*map(_Recorded, (d_out, outputs_of(operator, inputs)[0], *inputs)))
    if not isinstance(terms, list | tuple):
        terms = [terms] * (len(inputs) if terms is None else 1)
    return [
        None if term is None or given._source is None else _summed_to(term.array, given.shape)
        for term, given in zip(terms, inputs, strict=False)
    ]


def _agree(replayed: NDArray | None, own: NDArray | None) -> bool:
    if own is None:
        return True
    expected = own.asnumpy()
    floor = _TOLERANCE * np.abs(expected).max(where=np.isfinite(expected), initial=0)
    found = 0 if replayed is None else replayed.asnumpy()
    return np.allclose(found, expected, _TOLERANCE, floor, equal_nan=True)


def _summed_to(gradient: NDArray, shape: Shape) -> NDArray:
    padded = (1,) * (gradient.ndim - len(shape)) + shape
    axes = tuple(axis for axis, side in enumerate(padded) if side != gradient.shape[axis])
    return (gradient.sum(axes, keepdims=True) if axes else gradient).reshape(shape)


class _Recorded(NDArrayOperatorsMixin):
    """Looks like a NumPy array to array code, and passes its calls on to `nd`."""

    def __init__(self, array: NDArray) -> None:
        self.array, self.shape, self.ndim = array, array.shape, array.ndim
        self.dtype = np.dtype(array.dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        function = getattr(nd, _OWN_NAMES.get(ufunc.__name__, ufunc.__name__), None)
        if ufunc is np.isnan:
            function = isnan
        if function is None or method != "__call__" or options:
            raise Untraceable
        return _Recorded(function(*map(_plain, operands)))

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if function is np.zeros_like:
            return _Recorded(nd.zeros_like(self.array))
        if function is not np.where:
            raise Untraceable
        zeros = nd.zeros(
            np.broadcast_shapes(*(getattr(a, "shape", ()) for a in args)),
            self.array.context,
            self.dtype,
        )
        return _Recorded(nd.where(*(zeros + _plain(operand) for operand in args)))

    def astype(self, dtype: Any, copy: bool = True) -> "_Recorded":
        if dtype != self.dtype:
            raise Untraceable
        return self

    def sum(self, axis: Any = None, keepdims: bool = False) -> "_Recorded":
        return _Recorded(self.array.sum(axis, keepdims=keepdims))


def _plain(operand: Any) -> Any:
    return operand.array if isinstance(operand, _Recorded) else operand
