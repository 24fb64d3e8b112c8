import numpy as np
import pytest

import workbench as wb

SHAPE = (200, 50, 2, 2)  # fan in 200, fan out 800


@pytest.mark.parametrize(
    ("initializer", "deviation", "is_bounded"),
    [
        (wb.init.Uniform(0.3), 0.3 / 3**0.5, True),
        (wb.init.Normal(2), 2, False),
        (wb.init.Xavier(), (3 / 500 / 3) ** 0.5, True),
        (wb.init.Xavier("gaussian", "in", 2.34), (2.34 / 200) ** 0.5, False),
        (wb.init.create("xavier", factor_type="out"), (3 / 800 / 3) ** 0.5, True),
    ],
)
def test_spread(initializer, deviation, is_bounded):
    values = initializer.draw(SHAPE, np.random.default_rng(0))
    assert values.std() == pytest.approx(deviation, rel=0.01)
    assert (abs(values).max() <= deviation * 3**0.5) == is_bounded


@pytest.mark.parametrize(
    ("name", "shape", "constant"),
    [("w0", (2, 2), None), ("fc_weight", (2,), None), ("b0", (2,), 0), ("bn_gamma", (2,), 1)],
)
def test_calling_by_name(name, shape, constant):
    array = wb.nd.ones(shape) * 7
    wb.init.Uniform()(name, array)
    values = array.asnumpy()
    assert (values == constant).all() if constant is not None else 0 < abs(values).max() <= 0.07


def test_a_bad_choice_lists_the_good_ones():
    with pytest.raises(ValueError, match="'uniform', 'gaussian'"):
        wb.init.Xavier("normal")
