"""Products in bfloat16 are those of the rounded factors, with or without the instruction."""

import inspect
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import workbench as wb
from support import kernels
from workbench.backend.cpu import CpuProgram
from workbench.backend.cpu.gemm import bfloat16
from workbench.backend.cpu.program import OVERRIDES
from workbench.backend.devices import new_pool
from workbench.backend.reference import convolution, dense
from workbench.backend.window import Window

FAMILIES = "convolution", "dense"
PASSES = [k for k in OVERRIDES if kernels.family(k) in FAMILIES and "bias" not in k.__name__]
INSTRUCTION = pytest.mark.parametrize("has_it", sorted({False, bfloat16.HAS_BFLOAT16}))


def rounded(x):
    """To 8 significant bits, and of two such numbers to the even one."""
    fraction, exponent = np.frexp(np.asarray(x, np.float64))
    return np.ldexp(np.round(fraction * 256) / 256, exponent)


def run(kernel, args, has_it, threads=2):
    with mock.patch.object(bfloat16, "HAS_BFLOAT16", has_it):
        (program := CpuProgram(threads, new_pool(wb.cpu()), "bfloat16")).add(kernel, *args)
    assert program.native_calls()
    program.run()


def assert_multiplies_rounded_factors(kernel, args, case, *how):
    out, first, second, *rest = args
    expected = kernels.expected_of(kernel, (out, rounded(first), rounded(second), *rest))
    expected[1:3] = first.copy(), second.copy()
    run(kernel, args, *how)
    kernels.assert_as_expected(args, expected, case)


@INSTRUCTION
@pytest.mark.parametrize("kernel", PASSES, ids=kernels.name_of)
@settings(max_examples=15)
@given(st.integers(0, 1 << 30), st.sampled_from([1, 2, 3]))
def test_random_passes(kernel, has_it, seed, threads):
    case = kernels.Case(seed)
    assert_multiplies_rounded_factors(kernel, case.arguments(kernel), case, has_it, threads)


@INSTRUCTION
@pytest.mark.parametrize(
    ("shape", "filters", "groups", "side"),
    [
        ((1, 1, 5, 5), 1, 1, 3),
        ((1, 7, 6, 5), 9, 1, 1),
        ((3, 9, 7, 7), 15, 3, 3),
        ((3, 2, 7, 7), 4, 2, 3),
        ((1, 5, 7, 7), 5, 5, 3),  # depthwise
        ((3, 2, 7, 7), 2, 1, 3),  # whose pairs have one channel
        ((3, 65, 20, 20), 63, 1, 3),  # large enough for Winograd's method
    ],
)
def test_odd_convolutions(shape, filters, groups, side, has_it):
    for kernel in (convolution.forward, convolution.data_gradient, convolution.weight_gradient):
        case, window = kernels.Case(0), Window((side, side))
        args = kernels.convolution_args(kernel, case, shape, filters, groups, window)
        assert_multiplies_rounded_factors(kernel, args, case, has_it)


@INSTRUCTION
@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (7, 1), (1, 3, 1, 5), (3, 1, 1, 1), (5, 2501)])
@pytest.mark.parametrize("outputs", [1, 3])
def test_odd_dense_layers(shape, outputs, has_it):
    for kernel in (k for k in PASSES if kernels.family(k) == "dense"):
        case = kernels.Case(0)
        args = kernels.dense_args(inspect.unwrap(kernel), case, shape, outputs)
        assert_multiplies_rounded_factors(kernel, args, case, has_it)


@INSTRUCTION
@pytest.mark.parametrize("leading", [(1, 5), (3, 1), (1, 1), (3, 5), ()])
def test_dense_layers_over_the_last_axis(leading, has_it):
    case = kernels.Case(0)
    x, y, w = case.array(*leading, 7), case.array(*leading, 3), case.array(3, 7)
    calls = {dense.forward: (y, x, w, None), dense.data_gradient: (x, y, w)}
    for kernel, args in (calls | {dense.weight_gradient: (w, y, x)}).items():
        assert_multiplies_rounded_factors(kernel, args, case, has_it)


@INSTRUCTION
def test_rounding_goes_to_even_and_keeps_what_is_not_finite(has_it):
    quiet = np.uint32([0x7F800001, 0xFFFFFFFF]).view(np.float32)  # NaN, were bits only cut or added
    x = np.float32([1 + 2**-8, 1 + 3 * 2**-8, -3.4e38, np.inf, *quiet])[:, None]
    run(dense.forward, (out := np.empty_like(x), x, np.ones((1, 1), np.float32), None), has_it)
    np.testing.assert_array_equal(out[:, 0], [1, 1 + 2**-6, -np.inf, np.inf, np.nan, np.nan])
