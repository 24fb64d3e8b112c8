import numpy as np
import pytest

import workbench as wb
from support.gradients import check_gradients, random_arguments
from workbench.backend.reference import activation

IMAGES = (2, 3, 6, 5)
WINDOW = {"kernel": (3, 2), "stride": (2, 2), "pad": (1, 0)}
CASES = [
    ("FullyConnected", IMAGES, {"num_hidden": 3}),
    ("FullyConnected", (2, 3, 4), {"num_hidden": 2, "flatten": False, "no_bias": True}),
    ("Convolution", IMAGES, {"num_filter": 2, **WINDOW}),
    ("Convolution", IMAGES, {"num_filter": 2, "kernel": (2, 2), "dilate": (2, 3), "no_bias": True}),
    ("Flatten", IMAGES, {}),
    *(
        ("Activation", (3, 4), {"act_type": kind})
        for kind in wb.catalog("operator")["Activation"].settings["act_type"].choices
    ),
    *(
        ("Pooling", IMAGES, {"pool_type": kind, **options})
        for kind in ("max", "avg", "sum")
        for options in (
            WINDOW,
            {"kernel": (2, 2)},
            {**WINDOW, "pooling_convention": "full", "count_include_pad": False},
            {"global_pool": True},
        )
    ),
]


@pytest.mark.parametrize(("name", "shape", "attributes"), CASES, ids=str)
def test_operator_matches_finite_differences(name, shape, attributes):
    symbol = getattr(wb.sym, name)(wb.sym.var("x"), **attributes)
    check_gradients(symbol, random_arguments(symbol, x=shape))


@pytest.mark.parametrize(
    ("attributes", "row_weights", "smoothing"),
    [
        ({}, [1, 1, 1, 1], 0),
        ({"grad_scale": 3, "normalization": "batch"}, [0.75] * 4, 0),
        ({"smooth_alpha": 0.2}, [1, 1, 1, 1], 0.2),
        ({"use_ignore": True, "ignore_label": 2}, [1, 0, 1, 0], 0),
        ({"use_ignore": True, "ignore_label": 2, "normalization": "valid"}, [0.5, 0, 0.5, 0], 0),
    ],
)
def test_softmax_output_differentiates_cross_entropy(attributes, row_weights, smoothing):
    symbol = wb.sym.SoftmaxOutput(wb.sym.var("x"), wb.sym.var("label"), **attributes)
    labels = np.array([0, 2, 1, 2])
    target = np.where(np.eye(3)[labels], 1 - smoothing, smoothing / 2)
    values = random_arguments(symbol, x=(4, 3)) | {"label": labels}
    check_gradients(symbol, values, lambda p: -(target * np.log(p)).sum(axis=1) @ row_weights)


def test_every_operator_has_a_case():
    assert {case[0] for case in CASES} | {"SoftmaxOutput"} == set(wb.catalog("operator"))


def test_the_checker_catches_a_planted_error(monkeypatch):
    wrong = lambda xp, x: xp.tanh(x), lambda xp, y: 1.0001 - y * y
    monkeypatch.setitem(activation._VALUE_AND_SLOPE, "tanh", wrong)
    symbol = wb.sym.Activation(wb.sym.var("x"), act_type="tanh")
    with pytest.raises(AssertionError):
        check_gradients(symbol, random_arguments(symbol, x=(3, 4)))
