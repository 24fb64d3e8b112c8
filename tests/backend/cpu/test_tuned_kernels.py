"""Each tuned kernel against its reference in float64, on random shapes and layouts."""

import inspect
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import workbench as wb
from support.kernels import (
    Case,
    assert_as_expected,
    convolution_args,
    dense_args,
    expected_of,
    name_of,
)
from workbench.backend.arrays import lay_out
from workbench.backend.cpu.native.team import Replay
from workbench.backend.cpu.program import OVERRIDES, CpuProgram
from workbench.backend.cpu.winograd.tiling import Tiling, best_tiling
from workbench.backend.devices import new_pool
from workbench.backend.program import Program
from workbench.backend.reference import activation, embedding, formulas, movement
from workbench.backend.tuning import COMPOSED
from workbench.backend.window import Window

TUNED = list(dict.fromkeys([*OVERRIDES, *COMPOSED, *formulas.TRACEABLE]))
SEEDS = st.integers(0, 1 << 30)
PASSES = {
    name: [k for k in OVERRIDES if k.__module__.endswith(name) and "bias" not in k.__name__]
    for name in ("convolution", "dense")
}


@pytest.mark.parametrize("kernel", TUNED, ids=name_of)
@given(SEEDS, st.sampled_from([1, 2, 3, 8]))
def test_tuned_kernel_matches_reference(kernel, seed, threads):
    case = Case(seed)
    assert_matches_reference(kernel, case.arguments(kernel), threads, case)


@pytest.mark.parametrize("kernel", PASSES["convolution"], ids=name_of)
@settings(max_examples=min(12, settings().max_examples))
@given(SEEDS, st.sampled_from([1, 2, 5]), st.sampled_from([(3, 4), (3, 6), (5, 6), (2, 6)]))
def test_winograd_matches_reference(kernel, seed, threads, form):
    case, (taps, side) = Case(seed), form
    window, groups = (
        Window((taps, taps), pad=case.pair(0, 3)),
        case.pick(1, 1, 2),
    )
    channels, filters = (case.pick(3, 35, 16, 147) for _ in range(2))
    shape = case.size(5), groups * channels, taps - 1 + case.size(30), taps - 1 + case.size(30)
    args = convolution_args(inspect.unwrap(kernel), case, shape, groups * filters, groups, window)
    with mock.patch("workbench.backend.cpu.kernels.convolution.best_tiling") as choice:
        choice.side_effect = lambda out, channels, window, pairs: Tiling(side, window, out)
        assert_matches_reference(kernel, args, threads, case)
    assert choice.called


@pytest.mark.parametrize(
    ("out", "channels", "window", "side"),
    [
        ((16, 64, 56, 56), 64, Window((3, 3), pad=(1, 1)), 6),
        ((16, 256, 27, 27), 96, Window((5, 5)), 6),
        ((64, 256, 2, 2), 256, Window((3, 3), pad=(1, 1)), 4),
        ((16, 64, 56, 56), 1, Window((3, 3)), None),  # transforms would cost more than they save
        ((1, 512, 4, 4), 512, Window((3, 3)), None),
        ((16, 64, 56, 56), 64, Window((3, 3), stride=(2, 2)), None),
        ((16, 64, 56, 56), 64, Window((3, 3), dilate=(2, 2)), None),
        ((16, 4096, 56, 56), 4096, Window((3, 3)), None),  # too wide for the workspace
    ],
)
def test_winograd_is_chosen_where_it_applies_and_pays(out, channels, window, side):
    assert getattr(best_tiling(out, channels, window), "side", None) == side


