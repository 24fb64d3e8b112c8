"""A run's settings, complete and ready for JSON."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from workbench.backend.devices import Device, cpu, named, why_unusable
from workbench.base.registry import Spec
from workbench.base.settings import check_range, parse_settings, settings_of
from workbench.data.batches import even_sizes

# A run's own arguments for an optimizer's settings, with the optimizer's names for them.
SHORTCUTS = {
    "lr": "learning_rate",
    "momentum": "momentum",
    "wd": "wd",
    "clip_gradient": "clip_gradient",
}

USUAL = "usual"


def is_function(loss: str | Spec | None) -> bool:
    return isinstance(loss, dict) and "graph" in loss


def is_users_function(loss: str | Spec | None) -> bool:
    """Only the user knows what the network's outputs then mean, so they are given as they are."""
    return isinstance(loss, dict) and is_function(loss) and not loss.get(USUAL)


def is_untraced(loss: str | Spec | None) -> bool:
    """Whether it is a function of the user's whose code a run's folder cannot hold."""
    return isinstance(loss, dict) and is_users_function(loss) and loss["graph"] is None


@dataclass(frozen=True)
class Config:
    """The arguments of `Run`, with every default written out. A Symbol or a Block leaves
    `model` unset."""

    model: Spec | None
    optimizer: str
    lr: float | None
    momentum: float | None
    wd: float | None
    clip_gradient: float | None
    optimizer_params: dict[str, Any]
    wd_on: Literal["weights", "all"]
    groups: list[dict[str, Any]]
    frozen: list[str]
    schedule: Spec | None
    initializer: Spec
    initializer_for: dict[str, Spec]
    loss: str | Spec  # see model/own_losses.py
    reduction: Literal["mean", "sum"]
    class_weights: Literal["balanced"] | dict[str, float] | None
    metrics: list[Spec]
    positive: str | None
    threshold: float | None
    loader: Spec
    batch_size: int
    sub_batches: int
    epochs: int
    min_score: float | None
    seed: int
    device: str
    threads: int
    checkpoint_seconds: float | None
    checkpoint_bytes: int
    patience: int | None = None
    tf32: bool = False
    clip_norm: float | None = None
    keep_best: bool = False
    precision: Literal["float32", "bfloat16"] = "float32"
    exclude: list[int] = field(default_factory=list)
    relabel: dict[int, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "exclude", list(map(int, self.exclude)))
        object.__setattr__(self, "relabel", {int(k): v for k, v in dict(self.relabel).items()})
        for name in ("batch_size", "sub_batches", "epochs", "patience", "threads"):
            check_range(name, getattr(self, name), at_least=1)
        for name in ("lr", "seed", "checkpoint_seconds", "checkpoint_bytes"):
            check_range(name, getattr(self, name), at_least=0)
        check_range("clip_norm", self.clip_norm, above=0)
        check_range("min_score", self.min_score, at_least=0, at_most=1)
        check_range("threshold", self.threshold, at_least=0, at_most=1)
        named(self.device)
        if not (
            isinstance(self.loss, str) or (isinstance(self.loss, dict) and "name" in self.loss)
        ):
            raise ValueError(f"loss must be a name, or a dict with one, not {self.loss!r}")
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

    @property
    def devices(self) -> list[Device]:
        """Where each share of a batch goes. All CPU devices are one, which also stands in for
        GPUs that this machine lacks."""
        wanted = named(self.device)
        lacks_some = why_unusable(wanted)
        return [cpu() if lacks_some or d.device_type == "cpu" else d for d in wanted]

    def pieces(self, batch_size: int) -> list[tuple[Device, int]]:
        """The parts in which a batch passes through the network: where, and how many samples."""
        shares = zip(self.devices, even_sizes(batch_size, len(self.devices)), strict=False)
        return [(d, size) for d, share in shares for size in even_sizes(share, self.sub_batches)]
