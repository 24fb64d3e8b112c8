"""The kernels that can be compiled before any network asks for them."""

import importlib
import inspect
import pkgutil
from collections.abc import Callable, Iterator
from typing import Any

from workbench.backend import cpu
from workbench.backend.cpu.native.cache import is_stored
from workbench.backend.cpu.native.calls import general_kinds
from workbench.backend.cpu.native.language import HELPERS, Task


def missing_kernels() -> Iterator[tuple[Callable[..., None], tuple[Any, ...]]]:
    """Those that serve any network and are not in the cache, with the kinds of their arguments."""
    for found in pkgutil.walk_packages(cpu.__path__, f"{cpu.__name__}."):
        module = importlib.import_module(found.name)
        for _, function in inspect.getmembers(module, inspect.isfunction):
            first = next(iter(inspect.get_annotations(function).values()), None)
            is_kernel = first is Task and function.__module__ == found.name
            kinds = general_kinds(function) if is_kernel and function not in HELPERS else None
            if kinds and not is_stored(function, kinds):
                yield function, kinds
