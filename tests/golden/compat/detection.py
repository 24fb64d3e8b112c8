"""Boxes, anchors and regions."""

import numpy as np

from golden.operators import Values, cases, grid


def given(array):
    return Values(np.shape(array), Listed(np.ravel(array).tolist()))


class Listed(tuple):
    """Values that are too many for a case's name."""

    def __str__(self):
        return f"summing to {sum(self):.3f}"


def corners(*shape, seed=0):
    generator = np.random.RandomState(seed)
    low = generator.uniform(0, 0.5, (*shape, 2))
    return np.concatenate([low, low + generator.uniform(0.2, 0.5, (*shape, 2))], axis=-1)


def detections(*shape):
    generator = np.random.RandomState(2)
    classes, scores = generator.randint(0, 3, (*shape, 1)), generator.uniform(-0.2, 1, (*shape, 1))
    return np.concatenate([classes, scores, corners(*shape) + 0.5], axis=-1)


def objects():
    """Three images with three objects, one and none."""
    rows = np.concatenate([[[[2], [0], [1]]] * 3, corners(3, 3, seed=1)], axis=-1)
    rows[1, 1:] = rows[2] = -1
    return rows


def outputs_of(mx, function, *arrays, **settings):
    found = function(*map(mx.nd.array, arrays), **settings)
    found = found if isinstance(found, list) else [found]
    return {f"{settings} {i}": output.asnumpy() for i, output in enumerate(found)}


def multibox_targets(mx):
    scores = np.random.RandomState(0).normal(size=(3, 4, 30))
    inputs, found = (corners(1, 30), objects(), scores), {}
    for settings in (
        {},
        {"overlap_threshold": 0, "variances": (1, 2, 3, 4)},
        {"negative_mining_ratio": 1.5, "negative_mining_thresh": 0.4, "ignore_label": -2},
    ):
        found |= outputs_of(mx, mx.nd.contrib.MultiBoxTarget, *inputs, **settings)
    return found


def matchings(mx):
    scores, found = np.random.RandomState(0).uniform(size=(2, 5, 4)), {}
    for settings in grid(threshold=[0.1, 0.6], is_ascend=[False, True], topk=[-1, 1]):
        found |= outputs_of(mx, mx.nd.contrib.bipartite_matching, scores, **settings)
    return found


def box_codes(mx):
    offsets = np.random.RandomState(0).normal(size=(2, 3, 4))
    marks = [[1, -1, 1], [0, 1, 1]], [[1, 0, 0], [0, 0, 1]]
    boxes = corners(2, 3), corners(2, 2, seed=1), [0, 0.1, 0.2, 0.3], [0.1, 0.2, 0.3, 0.4]
    found = outputs_of(mx, mx.nd.contrib.box_encode, *marks, *boxes)
    for settings in ({"std0": 0.1, "std3": 2}, {"clip": 0.3, "format": "corner", "std1": 3}):
        found |= outputs_of(mx, mx.nd.contrib.box_decode, offsets, corners(1, 3), **settings)
    return found


def rotated_regions(mx):
    maps, found = np.random.RandomState(0).normal(size=MAPS), {}
    for settings in grid(pooled_size=[(2, 3)], spatial_scale=[0.5], sampling_ratio=[-1, 2]):
        found |= outputs_of(mx, mx.nd.contrib.RROIAlign, maps, ROTATED, **settings)
    return found


def proposals(mx):
    generator, found = np.random.RandomState(0), {}
    inputs = generator.uniform(size=(2, 12, 4, 5)), generator.normal(0, 0.4, (2, 24, 4, 5))
    inputs += ([[32, 40, 1], [25, 30, 2]],)
    shared = {"scales": (1, 3), "feature_stride": 8, "rpn_min_size": 5, "rpn_post_nms_top_n": 20}
    for settings in (
        {"output_score": True, "threshold": 0.2},
        {"rpn_pre_nms_top_n": 9, "iou_loss": True},
    ):
        found |= outputs_of(mx, mx.nd.contrib.MultiProposal, *inputs, **shared, **settings)
    return found | outputs_of(mx, mx.nd.contrib.Proposal, *(a[:1] for a in inputs), **shared)


MAPS = (2, 12, 6, 7)
ROTATED = [[1, 6, 5, 9, 4, 30], [0, 11, 2, 12, 7, -100], [0, 3, 3, 1, 1, 0]]
ROIS = given(
    [[1, 1, 2.2, 9, 9.4], [0, -5, 3, 20.3, 16], [1, 4.2, 4.4, 4.6, 5], [0, 30, 30, 41, 43]]
)
PREDICTIONS = [
    given(np.random.RandomState(0).uniform(size=(2, 4, 30))),
    (2, 120),
    given(corners(1, 30)),
]

CASES = [
    *cases(
        "_contrib_box_nms",
        [given(detections(2, 2, 16))],
        {},
        {"overlap_thresh": 0.2, "id_index": 0, "valid_thresh": 0.3},
        {"overlap_thresh": 0.3, "id_index": 0, "force_suppress": True, "background_id": 1},
        {"topk": 5, "in_format": "center", "out_format": "center"},
        {"topk": 0},
    ),
    *cases(
        "_contrib_box_nms",
        [given(detections(16)[:, [2, 3, 4, 5, 1]])],
        {"coord_start": 0, "score_index": 4, "out_format": "center"},
        {"coord_start": 0, "score_index": 4, "in_format": "center"},
        is_train=False,  # MXNet's gradient leaves out the change of format
    ),
    *cases(
        "_contrib_box_iou",
        [given(corners(2, 3)), given(corners(4, seed=1))],
        *grid(format=["corner", "center"]),
    ),
    *cases(
        "_contrib_MultiBoxPrior",
        [(2, 1, 3, 4)],
        {},
        {"sizes": (0.3, 0.6), "ratios": (2, 1, 0.5), "clip": True},
        {"ratios": (1, 3), "steps": (0.1, 0.2), "offsets": (0.25, 1)},
    ),
    *cases(
        "_contrib_MultiBoxDetection",
        PREDICTIONS,
        {},
        {"threshold": 0.7, "nms_threshold": 0.3, "force_suppress": True, "clip": False},
        {"nms_topk": 9, "variances": (0.2, 0.1, 0.3, 0.4)},
        {"nms_threshold": -1, "threshold": 0.8},
        is_train=False,
    ),
    *cases("ROIPooling", [MAPS, ROIS], *grid(pooled_size=[(2, 3)], spatial_scale=[0.5, 1])),
    *cases(
        "_contrib_ROIAlign",
        [MAPS, ROIS],
        *grid(
            pooled_size=[(2, 3)], spatial_scale=[0.5], sample_ratio=[-1, 2], aligned=[False, True]
        ),
        {"pooled_size": (2, 3), "spatial_scale": 0.7, "position_sensitive": True},
    ),
    *cases(
        "_contrib_PSROIPooling",
        [MAPS, ROIS],
        {"spatial_scale": 0.5, "output_dim": 3, "pooled_size": 2},
        {"spatial_scale": 0.7, "output_dim": 3, "pooled_size": 3, "group_size": 2},
    ),
]
SCRIPTS = [multibox_targets, matchings, box_codes, rotated_regions, proposals]
IN_SCRIPTS = [
    f"_contrib_{name}"
    for name in [
        "MultiBoxTarget",
        "bipartite_matching",
        "box_encode",
        "box_decode",
        "RROIAlign",
        "Proposal",
        "MultiProposal",
    ]
]
