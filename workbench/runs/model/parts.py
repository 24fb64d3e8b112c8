"""Makes a run's optimizer and metrics, from the classes that were registered when it was."""

from typing import Any

import numpy as np

from workbench.base.registry import Registry, Spec
from workbench.base.settings import settings_of
from workbench.data.dataset import task_of
from workbench.metrics.metric import METRICS, ArrayMetric
from workbench.metrics.scoreboard import Scoreboard
from workbench.optim.optimizer import OPTIMIZERS, Optimizer
from workbench.optim.schedules import SCHEDULES
from workbench.runs.model.losses import MeanLoss, objective_for
from workbench.runs.state.config import SHORTCUTS, Config
from workbench.runs.state.manifest import Manifest


class Parts:
    """Running a notebook's cell again thus changes only later runs."""

    def __init__(self) -> None:
        self._pinned: dict[str, Registry[Any]] = {
            registry.kind: registry.snapshot() for registry in (OPTIMIZERS, SCHEDULES, METRICS)
        }

    def new_optimizer(self, config: Config) -> Optimizer:
        shortcuts = {theirs: getattr(config, ours) for ours, theirs in SHORTCUTS.items()}
        settings = {name: value for name, value in shortcuts.items() if value is not None}
        if config.schedule is not None:
            settings["lr_scheduler"] = self._build(SCHEDULES, config.schedule, base_lr=config.lr)
        spec = {"name": config.optimizer} | settings | config.optimizer_params
        optimizer: Optimizer = self._build(OPTIMIZERS, spec)
        return optimizer

    def scoreboard(self, manifest: Manifest) -> Scoreboard:
        """The loss, the task's usual metrics, and the run's own. All pool the whole epoch."""
        config, classes = manifest.config, manifest.data.classes
        usual = ("accuracy", "logloss") if classes else ("mse", "mae")
        specs = [{"name": name} for name in usual if all(name != s["name"] for s in config.metrics)]
        positive = None if config.positive is None else classes.index(config.positive)
        shared = {"average": "micro", "positive": positive, "threshold": config.threshold}
        loss = MeanLoss(objective_for(config.loss, classes), class_weights(manifest))
        metrics = [self._build(METRICS, spec, **shared) for spec in specs + config.metrics]
        for metric in metrics:
            if isinstance(metric, ArrayMetric) and metric._is_for_classes != bool(classes):
                raise ValueError(f"The metric {metric.name} does not suit {task_of(classes)} tasks")
        return Scoreboard([loss, *metrics])

    def _build(self, registry: Registry[Any], spec: Spec, **imposed: Any) -> Any:
        """`imposed` settings that are not None apply to any entry that has them."""
        pinned, name = self._pinned[registry.kind], spec["name"]
        if name not in pinned:  # it may have been registered since the run was opened
            pinned.named(name)(registry[name])
        settings = settings_of(pinned[name])
        return pinned.build(
            spec | {k: v for k, v in imposed.items() if k in settings and v is not None}
        )


def class_weights(manifest: Manifest) -> np.ndarray | None:
    """One for each class. Balanced ones give every class the same total, and average to 1."""
    chosen, counts = manifest.config.class_weights, np.array(manifest.data.class_counts)
    if isinstance(chosen, dict):
        return np.array([chosen.get(name, 1.0) for name in manifest.data.classes])
    return chosen and np.where(counts, counts.sum() / np.count_nonzero(counts) / counts.clip(1), 1)
