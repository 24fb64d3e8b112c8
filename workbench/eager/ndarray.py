"""NDArray: an array that knows its device, and how it was computed."""

import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from workbench.backend.arrays import Array, Shape, is_on_gpu, library_of
from workbench.backend.cuda_runtime import wait_for_all
from workbench.backend.devices import Device, as_device, cpu, using, zeros_on
from workbench.backend.transfers import beside, copy_to, to_device, to_host, write
from workbench.base.errors import (
    MXNetError,
    MXNetValueError,
    as_mxnet_error,
    check_dense,
    raises_mxnet_errors,
)
from workbench.eager.at_once import run_operator
from workbench.eager.scopes import is_recording
from workbench.eager.tape import Leaf, Output, Source, Step, propagate
from workbench.ops.calling import split_arguments
from workbench.ops.indexing import Subscript
from workbench.ops.operand import Operand
from workbench.ops.operator import OPERATORS, WITHOUT_GRADIENT, Operator, create_operator

GradReq = Literal["write", "add", "null"]

_MOST_CALLS = 1024  # of different kinds, whose arguments need no sorting again
_NEED_THE_NUMBER = "power", "maximum", "minimum"


def _in_place(function: str, change: Callable[[Array, Array], Array]) -> Callable[[Any, Any], Any]:
    def method(self: "NDArray", other: Any) -> Any:
        if not isinstance(self._source, Leaf) and (is_tracked(self) or is_tracked(other)):
            return self._combine(function, other, swap=False)  # the record needs the old values
        self._check_writable(other)
        if isinstance(other, NDArray):
            common_device([self, other])
        with using(self._context):
            change(self._array, beside(unwrap(other), self._context))
        return self

    return method


