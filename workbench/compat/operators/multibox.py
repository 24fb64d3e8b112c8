"""The single-shot detector's anchors, targets and detections. None of them has a gradient.

Boxes are (left, top, right, bottom), in shares of the image's width and height.
"""

from typing import Literal

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.base.settings import Levels, check_range
from workbench.compat.operators.box_geometry import (
    best_first,
    greedy_pairs,
    moved_by,
    offsets_to,
    overlap,
    unsuppressed,
)
from workbench.compat.operators.routine import Routine, check_count, check_sides
from workbench.ops.operator import defines

_LEAST_OVERLAP = 1e-6


@defines("_contrib_MultiBoxPrior")
class MultiBoxPrior(Routine):
    """Anchor boxes around each pixel of a feature map, as (1, anchors, 4).

    A pixel gets each size with the first ratio, and then the first size with each further ratio.

    Args:
        data: The feature map, as (N, C, H, W). Only its shape matters.
        sizes: The anchors' sizes, as shares of the image's height.
        ratios: Their widths over their heights.
        clip: Whether anchors end at the image's edges.
        steps: The distance between pixels, down and across. By default they fill the image.
        offsets: Where a pixel's centre is within it, down and across.

    Examples:
        >>> wb.nd.contrib.MultiBoxPrior(wb.nd.zeros((1, 3, 1, 1)), sizes=[0.5]).asnumpy().tolist()
        [[[0.25, 0.25, 0.75, 0.75]]]
    """

    sizes: Levels = (1.0,)
    ratios: Levels = (1.0,)
    clip: bool = False
    steps: Levels = (-1.0, -1.0)
    offsets: Levels = (0.5, 0.5)

    def __post_init__(self) -> None:
        check_range("each of sizes", min(self.sizes, default=0), above=0)
        check_range("each of ratios", min(self.ratios, default=0), above=0)
        check_count("steps", self.steps, 2)
        check_count("offsets", self.offsets, 2)

    def shapes(self, data: Shape) -> dict[str, Shape]:
        check_sides("a feature map", data, "batch", "channels", "height", "width")
        return {"output": (1, data[2] * data[3] * (len(self.sizes) + len(self.ratios) - 1), 4)}

    def forward(self, data: Array) -> Array:
        height, width = data.shape[2:]
        kinds = [(size, self.ratios[0]) for size in self.sizes]
        sizes, ratios = np.array(kinds + [(self.sizes[0], ratio) for ratio in self.ratios[1:]]).T
        halves = np.stack([sizes * ratios**0.5 * height / width, sizes / ratios**0.5], axis=1) / 2
        steps = self.steps if min(self.steps) > 0 else (1 / height, 1 / width)
        pixels = np.indices((height, width)).reshape(2, -1).T
        centres = ((pixels + self.offsets) * steps)[:, None, ::-1]
        anchors = np.concatenate([centres - halves, centres + halves], axis=2).reshape(1, -1, 4)
        return anchors.clip(0, 1) if self.clip else anchors


@defines("_contrib_MultiBoxTarget")
class MultiBoxTarget(Routine):
    """What each anchor should predict: its offsets, a mask for those, and its class.

    Each object gets the anchor that overlaps it most, and any other that overlaps it enough. The
    classes count from 1, as 0 is the background. An image without objects is ignored as a whole.

    Args:
        anchor: Boxes as (1, anchors, 4).
        label: A class and a box for each object, as (batch, objects, 5), padded with rows of -1.
        cls_pred: The predicted scores, as (batch, classes + 1, anchors).
        overlap_threshold: The intersection over union above which an anchor gets an object.
        ignore_label: The class of anchors that should not be trained.
        negative_mining_ratio: If above 0, only so many background anchors are trained for each one
            with an object. They are those whose predictions are worst.
        negative_mining_thresh: Those anchors must overlap each object by less than this.
        minimum_negative_samples: The least number of them.
        variances: Four numbers to divide the offsets by.
    """

    _on_host = True
    _inputs = "anchor", "label", "cls_pred"
    _outputs = "loc_target", "loc_mask", "cls_target"

    overlap_threshold: float = 0.5
    ignore_label: float = -1.0
    negative_mining_ratio: float = -1.0
    negative_mining_thresh: float = 0.5
    minimum_negative_samples: int = 0
    variances: Levels = (0.1, 0.1, 0.2, 0.2)

    def __post_init__(self) -> None:
        check_count("variances", self.variances, 4)

    def shapes(self, anchor: Shape, label: Shape, cls_pred: Shape) -> dict[str, Shape]:
        check_sides("anchor", anchor, 1, "anchors", 4)
        check_sides("label", label, "batch", "objects", "5 or more")
        check_range("the number of columns of label", label[2], at_least=5)
        check_sides("cls_pred", cls_pred, label[0], "classes", anchor[1])
        offsets = label[0], 4 * anchor[1]
        return {"loc_target": offsets, "loc_mask": offsets, "cls_target": (label[0], anchor[1])}

    def forward(self, anchor: Array, label: Array, cls_pred: Array) -> tuple[Array, ...]:
        anchors, shape = anchor[0], (len(label), anchor.shape[1])
        offsets, mask = np.zeros((2, *shape, 4), anchor.dtype)
        classes = np.full(shape, self.ignore_label, anchor.dtype)
        for sample, rows in enumerate(label):
            objects = rows[np.logical_and.accumulate(rows[:, 0] != -1)]
            if not len(objects):
                continue
            overlaps = overlap(anchors[:, None], objects[:, 1:5])
            positive, matches = self._matched(overlaps)
            found = objects[matches[positive]]
            offsets[sample, positive] = offsets_to(found[:, 1:5], anchors[positive])
            mask[sample, positive], classes[sample, positive] = 1, found[:, 0] + 1
            classes[sample, self._background(overlaps, positive, cls_pred[sample])] = 0
        return offsets / self.variances, mask, classes

    def _matched(self, overlaps: Array) -> tuple[Array, Array]:
        """Whether each anchor has an object, and which."""
        positive = (overlaps.max(axis=1) > self.overlap_threshold) & (self.overlap_threshold > 0)
        matches = overlaps.argmax(axis=1)
        best, objects = greedy_pairs(overlaps, _LEAST_OVERLAP)
        positive[best], matches[best] = True, objects
        return positive, matches

    def _background(self, overlaps: Array, positive: Array, scores: Array) -> Array:
        if self.negative_mining_ratio <= 0:
            return ~positive
        free = np.flatnonzero(~positive & (overlaps.max(axis=1) < self.negative_mining_thresh))
        odds = np.exp(scores[:, free] - scores[:, free].max(axis=0))
        count = max(int(positive.sum() * self.negative_mining_ratio), self.minimum_negative_samples)
        return free[best_first(-odds[0] / odds.sum(axis=0))[:count]]


