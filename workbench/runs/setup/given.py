"""A run's arguments as its user left them.

`Config` spells everything out. What it cannot tell, such as that a value was derived, is kept
beside it as "given": in the manifest for step 0, and in the act of each later change.
"""

import contextlib
import copy
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from workbench.backend.limits import usable_cpus
from workbench.base.registry import Spec
from workbench.base.settings import settings_of
from workbench.optim.optimizer import OPTIMIZERS
from workbench.optim.schedules import SCHEDULES
from workbench.runs.model.losses import SOFTMAX
from workbench.runs.setup.arguments import listed, unstated_shortcuts
from workbench.runs.setup.data import is_iterator
from workbench.runs.setup.fine_tuning import LOADED, is_file_name
from workbench.runs.setup.matching import Setup
from workbench.runs.state.config import Config
from workbench.runs.state.manifest import Manifest
from workbench.trained.model import TrainedModel

_OPEN_LENGTH = {"max_update": None}


def given_at_creation(arguments: Mapping[str, Any], setup: Setup) -> dict[str, Any]:
    given: dict[str, Any] = dict.fromkeys(unstated_shortcuts(arguments))
    given |= {name: None for name in ("loss", "threads") if arguments[name] is None}
    if not arguments["loader"] and not is_iterator(arguments["data"]):
        given["loader"] = None
    if arguments["new_head"] is not None:
        given["new_head"] = bool(arguments["new_head"])
    if setup.transfer:
        model = arguments["model"]
        is_model = isinstance(model, TrainedModel) or is_file_name(model)
        given["model" if is_model else "params"] = setup.transfer.source
    return given


def with_longer_schedule(
    change: Mapping[str, Any], manifest: Manifest, acts: Sequence[Mapping[str, Any]]
) -> Mapping[str, Any]:
    """The schedule that "auto" chose lasts as long as the run, or further epochs would be idle."""
    if not manifest.choice or "epochs" not in change or "schedule" in change:
        return change
    later = (act.get("given", {}) for act in acts if "schedule" in act.get("set", ()))
    *_, last = manifest.given or {}, *later
    config = manifest.config.changed({"epochs": change["epochs"]}, 0)
    if not (config.schedule and last.get("schedule")):
        return change
    is_too_short = config.schedule["max_update"] < config.epochs * manifest.steps_per_epoch
    return {**change, "schedule": config.schedule | _OPEN_LENGTH} if is_too_short else change


def given_in(change: Mapping[str, Any]) -> dict[str, Any]:
    """Of the settings that can change. They must have been checked."""
    given: dict[str, Any] = {}
    if "device" in change and (device := change["device"]) in (None, "auto", "all"):
        given["device"] = device or "auto"
    if LOADED in (frozen := listed(change.get("frozen"))):
        given["frozen"] = list(map(str, frozen))
    schedule = change.get("schedule")
    if schedule is not None and SCHEDULES.spec(schedule).get("max_update", 0) is None:
        given["schedule"] = dict(_OPEN_LENGTH)
    return given


def arguments_of(manifest: Manifest, acts: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """`manifest` has the settings in force. The model is None where only the graph tells it."""
    config = manifest.config
    given = _guessed(manifest) if manifest.given is None else dict(manifest.given)
    for act in acts:
        given = {k: v for k, v in given.items() if k not in act.get("set", ())}
        given |= act.get("given", {})
    # A schedule keeps its length when only the epochs change, and then no longer follows them.
    if given.pop("schedule", None) and (schedule := _spanning(manifest)):
        given["schedule"] = schedule | _OPEN_LENGTH
    own = {"optimizer_params": _unusual_params(config), "params": None, "new_head": None}
    return asdict(config) | copy.deepcopy(own | given)


def _spanning(manifest: Manifest) -> Spec | None:
    """The schedule, if it ends with the last epoch."""
    schedule, steps = manifest.config.schedule, manifest.config.epochs * manifest.steps_per_epoch
    return schedule if schedule and schedule.get("max_update") == steps else None


def _unusual_params(config: Config) -> dict[str, Any]:
    defaults = {}
    with contextlib.suppress(ValueError):  # the optimizer may not be registered here
        settings = settings_of(OPTIMIZERS[config.optimizer]).values()
        defaults = {setting.name: setting.default for setting in settings if not setting.required}
    return {k: v for k, v in config.optimizer_params.items() if (k, v) not in defaults.items()}


def _guessed(manifest: Manifest) -> dict[str, Any]:
    """For a folder of version 1: a value counts as derived if deriving it gives the same."""
    config = manifest.config
    given: dict[str, Any] = {"schedule": _OPEN_LENGTH}
    if config.threads == usable_cpus():
        given["threads"] = None
    if config.model and config.loss == (SOFTMAX if manifest.data.classes else "mse"):
        given["loss"] = None
    if manifest.transfer:
        given["params" if config.model else "model"] = manifest.transfer["source"]
    return given
