"""What is to be learnt. A task is one class here, and `datasets.load(task=...)` picks it."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np

from workbench.backend.arrays import Shape
from workbench.base.registry import Registry
from workbench.metrics.decisions import decide
from workbench.ops.softmax import Softmax

TASKS: Registry["Task"] = Registry("task")

Picture = Literal["confusion", "residuals"]


class Task:
    """Of data with these `classes`, or else with numeric targets of `target_shape`, which is
    None if it is not known."""

    has_classes: ClassVar[bool] = False
    metrics: ClassVar[tuple[str, ...]] = ()  # reported beside the loss
    main_metric: ClassVar[str] = "loss"  # the one that is shown first
    pictures: ClassVar[tuple[Picture, ...]] = ()  # of its mistakes

    def __init__(self, classes: Sequence[str] = (), target_shape: Shape | None = None, /) -> None:
        self.classes, self.target_shape = classes, target_shape

    @property
    def outputs(self) -> int:
        """How many a network of the zoo gets."""
        return math.prod(self.target_shape or ())

    def fits(self, outputs: int) -> bool:
        """Whether `predictions` can be made of so many."""
        return outputs == self.outputs

    def read_targets(self, labels: np.ndarray) -> np.ndarray:
        """Check class numbers or float32 targets, of which one for each sample comes as (N,).

        The metrics compare the result with `predictions`, so it must be in their units. A network
        that is to learn others, such as logarithms, gets there through its `usual_loss`.
        """
        return labels

    def usual_loss(self, outputs: int) -> Any:
        """For a network with so many outputs: whatever `Run` takes as `loss`."""
        return "mse"

    def predictions(self, outputs: np.ndarray, are_scores: bool) -> np.ndarray:
        """What `predict` returns and the metrics get. The `outputs` of a network `are_scores`
        unless it ends in a sigmoid or a softmax."""
        return outputs

    def answers(
        self, predictions: np.ndarray, positive: int | None, threshold: float | None
    ) -> np.ndarray:
        """What to put beside each sample's label."""
        return predictions


@TASKS.named("multiclass")
class Multiclass(Task):
    """One of several classes."""

    has_classes, pictures = True, ("confusion",)
    metrics, main_metric = ("accuracy", "logloss"), "accuracy"

    @property
    def outputs(self) -> int:
        return len(self.classes)

    def fits(self, outputs: int) -> bool:
        return outputs >= self.outputs or (outputs, self.outputs) == (1, 2)

    def usual_loss(self, outputs: int) -> Any:
        return "softmax_cross_entropy"

    def predictions(self, outputs: np.ndarray, are_scores: bool) -> np.ndarray:
        rows = outputs.reshape(len(outputs), math.prod(outputs.shape[1:]))
        if rows.shape[1] == 1 != len(self.classes):  # it is for the second of two classes
            rows = np.concatenate([np.zeros_like(rows) if are_scores else 1 - rows, rows], axis=1)
        if (count := rows.shape[1]) < (named := len(self.classes)):
            raise ValueError(f"The network has {count} outputs, but {named} classes are named")
        return np.asarray(Softmax().forward(rows)) if are_scores else rows

    def answers(
        self, predictions: np.ndarray, positive: int | None, threshold: float | None
    ) -> np.ndarray:
        return decide(predictions[:, : len(self.classes)], positive, threshold)


@TASKS.named("binary")
class Binary(Multiclass):
    """One of two classes."""

    def read_targets(self, labels: np.ndarray) -> np.ndarray:
        if len(self.classes) != 2:
            raise ValueError(f"A binary task has two classes, not {len(self.classes):,}")
        return labels

    def usual_loss(self, outputs: int) -> Any:
        return "sigmoid_binary_cross_entropy" if outputs == 1 else super().usual_loss(outputs)


@TASKS.named("regression")
class Regression(Task):
    """A number, or a row of numbers."""

    metrics, main_metric, pictures = ("mse", "mae"), "mae", ("residuals",)

    def predictions(self, outputs: np.ndarray, are_scores: bool) -> np.ndarray:
        return outputs if self.target_shape is None else outputs.reshape(-1, *self.target_shape)


@TASKS.named("custom")
class Custom(Task):
    """Numeric targets that only a loss of your own can compare with the network's output."""

    def fits(self, outputs: int) -> bool:
        return True


def usual_task(classes: Sequence[str]) -> str:
    return "regression" if not len(classes) else "binary" if len(classes) == 2 else "multiclass"


def has_classes(task: str) -> bool:
    return TASKS.create(task).has_classes
