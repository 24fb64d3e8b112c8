"""Comparing, matching, coding and thinning out bounding boxes."""

import numpy as np

from workbench.backend.arrays import Array, Shape, library_of
from workbench.base.settings import Unbounded, check_range
from workbench.compat.operators.box_geometry import (
    Format,
    best_first,
    converted,
    greedy_pairs,
    moved_by,
    offsets_to,
    overlap,
    unsuppressed,
)
from workbench.compat.operators.routine import Routine, check_sides, constant
from workbench.ops.joining import numbered_outputs
from workbench.ops.operator import defines


@defines("_contrib_box_nms", "_contrib_box_non_maximum_suppression")
class BoxNMS(Routine):
    """Non-maximum suppression: drops each box that overlaps a better one too much.

    The rows that remain come first, by falling score. The others are filled with -1.

    Args:
        data: A row for each box, as (..., boxes, columns).
        overlap_thresh: The greatest intersection over union that two boxes may have.
        valid_thresh: Only boxes with a score above this count.
        topk: Only so many of the best count, or with -1 all. With 0, nothing is dropped or sorted.
        coord_start: The first of the four columns that hold the box.
        score_index: The column of the score.
        id_index: The column of the class, or -1 if there is none.
        background_id: A class whose boxes are dropped.
        force_suppress: Whether a box also suppresses those of other classes.
        in_format: "corner" is (left, top, right, bottom), and "center" is (x, y, width, height).
        out_format: The same choice for the output.

    Examples:
        >>> rows = wb.nd.array([[0, 0.5, 0, 0, 4, 4], [0, 0.75, 0, 0, 4, 5]])
        >>> wb.nd.contrib.box_nms(rows).asnumpy()[:, 1].tolist()
        [0.75, -1.0]
    """

    _on_host = True

    overlap_thresh: float = 0.5
    valid_thresh: Unbounded = 0.0
    topk: int = -1
    coord_start: int = 2
    score_index: int = 1
    id_index: int = -1
    background_id: int = -1
    force_suppress: bool = False
    in_format: Format = "corner"
    out_format: Format = "corner"

    def shapes(self, data: Shape) -> dict[str, Shape]:
        check_sides("data", data, "...", "boxes", "columns")
        check_range("coord_start", self.coord_start, at_least=0, at_most=data[-1] - 4)
        check_range("score_index", self.score_index, at_least=0, below=data[-1])
        check_range("id_index", self.id_index, below=data[-1])
        if len({self.score_index, self.id_index, *range(data[-1])[self._box]}) < 6:
            raise ValueError("score_index, id_index and coord_start must name different columns")
        return {"output": data}

    def forward(self, data: Array) -> Array:
        out = np.full_like(data, -1)
        for sample in np.ndindex(data.shape[:-2]):
            rows = data[sample][self._kept(data[sample])]
            rows[:, self._box] = converted(rows[:, self._box], self.in_format, self.out_format)
            out[sample][: len(rows)] = rows
        return out

    def backward(self, d_out: Array, out: Array, data: Array) -> Array:
        gradient, d_out = np.zeros_like(data), d_out.copy()
        d_out[..., self._box] @= converted(np.eye(4), self.in_format, self.out_format).T
        for sample in np.ndindex(data.shape[:-2]):
            kept = self._kept(data[sample])
            gradient[sample][kept] = d_out[sample][: len(kept)]
        return gradient

    @property
    def _box(self) -> slice:
        return slice(self.coord_start, self.coord_start + 4)

    def _kept(self, rows: Array) -> Array:
        if self.topk == 0:
            return np.arange(len(rows))
        scores, has_classes = rows[:, self.score_index], self.id_index >= 0
        counts = scores > self.valid_thresh
        if has_classes:
            counts &= rows[:, self.id_index] != self.background_id
        order = np.flatnonzero(counts)[best_first(scores[counts])]
        order = order[: self.topk if self.topk > 0 else None]
        boxes = converted(rows[order, self._box], self.in_format, "corner")
        by_class = has_classes and not self.force_suppress
        classes = np.trunc(rows[order, self.id_index]) if by_class else None
        return order[unsuppressed(boxes, self.overlap_thresh, classes)]


@defines("_contrib_box_iou")
class BoxIoU(Routine):
    """The intersection over union of each box of `lhs` with each of `rhs`. It has no gradient.

    Args:
        lhs: Boxes as (..., 4). Their axes come first in the output.
        rhs: More boxes as (..., 4).
        format: "corner" is (left, top, right, bottom), and "center" is (x, y, width, height).
    """

    _inputs = "lhs", "rhs"

    format: Format = "corner"

    def shapes(self, lhs: Shape, rhs: Shape) -> dict[str, Shape]:
        check_sides("lhs", lhs, "...", "boxes", 4)
        check_sides("rhs", rhs, "...", "boxes", 4)
        return {"output": (*lhs[:-1], *rhs[:-1])}

    def forward(self, lhs: Array, rhs: Array) -> Array:
        first, second = (converted(boxes, self.format, "corner") for boxes in (lhs, rhs))
        return overlap(first.reshape(*lhs.shape[:-1], *[1] * (rhs.ndim - 1), 4), second)


