"""Faster R-CNN's region proposals. Its boxes include their last row and column of pixels."""

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.base.settings import Levels, check_range
from workbench.compat.operators.box_geometry import best_first, moved_by, unsuppressed
from workbench.compat.operators.routine import Routine, check_sides
from workbench.ops.operator import defines

_LAST_PIXEL = np.array([0, 0, 1, 1], np.float32)


@defines("_contrib_MultiProposal")
class MultiProposal(Routine):
    """The best regions of each image, as rows of (image, left, top, right, bottom).

    If too few survive the suppression of overlaps, they are repeated. It has no gradient.

    Args:
        cls_prob: As (N, 2 * anchors, H, W). The second half has each anchor's chance of an object.
        bbox_pred: The offsets from the anchors, as (N, 4 * anchors, H, W).
        im_info: Each image's height, width and scale, as (N, 3).
        rpn_pre_nms_top_n: How many of the best go into the suppression, or with -1 all.
        rpn_post_nms_top_n: The number of rows for each image.
        threshold: The greatest intersection over union that two regions may have.
        rpn_min_size: Regions with a shorter side, before the image was scaled, come last.
        scales: The anchors' sizes, in strides.
        ratios: Their heights over their widths.
        feature_stride: The image's pixels for each one of the feature map.
        output_score: Whether a second output has each region's score.
        iou_loss: Whether the offsets are added to the corners as they are.
    """

    _on_host = True
    _inputs = "cls_prob", "bbox_pred", "im_info"

    rpn_pre_nms_top_n: int = 6000
    rpn_post_nms_top_n: int = 300
    threshold: float = 0.7
    rpn_min_size: int = 16
    scales: Levels = (4.0, 8.0, 16.0, 32.0)
    ratios: Levels = (0.5, 1.0, 2.0)
    feature_stride: int = 16
    output_score: bool = False
    iou_loss: bool = False

    def __post_init__(self) -> None:
        check_range("rpn_post_nms_top_n", self.rpn_post_nms_top_n, at_least=1)
        check_range("feature_stride", self.feature_stride, at_least=1)
        check_range("each of ratios", min(self.ratios, default=0), above=0)

    def shapes(self, cls_prob: Shape, *others: Shape) -> dict[str, Shape]:
        anchors = len(self.scales) * len(self.ratios)
        check_sides("cls_prob", cls_prob, "N", 2 * anchors, "H", "W")
        batch, rows = cls_prob[0], cls_prob[0] * self.rpn_post_nms_top_n
        given = {"bbox_pred": (batch, 4 * anchors, *cls_prob[2:]), "im_info": (batch, 3)}
        return given | {"output": (rows, 5), "score": (rows, 1)}

    def forward(self, cls_prob: Array, bbox_pred: Array, im_info: Array) -> Array:
        anchors = self._anchors(cls_prob.shape[2:]).astype(cls_prob.dtype)
        chances = np.moveaxis(cls_prob[:, anchors.shape[2] :], 1, -1)
        offsets = np.moveaxis(bbox_pred, 1, -1).reshape(-1, *anchors.shape)
        found = [self._best(anchors, *each) for each in zip(chances, offsets, im_info, strict=True)]
        boxes, scores = map(np.concatenate, zip(*found, strict=True))
        rois = np.column_stack([np.arange(len(boxes)) // self.rpn_post_nms_top_n, boxes])
        return (rois, scores) if self.output_score else rois

    def _output_names(self) -> tuple[str, ...]:
        return ("output", "score") if self.output_score else ("output",)

    def _anchors(self, size: Shape) -> Array:
        """As (H, W, anchors, 4)."""
        stride, ratios = self.feature_stride, np.array(self.ratios)
        widths = np.floor(np.sqrt(np.floor(stride**2 / ratios)) + 0.5)
        sides = np.stack([widths, np.floor(widths * ratios + 0.5)], axis=1)
        reach = ((sides[:, None] * np.array(self.scales)[:, None]).reshape(-1, 2) - 1) / 2
        centres = np.moveaxis(np.indices(size)[::-1], 0, -1)[:, :, None] * stride + (stride - 1) / 2
        return np.concatenate([centres - reach, centres + reach], axis=-1)

    def _best(
        self, anchors: Array, chances: Array, offsets: Array, info: Array
    ) -> tuple[Array, Array]:
        height, width, scale = info
        if self.iou_loss:
            boxes = anchors + offsets
        else:
            boxes = moved_by(offsets, anchors + _LAST_PIXEL) - _LAST_PIXEL
        boxes = boxes.clip(0, np.array([width, height] * 2) - 1).reshape(-1, 4)
        scores = np.full_like(chances, -1)  # for the padding beyond the image
        inside = np.s_[: int(height / self.feature_stride), : int(width / self.feature_stride)]
        scores[inside] = chances[inside]
        least = self.rpn_min_size * scale
        are_small = (boxes[:, 2:] - boxes[:, :2] + 1).min(axis=1) < least
        boxes[are_small] += np.array([-1, -1, 1, 1]) * least / 2
        scores = np.where(are_small, -1, scores.ravel())
        order = best_first(scores)[: self.rpn_pre_nms_top_n if self.rpn_pre_nms_top_n > 0 else None]
        kept = unsuppressed(
            boxes[order] + _LAST_PIXEL, self.threshold, limit=self.rpn_post_nms_top_n
        )
        chosen = np.resize(order[kept], self.rpn_post_nms_top_n)
        return boxes[chosen], scores[chosen]


@defines("_contrib_Proposal")
class Proposal(MultiProposal):
    """`MultiProposal`, with the same arguments, for a batch of one image."""

    def shapes(self, cls_prob: Shape, *others: Shape) -> dict[str, Shape]:
        if cls_prob[0] != 1:
            raise ValueError(f"it takes one image, but gets {cls_prob}; use MultiProposal")
        return super().shapes(cls_prob)
