"""Further maths, reductions, shapes and losses, and further settings of the engine's operators."""

import numpy as np

from golden.operators import (
    COARSE,
    CUBE,
    IMAGES,
    POSITIVE,
    ROWS,
    Values,
    cases,
    each,
    function,
    grid,
)
from golden.sequences import AllOutputs, in_a_row

FRACTIONS = Values((8,), (-0.97, -0.6, -0.3, -1e-4, 0.01, 0.45, 0.55, 0.9))
ABOVE_1 = Values((4,), (1.1, 2, 7.5, 30))
OFF_POLES = Values((8,), (-3.3, -1.5, -0.2, 0.1, 0.7, 1, 3, 4.5))
HALVES = Values((9,), (-2.5, -1.7, -0.5, -0.2, 0, 0.5, 1.2, 1.5, 2.7))
GAPS = Values((2, 3), (1.5, np.nan, -2, np.nan, np.nan, 3))
PLACES = Values((2, 3), (1, 0, 1, 2, 1, 0))
AXES = [{}, {"axis": 1}, {"axis": (0, 2), "keepdims": True}, {"axis": 0, "exclude": True}]


def all_outputs(operator, inputs, *variants):
    return [AllOutputs(*case) for case in cases(operator, inputs, *variants)]


def maths_cases():
    return [
        *each("tan arcsin arccos arctanh erf erfinv", [FRACTIONS]),
        *each("arctan sinh cosh arcsinh degrees radians erf cbrt rcbrt", [ROWS]),
        *each("arccosh log2 log10", [ABOVE_1]),
        *each("gamma gammaln", [OFF_POLES]),
        *cases("hard_sigmoid", [ROWS], {}, {"alpha": 0.7, "beta": 0.3}),
        *cases("smooth_l1", [ROWS], {"scalar": 1}, {"scalar": 1.5}),
        *each("broadcast_mod broadcast_hypot", [ROWS, (1, 3)]),
        *each("_mod_scalar _rmod_scalar _hypot_scalar", [ROWS], *grid(scalar=[0.7, -1.3])),
        *cases("softmin", [CUBE], {}, {"axis": 1, "temperature": 2}),
        *each("prod nanprod nansum", [CUBE], *AXES),
        *cases("cumsum", [CUBE], {}, {"axis": 1}),
        *all_outputs("moments", [CUBE], {"axes": (0, 2)}, {"axes": (1,), "keepdims": True}),
        *cases("L2Normalization", [IMAGES], *grid(mode=["instance", "channel", "spatial"])),
        *cases("L2Normalization", [ROWS], {"eps": 0.1}),
    ]


def moving_cases():
    widths = [(0, 0, 0, 0, 2, 1, 0, 3)]
    return [
        *cases("Pad", [(2, 2, 3, 4)], *grid(mode=["edge", "reflect"], pad_width=widths)),
        *cases(
            "Pad", [(2, 2, 3, 4)], *grid(mode=["constant"], pad_width=widths, constant_value=[2])
        ),
        *cases("Crop", [IMAGES], {"h_w": (3, 2), "offset": (1, 2)}),
        *cases("Crop", [IMAGES, (1, 1, 3, 2)], {"center_crop": True}),
        *cases("cast_storage", [ROWS], {"stype": "default"}),
        *cases("reverse", [CUBE], {"axis": 1}, {"axis": (0, 2)}),
        *cases("broadcast_axis", [(1, 3, 1)], {"axis": (0, 2), "size": (2, 4)}),
        *cases("depth_to_space", [(2, 8, 2, 3)], {"block_size": 2}),
        *cases("space_to_depth", [(2, 2, 4, 6)], {"block_size": 2}),
        *cases("diag", [(4,)], {}, {"k": -2}),
        *cases("diag", [ROWS], *grid(k=[0, 1, -2])),
        *cases("diag", [CUBE], {"k": 1, "axis1": 1, "axis2": 2}),
        *all_outputs("amp_multicast", [ROWS, CUBE], {"num_outputs": 2}),
    ]


