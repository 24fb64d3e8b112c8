"""Metrics."""

from workbench.metrics import metric as _metric
from workbench.metrics.classification import Accuracy, LogLoss, Perplexity, TopKAccuracy
from workbench.metrics.confusion import F1, BalancedAccuracy, IoU
from workbench.metrics.creation import CompositeEvalMetric, CustomMetric, create
from workbench.metrics.metric import EvalMetric
from workbench.metrics.ranking import ROCAUC
from workbench.metrics.regression import MAE, MSE, R2, RMSE

register = _metric.METRICS.register

__all__ = [
    "F1",
    "MAE",
    "MSE",
    "R2",
    "RMSE",
    "ROCAUC",
    "Accuracy",
    "BalancedAccuracy",
    "CompositeEvalMetric",
    "CustomMetric",
    "EvalMetric",
    "IoU",
    "LogLoss",
    "Perplexity",
    "TopKAccuracy",
    "create",
    "register",
]
