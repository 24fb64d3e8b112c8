"""Letting `import mxnet` give the workbench, in a process that runs an old script."""

import importlib
import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import numpy as np

import workbench
from workbench.compat.namespaces import make_importable

# Files of MXNet that scripts import from, although their package has the same names.
_INNER_FILES = {
    "module": ("base_module", "bucketing_module", "module", "python_module", "sequential_module"),
    "rnn": ("rnn", "rnn_cell"),
    "io": ("io",),
    "ndarray": ("ndarray",),
    "optimizer": ("optimizer",),
    "symbol": ("symbol",),
}

# What NumPy had in MXNet's time, and has removed since.
_OF_OLD_NUMPY: dict[str, Any] = {
    **{kind.__name__: kind for kind in (float, int, object, str)},
    **dict.fromkeys(("Inf", "infty"), np.inf),
    "NaN": np.nan,
    "alltrue": np.all,
    "asscalar": lambda array: array.item(),
    "float_": np.float64,
    "product": np.prod,
}


def install() -> None:
    """For the rest of this process."""
    make_importable(workbench, "mxnet")
    for package, files in _INNER_FILES.items():
        for file in files:
            sys.modules.setdefault(f"mxnet.{package}.{file}", getattr(workbench, package))
    sys.meta_path.insert(0, _SameModules())
    vars(np).update(_OF_OLD_NUMPY | {"fromstring": _fromstring})


class _SameModules(MetaPathFinder, Loader):
    """Python would load `mxnet.gluon.block` from our file once more, with classes of its own."""

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return ModuleSpec(fullname, self) if fullname.startswith("mxnet.") else None

    def exec_module(self, module: ModuleType) -> None:
        parent, _, last = module.__name__.rpartition(".")
        ours = f"{sys.modules[parent].__name__}.{last}"
        try:
            sys.modules[module.__name__] = importlib.import_module(ours)
        except ModuleNotFoundError as error:
            if error.name != ours:
                raise
            message = f"The workbench, which stands for mxnet here, has no {module.__name__}"
            raise ModuleNotFoundError(message, name=module.__name__) from None


_from_text = np.fromstring


def _fromstring(string: Any, dtype: Any = float, count: int = -1, sep: str = "") -> Any:
    """Without a separator, it used to read bytes."""
    if sep:
        return _from_text(string, dtype, count, sep=sep)
    return np.frombuffer(string, dtype, count).copy()
