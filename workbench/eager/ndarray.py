"""NDArray: an array that knows its device."""

import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from workbench.backend.arrays import Array, Shape, library_of
from workbench.backend.devices import Device, library_for

Axis = int | tuple[int, ...] | None
_Method = Callable[["NDArray", Any], "NDArray"]


def _binary(function: Callable[[Array, Array], Array], swap: bool = False) -> _Method:
    def method(self: "NDArray", other: Any) -> "NDArray":
        operands = self._array, self._operand(other)
        result = function(*(operands[::-1] if swap else operands))
        return self._like(result.astype(self.dtype, copy=False))  # comparisons give 0 and 1

    return method


def _in_place(function: Callable[[Array, Array], Array]) -> _Method:
    def method(self: "NDArray", other: Any) -> "NDArray":
        function(self._array, self._operand(other))
        return self

    return method


class NDArray:
    """Made by `nd.array`, `nd.zeros` and the like. As in MXNet, it has at least one axis."""

    __array_priority__ = 1000  # so that `numpy_array * self` comes to this class

    def __init__(self, array: Array, context: Device) -> None:
        self._array = array
        self._context = context

    @property
    def shape(self) -> Shape:
        return tuple(self._array.shape)

    @property
    def size(self) -> int:
        return int(self._array.size)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dtype(self) -> Any:
        return self._array.dtype.type

    @property
    def context(self) -> Device:
        return self._context

    ctx = context

    @property
    def T(self) -> "NDArray":
        return self._like(self._array.T.copy())

    def asnumpy(self) -> np.ndarray:
        """A copy, as a NumPy array."""
        return np.array(self._array)

    def asscalar(self) -> Any:
        """The only element."""
        if self.size != 1:
            raise ValueError(f"An array of shape {self.shape} is not a scalar")
        return self.asnumpy().flat[0]

    def astype(self, dtype: Any) -> "NDArray":
        return self._like(self._array.astype(dtype))

    def copy(self) -> "NDArray":
        return self._like(self._array.copy())

    def copyto(self, other: "NDArray | Device") -> "NDArray":
        """Copy into an array of the same shape, or into a new one on a device."""
        if isinstance(other, Device):
            return NDArray(library_for(other).array(self._array), other)
        if other.shape != self.shape:
            raise ValueError(f"Cannot copy shape {self.shape} into shape {other.shape}")
        other[:] = self
        return other

    def as_in_context(self, context: Device) -> "NDArray":
        """This array if it is on `context`, or else a copy there."""
        return self if context == self._context else self.copyto(context)

    def reshape(self, *sides: Any, shape: Shape | None = None) -> "NDArray":
        """A view with another shape, where 0 keeps a side and −1 infers one."""
        wanted = np.ravel(sides if shape is None else shape).tolist()
        if min(wanted) < -1:
            raise ValueError(f"reshape supports the codes 0 and -1, not {min(wanted)}")
        return self._like(self._array.reshape([n or self.shape[i] for i, n in enumerate(wanted)]))

    def sum(self, axis: Axis = None, keepdims: bool = False) -> "NDArray":
        return self._reduced(self._array.sum(axis=axis, keepdims=keepdims))

    def mean(self, axis: Axis = None, keepdims: bool = False) -> "NDArray":
        return self._reduced(self._array.mean(axis=axis, keepdims=keepdims))

    def argmax(self, axis: int | None = None, keepdims: bool = False) -> "NDArray":
        """Positions of the first maxima, in this array's own dtype."""
        return self._reduced(self._array.argmax(axis=axis, keepdims=keepdims))

    def __getitem__(self, key: Any) -> "NDArray":
        if isinstance(key, int | np.integer) and self.ndim == 1:
            return self._like(self._array[key, None])  # a view, so that writes reach this array
        return self._like(self._array[_index(key)])

    def __setitem__(self, key: Any, value: Any) -> None:
        value = unwrap(value)
        self._array[_index(key)] = value[0] if np.shape(value) == (1,) else value

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator["NDArray"]:
        return (self[i] for i in range(len(self)))

    def __bool__(self) -> bool:
        return bool(self.asscalar())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self._array, dtype, copy=copy)

    def __dlpack__(self, **options: Any) -> Any:
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self._array.__dlpack_device__()

    def __repr__(self) -> str:
        return f"\n{self.asnumpy()}\n<NDArray {'x'.join(map(str, self.shape))} @{self._context}>"

    def __neg__(self) -> "NDArray":
        return self._like(-self._array)

    def __abs__(self) -> "NDArray":
        return self._like(abs(self._array))

    __add__, __radd__ = _binary(operator.add), _binary(operator.add, swap=True)
    __sub__, __rsub__ = _binary(operator.sub), _binary(operator.sub, swap=True)
    __mul__, __rmul__ = _binary(operator.mul), _binary(operator.mul, swap=True)
    __truediv__, __rtruediv__ = _binary(operator.truediv), _binary(operator.truediv, swap=True)
    __pow__, __rpow__ = _binary(operator.pow), _binary(operator.pow, swap=True)
    __iadd__, __isub__ = _in_place(operator.iadd), _in_place(operator.isub)
    __imul__, __itruediv__ = _in_place(operator.imul), _in_place(operator.itruediv)
    __lt__, __le__ = _binary(operator.lt), _binary(operator.le)
    __gt__, __ge__ = _binary(operator.gt), _binary(operator.ge)
    __eq__, __ne__ = _binary(operator.eq), _binary(operator.ne)  # type: ignore[assignment]
    __hash__ = object.__hash__

    def _like(self, array: Array) -> "NDArray":
        return NDArray(library_of(self._array).atleast_1d(array), self._context)

    def _reduced(self, array: Array) -> "NDArray":
        return self._like(array.astype(self.dtype))

    def _operand(self, other: Any) -> Any:
        if isinstance(other, NDArray):
            common_device([self, other])
        return unwrap(other)


def unwrap(value: Any) -> Array:
    """The device array inside an NDArray, not copied. Anything else is returned as it is."""
    return value._array if isinstance(value, NDArray) else value


def common_device(arrays: list[NDArray]) -> Device:
    """The device that all of `arrays` are on."""
    devices = {array.context for array in arrays}
    if len(devices) > 1:
        names = " and ".join(sorted(map(str, devices)))
        raise ValueError(f"The arrays are on {names}; move them together with as_in_context")
    return arrays[0].context


def _index(key: Any) -> Any:
    if isinstance(key, tuple):
        return tuple(map(_index, key))
    return key._array.astype(np.int64) if isinstance(key, NDArray) else key
