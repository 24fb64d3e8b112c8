"""Device arrays. NumPy computes, once the operands have passed CuPy's rules."""

import operator
from types import SimpleNamespace

import numpy as np

from strict_cupy import real
from strict_cupy.machine import machine

_FACTS = "shape", "size", "ndim", "dtype", "strides", "itemsize", "nbytes"
_TO_HOST = "item", "tolist", "tobytes"
_CALLING_METHODS = "where", "clip", "take"


class ndarray:
    __array_priority__, __hash__ = 100, None

    def __init__(self, values, view_of=None):
        if view_of is None:
            values = values if values.base is None else values.copy()
            machine.allocate(values)
        self._values, self._gpu = values, machine.current if view_of is None else view_of._gpu

    @property
    def __cuda_array_interface__(self):
        raise NotImplementedError

    @property
    def device(self):
        return SimpleNamespace(id=self._gpu)

    @property
    def data(self):
        return SimpleNamespace(ptr=self._values.ctypes.data)

    @property
    def flags(self):
        flags = self._values.flags
        return SimpleNamespace(c_contiguous=flags.c_contiguous, f_contiguous=flags.f_contiguous)

    @property
    def T(self):
        return self.transpose()

    @real.like("ndarray.get")
    def get(self):
        machine.log("download", self.nbytes)
        return self._values.copy()

    @real.like("ndarray.set")
    def set(self, arr):
        if (arr.shape, arr.dtype, True) != (self.shape, self.dtype, self.flags.c_contiguous):
            raise ValueError("set needs the same shape and dtype, and a contiguous target")
        machine.log("blocking upload", self.nbytes)
        self._values[...] = arr

    def __getattr__(self, name):
        if name in _FACTS:
            return getattr(self._values, name)
        if name.startswith("_") or not callable(real.find(f"ndarray.{name}")):
            raise AttributeError(name)
        if name in _TO_HOST:
            return getattr(self.get(), name)
        return forwarded(f"ndarray.{name}", getattr(np.ndarray, name)).__get__(self)

    def __array__(self, *args, **kwargs):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def __array_ufunc__(self, ufunc, method, *inputs, **kwargs):
        if method != "__call__":  # CuPy has `at` and `reduce` only for some ufuncs and arguments
            return NotImplemented
        return forwarded(ufunc.__name__, ufunc)(*inputs, **kwargs)

    def __array_function__(self, function, types, args, kwargs):
        path = ".".join([*function.__module__.split(".")[1:], function.__name__])
        return forwarded(path, function)(*args, **kwargs)

    def __getitem__(self, key):
        return _computed(operator.getitem, (self, _Key(key)), {})

    def __setitem__(self, key, values):
        _computed(operator.setitem, (self, _Key(key), _operand(values)), {}, writes=True)

    def __len__(self):
        return len(self._values)

    def __iter__(self):
        return (self[i] for i in range(len(self)))

    def __bool__(self):
        return bool(self.get())

    def __int__(self):
        return int(self.get())

    def __float__(self):
        return float(self.get())

    def __deepcopy__(self, memo):
        machine.stack.append(self._gpu)
        try:
            return self.copy()
        finally:
            machine.stack.pop()


class _Key:
    """An index. Unlike an operand, it may hold host arrays, which CuPy uploads."""

    def __init__(self, key):
        self._parts = key if isinstance(key, tuple) else (key,)

    def unwrapped(self, operands):
        for part in self._parts:
            if isinstance(part, np.ndarray | list):
                machine.log("upload", np.asarray(part).nbytes)
        parts = [_unwrapped(p, operands) if isinstance(p, ndarray) else p for p in self._parts]
        return (*parts, *[...] * all(part is not ... for part in parts))  # never a scalar


def forwarded(path, function):
    """NumPy's `function`, in the place of CuPy's at `path`."""
    real.find(path)

    def call(*args, **kwargs):
        real.check_call(path, args, kwargs)
        if path in _CALLING_METHODS and not isinstance(args[0], ndarray):
            raise AttributeError(f"cupy.{path} calls a method of its first argument")
        operands = tuple(map(_operand, args)) if isinstance(function, np.ufunc) else args
        writes = "out" in kwargs or path.endswith(("put_along_axis", "fill"))
        return _computed(function, operands, kwargs, writes)

    return call


def _operand(value):
    if isinstance(value, list | tuple):
        raise TypeError(f"Unsupported type {type(value)}")
    return value


def _computed(function, args, kwargs, writes=False):
    operands = []
    result = function(
        *_unwrapped(args, operands), **{k: _unwrapped(v, operands) for k, v in kwargs.items()}
    )
    if writes:
        _check_current(operands)
    if not isinstance(result, np.ndarray | np.generic):
        return result
    result = np.asarray(result)
    for operand in operands:
        if _owner(result) is _owner(operand._values):  # views need no GPU
            return ndarray(result, view_of=operand)
    _check_current(operands)
    return ndarray(result)


def _unwrapped(value, operands):
    if isinstance(value, _Key):
        return value.unwrapped(operands)
    if isinstance(value, np.ndarray):
        raise TypeError(f"Unsupported type {type(value)}")
    if isinstance(value, list | tuple):
        return type(value)(_unwrapped(item, operands) for item in value)
    if isinstance(value, ndarray):
        operands.append(value)
        return value._values
    return value


def _owner(values):
    while getattr(values, "base", None) is not None:
        values = values.base
    return values


def _check_current(operands):
    if strays := {array._gpu for array in operands} - {machine.current}:
        raise ValueError(f"An array is on GPU {min(strays)}, but {machine.current} is current")


def _define(name, function, is_reflected=False, writes=False):
    def method(self, *others):
        operands = [self, *map(_operand, others)]
        if any(getattr(other, "__array_ufunc__", 1) is None for other in others):
            return NotImplemented
        return _computed(function, operands[:: -1 if is_reflected else 1], {}, writes)

    real.find(f"ndarray.__{name}__")
    setattr(ndarray, f"__{name}__", method)


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "xor", "rshift"):
    _define(_name, getattr(operator, f"__{_name}__"))
    _define(f"r{_name}", getattr(operator, f"__{_name}__"), is_reflected=True)
    _define(f"i{_name}", getattr(operator, f"__i{_name}__"), writes=True)
for _name in ("lt", "le", "eq", "ne", "gt", "ge", "neg", "abs", "matmul"):
    _define(_name, getattr(operator, _name))
