"""A run's settings, complete and ready for JSON."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal

from workbench.backend.devices import as_device
from workbench.backend.threads import usable_cpus
from workbench.base.registry import Spec
from workbench.base.settings import check_range, parse_settings, settings_of
from workbench.data.loaders import LOADERS
from workbench.graph.symbol import Symbol
from workbench.metrics.metric import METRICS
from workbench.optim.initializers import INITIALIZERS
from workbench.optim.optimizer import OPTIMIZERS, Optimizer
from workbench.optim.schedules import SCHEDULES
from workbench.zoo.registries import NETWORKS

# A run's own arguments for an optimizer's settings, with the optimizer's names for them.
_SHORTCUTS = {
    "lr": "learning_rate",
    "momentum": "momentum",
    "wd": "wd",
    "clip_gradient": "clip_gradient",
}


@dataclass(frozen=True)
class Config:
    """The arguments of `Run`, with every default written out. A Symbol leaves `model` unset."""

    model: Spec | None
    optimizer: str
    lr: float | None
    momentum: float | None
    wd: float | None
    clip_gradient: float | None
    optimizer_params: dict[str, Any]
    wd_on: Literal["weights", "all"]
    schedule: Spec | None
    initializer: Spec
    initializer_for: dict[str, Spec]
    loss: Literal["softmax_cross_entropy"]
    reduction: Literal["mean", "sum"]
    metrics: list[Spec]
    loader: Spec
    batch_size: int
    epochs: int
    min_score: float | None
    seed: int
    device: str
    threads: int
    checkpoint_seconds: float | None
    checkpoint_bytes: int

    def __post_init__(self) -> None:
        for name in ("batch_size", "epochs", "threads"):
            check_range(name, getattr(self, name), at_least=1)
        for name in ("lr", "seed", "checkpoint_seconds", "checkpoint_bytes"):
            check_range(name, getattr(self, name), at_least=0)
        check_range("min_score", self.min_score, at_least=0, at_most=1)
        for spec in (self.model, self.schedule, self.initializer, self.loader, *self.metrics):
            if spec is not None and not (isinstance(spec, dict) and spec.get("name")):
                raise ValueError(f"{spec!r} lacks a name")

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Config":
        return cls(**parse_settings("Run", settings_of(cls), values))

    def changed(self, changes: Mapping[str, Any], epoch: float) -> "Config":
        """A copy with checked `changes`, for a run that has reached `epoch`."""
        config = Config.from_dict({**vars(self), **changes})
        if config.epochs < epoch:
            raise ValueError(
                f"epochs={config.epochs} is the total, but the run is at epoch {epoch:g}"
            )
        return config

    def new_optimizer(self) -> Optimizer:
        shortcuts = {theirs: getattr(self, ours) for ours, theirs in _SHORTCUTS.items()}
        settings = {name: value for name, value in shortcuts.items() if value is not None}
        if self.schedule is not None:
            settings["lr_scheduler"] = SCHEDULES.build(self.schedule)
        return OPTIMIZERS.create(self.optimizer, **settings, **self.optimizer_params)


def resolve(arguments: Mapping[str, Any]) -> Config:
    """Check the arguments of `Run`, and fill in what they leave open."""
    given = dict(arguments)
    model, metrics = given["model"], given["metrics"] or ()
    given |= _optimizer_settings(given) | {
        "model": None if isinstance(model, Symbol) else NETWORKS.spec(model),
        "initializer": INITIALIZERS.spec(given["initializer"]),
        "initializer_for": {
            key: INITIALIZERS.spec(choice)
            for key, choice in (given["initializer_for"] or {}).items()
        },
        "metrics": [
            METRICS.spec(m) for m in (metrics if isinstance(metrics, list | tuple) else [metrics])
        ],
        "loader": loader_spec(given["loader"]),
        "device": str(as_device(given["device"])),
        "threads": usable_cpus() if given["threads"] is None else given["threads"],
    }
    try:
        # Going through JSON now makes a new run and a reopened one exactly alike.
        config = Config.from_dict(json.loads(json.dumps(asdict(Config.from_dict(given)))))
    except TypeError as error:
        raise ValueError(f"A run's settings must be numbers, text or lists: {error}") from None
    config.new_optimizer()
    return config


def loader_spec(choice: Any) -> Spec:
    """A loader's name is optional: `{"shuffle": False}` adjusts the usual one."""
    settings = {"name": choice} if isinstance(choice, str) else dict(choice or {})
    return LOADERS.spec({"name": "NDArrayIter"} | settings)


def _optimizer_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    optimizer = OPTIMIZERS.spec(given["optimizer"])
    params = dict(given["optimizer_params"] or {})
    for ours, theirs in _SHORTCUTS.items():
        if given[ours] is not None:
            if theirs in params:
                raise ValueError(f"Give {ours} or optimizer_params[{theirs!r}], not both")
            params[theirs] = given[ours]
    settings = OPTIMIZERS.spec(optimizer | params)
    if settings.pop("rescale_grad", 1) != 1:
        raise ValueError("A run sets rescale_grad itself; choose reduction='mean' or 'sum'")
    own_schedule = settings.pop("lr_scheduler", None)
    schedule = own_schedule if given["schedule"] is None else given["schedule"]
    schedule = None if schedule is None else SCHEDULES.spec(schedule)
    name = settings.pop("name")
    shortcuts = {ours: settings.pop(theirs, None) for ours, theirs in _SHORTCUTS.items()}
    if shortcuts["lr"] is None and "learning_rate" in settings_of(OPTIMIZERS[name]):
        scheduler = schedule and SCHEDULES.build(schedule)
        shortcuts["lr"] = OPTIMIZERS.create(name, **settings, lr_scheduler=scheduler).lr
    return shortcuts | {"optimizer": name, "optimizer_params": settings, "schedule": schedule}