def corner_cases():
    logic = "and", "or", "xor"
    hinge = grid(use_linear=[False, True], margin=[0.8], regularization_coefficient=[2])
    return [
        *each("rint trunc fix logical_not", [HALVES]),
        *each(" ".join(f"broadcast_logical_{f}" for f in logic), [COARSE, Values((1, 3), 2)]),
        *each(" ".join(f"_logical_{f}_scalar" for f in logic), [COARSE], *grid(scalar=[0, 2])),
        *cases("_mod_scalar", [POSITIVE], {"scalar": 0}),
        *each("nansum nanprod", [GAPS], {"axis": 1}),
        *cases("gather_nd", [CUBE, Values((2, 2, 3), 2)]),
        *cases("scatter_nd", [(3, 4), PLACES], {"shape": CUBE}),
        *cases("SVMOutput", [ROWS, Values((4,), 3)], *hinge),
        *cases("IdentityAttachKLSparseReg", [Values(ROWS, "shares")], {"penalty": 0.3}),
    ]


SMOOTH_CASES = maths_cases() + moving_cases()
CASES = SMOOTH_CASES + corner_cases()


def operators_without_gradients(mx):
    nd = mx.nd
    cube = nd.array(np.random.RandomState(0).normal(size=CUBE))
    rows, places = cube[0], nd.array([3, 0, 2])
    box = {"begin": (0, 1), "end": (2, 3)}
    found = {
        "slice filled": function(nd, "_slice_assign_scalar")(cube, scalar=3, **box),
        "slice assigned": function(nd, "_slice_assign")(cube, -cube[:, :2], **box),
        "argmax_channel": nd.argmax_channel(rows),
        "batch_take": nd.batch_take(rows, places.astype("int32")),
        "choose": nd.choose_element_0index(rows, places),
        "fill": nd.fill_element_0index(rows, nd.array([7, 8, 9]), places),
        "shape": nd.shape_array(cube),
        "size": nd.size_array(cube),
        "ravel": nd.ravel_multi_index(nd.array([[1, 0, 2], [3, 1, 0]]), shape=(-1, 4)),
        "unravel": nd.unravel_index(nd.array([22, 7, 0]), shape=CUBE),
        "finite": nd.concat(nd.all_finite(cube), nd.all_finite(cube / 0), dim=0),
        "all finite": nd.multi_all_finite(cube, rows / 0, num_arrays=2),
    }
    return {name: array.asnumpy() for name, array in found.items()}


def uneven_splits(mx):
    x, found = mx.nd.array(np.random.RandomState(0).normal(size=CUBE)), {}
    x.attach_grad()
    for cuts, axis, squeezes in (((1, 3), 2, False), (2, -1, False), (3, 1, True)):
        with mx.autograd.record():
            parts = mx.nd.split_v2(x, cuts, axis, squeezes)
            row = in_a_row(mx.nd, parts)
        row.backward(mx.nd.arange(row.size))
        found |= {f"{cuts} part {i}": part.asnumpy() for i, part in enumerate(parts)}
        found[f"{cuts} gradient"] = x.grad.asnumpy()
    return found


def summed_cross_entropy(mx):
    scores = mx.nd.array(np.random.RandomState(0).normal(size=ROWS))
    scores.attach_grad()
    with mx.autograd.record():
        loss = 3 * mx.nd.softmax_cross_entropy(scores, mx.nd.array([2, 0, 1, 1]))
    loss.backward()
    return {"loss": loss.asnumpy(), "gradient": scores.grad.asnumpy()}


SCRIPTS = [operators_without_gradients, uneven_splits, summed_cross_entropy]
IN_SCRIPTS = [
    *("argmax_channel", "batch_take", "fill_element_0index", "shape_array", "size_array"),
    *("ravel_multi_index", "unravel_index", "all_finite", "multi_all_finite", "_split_v2"),
    *("softmax_cross_entropy", "_slice_assign", "_slice_assign_scalar"),
]
