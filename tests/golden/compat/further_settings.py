"""Volumes, layouts and the rarer settings of the engine's operators."""

import numpy as np

from golden.compat.everyday_operators import all_outputs
from golden.operators import CUBE, IMAGES, ROWS, SEQUENCES, Values, cases, each, grid
from golden.sequences import Small

VOLUMES = (2, 4, 4, 3, 3)
BOX = {"kernel": (3, 2, 2), "stride": (2, 1, 2), "pad": (1, 0, 1)}
KINDS = [{"pool_type": kind} for kind in ("max", "avg", "sum")]
KINDS += [{"pool_type": "avg", "count_include_pad": False}, {"pool_type": "lp", "p_value": 2}]


def window_cases():
    filters = [BOX | {"num_filter": 2, "num_group": groups} for groups in (1, 2)]
    window = {"kernel": (3, 2), "stride": (2, 1), "dilate": (1, 2), "pad": (1, 0)}
    return [
        *cases("Convolution", [VOLUMES], *filters),
        *cases(
            "Convolution", [VOLUMES], {"kernel": (2, 1, 2), "dilate": (2, 1, 1), "num_filter": 2}
        ),
        *cases("Pooling", [VOLUMES], *(BOX | kind for kind in KINDS)),
        *cases("Pooling", [VOLUMES], *(k | {"global_pool": True} for k in KINDS[:2])),
        *cases(
            "Pooling",
            [VOLUMES],
            *grid(
                kernel=[(3, 2, 2)],
                stride=[(2, 2, 2)],
                pooling_convention=["full"],
                pool_type=["max", "avg"],
            ),
        ),
        *cases("Pooling", [SEQUENCES], {"kernel": 2, "layout": "NWC"}),
        *cases("Pooling", [IMAGES], {"kernel": (3, 2), "pool_type": "avg", "layout": "NHWC"}),
        *cases("Pooling", [IMAGES], {"global_pool": True, "layout": "NHWC"}),
        *cases("Pooling", [VOLUMES], BOX | {"layout": "NDHWC"}),
        *cases(
            "Pooling",
            [SEQUENCES],
            *grid(kernel=[2, 4], stride=[2, 4], pad=[(0, 0, 0)], pooling_convention=["same"]),
        ),
        *cases("im2col", [IMAGES], window),
        *cases("col2im", [(2, 12, 9)], window | {"output_size": (6, 5)}),
    ]


def other_cases():
    return [
        *each("softmax log_softmax", [ROWS], {"dtype": "float64"}),
        *cases("reshape_like", [(6, 4), CUBE], {"lhs_end": 1, "rhs_end": -1}),
        *cases("broadcast_like", [(1, 3, 1), ROWS], {"lhs_axes": (0, 2), "rhs_axes": (1, 0)}),
        *cases("LeakyReLU", [IMAGES, (1,)], {"act_type": "prelu"}),
        *cases("LeakyReLU", [IMAGES, (2, 4)], {"act_type": "prelu"}),
    ]


SMOOTH_CASES = window_cases() + other_cases()
CASES = [
    *SMOOTH_CASES,
    *cases("Pooling", [Values(VOLUMES, "coarse")], BOX),
    *cases("norm", [CUBE], {"axis": 1, "out_dtype": "float32"}),
    *cases("MakeLoss", [ROWS], *grid(normalization=["valid"], valid_thresh=[0, 0.5, 9])),
    *all_outputs("BatchNorm", [IMAGES], {"output_mean_var": True, "fix_gamma": False}),
    *all_outputs("LayerNorm", [CUBE], {"output_mean_var": True, "axis": 1}),
    *all_outputs("GroupNorm", [IMAGES], {"output_mean_var": True, "num_groups": 2}),
]


def softmax_within_lengths(mx):
    generator = np.random.RandomState(0)
    x, lengths = mx.nd.array(generator.normal(size=CUBE)), [[1, 3, 2, 0], [3, 2, 1, 1]]
    x.attach_grad()
    with mx.autograd.record():
        y = mx.nd.softmax(x, mx.nd.array(lengths, dtype="int32"), axis=1, use_length=True)
    y.backward(mx.nd.array(generator.normal(size=CUBE)))
    return {"output": y.asnumpy(), "gradient": x.grad.asnumpy()}


def projected_lstm(mx):
    """MXNet cannot train one on a CPU."""
    generator, found = np.random.RandomState(0), {}
    for layers, count in ((1, 104), (2, 208)):
        shapes = (4, 3, 2), (count,), (layers, 3, 2), (layers, 3, 4)
        inputs = [mx.nd.array(Small(shape).draw(generator)) for shape in shapes]
        sizes = {"state_size": 4, "projection_size": 2, "num_layers": layers}
        outputs = mx.nd.RNN(*inputs, mode="lstm", state_outputs=True, **sizes)
        found |= {f"{layers} layers {i}": output.asnumpy() for i, output in enumerate(outputs)}
    return found


def repeated_positions(mx):
    return {"output": mx.nd.contrib.arange_like(mx.nd.ones(ROWS), step=0.5, repeat=3).asnumpy()}


SCRIPTS = [softmax_within_lengths, projected_lstm, repeated_positions]
