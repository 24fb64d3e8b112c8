"""How a name from this package gets into one of the engine's namespaces."""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeVar

from workbench.base.errors import Unsupported

T = TypeVar("T")


def add(target: ModuleType | type, **values: Any) -> None:
    """Make `values` public attributes of a namespace or a class. A module among them can then be
    imported from there too."""
    for name, value in values.items():
        if name in vars(target):
            raise AttributeError(
                f"{target.__name__} has its own {name}, which is the one to extend"
            )
        setattr(target, name, value)
        if isinstance(target, ModuleType) and not name.startswith("_"):
            vars(target).setdefault("__all__", []).append(name)


def adds_to(target: ModuleType | type, *aliases: str) -> Callable[[T], T]:
    """`add` for the decorated function or class, under its own name and any `aliases`."""

    def decorate(value: Any) -> Any:
        add(target, **dict.fromkeys((value.__name__, *aliases), value))
        return value

    return decorate


def new_namespace(path: str, about: str, /, **values: Any) -> ModuleType:
    """A module such as `wb.name`, which only gathers `values`. `add` it to its parent."""
    namespace = ModuleType(f"workbench.{path}", about)
    vars(namespace).update(__all__=[], __path__=[])
    add(namespace, **values)
    return namespace


class NotAvailable(Unsupported, AttributeError):
    """It is an AttributeError, so that `hasattr` still answers."""


def lacks(namespace: ModuleType, reason: str, *names: str) -> ModuleType:
    """Make using one of `names` an error that gives the `reason` and the way round. Without any
    names, that goes for all that the namespace does not have."""
    look_further = vars(namespace).get("__getattr__")
    path = namespace.__name__.replace("workbench", "mx", 1)

    def refuse(name: str) -> Any:
        if name in names or not (names or name.startswith("__")):
            raise NotAvailable(f"{path}.{name} is not available. {reason}")
        if look_further is None:
            raise AttributeError(f"module {namespace.__name__!r} has no attribute {name!r}")
        return look_further(name)

    vars(namespace)["__getattr__"] = refuse
    return namespace


def lacks_namespace(parent: ModuleType, reason: str, *names: str) -> ModuleType:
    """One that can be imported by its `names`, and whose use gives the `reason`. It is in no
    `__all__`, so that `import *` never hides NumPy itself."""
    path = f"{parent.__name__}.{names[0]}".removeprefix("workbench.")
    namespace = lacks(new_namespace(path, reason), reason)
    vars(parent).update(dict.fromkeys(names, namespace))
    return namespace


def make_importable(namespace: ModuleType, path: str) -> None:
    """Let `import` find each namespace below `path`, by every name that it has."""
    sys.modules[path] = namespace
    public = vars(namespace).get("__all__", ())
    for name, inner in vars(namespace).items():
        if isinstance(inner, ModuleType) and (name in public or inner.__spec__ is None):
            make_importable(inner, f"{path}.{name}")
