"""What can change while a run trains, and the settings that follow from such changes."""

from collections.abc import Iterable, Mapping
from typing import Any

from workbench.runs.config import Config
from workbench.runs.placement import device_text

LIMITS = "epochs", "patience"
"""They decide only where training ends. The log holds them; checkpoints hold the other changes."""

_PLACING = "device", "sub_batches", "tf32"
CHANGEABLE = "lr", "momentum", "wd", "clip_gradient", "frozen", *LIMITS, *_PLACING

Change = Mapping[str, Any]


def steered(first: Config, changes: Iterable[Change]) -> Config:
    """A new rate scales every other: those of groups, and those at which a schedule begins or
    ends. That starts from the `first` ones each time, so no rounding adds up."""
    values = {name: value for change in changes for name, value in change.items()}
    if "frozen" in values:
        values["frozen"] = list(values["frozen"])
    config = first.changed(values, 0) if values else first
    if not first.lr or config.lr is None or config.lr == first.lr:
        return config
    factor = config.lr / first.lr

    def scaled(settings: Mapping[str, Any]) -> dict[str, Any]:
        rates = {k: v for k, v in settings.items() if f"_{k}".endswith("_lr") and v}
        return {**settings, **{name: rate * factor for name, rate in rates.items()}}

    schedule = first.schedule and scaled(first.schedule)
    return config.changed({"groups": list(map(scaled, first.groups)), "schedule": schedule}, 0)


def changeable(config: Config) -> list[str]:
    """Those that this optimizer has, and that no schedule overrides."""
    unused = {name for name in ("lr", "momentum", "wd") if getattr(config, name) is None}
    if config.schedule and config.schedule.get("cycle_momentum"):
        unused.add("momentum")
    return [name for name in CHANGEABLE if name not in unused]


def checked(config: Config, change: Change, epoch: float) -> dict[str, Any]:
    """`change` in a run's own spelling, without what it leaves as it is."""
    allowed, values = changeable(config), dict(change)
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
    return {n: getattr(new, n) for n in values if getattr(new, n) != getattr(config, n)}


def limits_in(changes: Iterable[Change]) -> dict[str, Any]:
    return {name: change[name] for change in changes for name in LIMITS if name in change}


def _why_not(config: Config, name: str) -> str:
    if name not in CHANGEABLE:
        return ""
    is_lacking = getattr(config, name) is None
    return f", which {config.optimizer} lacks" if is_lacking else ", which its schedule sets"
