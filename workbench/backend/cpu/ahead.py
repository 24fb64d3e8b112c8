"""Compiling every kernel before any run asks for it."""

import importlib
import inspect
import pkgutil
from collections.abc import Callable, Iterator

from workbench.backend import cpu
from workbench.backend.cpu.native.language import HELPERS, Task


def all_kernels() -> Iterator[Callable[..., None]]:
    for found in pkgutil.walk_packages(cpu.__path__, f"{cpu.__name__}."):
        for _, function in inspect.getmembers(
            importlib.import_module(found.name), inspect.isfunction
        ):
            first = next(iter(inspect.get_annotations(function).values()), None)
            if first is Task and function.__module__ == found.name and function not in HELPERS:
                yield function
