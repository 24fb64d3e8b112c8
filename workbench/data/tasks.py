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

Picture = Literal[
    "confusion", "residuals", "tags", "reconstructions", "codes", "overlays", "samples", "forecasts"
]
Form = Literal["labels", "tags", "inputs", "masks", "corpus", "texts", "series"]
"""What a source holds. Each but the first has its reader in `data/forms`."""


class Task:
    """Of data with these `classes`, or else with numeric targets of `target_shape`, which is
    None if it is not known."""

    form: ClassVar[Form] = "labels"
    network: ClassVar[str | None] = None  # of the zoo, if the task needs one of its own
    usual_val: ClassVar[float] = 0.2  # the share that is held out
    has_classes: ClassVar[bool] = False
    class_axis: ClassVar[int | None] = None  # of the outputs, if each position has a class
    targets_lie_over_inputs: ClassVar[bool] = False  # so they are cropped and mirrored alike
    targets_are_inputs: ClassVar[bool] = False  # so they are scaled alike
    metrics: ClassVar[tuple[str, ...]] = ()  # reported beside the loss
    main_metric: ClassVar[str] = "loss"  # the one that is shown first
    pictures: ClassVar[tuple[Picture, ...]] = ()  # of its mistakes

    def __init__(self, classes: Sequence[str] = (), target_shape: Shape | None = None, /) -> None:
        self.classes, self.target_shape = classes, target_shape

    @property
    def outputs(self) -> int:
        """How many a network of the zoo gets."""
        return math.prod(self.target_shape or ())

    @property
    def decides(self) -> bool:
        """Whether its answers are right or wrong, so that the metrics for classes suit it."""
        return self.has_classes

    def fits(self, outputs: int) -> bool:
        """Whether `predictions` can be made of so many."""
        return outputs == self.outputs

    def output_shape(self, given: Shape) -> Shape | None:
        """What one sample's `given` outputs are reshaped to, unless that is a row. Raises
        ValueError if they cannot be."""
        return None

    def baseline(self, trained: np.ndarray, scored: np.ndarray, samples: Any) -> float | None:
        """The main metric of a `trivial` answer, on the `scored` labels of some `samples`."""
        return None

    def trivial(self, trained: np.ndarray, samples: Any) -> tuple[str, np.ndarray] | None:
        """What to call an answer that takes no learning, and its predictions for raw `samples`.
        `trained` are the training labels."""
        return None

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

    def decisions(
        self, labels: np.ndarray, predictions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """What the metrics get. A sample may make many rows, such as one for each pixel."""
        return labels, predictions

    def rows(self, predictions: np.ndarray) -> np.ndarray:
        """For a table, one row for each sample."""
        return predictions.reshape(len(predictions), -1)


@TASKS.named("multiclass")
class Multiclass(Task):
    """One of several classes."""

    has_classes = True
    pictures: ClassVar[tuple[Picture, ...]] = ("confusion",)
    metrics, main_metric = ("accuracy", "logloss"), "accuracy"

    @property
    def outputs(self) -> int:
        return len(self.classes)

    def fits(self, outputs: int) -> bool:
        return outputs >= self.outputs or (outputs, self.outputs) == (1, 2)

    def usual_loss(self, outputs: int) -> Any:
        return "softmax_cross_entropy"

    def baseline(self, trained: np.ndarray, scored: np.ndarray, samples: Any) -> float | None:
        return float(np.mean(scored == self.counts(trained).argmax()))

    def trivial(self, trained: np.ndarray, samples: Any) -> tuple[str, np.ndarray] | None:
        shares = self.counts(trained) / trained.size
        if self.class_axis is not None:
            shares = np.moveaxis(
                np.tile(shares, (*trained.shape[1:], 1))[None], -1, self.class_axis
            )[0]
        return "commonest class", _for_each(samples, shares)

    def counts(self, labels: np.ndarray) -> np.ndarray:
        return np.bincount(labels.ravel(), minlength=len(self.classes))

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

    metrics: ClassVar[tuple[str, ...]] = "mse", "mae", "rmse", "r2"
    main_metric = "mae"
    pictures: ClassVar[tuple[Picture, ...]] = ("residuals",)

    def trivial(self, trained: np.ndarray, samples: Any) -> tuple[str, np.ndarray] | None:
        return "mean", _for_each(samples, trained.mean(axis=0, dtype=np.float64))

    def predictions(self, outputs: np.ndarray, are_scores: bool) -> np.ndarray:
        return outputs if self.target_shape is None else outputs.reshape(-1, *self.target_shape)


@TASKS.named("forecast")
class Forecast(Regression):
    """The next values of a series, from its last rows."""

    form, network, pictures = "series", "forecaster", ("residuals", "forecasts")

    def baseline(self, trained: np.ndarray, scored: np.ndarray, samples: Any) -> float | None:
        return float(abs(scored - self.trivial(trained, samples)[1]).mean(dtype=np.float64))

    def trivial(self, trained: np.ndarray, samples: Any) -> tuple[str, np.ndarray]:
        last = np.repeat(samples[:, -1, 0], self.outputs)
        return "last value", last.reshape(len(samples), *trained.shape[1:])


@TASKS.named("multilabel", "multi-label")
class Multilabel(Task):
    """Any number of tags."""

    form, pictures = "tags", ("tags",)
    metrics, main_metric = ("f1", "accuracy"), "f1"

    @property
    def decides(self) -> bool:
        return True

    def usual_loss(self, outputs: int) -> Any:
        return "sigmoid_binary_cross_entropy"

    def baseline(self, trained: np.ndarray, scored: np.ndarray, samples: Any) -> float | None:
        """Of giving every tag."""
        share = float(scored.mean(dtype=np.float64))
        return 2 * share / (1 + share)

    def trivial(self, trained: np.ndarray, samples: Any) -> tuple[str, np.ndarray] | None:
        return "commonest tags", _for_each(samples, trained.mean(axis=0, dtype=np.float64))

    def predictions(self, outputs: np.ndarray, are_scores: bool) -> np.ndarray:
        rows = outputs.reshape(len(outputs), math.prod(outputs.shape[1:]))
        return np.asarray(np.exp(-np.logaddexp(0, -rows))) if are_scores else rows

    def answers(
        self, predictions: np.ndarray, positive: int | None, threshold: float | None
    ) -> np.ndarray:
        return predictions > (0.5 if threshold is None else threshold)

    def decisions(
        self, labels: np.ndarray, predictions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        ones = predictions.ravel()
        return labels.ravel().astype(np.int64), np.stack([1 - ones, ones], axis=1)


@TASKS.named("reconstruction")
class Reconstruction(Regression):
    """The sample itself, as an autoencoder learns it."""

    form, network, pictures = "inputs", "autoencoder", ("reconstructions", "codes")
    targets_lie_over_inputs = targets_are_inputs = True
    metrics = "mse", "mae"

    def output_shape(self, given: Shape) -> Shape | None:
        wanted = self.target_shape or given
        if _sides(given) not in (_sides(wanted), _sides((math.prod(wanted),))):
            raise ValueError(f"The network gives shape {given}, but a sample has {wanted}")
        return wanted

    def baseline(self, trained: np.ndarray, scored: np.ndarray, samples: Any) -> float | None:
        """Of giving the mean sample."""
        return float(abs(scored - trained.mean(axis=0).astype(np.float32)).mean(dtype=np.float64))


class _ClassAtEachPosition(Multiclass):
    class_axis: ClassVar[int]

    def fits(self, outputs: int) -> bool:
        return True  # `output_shape` has told

    def predictions(self, outputs: np.ndarray, are_scores: bool) -> np.ndarray:
        shaped = outputs.reshape(-1, *(self.output_shape(outputs.shape[1:]) or ()))
        last = np.moveaxis(shaped, self.class_axis, -1)
        rows = super().predictions(last.reshape(-1, last.shape[-1]), are_scores)
        return np.moveaxis(rows.reshape(*last.shape[:-1], rows.shape[1]), -1, self.class_axis)

    def answers(
        self, predictions: np.ndarray, positive: int | None, threshold: float | None
    ) -> np.ndarray:
        last = np.moveaxis(predictions, self.class_axis, -1)
        rows = last.reshape(-1, last.shape[-1])
        return decide(rows, positive, threshold).reshape(last.shape[:-1])

    def decisions(
        self, labels: np.ndarray, predictions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        last = np.moveaxis(predictions, self.class_axis, -1)
        return labels.ravel(), last.reshape(-1, last.shape[-1])


@TASKS.named("segmentation")
class Segmentation(_ClassAtEachPosition):
    """A class for each pixel."""

    form, network, class_axis, targets_lie_over_inputs = "masks", "unet", 1, True
    metrics, main_metric, pictures = ("iou", "accuracy"), "iou", ("overlays", "confusion")

    def output_shape(self, given: Shape) -> Shape | None:
        mask, count = self.target_shape or given[1:], len(self.classes)
        for channels in (count, 1) if count == 2 else (count,):
            if _sides(given) in (_sides((channels, *mask)), (channels * math.prod(mask),)):
                return channels, *mask
        raise ValueError(
            f"Segmentation needs a score for each of {count} classes and each pixel, shape "
            f'{(count, *mask)}, but the network gives {given}. The network "unet" does that'
        )

    def usual_loss(self, outputs: int) -> Any:
        has_one_channel = outputs == math.prod(self.target_shape or ()) and len(self.classes) == 2
        return "sigmoid_binary_cross_entropy" if has_one_channel else super().usual_loss(outputs)

    def baseline(self, trained: np.ndarray, scored: np.ndarray, samples: Any) -> float | None:
        counts, commonest = self.counts(scored), self.counts(trained).argmax()
        occurring = np.count_nonzero(counts) + (counts[commonest] == 0)
        return float(counts[commonest] / counts.sum() / occurring)

    def rows(self, predictions: np.ndarray) -> np.ndarray:
        """How much of each image each class is expected to cover."""
        return np.asarray(predictions.mean(axis=(2, 3)))


@TASKS.named("language")
class Language(_ClassAtEachPosition):
    """The next character, at each place in a text."""

    form, network, class_axis, usual_val = "corpus", "gpt", -1, 0.1
    metrics, main_metric, pictures = ("perplexity", "accuracy"), "perplexity", ("samples",)

    def output_shape(self, given: Shape) -> Shape | None:
        wanted = *(self.target_shape or given[:1]), len(self.classes)
        if given != wanted:
            raise ValueError(
                f"A language model needs, at each of {wanted[0]} places, a score for each of "
                f"{wanted[1]} characters: shape {wanted}. The network gives {given}. "
                '"gpt" and "lstm" do that; in your own, use Dense with flatten=False'
            )
        return wanted

    def baseline(self, trained: np.ndarray, scored: np.ndarray, samples: Any) -> float | None:
        """Of going by how common each character is."""
        counts = self.counts(trained) + 1  # so that none is impossible
        return math.exp(-self.counts(scored) @ np.log(counts / counts.sum()) / scored.size)

    def rows(self, predictions: np.ndarray) -> np.ndarray:
        """For the character after the last."""
        return predictions[:, -1] if predictions.ndim == 3 else predictions


@TASKS.named("text")
class Text(Multiclass):
    """One of several classes, for a text."""

    form, network = "texts", "lstm"

    def usual_loss(self, outputs: int) -> Any:
        is_binary = (outputs, len(self.classes)) == (1, 2)
        return "sigmoid_binary_cross_entropy" if is_binary else super().usual_loss(outputs)


@TASKS.named("custom")
class Custom(Task):
    """Numeric targets that only a loss of your own can compare with the network's output."""

    def fits(self, outputs: int) -> bool:
        return True


def usual_task(classes: Sequence[str]) -> str:
    return "regression" if not len(classes) else "binary" if len(classes) == 2 else "multiclass"


def has_classes(task: str) -> bool:
    return TASKS.create(task).has_classes


def _for_each(samples: Any, prediction: np.ndarray) -> np.ndarray:
    return np.broadcast_to(np.asarray(prediction, np.float32), (len(samples), *prediction.shape))


def _sides(shape: Shape) -> Shape:
    return tuple(side for side in shape if side != 1)
