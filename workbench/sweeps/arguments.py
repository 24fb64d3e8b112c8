"""The arguments that a sweep's trials share: in memory, and as its folder keeps them."""

import glob
import json
import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

from workbench.backend.devices import Device
from workbench.base.registry import Configurable, as_given
from workbench.base.settings import parse_settings
from workbench.gluon.loss import Loss
from workbench.runs.model.own_losses import loss_spec
from workbench.runs.run import Run
from workbench.runs.setup import fine_tuning
from workbench.runs.state.config import is_untraced

IN_MEMORY = "(in memory)"


def in_full(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """With the defaults of `Run`."""
    parse_settings("Run", Run.settings(), arguments)
    return (
        {name: s.default for name, s in Run.settings().items()}
        | {"batch_size": None}
        | {**arguments}
    )


def loaded(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """With any trained network read from its files, which a worker may not have."""
    given = {
        k: v if k in ("model", "data", "params") else storable(v) for k, v in arguments.items()
    }
    if parent := fine_tuning.parent_of(given["model"], given.get("params")):
        given["model" if given.get("params") is None else "params"] = parent
    return given


def sources_of(arguments: Mapping[str, Any]) -> dict[str, str]:
    """Where `loaded` reads from, spelled so that it holds in any working folder."""
    sources = {}
    for name in ("model", "params"):
        if (value := arguments.get(name)) is not None and fine_tuning.is_file_name(value):
            path = Path(value).expanduser().absolute()
            is_here = path.exists() or any(path.parent.glob(f"{glob.escape(path.name)}[-.]*"))
            sources[name] = str(path if is_here else value)  # or else it is a hub's
    return sources


def stored(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """For JSON. The data is described apart."""
    kept = {name: value for name, value in arguments.items() if name != "data"}
    if not isinstance(kept["model"], str | Mapping):
        kept["model"] = IN_MEMORY
    if kept.get("params") is not None:
        kept["params"] = IN_MEMORY
    return dict(storable(kept))


def storable(value: Any) -> Any:
    return json.loads(json.dumps(value, default=_plain))


def _plain(value: Any) -> Any:
    match value:
        case Loss() | FunctionType() | partial():
            return _stored_loss(value)
        case Configurable():
            return as_given(value)
        case np.ndarray() | np.generic():
            return value.tolist()
        case Device() | os.PathLike():
            return str(value)
        case set() | frozenset():
            return sorted(value)
    raise ValueError(
        f"a sweep cannot store a {type(value).__name__}. Register it, and give its name"
    )


def _stored_loss(loss: Any) -> Any:
    if isinstance(spec := loss_spec(loss), dict) and is_untraced(spec):
        raise ValueError(
            f"a sweep cannot store the function {spec['name']}. A loss must be traceable"
        )
    return spec
