"""Operators that read images between their pixels, or compare them."""

from golden.compat.detection import ROIS
from golden.operators import cases

IMAGES = (2, 2, 4, 5)
AFFINE = {"transform_type": "affine", "target_shape": (3, 4)}
FILTERS = {"kernel": (2, 3), "stride": (2, 1), "pad": (1, 0), "dilate": (2, 1), "num_filter": 2}
BINS = {"spatial_scale": 0.45, "output_dim": 4, "group_size": 2, "pooled_size": 3}

SMOOTH_CASES = [
    *cases("GridGenerator", [(2, 6)], AFFINE),
    *cases("GridGenerator", [(2, 2, 3, 4)], {"transform_type": "warp"}),
    *cases("BilinearSampler", [IMAGES, (2, 2, 3, 2)]),
    *cases("SpatialTransformer", [IMAGES, (2, 6)], AFFINE | {"sampler_type": "bilinear"}),
    *cases(
        "Correlation",
        [(1, 2, 4, 5)] * 2,
        {},
        {"kernel_size": 3, "max_displacement": 3, "stride1": 2, "stride2": 2, "pad_size": 4},
    ),
    *cases(
        "_contrib_DeformableConvolution",
        [IMAGES, (2, 12, 2, 3)],
        FILTERS,
        FILTERS | {"num_group": 2},
    ),
    *cases(
        "_contrib_DeformableConvolution",
        [(1, 4, 4, 5), (1, 24, 2, 3)],
        FILTERS | {"num_deformable_group": 2, "no_bias": True},
    ),
]
CASES = [
    *SMOOTH_CASES,
    *cases("Correlation", [IMAGES] * 2, {"is_multiply": False, "pad_size": 1, "kernel_size": 3}),
    *cases(
        "_contrib_ModulatedDeformableConvolution",
        [(1, 4, 4, 5), (1, 24, 2, 3), (1, 12, 2, 3)],
        FILTERS | {"num_deformable_group": 2},
        is_train=False,  # MXNet has its gradient only on a GPU
    ),
    *cases("_contrib_DeformablePSROIPooling", [(2, 16, 6, 7), ROIS], BINS | {"no_trans": True}),
    *cases(
        "_contrib_DeformablePSROIPooling",
        [(2, 16, 6, 7), ROIS, (4, 4, 2, 2)],
        BINS | {"part_size": 2, "sample_per_part": 2, "trans_std": 0.1},
    ),
]