@pytest.mark.parametrize("kernel", PASSES["dense"], ids=name_of)
@pytest.mark.parametrize(
    ("rows", "inputs", "outputs"),
    [(5, 2500, 1100), (1300, 600, 333), (40, 9000, 50), (9000, 70, 20)],
)
@settings(max_examples=max(1, settings().max_examples // 20))
@given(SEEDS, st.sampled_from([1, 2, 6]))
def test_products_of_many_blocks_match_reference(kernel, rows, inputs, outputs, seed, threads):
    case = Case(seed)
    args = dense_args(inspect.unwrap(kernel), case, (rows, inputs), outputs)
    assert_matches_reference(kernel, args, threads, case)


def assert_matches_reference(kernel, args, threads, case):
    expected, program = expected_of(kernel, args), CpuProgram(threads, new_pool(wb.cpu()))
    program.add(kernel, *args)
    program.run()
    assert [type(call) for call in program._calls] == [Replay]
    assert_as_expected(args, expected, case)


@pytest.mark.parametrize("kind", ["relu", "tanh", "sigmoid"])
def test_activations_are_accurate_everywhere_and_keep_nan(kind):
    sizes = np.geomspace(1e-20, 1e30, 5000)
    x = np.float32([*sizes, *-sizes, 0, np.inf, -np.inf, np.nan])
    actual, expected = np.empty_like(x), np.empty(len(x))
    with np.errstate(invalid="ignore"):
        activation.forward(expected, x.astype(np.float64), kind)
    program = CpuProgram(1, new_pool(wb.cpu()))
    program.add(activation.forward, actual, x, kind)
    program.run()
    np.testing.assert_allclose(actual, expected, rtol=1e-6, atol=1e-37)


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@given(seed=SEEDS)
def test_integers_move_with_every_bit(dtype, seed):
    case, limits = Case(seed), np.iinfo(dtype)

    def ids(*shape):
        # As floats, small integers are denormals, and many others are NaN.
        low, high = case.pick((-9, 9), (limits.min, limits.max))
        return lay_out(case.generator.integers(low, high, np.prod(shape), dtype), shape)

    rows, *rest = shape = case.tensor_shape()
    calls = [
        (movement.copy, ids(*shape), ids(np.prod(shape))),
        (movement.extract, ids(*shape), ids(rows + 3, *rest), 0, 2),
        (movement.place, ids(rows + 3, *rest), ids(*shape), 0, 2),
    ]
    if dtype is np.int64:
        calls.append((movement.take, ids(*shape), ids(5, *rest).copy(), np.arange(rows) % 5))
    for kernel, *args in calls:
        assert_matches_reference(kernel, args, 2, case)


def test_long_runs_move_with_every_bit():
    case, shape = Case(0), (2, 70_001)
    for dtype in (np.int32, np.int64):
        source = case.generator.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
        whole = np.zeros((2, 70_009), dtype)
        assert_matches_reference(movement.place, (whole, source, 1, 3), 2, case)


def test_no_index_leads_outside_an_embedding():
    indices = np.float32([np.nan, np.inf, -np.inf, 1e30, -1e30, 4.9, 5, 3.9, -0.9])
    for program in (Program(), CpuProgram(1, new_pool(wb.cpu()))):
        program.add(embedding.find_rows, rows := np.full(len(indices), -1), indices, 5)
        program.run()
        assert rows.tolist() == [0, 4, 0, 4, 0, 4, 4, 3, 0]


def test_an_embeddings_gradient_is_the_same_for_any_number_of_threads():
    case = Case(0)
    d_out, rows = case.array(4000, 40), case.generator.integers(0, 50, 4000)
    found = [np.empty((50, 40), np.float32) for _ in range(3)]
    for d_weight, threads in zip(found, (1, 2, 7), strict=True):
        assert_matches_reference(embedding.weight_gradient, (d_weight, d_out, rows), threads, case)
        np.testing.assert_array_equal(d_weight, found[0])


def test_replay_leaves_the_callers_denormals_alone():
    program, out = CpuProgram(2, new_pool(wb.cpu())), np.ones(100_000, np.float32)
    program.add(movement.fill, out, 0.0)
    program.run()
    assert not out.any()
    assert np.float32(1e-38) / np.float32(100) > 0
