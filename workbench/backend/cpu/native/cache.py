"""Finds a kernel's machine code: in this process, on disk, or by compiling it.

Numba's own cache misses edits to helpers in other files, raises when damaged, and needs Numba
itself to be imported and warmed up. These files need only LLVM's loader.
"""

import contextlib
import ctypes
import functools
import hashlib
import importlib.metadata
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir

from workbench.backend.cpu.native import target
from workbench.backend.program import compile_listener
from workbench.base.files import cache_folder, write_atomically

_DIGEST_BYTES = 32

_lock = threading.RLock()
_addresses: dict[str, int] = {}

if hasattr(os, "register_at_fork"):  # a child could not finish what another thread is compiling
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def address_of(kernel: Callable[..., None]) -> int:
    """Where the compiled `kernel` starts. It stays there until the process ends."""
    return _address(_symbol(kernel), functools.partial(_compile, kernel))


def address_of_routine(emit: Callable[..., None], *variant: int) -> int:
    """Likewise for the function that `emit(module, name, *variant)` writes in LLVM IR.

    That takes only milliseconds, so there can be a variant for each shape.
    """

    def assemble(symbol: str) -> bytes:
        module = ir.Module()
        module.triple = llvm.get_process_triple()
        emit(module, symbol, *variant)
        return bytes(target.new_machine().emit_object(llvm.parse_assembly(str(module))))

    return _address(_symbol(emit, *map(int, variant)), assemble)


def is_stored(kernel: Callable[..., None]) -> bool:
    return _read(_symbol(kernel)) is not None


def folder() -> Path:
    return Path(os.environ.get("NUMBA_CACHE_DIR") or cache_folder()) / "kernels" / _build_key()


def keep_forever(value: object) -> None:
    """Never free `value`: worker threads still use it while the interpreter shuts down."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))


def _symbol(function: Callable[..., None], *variant: int) -> str:
    return "_".join([*function.__module__.split("."), function.__name__, *map(str, variant)])


def _address(symbol: str, make: Callable[[str], bytes]) -> int:
    with _lock:
        if symbol not in _addresses:
            code = _read(symbol) or _stored(symbol, make(symbol))
            _loader().add_object_file(llvm.ObjectFileRef.from_data(code))
            _loader().finalize_object()
            _addresses[symbol] = _loader().get_function_address(symbol)
        return _addresses[symbol]


def _read(symbol: str) -> bytes | None:
    try:
        stored = _path(symbol).read_bytes()
    except OSError:
        return None
    code = stored[_DIGEST_BYTES:]
    return code if stored[:_DIGEST_BYTES] == _digest(symbol, code) else None


def _compile(kernel: Callable[..., None], symbol: str) -> bytes:
    compile_listener.get()()
    from workbench.backend.cpu.native.compiler import compile_kernel

    return compile_kernel(kernel, symbol)


def _stored(symbol: str, code: bytes) -> bytes:
    with contextlib.suppress(OSError):  # without a cache, the next process compiles again
        _path(symbol).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(_path(symbol), _digest(symbol, code) + code)
    return code


def _digest(symbol: str, code: bytes) -> bytes:
    return hashlib.sha256(f"{_build_key()} {symbol}".encode() + code).digest()


def _path(symbol: str) -> Path:
    return folder() / f"{symbol}.bin"


@functools.cache
def _build_key() -> str:
    """Changes with anything that the code depends on: sources, compiler and processor."""
    versions = [importlib.metadata.version(name) for name in ("numba", "llvmlite")]
    processor = llvm.get_process_triple(), target.NAME, target.FEATURES, target.LANES
    key = hashlib.sha256(repr((versions, processor)).encode())
    for source in sorted(Path(__file__).parents[2].rglob("*.py")):
        key.update(source.read_bytes())
    return key.hexdigest()[:20]


@functools.cache
def _loader() -> Any:
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target.new_machine())
    keep_forever(engine)
    return engine