@defines("_contrib_MultiBoxDetection")
class MultiBoxDetection(Routine):
    """Turns predictions into a row of (class, score, box) for each anchor, the best first.

    The classes count from 0. A row of the class -1 is background, or was suppressed.

    Args:
        cls_prob: Probabilities as (batch, classes + 1, anchors).
        loc_pred: Offsets as (batch, anchors * 4).
        anchor: Boxes as (1, anchors, 4).
        clip: Whether boxes end at the image's edges.
        threshold: The least score of a detection.
        background_id: The place of the background among the probabilities, which must be 0.
        nms_threshold: The intersection over union from which a better box suppresses another.
            Unless it is above 0 and at most 1, nothing is sorted or suppressed.
        force_suppress: Whether a box also suppresses those of other classes.
        variances: Four numbers to multiply the offsets by.
        nms_topk: If above 0, only so many of the best boxes count.
    """

    _on_host = True
    _inputs = "cls_prob", "loc_pred", "anchor"

    clip: bool = True
    threshold: float = 0.01
    background_id: Literal[0] = 0
    nms_threshold: float = 0.5
    force_suppress: bool = False
    variances: Levels = (0.1, 0.1, 0.2, 0.2)
    nms_topk: int = -1

    def __post_init__(self) -> None:
        check_count("variances", self.variances, 4)

    def shapes(self, cls_prob: Shape, *others: Shape) -> dict[str, Shape]:
        check_sides("cls_prob", cls_prob, "batch", "classes + 1", "anchors")
        batch, classes, count = cls_prob
        check_range("the number of classes with the background", classes, at_least=2)
        given: dict[str, Shape] = {"loc_pred": (batch, 4 * count), "anchor": (1, count, 4)}
        return given | {"output": (batch, count, 6)}

    def forward(self, cls_prob: Array, loc_pred: Array, anchor: Array) -> Array:
        offsets = loc_pred.reshape(len(loc_pred), -1, 4) * np.array(self.variances, loc_pred.dtype)
        boxes = moved_by(offsets, anchor)
        classes, scores = cls_prob[:, 1:].argmax(axis=1), cls_prob[:, 1:].max(axis=1)
        columns = [classes[..., None], scores[..., None], boxes.clip(0, 1) if self.clip else boxes]
        detections = np.concatenate(columns, axis=2, dtype=cls_prob.dtype)
        for rows in detections:
            found = rows[~(rows[:, 1] < self.threshold)]
            if 0 < self.nms_threshold <= 1:
                self._suppress(found)
            rows[: len(found)], rows[len(found) :] = found, -1
        return detections

    def _suppress(self, rows: Array) -> None:
        best = rows[best_first(rows[:, 1])[: self.nms_topk if self.nms_topk > 0 else None]]
        just_below = np.nextafter(rows.dtype.type(self.nms_threshold), 0)
        kept = unsuppressed(best[:, 2:], just_below, None if self.force_suppress else best[:, 0])
        rows[: len(best)] = best
        rows[:, 0] = -1
        rows[kept, 0] = best[kept, 0]
