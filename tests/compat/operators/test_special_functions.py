import math

import numpy as np
import pytest

import workbench as wb

TINY = np.geomspace(1e-30, 0.4, 30)
OFF_POLES = np.concatenate([np.arange(-20, 30, 0.37) + 0.001, TINY])


@pytest.mark.parametrize(("dtype", "error"), [("float32", 1e-6), ("float64", 1e-12)])
@pytest.mark.parametrize(
    ("name", "exact", "points"),
    [
        ("erf", math.erf, np.concatenate([np.linspace(-7, 7, 501), TINY])),
        ("gamma", math.gamma, OFF_POLES),
        ("gammaln", math.lgamma, OFF_POLES),
    ],
)
def test_they_agree_with_pythons(name, exact, points, dtype, error):
    x = wb.nd.array(points, dtype=dtype)
    np.testing.assert_allclose(getattr(wb.nd, name)(x), list(map(exact, x.tolist())), rtol=error)


def test_erfinv_undoes_erf_near_zero_and_in_the_tails():
    near_zero, tails = wb.nd.array(TINY, dtype="float64"), 2.0 ** -np.arange(1, 53)
    np.testing.assert_allclose(wb.nd.erfinv(wb.nd.erf(near_zero)), TINY, rtol=1e-12)
    found = wb.nd.erfinv(wb.nd.array(1 - tails, dtype="float64")).tolist()
    np.testing.assert_allclose(list(map(math.erfc, found)), tails, rtol=1e-11)


@pytest.mark.parametrize(
    ("name", "points", "expected"),
    [
        ("erf", [-np.inf, 0, np.inf, np.nan], [-1, 0, 1, np.nan]),
        ("erfinv", [-1, 0, 1, 1.5], [-np.inf, 0, np.inf, np.nan]),
        ("gamma", [-2, 0, 5, np.inf], [np.nan, np.inf, 24, np.inf]),
        ("gammaln", [-2, 0, 1, 2, np.inf], [np.inf, np.inf, 0, 0, np.inf]),
    ],
)
def test_poles_and_limits(name, points, expected):
    np.testing.assert_array_equal(getattr(wb.nd, name)(wb.nd.array(points)), expected)
