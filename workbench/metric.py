"""Metrics."""

from workbench.metrics import metric as _metric
from workbench.metrics.classification import Accuracy, LogLoss
from workbench.metrics.metric import EvalMetric

create = _metric.METRICS.create
register = _metric.METRICS.register

__all__ = ["Accuracy", "EvalMetric", "LogLoss", "create", "register"]
