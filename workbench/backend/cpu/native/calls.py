"""A native kernel with its arguments, packed the way its machine code reads them."""

import ctypes
import functools
import inspect
import struct
import typing
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from workbench.backend.cpu.native.cache import address_of
from workbench.backend.cpu.native.language import Constant, Fixed, Private, Values

_ENTRY = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p)


class NativeCall:
    """Holds on to its arrays, since the machine code knows only their addresses.

    It may leave out a last argument that is a tuple of integers. Each `Job` then supplies that.
    """

    def __init__(self, kernel: Callable[..., None], *args: Any) -> None:
        self._args, general = args, general_kinds(kernel)
        kinds = general or tuple(_kinds(_annotations(kernel)[1:], args))
        self.words = list(_pack(kinds[:-1] if len(args) < len(kinds) else kinds, args))
        self.memory = np.array(self.words, np.int64)
        """Where the addresses of its arrays stand."""
        self.entry = address_of(kernel, kinds, is_general=bool(general))
        self.arguments: int = self.memory.ctypes.data

    def as_function(self) -> Callable[[int, int], None]:
        """It takes a task's number and the address of a workspace, and does that task on its
        caller's thread, without the GIL."""
        return functools.partial(_ENTRY(self.entry), self.arguments)

    def tables(self) -> Iterator[np.ndarray]:
        """The arrays of integers that it holds on to."""
        waiting = list(self._args)
        while waiting:
            if isinstance(value := waiting.pop(), tuple):
                waiting += value
            elif isinstance(value, np.ndarray) and value.dtype == np.int64:
                yield value

    def __reduce__(self) -> NoReturn:
        raise TypeError("A plan holds the addresses of its arrays, so it cannot be copied")


class Job(NamedTuple):
    call: NativeCall
    last_argument: tuple[int, ...]


@functools.cache
def general_kinds(kernel: Callable[..., None]) -> tuple[Any, ...] | None:
    """What the machine code must know of each argument, or None if the annotations cannot tell."""
    try:
        return tuple(_kinds(_annotations(kernel)[1:], ()))
    except IndexError:
        return None


def _kinds(annotations: Iterable[Any], values: Sequence[Any]) -> Iterator[Any]:
    for i, annotation in enumerate(annotations):
        if annotation is int or annotation is float:
            yield annotation
        elif annotation is Constant:
            yield Fixed(values[i])
        elif annotation is Values:
            yield values[i].dtype.name
        elif isinstance(annotation, type):
            fields = values[i] if i < len(values) else ()
            yield annotation(*_kinds(_annotations(annotation), fields))
        elif typing.get_origin(annotation) is tuple:
            yield tuple(_kinds(typing.get_args(annotation)[:1] * len(values[i]), values[i]))
        else:
            yield annotation.__metadata__[0]


def _pack(kinds: Iterable[Any], values: Iterable[Any]) -> Iterator[int]:
    """One 64-bit word for each plain value."""
    for kind, value in zip(kinds, values, strict=True):
        if kind is int:
            yield int(value)
        elif kind is float:
            yield from struct.unpack("=q", bytes(ctypes.c_float(value)) + bytes(4))
        elif isinstance(kind, tuple):
            yield from _pack(kind, value)
        elif isinstance(value, Private):
            yield ~value.start  # no address is negative
        elif isinstance(kind, str):
            if value.dtype != kind:
                raise TypeError(f"A native kernel expects {kind} here, not {value.dtype}")
            yield value.ctypes.data


@functools.cache
def _annotations(kernel_or_tuple: Any) -> list[Any]:
    return [
        kind for name, kind in inspect.get_annotations(kernel_or_tuple).items() if name != "return"
    ]
