"""The kernels that are written for formulas."""

import gc
import itertools

import numpy as np
import pytest

import workbench as wb
from workbench.backend.cuda import program as cuda_program
from workbench.backend.formula import REDUCTIONS, rounded, trace
from workbench.backend.launching import run_once
from workbench.backend.reference import elementwise, formulas
from workbench.backend.transfers import to_device, to_host

pytestmark = pytest.mark.usefixtures("no_fallback")

EXTREMES = np.float32([np.nan, np.inf, -np.inf, 0, 1, -1, 1e-20, -0.3, 2.5, 80, -80, 200, 3e30])


def applied(gpu, function, x, *numbers):
    run_once(gpu, elementwise.apply, x := to_device(x, gpu), function, x, *numbers)
    return to_host(x)


def test_nan_and_infinities_give_what_they_do_in_numpy(one_step, gpu):
    function, operands = one_step.steps[-1]
    if function in REDUCTIONS:
        axis, inputs = -1, [np.float32(list(itertools.product(EXTREMES, repeat=2))).repeat(9, 1)]
    else:
        axis, inputs = None, np.meshgrid(*[EXTREMES] * len(operands))
    expected = np.empty_like(inputs[0])
    with np.errstate(all="ignore"):
        formulas.evaluate(one_step, (), axis, expected, *inputs)
    out, *twins = (to_device(array, gpu) for array in (np.zeros_like(expected), *inputs))
    run_once(gpu, formulas.evaluate, one_step, (), axis, out, *twins)
    np.testing.assert_allclose(to_host(out), expected, rtol=1e-6)


def test_a_rounded_product_keeps_no_further_digits(gpu):
    x = np.float32([1 + 2**-12])
    assert applied(gpu, lambda x: rounded(x * x) - 1, x) == x * x - 1


def test_other_numbers_and_sizes_compile_nothing(gpu):
    def shifted(x, shift):
        return x - x.mean(1, keepdims=True) + shift

    applied(gpu, shifted, np.ones((2, 3), np.float32), 0.5)
    compiled = cuda_program._kernel.cache_info().misses
    assert (applied(gpu, shifted, np.ones((70, 900), np.float32), 4) == 4).all()
    assert cuda_program._kernel.cache_info().misses == compiled


def test_a_result_may_overwrite_what_a_whole_row_reads(gpu):
    def shift_and_track(x, level):
        highest = x.max(1, keepdims=True)
        x += level
        level[...] = highest

    values = np.arange(300, dtype=np.float32).reshape(3, 100)
    for _ in range(2):  # the stand-in takes the threads in both orders
        x, level = (to_device(a, gpu) for a in (values, np.ones((3, 1), np.float32)))
        *how, arrays = trace(shift_and_track, x, level)
        run_once(gpu, formulas.evaluate, *how, *arrays)
        np.testing.assert_array_equal(to_host(x), values + 1)
        np.testing.assert_array_equal(to_host(level), values[:, -1:])


def test_many_axes_that_do_not_join(gpu):
    values = np.arange(2**8, dtype=np.float32).reshape([2] * 8)
    out, x = to_device(values * 0, gpu), to_device(values, gpu)
    run_once(gpu, elementwise.add, out, x.T, x[::-1])
    np.testing.assert_array_equal(to_host(out), values.T + values[::-1])


def test_arrays_are_freed_without_the_garbage_collector(machine, request):
    gc.collect()
    gc.disable()
    request.addfinalizer(gc.enable)
    before = machine.used(0)
    applied(wb.gpu(), np.exp, np.ones(100, np.float32))
    assert machine.used(0) == before
