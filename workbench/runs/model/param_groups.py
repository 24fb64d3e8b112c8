"""Which of a run's parameters learn, and how fast."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from workbench.ops.operator import STATISTICS
from workbench.runs.model.graph import Model
from workbench.runs.state.config import Config


class Hyperparameters(NamedTuple):
    """`lr` and `wd` are those of a group, where it has its own."""

    lr_mult: float
    wd_mult: float
    lr: float | None = None
    wd: float | None = None


def trainable(model: Model, config: Config) -> dict[str, Hyperparameters]:
    """The parameters that are not frozen, each with how it learns."""
    groups: dict[str, dict[str, Any]] = {}
    for group in config.groups:
        for name in selected(model, group["params"]):
            if groups.setdefault(name, group) is not group:
                raise ValueError(f"{name} is in more than one group")
    frozen, found = selected(model, config.frozen), {}
    for name, parameter in model.parameters.items():
        group, notes = groups.get(name, {}), parameter.annotations
        is_asked = group.get("wd") is not None and name in group["params"]
        decays = config.wd_on == "all" or parameter.role in ("weight", "gamma") or is_asked
        multipliers = float(notes.get("__lr_mult__", 1)), float(notes.get("__wd_mult__", decays))
        if name not in frozen and parameter.role not in STATISTICS and multipliers[0]:
            found[name] = Hyperparameters(*multipliers, group.get("lr"), group.get("wd"))
    if not found:
        raise ValueError(
            "The network has nothing to learn: it has no parameters, or all are frozen"
        )
    return found


def selected(model: Model, names: Iterable[str]) -> set[str]:
    """The parameters meant by names of parameters or layers, or by how their paths start."""
    layers: dict[str, set[str]] = {}
    for node in model.nodes:
        if own := {v.name for v in node.inputs if v.operator is None} & model.parameters.keys():
            layers[node.name] = layers.get(node.name, set()) | own
    choices = layers | {name: {name} for name in model.parameters}
    chosen: set[str] = set()
    for name in names:
        below = (own for key, own in choices.items() if key.startswith((f"{name}.", f"{name}_")))
        if not (meant := choices.get(name) or set().union(*below)):
            raise ValueError(
                f"There is no layer or parameter {name!r}. Layers: {', '.join(layers)}. "
                f"Parameters: {', '.join(model.parameters)}"
            )
        chosen |= meant
    return chosen
