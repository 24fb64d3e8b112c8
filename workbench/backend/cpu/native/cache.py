"""Finds a kernel's machine code: in this process, on disk, or by compiling it."""

import contextlib
import ctypes
import functools
import hashlib
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from workbench.backend.cpu.native import target
from workbench.backend.program import compile_listener
from workbench.base.files import cache_folder, write_atomically

_DIGEST_BYTES = 32

_lock = threading.RLock()
_addresses: dict[tuple[Any, ...], int] = {}

if hasattr(os, "register_at_fork"):  # a child could not finish what another thread is compiling
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def address_of(kernel: Callable[..., None], kinds: tuple[Any, ...], is_general: bool = True) -> int:
    """Where `kernel` starts, compiled for arguments of those `kinds`. It stays there until the
    process ends. Compiling one that `is_general` is announced."""
    return _address("compile_kernel", kernel, *kinds, is_general=is_general)


def address_of_routine(emit: Callable[..., None], *variant: int) -> int:
    """Likewise for the function that `emit(module, name, *variant)` writes in LLVM IR."""
    return _address("compile_routine", emit, *map(int, variant))


def is_stored(kernel: Callable[..., None], kinds: tuple[Any, ...]) -> bool:
    return _read(_symbol(kernel, *kinds)) is not None


def folder() -> Path:
    return Path(os.environ.get("NUMBA_CACHE_DIR") or cache_folder()) / "kernels" / _build_key()


def keep_forever(value: object) -> None:
    """Never free `value`: worker threads still use it while the interpreter shuts down."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))


def _symbol(function: Callable[..., None], *variant: Any) -> str:
    digest = hashlib.sha256(repr(variant).encode()).hexdigest()[:24]
    return "_".join([*function.__module__.split(".")[-2:], function.__name__, digest])


def _address(way: str, *what: Any, is_general: bool = False) -> int:
    with _lock:
        if what not in _addresses:
            symbol = _symbol(*what)
            if not (code := _read(symbol)):
                if is_general:  # any new network has some of the others, which are quick
                    compile_listener.get()()
                code = _stored(symbol, _compile(way, symbol, *what))
            _loader().add_object_file(llvm.ObjectFileRef.from_data(code))
            _loader().finalize_object()
            _addresses[what] = _loader().get_function_address(symbol)
        return _addresses[what]


def _read(symbol: str) -> bytes | None:
    try:
        stored = _path(symbol).read_bytes()
    except OSError:
        return None
    code = stored[_DIGEST_BYTES:]
    return code if stored[:_DIGEST_BYTES] == _digest(symbol, code) else None


def _compile(way: str, symbol: str, *what: Any) -> bytes:
    from workbench.backend.cpu.native import compiler

    return bytes(getattr(compiler, way)(symbol, *what))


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
    processor = llvm.get_process_triple(), target.NAME, target.FEATURES, target.LANES
    key = hashlib.sha256(repr((llvmlite.__version__, processor)).encode())
    for source in sorted(Path(__file__).parents[2].rglob("*.py")):
        key.update(source.read_bytes())
    return key.hexdigest()[:20]


@functools.cache
def _loader() -> Any:
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target.new_machine())
    keep_forever(engine)
    return engine