class NDArray(Operand):
    """An array on a device, made by `nd.array`, `nd.zeros` and the like. As in MXNet, it has at
    least one axis.

    Args:
        array: The NumPy or CuPy array that holds the values. It is not copied.
        context: The device that it is on.
        source: Its place in the record of `autograd`.

    Examples:
        >>> x = wb.nd.array([1, 2, 3])
        >>> x.attach_grad()
        >>> with wb.autograd.record():
        ...     y = (x * x).sum()
        >>> y.backward()
        >>> x.grad.tolist()
        [2.0, 4.0, 6.0]
    """

    def __init__(self, array: Array, context: Device, source: Source | None = None) -> None:
        self._array, self._context, self._source = array, context, source

    @property
    def shape(self) -> Shape:
        """The length of each axis."""
        return tuple(self._array.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return int(self._array.size)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def dtype(self) -> Any:
        """The type of the elements, such as `np.float32`."""
        return self._array.dtype.type

    @property
    def context(self) -> Device:
        """The device that it is on."""
        return self._context

    ctx = context

    @property
    def T(self) -> "NDArray":
        """The axes in reverse order."""
        return self.transpose() if self.ndim > 1 else self

    @property
    def grad(self) -> "NDArray | None":
        """Where `backward` leaves this array's gradient, after `attach_grad`."""
        return self._like(self._source.gradient) if isinstance(self._source, Leaf) else None

    def attach_grad(self, grad_req: GradReq = "write", stype: str | None = None) -> None:
        """Ask for this array's gradient.

        Args:
            grad_req: "write" replaces it in each backward pass, "add" adds to it, and "null"
                asks for none.
            stype: Only "default", since all arrays are dense.
        """
        check_dense(stype)
        check_grad_req(grad_req)
        if self._array.dtype.kind != "f":
            raise TypeError(f"Only floating-point arrays have gradients, not {self._array.dtype}")
        gradient = zeros_on(self._context, self.shape, self.dtype)
        self._source = None if grad_req == "null" else Leaf(gradient, adds=grad_req == "add")

    def detach(self) -> "NDArray":
        """The same values, not copied, with no record of where they came from."""
        return self._like(self._array)

    def backward(
        self, out_grad: "NDArray | None" = None, retain_graph: bool = False, train_mode: bool = True
    ) -> None:
        """Differentiate the sum of this array.

        Args:
            out_grad: A weight for each element of that sum.
            retain_graph: Whether the record is kept for another backward pass.
            train_mode: Unused: each layer goes back in the mode in which it was recorded.
        """
        backward([self], [out_grad], retain_graph)

    def asnumpy(self) -> np.ndarray:
        """A copy, as a NumPy array."""
        return to_host(self._array) if is_on_gpu(self._array) else np.array(self._array)

    def asscalar(self) -> Any:
        """The only element."""
        if self.size != 1:
            raise ValueError(f"An array of shape {self.shape} is not a scalar")
        return self.asnumpy().flat[0]

    def item(self) -> Any:
        """The only element, as a Python number."""
        return self.asscalar().item()

    def tolist(self) -> Any:
        """The elements as Python numbers in nested lists."""
        return self.asnumpy().tolist()

    def wait_to_read(self) -> None:
        """Wait for the work that the GPUs have queued. CPU calls finish before they return."""
        wait_for_all()

    def astype(self, dtype: Any, copy: bool = True) -> "NDArray":
        """The values as `dtype`.

        Args:
            dtype: Such as "int32" or `np.float64`.
            copy: If False, an array that has that dtype is returned itself.
        """
        if not copy and np.dtype(dtype) == self.dtype:
            return self
        if is_tracked(self):
            return super().astype(dtype)
        return self._like(copy_to(self._array, self._context, dtype))

    def copy(self) -> "NDArray":
        """A new array with the same values, on the same device."""
        return self.copyto(self._context)

    def copyto(self, other: "NDArray | Device") -> "NDArray":
        """Copy into an array of the same shape, or into a new one on a device.

        Args:
            other: The array or the device.
        """
        if isinstance(other, Device):
            home = self._context
            step = Step([self._source], lambda arriving: [copy_to(arriving[0], home)])
            source = Output(step, 0) if is_tracked(self) else None
            return NDArray(copy_to(self._array, as_device(other)), other, source)
        if other.shape != self.shape:
            raise MXNetValueError(f"Cannot copy shape {self.shape} into shape {other.shape}")
        other[:] = self
        return other

    def as_in_context(self, context: Device) -> "NDArray":
        """This array if it is on `context`, or else a copy there.

        Args:
            context: A device, such as `wb.gpu()`.
        """
        return self if context == self._context else self.copyto(context)

    @raises_mxnet_errors
    def reshape(
        self, *sides: Any, shape: Any = None, reverse: bool = False, **naming: Any
    ) -> "NDArray":
        """The same values in another shape. Unless it is recorded, it is a view.

        Args:
            *sides: The new sides, one by one or as a tuple. 0 keeps a side, and -1 takes what is
                left. `help(wb.nd.Reshape)` has the other codes.
            shape: The same, by keyword.
            reverse: Whether the codes are matched to the old sides from the right.
            **naming: A `name` for error messages.

        Examples:
            >>> wb.nd.zeros((2, 3, 4)).reshape(0, -1).shape
            (2, 12)
        """
        wanted = np.ravel(sides if shape is None else shape).tolist()
        if naming or is_tracked(self):
            return self._call("Reshape", tuple(wanted), reverse, **naming)
        reshape = create_operator("Reshape", {"shape": wanted, "reverse": reverse})
        with using(self._context):
            return self._like(self._array.reshape(reshape.shapes(self.shape)["output"]))

    def __getitem__(self, key: Any) -> "NDArray":
        """As in MXNet, a view if the elements are adjacent and in order, and else a copy."""
        index = self._index(key)
        if is_tracked(self):
            return self._apply(Subscript(index))
        if not any(part is ... for part in index):
            index = *index, ...  # or a single element would be a number
        with using(self._context):
            part = self._array[index]
            return self._like(part if part.flags.c_contiguous else part.copy())

    def __setitem__(self, key: Any, value: Any) -> None:
        self._check_writable(value)
        value = unwrap(value)
        write(self._array, value[0] if np.shape(value) == (1,) else value, self._index(key))

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator["NDArray"]:
        return (self[i] for i in range(len(self)))

    def __copy__(self) -> "NDArray":
        return self.copy()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | ({"_source": None} if isinstance(self._source, Output) else {})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if is_on_gpu(self._array):  # CuPy unpickles onto whichever GPU is current
            self._array = to_device(self._array, self._context)
            if isinstance(leaf := self._source, Leaf) and leaf.gradient is not None:
                leaf.gradient = to_device(leaf.gradient, self._context)

    def __bool__(self) -> bool:
        return self.size > 0 and bool(self.asscalar())

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else str(self)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False and is_on_gpu(self._array):
            raise ValueError(f"An array on {self._context} cannot be NumPy's without a copy")
        return np.array(to_host(self._array), dtype, copy=copy)

    def __dlpack__(self, **options: Any) -> Any:
        with using(self._context):
            return self._array.__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self._array.__dlpack_device__()

    def __repr__(self) -> str:
        return f"\n{self.asnumpy()}\n<NDArray {'x'.join(map(str, self.shape))} @{self._context}>"

    __iadd__, __isub__ = _in_place("add", operator.iadd), _in_place("sub", operator.isub)
    __imul__, __itruediv__ = _in_place("mul", operator.imul), _in_place("div", operator.itruediv)
    __imod__ = _in_place("mod", operator.imod)

    def _as_view(self, copy: "NDArray") -> "NDArray":
        return self.reshape(copy.shape)

    def _apply(self, operator: Operator, *others: "NDArray") -> "NDArray":
        return outputs_of(operator, [self, *others])[0]

    def _combine(self, function: str, other: Any, swap: bool) -> Any:
        # As an input, rather than an attribute, a number that changes needs no new plan.
        is_plain = type(other) in (float, int) and function not in _NEED_THE_NUMBER
        if is_plain and type(self._array) is np.ndarray and self._array.dtype == np.float32:
            other = NDArray(_as_array(other, math.copysign(1, other)), self._context)
        return super()._combine(function, other, swap)

    def _call(self, name: str, /, *args: Any, **kwargs: Any) -> "NDArray":
        result: NDArray = invoke(name, self, *args, **kwargs)
        return result

    def _as_operand(self, other: Any) -> "NDArray | None":
        if isinstance(other, NDArray):
            return other
        if isinstance(other, np.ndarray | list | tuple):
            has_fractions = self._array.dtype.kind != "f" and np.asarray(other).dtype.kind == "f"
            dtype = np.float32 if has_fractions else self.dtype
            return self._like(copy_to(other, self._context, dtype))
        return None

    def _like(self, array: Array) -> "NDArray":
        return NDArray(array if array.ndim else array.reshape(1), self._context)

    def _index(self, key: Any) -> Any:
        """With any arrays in it on the host."""
        parts = tuple(
            _mask_or_positions(part) if isinstance(part, NDArray) else part
            for part in (key if isinstance(key, tuple) else (key,))
        )
        if is_on_gpu(self._array) and any(isinstance(part, np.ndarray | list) for part in parts):
            np.broadcast_to(False, self.shape)[parts]  # CuPy would wrap what is out of bounds
        return parts

    def _check_writable(self, value: Any) -> None:
        if is_tracked(self) or is_tracked(value):
            raise MXNetError(
                "Writing into an array cannot be recorded. Make a new array, or write under "
                "autograd.pause()."
            )


def invoke(
    operator_name: str, /, *args: Any, out: Any = None, name: str = "", **kwargs: Any
) -> Any:
    """`nd.<operator_name>`: an array, or a list if there are several. They are copied into `out`,
    if that is given in the same form. A `name` appears in errors."""
    values = *args, *kwargs.values()
    kinds: list[Any] = [NDArray if isinstance(v, NDArray) else (type(v), v) for v in values]
    try:
        definition, places = _sorted_call(OPERATORS[operator_name], operator_name, *kinds, *kwargs)
    except TypeError:
        definition = None
    if definition is None:  # a list cannot be a key, and a call at fault gets its error here
        definition, places = _sort_call(operator_name, args, kwargs)
    if isinstance(out, NDArray) and not places and vars(definition).get("shape") == ():
        definition = replace(definition, shape=out.shape)  # type: ignore[type-var]
    results = outputs_of(definition, [values[place] for place in places], name)
    if out is not None:
        targets = out if isinstance(out, list | tuple) else [out]
        if len(targets) != len(results):
            raise MXNetValueError(
                f"{operator_name} has {len(results)} outputs, but out has {len(targets)}"
            )
        results = list(map(NDArray.copyto, results, targets))
    return results[0] if len(results) == 1 else results


@raises_mxnet_errors
def _sort_call(
    name: str, args: Sequence[Any], kwargs: dict[str, Any]
) -> tuple[Operator, list[int]]:
    """The operator, and the place of each of its inputs among the arguments."""
    operator, given = split_arguments(name, tuple(args), kwargs, NDArray)
    if missing := [key for key in operator.inputs() if key not in given]:
        raise TypeError(f"{name} needs the input {missing[0]}")
    places = list(map(id, (*args, *kwargs.values())))
    return operator, [places.index(id(given[key])) for key in operator.inputs()]


@functools.lru_cache(_MOST_CALLS)
def _sorted_call(definition: Any, name: str, *key: Any) -> tuple[Operator, list[int]]:
    """`key` has the kind of each argument, and then the names of those that have one."""
    names = [part for part in key if isinstance(part, str)]
    kinds = key[: len(key) - len(names)]
    values = [NDArray(None, cpu()) if kind is NDArray else kind[1] for kind in kinds]
    count = len(values) - len(names)
    return _sort_call(name, values[:count], dict(zip(names, values[count:], strict=True)))


def forget_calls() -> None:
    """For when the same call now means another operator."""
    _sorted_call.cache_clear()


def outputs_of(operator: Operator, inputs: Sequence[NDArray], name: str = "") -> list[NDArray]:
    """Run `operator`, and put it on the record if any of its inputs is there."""
    device = inputs[0]._context if inputs else as_device(vars(operator).get("ctx") or None)
    records, arrays, sources, wanted = is_recording(), [], [], []
    for given, role in zip(inputs, operator.inputs().values(), strict=True):
        if given._context is not device:
            common_device(inputs)
        source = given._source if records and role not in WITHOUT_GRADIENT else None
        arrays.append(given._array)
        sources.append(source)
        wanted.append(source is not None)
    try:
        results, pull = run_operator(operator, arrays, tuple(wanted), device, name or "")
    except Exception as error:
        raise as_mxnet_error(error) from error.__cause__
    step = Step(sources, pull, len(results), operator, arrays) if True in wanted else None
    if len(results) == 1:
        return [NDArray(results[0], device, Output(step, 0) if step else None)]
    return [NDArray(a, device, Output(step, i) if step else None) for i, a in enumerate(results)]


@functools.lru_cache(_MOST_CALLS)
def _as_array(number: float, sign: float) -> Array:
    """`sign` is only for the cache, to which 0.0 and −0.0 are equal."""
    with np.errstate(over="ignore"):
        return np.array([number], np.float32)


def backward(
    heads: NDArray | Sequence[NDArray],
    head_grads: NDArray | Sequence[NDArray | None] | None = None,
    retain_graph: bool = False,
    train_mode: bool = True,
) -> None:
    """Differentiate the sum of several recorded arrays. Each array that they were computed from,
    and that has asked for it, gets its `grad`.

    Args:
        heads: The recorded array, or a list of them.
        head_grads: For each of them a weight for each element, or None for ones.
        retain_graph: Whether the record is kept for another backward pass.
        train_mode: Unused: each layer goes back in the mode in which it was recorded.
    """
    propagate(seeds_of(heads, head_grads), retain_graph)


def seeds_of(
    heads: NDArray | Sequence[NDArray], head_grads: NDArray | Sequence[NDArray | None] | None
) -> list[tuple[Source, Array]]:
    """Where a backward pass starts, and with what."""
    heads = [heads] if isinstance(heads, NDArray) else heads
    weights = [head_grads] if isinstance(head_grads, NDArray) else head_grads or [None] * len(heads)
    if len(weights) != len(heads):
        raise ValueError(f"There are {len(weights)} head gradients for {len(heads)} heads")
    seeds = []
    for head, weight in zip(heads, weights, strict=True):
        if head._source is None:
            raise MXNetError(
                "Nothing recorded leads to this array. Compute it within autograd.record(), "
                "from parameters or from arrays with attach_grad()."
            )
        if weight is not None and weight.shape != head.shape:
            raise ValueError(f"The head has shape {head.shape}, but its gradient {weight.shape}")
        with using(head.context):
            if weight is None:
                seed = library_of(head._array).ones(head.shape, head.dtype)
            else:
                seed = copy_to(weight._array, head.context)
        seeds.append((head._source, seed))
    return seeds


def is_tracked(value: Any) -> bool:
    """Whether operations on `value` now go on the record."""
    return isinstance(value, NDArray) and value._source is not None and is_recording()


def unwrap(value: Any) -> Array:
    """The device array inside an NDArray, not copied. Anything else is returned as it is."""
    return value._array if isinstance(value, NDArray) else value


def common_device(arrays: Sequence[NDArray]) -> Device:
    """The device that all of `arrays` are on."""
    device = arrays[0]._context
    for array in arrays:
        if array._context is not device and array._context != device:
            names = " and ".join(sorted({str(array.context) for array in arrays}))
            raise MXNetValueError(
                f"The arrays are on {names}; move them together with as_in_context"
            )
    return device


def check_grad_req(request: str) -> None:
    if request not in ("write", "add", "null"):
        raise ValueError(f"grad_req must be 'write', 'add' or 'null', not {request!r}")


def _mask_or_positions(index: NDArray) -> np.ndarray:
    values = index.asnumpy()
    return values if values.dtype == bool else values.astype(np.int64)
