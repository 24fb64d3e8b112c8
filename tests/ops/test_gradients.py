import numpy as np
import pytest

import workbench as wb
from golden import compat, operators, sequences
from support.gradients import check_gradients, random_arguments
from workbench.backend.reference import activation


@pytest.mark.parametrize(
    "case", operators.SMOOTH_CASES + sequences.SMOOTH_CASES + compat.SMOOTH_CASES, ids=str
)
def test_operator_matches_finite_differences(case):
    symbol = case.symbol(wb)
    check_gradients(symbol, case.values(symbol), is_train=case.is_train)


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


def test_the_checker_catches_a_planted_error(monkeypatch):
    wrong = np.tanh, lambda y: 1.0001 - y * y
    monkeypatch.setitem(activation._VALUE_AND_SLOPE, "tanh", wrong)
    symbol = wb.sym.Activation(wb.sym.var("x"), act_type="tanh")
    with pytest.raises(AssertionError):
        check_gradients(symbol, random_arguments(symbol, x=(3, 4)))


def test_an_output_that_is_a_step_needs_no_gradient():
    x = wb.sym.var("x")
    net = wb.sym.Group([wb.sym.argmax(x), x > 0, x == x, x.floor(), wb.sym.MakeLoss(3 * x)])
    executor = net.simple_bind(wb.cpu(), x=(2,))
    executor.forward(is_train=True)
    executor.backward()
    assert executor.grad_dict["x"].tolist() == [3, 3]
