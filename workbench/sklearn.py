"""Estimators for scikit-learn's pipelines, cross-validation and searches. They need the extra
`sklearn`, so `import workbench` leaves this module out."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

from workbench.data.preprocess.alignment import has_index
from workbench.metrics.decisions import decide
from workbench.runs.run import Run
from workbench.runs.setup.auto import is_auto
from workbench.runs.setup.loading import load

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data
except ModuleNotFoundError:
    raise ModuleNotFoundError("workbench.sklearn needs: pip install scikit-learn") from None

__all__ = ["Classifier", "Regressor"]

_LABEL, _WEIGHT = "(label)", "(weight)"
_FEWEST_TO_VALIDATE = 20
_OF_RUN = "epochs", "lr", "wd", "batch_size", "optimizer", "schedule", "loss", "patience", "threads"


class _Estimator(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self,
        model: Any = "auto",
        *,
        epochs: int | None = None,
        lr: float | None = None,
        wd: float | None = None,
        batch_size: int | None = None,
        optimizer: Any = None,
        schedule: Any = None,
        loss: Any = None,
        patience: int | None = None,
        threads: int | None = None,
        val: float | None = None,
        random_state: Any = 0,
        run_arguments: Mapping[str, Any] | None = None,
    ) -> None:
        self.model, self.epochs, self.lr, self.wd = model, epochs, lr, wd
        self.batch_size, self.optimizer, self.schedule = batch_size, optimizer, schedule
        self.loss, self.patience, self.threads, self.val = loss, patience, threads, val
        self.random_state, self.run_arguments = random_state, run_arguments

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _fit(
        self, X: Any, labels: np.ndarray, sample_weight: Any, classes: list[str] | None
    ) -> Self:
        x = self._samples(X, is_first=True)
        check_consistent_length(x, labels)
        is_table = has_index(x)
        columns = dict(x.items()) if is_table else {"data": x}
        columns[_LABEL] = labels
        how: dict[str, Any] = {"label": _LABEL, "regression": classes is None}
        if sample_weight is not None:
            columns[_WEIGHT] = _check_sample_weight(sample_weight, labels)
            how["weight"] = _WEIGHT
        if is_table and not has_index(X):  # in an array, nothing is an ID or a date
            how["types"] = dict.fromkeys(x.columns, "number")
        given = {name: value for name in _OF_RUN if (value := getattr(self, name)) is not None}
        arguments: dict[str, Any] = (
            how | {"seed": self._seed()} | given | dict(self.run_arguments or {})
        )
        has_use = is_auto(self.model) or self.patience or arguments.get("keep_best")
        usual_val = None if has_use and len(labels) >= _FEWEST_TO_VALIDATE else 0
        with tempfile.TemporaryDirectory() as folder:
            arguments |= {
                "val": usual_val if self.val is None else self.val,
                "dir": Path(folder, "run"),
            }
            run = Run(self.model, type(x)(columns) if is_table else columns, **arguments)
            if run.fit(progress=False).state == "paused":
                run.stop()
                raise KeyboardInterrupt
            self.model_ = load(run.dir, classes=classes)  # the run knows only their numbers
            self.history_, self.choice_ = run.history, run.choice
        return self

    def _predictions(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return np.asarray(self.model_.predict(self._samples(X, is_first=False)), np.float64)

    def _samples(self, X: Any, is_first: bool) -> Any:
        """A DataFrame, unless they are images or the like."""
        import pandas

        if has_index(X) and X.ndim == 2 and all(isinstance(name, str) for name in X.columns):
            validate_data(self, X, reset=is_first, skip_check_array=True)
            frame = X.reset_index(drop=True)
        else:
            x = validate_data(self, X, reset=is_first, allow_nd=True, ensure_all_finite="allow-nan")
            if x.ndim > 2:
                return x
            frame = pandas.DataFrame(x.astype(np.float64))
        names = getattr(self, "feature_names_in_", [f"x{n}" for n in range(frame.shape[1])])
        return frame.set_axis(names, axis=1)

    def _seed(self) -> int:
        state = self.random_state
        return int(state if isinstance(state, int) else check_random_state(state).randint(1 << 31))


class Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """A network that tells classes apart. It trains in a temporary folder, which it removes.

    After `fit` it has `classes_`, the run's `history_` and `choice_`, and `model_`, which can be
    exported.

    Args:
        model: The network, as for `Run`.
        epochs: How many times training goes through the data. For this and the next eight, None
            leaves the value that `Run` would take.
        lr: The learning rate.
        wd: The weight decay.
        batch_size: The number of samples in one step.
        optimizer: How the gradients change the weights, such as "adam".
        schedule: How the learning rate changes, such as "cosine".
        loss: What training makes small, by name or as a function.
        patience: Stop early after this many epochs without a lower loss.
        threads: How many CPU threads train.
        val: The share of the samples that is held out to find the best epoch. By default it is as
            in `Run`, if that is of use.
        random_state: The seed.
        run_arguments: A dict of any other arguments of `Run`.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the labels `y` of `X`: an array, or a DataFrame with columns of any kind. Each
        sample counts by its `sample_weight`."""
        check_classification_targets(labels := _labels(y, None))
        classes, positions = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise ValueError("y has only one class, so there is nothing to learn")
        self._fit(X, positions, sample_weight, list(map(str, classes)))
        self.classes_ = classes
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """For each sample of `X`, the probability of each of `classes_`."""
        chances = self._predictions(X)
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))

    def predict(self, X: Any) -> np.ndarray:
        """The class of each sample of `X`."""
        chances = self.predict_proba(X)
        return np.asarray(self.classes_[decide(chances, *self.model_._card.decision)])


class Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """A network that predicts a number. It trains in a temporary folder, which it removes.

    After `fit` it has the run's `history_` and `choice_`, and `model_`, which can be exported.

    Args:
        model: The network, as for `Run`.
        epochs: How many times training goes through the data. For this and the next eight, None
            leaves the value that `Run` would take.
        lr: The learning rate.
        wd: The weight decay.
        batch_size: The number of samples in one step.
        optimizer: How the gradients change the weights, such as "adam".
        schedule: How the learning rate changes, such as "cosine".
        loss: What training makes small, by name or as a function.
        patience: Stop early after this many epochs without a lower loss.
        threads: How many CPU threads train.
        val: The share of the samples that is held out to find the best epoch. By default it is as
            in `Run`, if that is of use.
        random_state: The seed.
        run_arguments: A dict of any other arguments of `Run`.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the targets `y` of `X`: an array, or a DataFrame with columns of any kind. Each
        sample counts by its `sample_weight`.
        """
        return self._fit(X, _labels(y, np.float64), sample_weight, None)

    def predict(self, X: Any) -> np.ndarray:
        """The number for each sample of `X`."""
        return self._predictions(X).ravel()


def _labels(y: Any, dtype: Any) -> np.ndarray:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None")
    checked = check_array(y, ensure_2d=False, dtype=dtype, input_name="y")
    return np.asarray(column_or_1d(checked, warn=True))
