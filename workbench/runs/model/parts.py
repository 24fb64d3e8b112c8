"""The code that a run is made of, beside its network: its optimizer, its metrics and its loss."""

from typing import Any

from workbench.base.registry import Registry, Spec
from workbench.metrics.metric import METRICS, ArrayMetric, GivenMean
from workbench.metrics.scoreboard import Scoreboard
from workbench.optim.optimizer import OPTIMIZERS, Optimizer
from workbench.optim.schedules import SCHEDULES
from workbench.runs.model.own_losses import Function
from workbench.runs.state.config import SHORTCUTS, Config
from workbench.runs.state.manifest import Manifest

_NEWER = "rmse", "r2"  # than the first release, whose users may have metrics of these names


class Parts:
    """It keeps the classes that were registered when the run was made or opened, so running a
    notebook's cell again changes only later runs. `loss` is a function that could not be traced."""

    def __init__(self, loss: Function | None = None) -> None:
        self.loss = loss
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
        config, data, task = manifest.config, manifest.data, manifest.data.bound_task
        positive = None if config.positive is None else data.classes.index(config.positive)
        shared = {"average": "micro", "positive": positive, "threshold": config.threshold}
        own = [self._build(METRICS, spec, **shared) for spec in config.metrics]
        taken = {
            *(spec["name"] for spec in config.metrics),
            *(m.name for m in own if m.name in _NEWER),
        }
        usual = ({"name": name} for name in task.metrics if name not in taken)
        metrics = [*(self._build(METRICS, spec, **shared) for spec in usual), *own]
        for metric in metrics:
            if isinstance(metric, ArrayMetric) and metric._is_for_classes != task.decides:
                raise ValueError(f"The metric {metric.name} does not suit {data.task} tasks")
        return Scoreboard([GivenMean("loss"), *metrics], task.decisions)

    def _build(self, registry: Registry[Any], spec: Spec, **imposed: Any) -> Any:
        pinned, name = self._pinned[registry.kind], spec["name"]
        if name not in pinned:  # it may have been registered since the run was opened
            pinned.named(name)(registry[name])
        return pinned.build_with(spec, imposed)
