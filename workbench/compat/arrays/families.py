"""`nd.contrib`, `sym.linalg` and the like. The operator `_contrib_x` is `contrib.x` in both."""

from types import ModuleType
from typing import Any

import workbench
from workbench import nd, sym
from workbench.compat.namespaces import add, new_namespace
from workbench.ops.operator import OPERATORS

_FAMILIES = {
    "contrib": ("_contrib_", "Operators for detection, resizing and other special needs."),
    "image": ("_image_", "Operators on pictures."),
    "linalg": ("_linalg_", "Linear algebra on matrices, and on stacks of them."),
    "op": ("", "Every operator under its own name."),
    "_internal": ("", "Every operator under its own name, even one with an underscore."),
}


def _offer(family: ModuleType, parent: ModuleType, prefix: str) -> ModuleType:
    """Names are looked up when they are used, so that later operators are found too."""

    def function(name: str) -> Any:
        if prefix + name not in OPERATORS:
            path = family.__name__.removeprefix("workbench.")
            raise AttributeError(
                f"{path} has no {name!r}. wb.catalog('operator') lists all operators."
            )
        return parent.__getattr__(prefix + name)

    def names() -> list[str]:
        members = (name for name in OPERATORS if name.startswith(prefix))
        return [*family.__all__, *(name.removeprefix(prefix) for name in members)]

    vars(family).update(__getattr__=function, __dir__=names)
    return family


def _add_families(parent: ModuleType, path: str) -> None:
    _offer(parent.random, parent, "_random_")
    for name, (prefix, about) in _FAMILIES.items():
        add(parent, **{name: _offer(new_namespace(f"{path}.{name}", about), parent, prefix)})


_add_families(nd, "nd")
_add_families(sym, "sym")

contrib = new_namespace("contrib", "The older home of `nd.contrib` and `sym.contrib`.")
add(contrib, **dict.fromkeys(("nd", "ndarray"), vars(nd)["contrib"]))
add(contrib, **dict.fromkeys(("sym", "symbol"), vars(sym)["contrib"]))
add(workbench, contrib=contrib)
