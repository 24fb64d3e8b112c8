"""`RawModule` and its kernels, compiled for the CPU."""

import atexit
import ctypes
import functools
import itertools
import math
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from strict_cupy import real
from strict_cupy.arrays import ndarray
from strict_cupy.machine import machine

_HERE = Path(__file__).parent
_FLAGS = "-O1 -fPIC -pipe -ffp-contract=off -U_FORTIFY_SOURCE -fcf-protection=none"
_numbers = itertools.count()


class RawModule:
    @real.like("RawModule")
    def __init__(self, code, options=()):
        self._library = _compiled(code, options)

    @real.like("RawModule.get_function")
    def get_function(self, name):
        return RawKernel(self._library, name)


class RawKernel:
    """It checks what CUDA takes on trust: that each argument has its parameter's type."""

    def __init__(self, library, name):
        self._name, self._launch = name, library[f"launch_{name}"]
        self._launch.restype = ctypes.c_bool
        library[f"signature_{name}"](signature := ctypes.create_string_buffer(1 << 14))
        self._types = signature.value.decode().split()

    @real.like("RawKernel.__call__")
    def __call__(self, grid, block, args):
        sides = (*grid, 1)[:2] + (*block, 1)[:2]
        if min(sides) < 1 or sides[1] > 65535 or math.prod(block) > 1024:
            raise RuntimeError(f"{self._name}: CUDA cannot launch {grid} blocks of {block}")
        values = [self._value(arg, wanted) for arg, wanted in zip(args, self._types, strict=True)]
        addresses = (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values))
        if not self._launch((ctypes.c_uint * 4)(*sides), addresses):
            raise RuntimeError(f"{self._name}: not all threads of a block reached a barrier")

    def _value(self, arg, wanted):
        if arg is None:
            value, found = np.zeros(1, np.uintp), "*any"
        elif isinstance(arg, ndarray):
            value, found = np.array(arg.data.ptr, np.uintp), f"*{arg.dtype.str[1:]}"
            if arg.device.id != machine.current:
                raise ValueError(f"{self._name} got an array of GPU {arg.device.id}")
        else:
            value = np.array(arg)  # as in CuPy, Python's numbers have 64 bits
            found = value.dtype.str[1:] if value.size == 1 else "a host array"
        if found != wanted and not ("*any" in (found, wanted) and found[0] == wanted[0]):
            raise TypeError(f"{self._name} takes {wanted}, but got {found}")
        return value


def kernels_in(code):
    return re.findall(r"^KERNEL (\w+)\(", code, re.MULTILINE)


@functools.cache
def _compiled(code, options):
    source = "\n".join([code, *(f"EXPOSE({name})" for name in kernels_in(code))])
    shared = _shared_parts(options)
    library = shared / f"kernels{next(_numbers)}.so"
    _link(library, options, shared / "grid.so", "-xc++", "-", source=source)
    return ctypes.PyDLL(library)  # it keeps the GIL, so launches never overlap


@functools.cache
def _shared_parts(options):
    """A folder with the header and the grid, compiled once, as each formula is a source."""
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    header = shutil.copy(_HERE / "emulation.h", folder)
    _compile(*options, "-xc++-header", header)
    _link(folder / "grid.so", options, _HERE / "grid.cpp")
    return folder


def _link(library, options, *inputs, source=None):
    flags = "-shared", "-Wl,-Bsymbolic,--no-as-needed", "-include", library.with_name("emulation.h")
    _compile(*options, *flags, "-o", library, *inputs, source=source)


def _compile(*args, source=None):
    subprocess.run(["g++", *_FLAGS.split(), *args], input=source, encoding="utf-8", check=True)
