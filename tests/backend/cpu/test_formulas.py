"""The machine code of formulas against NumPy, for every kind of float32."""

import numpy as np
import pytest

import workbench as wb
from workbench.backend import formula
from workbench.backend.cpu import CpuProgram
from workbench.backend.devices import new_pool
from workbench.backend.reference import activation, attention, elementwise

LIMITS = np.finfo(np.float32)
SPECIAL = [0, 0.5, 1, 1.5, 2, 2**23 - 0.5, 2**31, LIMITS.tiny, LIMITS.max, np.inf, np.nan]


def signed(*sizes):
    return np.float32([*sizes, *np.negative(sizes)])


# The native code takes denormals for 0.
EVERYWHERE = signed(*SPECIAL, *np.geomspace(LIMITS.tiny, 3.4e38, 9999), *np.arange(0, 105, 0.013))
SOME = signed(*SPECIAL, 1e-20, 0.3, 1e20)
FUNCTIONS = formula.FUNCTIONS | {f.__name__: f for f in formula._SPELLED_OUT}
FUNCTIONS |= {f.__name__: f for f in (formula.rounded, formula.sigmoid, formula.softplus)}


def natively(function, *arrays, shape=None):
    out = np.empty(shape or np.broadcast_shapes(*(a.shape for a in arrays)), np.float32)
    program = CpuProgram(2, new_pool(wb.cpu()))
    program.add(elementwise.apply, out, function, *arrays)
    assert program.native_calls()
    program.run()
    return out


def assert_as_in_numpy(function, *arrays, reference=None):
    with np.errstate(all="ignore"):
        expected = np.float32((reference or function)(*(np.float64(array) for array in arrays)))
    actual = natively(function, *arrays, shape=expected.shape)
    np.testing.assert_allclose(actual, expected, rtol=1e-6, atol=LIMITS.tiny)


@pytest.mark.parametrize("name", sorted(FUNCTIONS.keys() - {"power"}))
def test_a_function_gives_what_numpys_does(name):
    count = getattr(FUNCTIONS[name], "nin", 3 if name in ("where", "clip") else 1)
    assert_as_in_numpy(FUNCTIONS[name], *(np.ix_(*[SOME] * count) if count > 1 else [EVERYWHERE]))


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, 8, 0.5, -0.5, -1, -2])
def test_powers(exponent):
    def in_numpy(x):  # whose power of −0 and −∞ differs from its root
        return np.sqrt(x) ** (2 * exponent) if exponent % 1 else x**exponent

    assert_as_in_numpy(lambda x: x**exponent, EVERYWHERE, reference=in_numpy)


def test_gelu_and_its_slope_are_accurate_for_any_number():
    x = EVERYWHERE[np.isfinite(EVERYWHERE)]
    for kernel, *inputs in (activation.gelu, x), (activation.gelu_gradient, np.ones_like(x), x):
        kernel(expected := np.empty(len(x)), *map(np.float64, inputs))
        program = CpuProgram(1, new_pool(wb.cpu()))
        program.add(kernel, actual := np.empty_like(x), *inputs)
        program.run()
        np.testing.assert_allclose(actual, expected, rtol=1e-6, atol=3e-7)


@pytest.mark.parametrize("reduction", ["sum", "max", "mean"])
@pytest.mark.parametrize("odd", [np.nan, np.inf, -np.inf])
def test_a_reduction_notices_each_place_of_a_row(reduction, odd):
    x = np.float32(np.where(np.eye(38, 37), odd, -3))
    assert_as_in_numpy(lambda x: getattr(x, reduction)(1, keepdims=True), x)


@pytest.mark.parametrize("score", [1e5, 1e7, 1e30])
def test_attention_to_a_high_score_is_whole(score):
    scores = np.zeros((1, 20, 2), np.float32)
    scores[..., 0] = score * np.linspace(1, 2, 20)
    program = CpuProgram(1, new_pool(wb.cpu()))
    program.add(attention.softmax, scores, 1, 0.3, False, None, None)
    program.run()
    assert scores[0].tolist() == [[1, 0]] * 20


def test_a_long_sum_loses_no_digits():
    assert_as_in_numpy(lambda x: x.sum(0, keepdims=True), np.full(3_000_001, 0.1, np.float32))


def test_numbers_beyond_float32_are_infinite():
    assert natively(lambda x: x * 1e39, signed(1)).tolist() == [np.inf, -np.inf]


def test_only_the_numbers_differ_between_formulas_of_one_shape():
    x, out = np.ones((2, 3), np.float32)
    first, second = (formula.trace(elementwise.leak, out, x, x, slope) for slope in (0.1, 0.2))
    assert first.formula == second.formula
    assert first.numbers != second.numbers


@pytest.mark.parametrize(
    "function",
    [
        np.sin,
        lambda x: x**1.5,
        lambda x: 2**x,
        lambda x: x + np.arange(3),
        lambda x: x - x.sum(),
        lambda x: x.max(0, keepdims=True) - x.max(1, keepdims=True),
        lambda x: x.reshape((3, 2)).reshape((2, 3)),
    ],
)
def test_code_that_is_no_formula_runs_as_it_is(function):
    x, out = np.random.default_rng(0).random((2, 2, 3), np.float32)
    program = CpuProgram(1, new_pool(wb.cpu()))
    program.add(elementwise.apply, out, function, x)
    assert not program.native_calls()
    program.run()
    np.testing.assert_array_equal(out, np.float32(function(x)))
