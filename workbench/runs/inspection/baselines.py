"""A network's scores beside those of two simpler answers, which it should beat."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from workbench.data.dataset import Split
from workbench.data.tasks import Task
from workbench.runs.inspection.snapshot import Snapshot
from workbench.runs.state.corrections import mended

_MOST_FEATURES, _MOST_VALUES = 4096, 1 << 25
_PENALTY, _ROUNDS = 1.0, 300  # on the squared weights, as scikit-learn has it


def scores(snapshot: Snapshot, split: Split) -> Any:
    import pandas

    learner, train = snapshot.learner, mended(snapshot.data.train, snapshot.manifest.config)
    task = learner.model.readout.task
    if not task.metrics:
        raise ValueError("With this loss, the outputs are no estimates that others could match")
    answers = {"network": learner.model.readout.estimates(learner.all_outputs(split._inputs))}
    if _suits_linear(task, train):
        answers["linear model"] = _linear(snapshot, train)(split)
    if trivial := task.trivial(train.labels, split._x):
        answers[trivial[0]] = trivial[1]
    rows = {}
    for name, predictions in answers.items():
        scoreboard = learner.scoreboard()
        scoreboard.update(split.labels, predictions, len(split))
        rows[name] = scoreboard.values()
    return pandas.DataFrame.from_dict(rows, "index").drop(columns="loss")


def _suits_linear(task: Task, train: Split) -> bool:
    inputs = train._inputs.values()
    is_small = sum(math.prod(x.shape[1:]) for x in inputs) <= _MOST_FEATURES
    return task.form in ("labels", "tags", "series") and is_small


def _linear(snapshot: Snapshot, train: Split) -> Callable[[Split], np.ndarray]:
    """Ridge or logistic regression on the inputs as the network gets them, and with its weights."""
    facts, task = snapshot.manifest.data, snapshot.manifest.data.bound_task

    def features(split: Split) -> np.ndarray:
        parts = [np.ones((len(split), 1))]
        for name, x in split._inputs.items():
            mean, factor = facts.inputs[name].scaling.terms(x.shape[1:])
            parts.append(((x[np.arange(len(x))] - mean) * factor).reshape(len(x), -1))
        return np.concatenate(parts, axis=1)

    some = train._some(_MOST_VALUES // features(train._some(1)).size)
    x, weights = features(some), snapshot.manifest.weights_of(some)
    y = np.eye(len(task.classes))[some.labels] if task.classes else some.labels.reshape(len(x), -1)
    weighted = x.T if weights is None else x.T * weights
    penalty = np.r_[1e-9, np.full(len(x.T) - 1, _PENALTY)]  # the bias goes free

    def predictions(scores: np.ndarray) -> np.ndarray:
        return task.predictions(scores, are_scores=True)

    # One step of Newton's method solves least squares. The logistic loss curves at most half as
    # much, so there the same matrix gives safe steps, and momentum makes up for their shortness.
    curvature = 0.5 if task.decides else 1.0
    inverse = np.linalg.inv(curvature * weighted @ x + np.diag(penalty))
    solution = ahead = np.zeros((len(x.T), len(y.T)))
    for done in range(_ROUNDS if task.decides else 1):
        errors = predictions(x @ ahead).reshape(y.shape) - y
        step = ahead - inverse @ (weighted @ errors + penalty[:, None] * ahead)
        solution, ahead = step, step + done / (done + 3) * (step - solution)
    return lambda split: predictions(features(split) @ solution)
