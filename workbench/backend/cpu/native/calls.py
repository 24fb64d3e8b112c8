"""A native kernel with its arguments, packed the way its machine code reads them."""

import ctypes
import inspect
import struct
import typing
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from workbench.backend.cpu.native.cache import address_of

_ENTRY = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p)


class NativeCall:
    """Holds on to its arrays, since the machine code knows only their addresses."""

    def __init__(self, kernel: Callable[..., None], *args: Any) -> None:
        parameters = list(inspect.signature(kernel).parameters.values())[1:]
        words = b"".join(_pack([parameter.annotation for parameter in parameters], args))
        self._args = args
        self._words = np.frombuffer(words, np.int64).copy()
        self.entry = address_of(kernel)
        self.arguments: int = self._words.ctypes.data

    def run(self, number: int, workspace: np.ndarray) -> None:
        """Do one task on this thread, without the GIL."""
        _ENTRY(self.entry)(self.arguments, number, workspace.ctypes.data)


def _pack(annotations: Iterable[Any], values: Iterable[Any]) -> Iterator[bytes]:
    for annotation, value in zip(annotations, values, strict=True):
        if annotation is int:
            yield struct.pack("=q", value)
        elif annotation is float:
            yield struct.pack("=f4x", value)
        elif isinstance(value, tuple):
            yield from _pack(inspect.get_annotations(annotation).values(), value)
        else:
            _, dtype = typing.get_args(annotation)
            if value.dtype != dtype:
                raise TypeError(f"A native kernel expects {dtype} here, not {value.dtype}")
            yield struct.pack("=Q", value.ctypes.data)
