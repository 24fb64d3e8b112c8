"""What can change while a run trains, and the settings that follow from such changes."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from workbench.base.registry import Configurable, Spec
from workbench.optim.schedules import SCHEDULES
from workbench.runs.state.config import Config
from workbench.runs.state.corrections import CORRECTIONS
from workbench.runs.state.devices import device_text

LIMITS = "epochs", "patience"
"""They decide only where training ends. The log holds them; checkpoints hold the other changes."""

PLACING = "device", "sub_batches", "tf32", "precision"
_LEARNING = "lr", "momentum", "wd", "clip_gradient", "clip_norm", "frozen", "schedule"
CHANGEABLE = *_LEARNING, *LIMITS, *PLACING, *CORRECTIONS

Change = Mapping[str, Any]


def steered(first: Config, changes: Iterable[Change]) -> Config:
    """A new rate scales every other: those of groups, and those at which a schedule begins or
    ends. That starts from the ones that were given each time, so no rounding adds up."""
    values: dict[str, Any] = {}
    schedules_rate = first.lr  # the run's, when it was given its schedule
    for change in changes:
        values |= change
        if "schedule" in change:
            schedules_rate = values.get("lr", first.lr)
    if "frozen" in values:
        values["frozen"] = list(values["frozen"])
    config = first.changed(values, 0) if values else first
    if config.lr == first.lr == schedules_rate:
        return config
    groups = [_scaled(group, first.lr, config.lr) for group in first.groups]
    schedule = config.schedule and _scaled(config.schedule, schedules_rate, config.lr)
    return config.changed({"groups": groups, "schedule": schedule}, 0)


def changeable(config: Config) -> list[str]:
    """Those that this optimizer has, and that no schedule overrides."""
    unused = {name for name in ("lr", "momentum", "wd") if getattr(config, name) is None}
    if config.schedule and config.schedule.get("cycle_momentum"):
        unused.add("momentum")
    if config.lr is None:
        unused.add("schedule")
    return [name for name in CHANGEABLE if name not in unused]


def checked(config: Config, change: Change, epoch: float) -> dict[str, Any]:
    """`change` in a run's own spelling, without what it leaves as it is. A schedule must come
    from `with_schedule`, and corrections from `checked_corrections`."""
    values = dict(change)
    allowed = changeable(replace(config, schedule=values.get("schedule", config.schedule)))
    for name, value in change.items():
        if name not in allowed:
            raise ValueError(
                f"This run cannot change {name}{_why_not(config, name)}; "
                f"it can change {', '.join(allowed)}"
            )
        if name == "frozen":
            values[name] = [value] if isinstance(value, str) else list(map(str, value or ()))
        elif name == "device":
            values[name] = device_text(value)
        elif name in ("lr", "momentum", "wd") and str(value).strip() in ("", "None"):
            raise ValueError(f"{name} must be a number, not {value!r}")
    new = config.changed(values, epoch)
    # A schedule that comes with a rate is meant as it is, and not as that rate would scale it.
    schedule = config.schedule and _scaled(config.schedule, config.lr, new.lr)
    otherwise = vars(config) | {"schedule": schedule}
    altered = (name for name in values if getattr(new, name) != otherwise[name])
    return {name: values[name] if name in CORRECTIONS else getattr(new, name) for name in altered}


def with_schedule(config: Config, change: Change, steps_per_epoch: int) -> Change:
    """`change` with any schedule spelled out. An open length spans the epochs that will hold."""
    if "schedule" not in change:
        return change
    epochs = config.changed({"epochs": change.get("epochs", config.epochs)}, 0).epochs
    schedule = spanning(schedule_spec(change["schedule"]), epochs * steps_per_epoch)
    rate = spelled(change["schedule"], "base_lr")
    return {**({} if rate is None else {"lr": rate}), **change, "schedule": schedule}


def schedule_spec(choice: Any) -> Spec | None:
    """As JSON gives it back, and without `base_lr`, which is the run's lr."""
    if choice is None:
        return None
    spec = {key: value for key, value in SCHEDULES.spec(choice).items() if key != "base_lr"}
    try:
        return dict(json.loads(json.dumps(spec)))
    except TypeError as error:
        raise ValueError(f"A run's settings must be numbers, text or lists: {error}") from None


def spanning(schedule: Spec | None, steps: int) -> Spec | None:
    """With `steps` as its length, if that was left open."""
    is_open = schedule and schedule.get("max_update", 0) is None
    return schedule | {"max_update": steps} if schedule and is_open else schedule


def spelled(choice: Any, setting: str) -> Any:
    values = choice._arguments if isinstance(choice, Configurable) else choice
    return values.get(setting) if isinstance(values, Mapping) else None


def limits_in(changes: Iterable[Change]) -> dict[str, Any]:
    return {name: change[name] for change in changes for name in LIMITS if name in change}


def _scaled(settings: Mapping[str, Any], old: float | None, new: float | None) -> dict[str, Any]:
    if not old or new is None or new == old:
        return dict(settings)
    rates = {k: v for k, v in settings.items() if f"_{k}".endswith("_lr") and v}
    return {**settings, **{name: rate * (new / old) for name, rate in rates.items()}}


def _why_not(config: Config, name: str) -> str:
    if name not in CHANGEABLE:
        return ""
    if name == "schedule":
        return f", as {config.optimizer} has no rate"
    is_lacking = getattr(config, name) is None
    return f", which {config.optimizer} lacks" if is_lacking else ", which its schedule sets"
