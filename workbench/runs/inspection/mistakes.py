"""Where a network goes wrong."""

from itertools import compress
from typing import Any

import numpy as np

from workbench.base.settings import Setting, check_range
from workbench.data.dataset import Split
from workbench.runs.inspection.snapshot import Snapshot
from workbench.runs.inspection.sources import sources
from workbench.runs.setup.arguments import class_named


class Mistakes:
    """Each sample of `split` has a label, a prediction, a loss and an answer. For classes, labels
    and answers are positions in `classes`, one for each pixel of a mask or place in a text. For
    `tags` they are rows of yes and no; for regression, the answers are the predictions.
    `pictures` names the kinds that suit the task, such as "confusion" or "overlays"."""

    def __init__(self, snapshot: Snapshot, split: Split) -> None:
        learner = snapshot.learner
        self.split, self.classes = split, list(snapshot.manifest.data.classes)
        self.tags = list(snapshot.manifest.data.intake.tags)
        model, outputs = learner.model, learner.all_outputs(split._inputs)
        self.labels, self.predictions = split.labels, model.readout.estimates(outputs)
        size = learner.predicting_size
        self.losses = model.losses(self.labels, outputs, self.predictions, size)
        self.answers = model.readout.task.answers(
            self.predictions, *snapshot.manifest.card.decision
        )
        task = self._task = model.readout.task
        self._positive, _ = snapshot.manifest.card.decision
        self.pictures = task.pictures
        self._has_short_labels = not (task.class_axis or task.targets_are_inputs)

    @property
    def confusion(self) -> np.ndarray:
        """`confusion[label, answer]` counts those samples, pixels or characters."""
        if not (count := len(self.classes)):
            if self.tags:
                raise ValueError("A sample's tags do not exclude each other; see per_class")
            raise ValueError("Regression has no classes to confuse; see residuals")
        cells = self.labels.ravel().astype(np.int64) * count + self.answers.ravel()
        return np.bincount(cells, minlength=count**2).reshape(count, count)

    @property
    def residuals(self) -> np.ndarray:
        """The targets less the predictions."""
        if self.classes:
            raise ValueError("Residuals are for regression; see confusion")
        if self.labels.shape != self.predictions.shape:
            raise ValueError("The network's outputs are no estimates of the targets; see losses")
        return np.asarray(self.labels - self.predictions)

    def per_class(self) -> Any:
        """A DataFrame of precision, recall, f1 and samples, for each class or tag. Masks count
        pixels, and add the IoU. What would be 0/0 is NaN."""
        import pandas

        if self.tags:
            has = self.labels > 0
            right, labelled, answered = (a.sum(0) for a in (has & self.answers, has, self.answers))
        else:
            confusion = self.confusion
            right, labelled, answered = confusion.diagonal(), confusion.sum(1), confusion.sum(0)
        with np.errstate(invalid="ignore"):
            columns = {"precision": right / answered, "recall": right / labelled}
            columns |= {"f1": 2 * right / (labelled + answered), "samples": labelled}
            if "overlays" in self.pictures:
                columns["iou"] = right / (labelled + answered - right)
        return pandas.DataFrame(columns, self.classes or self.tags)

    def calibration(self, bins: int = 10) -> Any:
        """A DataFrame that sorts the answers into `bins` by their probability. Each has its mean
        "probability", the share that "came true", and its "count". Where those two agree, the
        probabilities can be taken at their word.

        It is that of the positive class of two, of each tag, or else of the likeliest class.
        """
        import pandas

        check_range("bins", bins := Setting("bins", int).parse(bins), at_least=1, at_most=1000)
        if not self._task.decides:
            raise ValueError("Regression gives no probabilities to calibrate; see residuals")
        labels, rows = self._task.decisions(self.labels, self.predictions)
        yes = 1 if self._positive is None else self._positive
        meant = np.full(len(rows), yes) if len(self.classes) <= 2 else rows.argmax(axis=1)
        chances = rows[np.arange(len(rows)), meant].astype(np.float64)
        answers = pandas.DataFrame({"probability": chances, "came true": labels == meant})
        by_bin = answers.groupby(np.minimum(chances * bins, bins - 1).astype(int))
        return by_bin.mean().assign(count=by_bin.size()).reset_index(drop=True)

    def worst(self, count: int = 20, *, label: Any = None, answer: Any = None) -> Any:
        """A DataFrame of the samples with the highest loss, by their rows in `split`: label,
        answer and loss, then a table's own columns, a text, a photo's name or the fields that hold
        one number. Masks, pictures and windows of text have no label and answer there.

        `label` and `answer` are names of classes, which pick a cell of `confusion`, or of tags.
        """
        import pandas

        is_meant = np.ones(self.labels.shape if self.classes else len(self.labels), bool)
        for name, column in ((label, self.labels), (answer, self.answers)):
            if name is not None and self.tags:
                is_meant &= column[:, self.tags.index(class_named(name, self.tags))] > 0
            elif name is not None:
                is_meant &= column == self.classes.index(class_named(name, self.classes))
        rows = np.flatnonzero(is_meant.reshape(len(is_meant), -1).any(axis=1))
        rows = rows[np.argsort(-self.losses[rows], kind="stable")[:count]]
        shown = {"label": self.labels, "answer": self.answers} if self._has_short_labels else {}
        columns = {name: self._named(values[rows]) for name, values in shown.items()}
        own = pandas.DataFrame(columns | {"loss": self.losses[rows]}, rows)
        return pandas.concat([own, pandas.DataFrame(sources(self.split, rows), rows)], axis=1)

    def _named(self, values: np.ndarray) -> list[Any]:
        if self.tags:
            return ["; ".join(compress(self.tags, row)) for row in values]
        if self.classes:
            return [self.classes[value] for value in values]
        return [value.item() if value.size == 1 else value.tolist() for value in values]