@defines("_contrib_bipartite_matching")
class BipartiteMatching(Routine):
    """Pairs rows with columns, the best score first. It gives each row's column and each column's
    row, or -1 for those that are left over.

    Args:
        data: Scores as (..., rows, columns).
        is_ascend: Whether lower scores are better.
        threshold: Only scores that are better than this make a pair.
        topk: If above 0, it stops at `topk` + 1 pairs, as MXNet does.
    """

    _on_host = True
    _outputs = numbered_outputs(2)

    is_ascend: bool = False
    threshold: Unbounded
    topk: int = -1

    def shapes(self, data: Shape) -> dict[str, Shape]:
        check_sides("scores", data, "...", "rows", "columns")
        return {"output0": data[:-1], "output1": (*data[:-2], data[-1])}

    def forward(self, data: Array) -> tuple[Array, Array]:
        of_rows, of_columns = (np.full(shape, -1) for shape in self.shapes(data.shape).values())
        sign, limit = -1 if self.is_ascend else 1, self.topk + 1 if self.topk > 0 else -1
        for sample in np.ndindex(data.shape[:-2]):
            rows, columns = greedy_pairs(sign * data[sample], sign * self.threshold, limit)
            of_rows[sample][rows], of_columns[sample][columns] = columns, rows
        return of_rows, of_columns


@defines("_contrib_box_encode")
class BoxEncode(Routine):
    """The offsets from anchors to their true boxes, and a mask of those that count.

    Args:
        samples: (batch, anchors), where 1 marks an anchor that has a true box.
        matches: (batch, anchors), with the number of that box.
        anchors: Corners as (batch, anchors, 4).
        refs: The corners of the true boxes, as (batch, boxes, 4).
        means: Four numbers to subtract from the offsets.
        stds: Four numbers to divide them by.
    """

    _takes_integers = True
    _inputs = "samples", "matches", "anchors", "refs", "means", "stds"
    _selectors = "samples", "matches"
    _outputs = numbered_outputs(2)

    def shapes(self, *inputs: Shape) -> dict[str, Shape]:
        _, _, anchors, refs, *_ = inputs
        check_sides("anchors", anchors, "batch", "anchors", 4)
        check_sides("refs", refs, anchors[0], "boxes", 4)
        given = {"samples": anchors[:2], "matches": anchors[:2], "means": (4,), "stds": (4,)}
        return given | dict.fromkeys(self._outputs, anchors)

    @np.errstate(divide="ignore", invalid="ignore")
    def forward(self, *inputs: Array) -> tuple[Array, Array]:
        samples, matches, anchors, refs, means, stds = inputs
        counts = samples > 0.5
        chosen = np.where(counts, matches, 0).astype(np.int64)
        boxes = refs[library_of(refs).arange(len(refs))[:, None], chosen]
        mask = np.broadcast_to(counts[..., None], anchors.shape)
        return np.where(mask, (offsets_to(boxes, anchors) - means) / stds, 0), mask


@defines("_contrib_box_decode")
class BoxDecode(Routine):
    """The corners of the boxes that lie at predicted offsets from anchors. It has no gradient.

    Args:
        data: Offsets as (batch, anchors, 4).
        anchors: Boxes as (1, anchors, 4).
        std0: A factor for the shift across.
        std1: A factor for the shift down.
        std2: A factor for the logarithm of the width's scale.
        std3: Likewise for the height.
        clip: If above 0, the greatest value of those logarithms.
        format: That of the anchors, "center" or "corner".
    """

    _inputs = "data", "anchors"

    std0: float = 1.0
    std1: float = 1.0
    std2: float = 1.0
    std3: float = 1.0
    clip: float = -1.0
    format: Format = "center"

    def shapes(self, data: Shape, anchors: Shape) -> dict[str, Shape]:
        check_sides("offsets", data, "batch", "anchors", 4)
        check_sides("anchors", anchors, 1, data[1], 4)
        return {"output": data}

    def forward(self, data: Array, anchors: Array) -> Array:
        offsets = data * constant([self.std0, self.std1, self.std2, self.std3], data)
        if self.clip > 0:
            offsets[..., 2:] = np.minimum(offsets[..., 2:], self.clip)
        return moved_by(offsets, converted(anchors, self.format, "corner"))
