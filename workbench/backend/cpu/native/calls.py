"""A native kernel with its arguments, packed the way its machine code reads them."""

import ctypes
import functools
import inspect
import struct
import typing
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, NoReturn

import numpy as np

from workbench.backend.cpu.native.cache import address_of
from workbench.backend.cpu.native.language import Private

_ENTRY = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p)


class NativeCall:
    """Holds on to its arrays, since the machine code knows only their addresses.

    It may leave out a last argument that is a tuple of integers. Each `Job` then supplies that.
    """

    def __init__(self, kernel: Callable[..., None], *args: Any) -> None:
        self._args = args
        _, *kinds = _annotations(kernel)
        self.words = list(_pack(kinds[:-1] if len(args) < len(kinds) else kinds, args))
        self._memory = np.array(self.words, np.int64)
        self.entry = address_of(kernel)
        self.arguments: int = self._memory.ctypes.data

    def run(self, number: int, workspace: np.ndarray) -> None:
        """Do one task on this thread, without the GIL."""
        _ENTRY(self.entry)(self.arguments, number, workspace.ctypes.data)

    def __reduce__(self) -> NoReturn:
        raise TypeError("A plan holds the addresses of its arrays, so it cannot be copied")


class Job(NamedTuple):
    call: NativeCall
    last_argument: tuple[int, ...]


def _pack(annotations: Iterable[Any], values: Iterable[Any]) -> Iterator[int]:
    """One 64-bit word for each plain value."""
    for annotation, value in zip(annotations, values, strict=True):
        if annotation is int:
            yield int(value)
        elif annotation is float:
            yield from struct.unpack("=q", struct.pack("=f4x", value))
        elif isinstance(value, Private):
            yield ~value.start  # no address is negative
        elif isinstance(value, tuple):
            yield from _pack(_annotations(annotation), value)
        else:
            _, dtype = typing.get_args(annotation)
            if value.dtype != dtype:
                raise TypeError(f"A native kernel expects {dtype} here, not {value.dtype}")
            yield value.ctypes.data


@functools.cache
def _annotations(kernel_or_tuple: Any) -> list[Any]:
    return [
        kind for name, kind in inspect.get_annotations(kernel_or_tuple).items() if name != "return"
    ]
