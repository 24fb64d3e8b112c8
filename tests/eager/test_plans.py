"""Eager operators replay cached native plans, which must never show."""

import gc
import os
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import workbench as wb
from support.runs import python
from workbench import autograd, nd
from workbench.backend.program import on_compile
from workbench.eager import scopes
from workbench.eager.ndarray import NDArray
from workbench.eager.planned import planned
from workbench.ops.plan import Mode

SHAPE = 3, 4, 6, 5


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def read_only(x):
    return np.broadcast_to(x, x.shape)


def unaligned(x):
    (result := np.empty(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape))[...] = x
    return result


LAYOUTS = {
    "rows": np.array,
    "columns": np.asfortranarray,
    "gaps": lambda x: x.repeat(2, -1)[..., ::2],
    "later": lambda x: np.stack([x * np.nan, x])[1],
    "backwards": lambda x: x[..., ::-1].copy()[..., ::-1],
    "read-only": read_only,
    "unaligned": unaligned,
}


def network(x, w):
    y = nd.Convolution(x, w, kernel=(3, 3), pad=(1, 1), num_filter=4, no_bias=True)
    first, _, third = nd.split(nd.tanh(y) * x + x * x, num_outputs=3, axis=2)
    return nd.softmax(first - third, axis=1) + nd.dot(x, x, transpose_b=True).mean()


def results(*arrays):
    inputs = [NDArray(array, wb.cpu()) for array in arrays]
    for array in inputs:
        array.attach_grad()
    with autograd.record():
        out = network(*inputs)
    out.backward(nd.array(normal(*out.shape), dtype=out.dtype))
    return [array.asnumpy() for array in (out, *(array.grad for array in inputs))]


def arguments(seed=0, batch=3):
    return normal(batch, 4, 6, 5, seed=seed), normal(4, 4, 3, 3, seed=seed) / 6


@pytest.mark.parametrize("layout", LAYOUTS)
def test_arrays_of_any_layout_wherever_they_are(layout):
    for seed in range(2):
        given = [LAYOUTS[layout](array) for array in arguments(seed)]
        exact = results(*map(np.float64, given))
        for actual, expected in zip(results(*given), exact, strict=True):
            np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-5)
        for array, original in zip(given, arguments(seed), strict=True):
            np.testing.assert_array_equal(array, original)


def test_a_plan_serves_inputs_that_overlap_and_inputs_that_do_not():
    x = nd.arange(6)
    assert (x[:5] * x[:5]).tolist() == [0, 1, 4, 9, 16]
    assert (x[:5] * x[1:]).tolist() == [0, 2, 6, 12, 20]
    nd.broadcast_mul(x[:5], x[1:], out=x[1:])
    assert x.tolist() == [0, 0, 2, 6, 12, 20]


def test_each_call_has_its_own_results_and_its_own_way_back():
    inputs = [nd.array(normal(4, 6, seed=seed)) for seed in range(3)]

    def recorded(x):
        x.attach_grad()
        with autograd.record():
            return nd.LayerNorm(x, nd.ones(6), nd.zeros(6)).exp()

    def gradient(x, out):
        out.backward(retain_graph=True)
        return x.grad.tolist()

    one_by_one = [gradient(x, recorded(x)) for x in inputs]
    outputs = list(map(recorded, inputs))
    for _ in range(2):
        assert list(map(gradient, inputs, outputs)) == one_by_one


def test_threads_get_exactly_what_one_alone_does():
    def work(batch):
        return b"".join(array.tobytes() for array in results(*arguments(batch, batch)))

    batches = [7, 8, 9, 10] * 10
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, batches)) == list(map(work, batches))


@pytest.mark.long
@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_forked_child_uses_its_parents_plans():
    code = """
import os, workbench as wb
def total(value):
    x = wb.nd.ones((300, 300)) * value
    return wb.nd.dot(x, x, transpose_b=True).mean().asscalar()
total(1)
if os.fork() == 0:
    os._exit(any(total(2) != 1200 for _ in range(50)))
print(all(total(1) == 300 for _ in range(50)), os.wait()[1])
"""
    assert python(code).strip() == "True 0"


def test_dropout_draws_anew_and_goes_back_through_its_own_mask():
    def masks():
        wb.random.seed(1)
        (x := nd.ones(200)).attach_grad()
        with autograd.record():
            outputs = [nd.Dropout(x, p=0.5) for _ in range(2)]
        for out in outputs:
            out.backward()
            assert x.grad.tolist() == out.tolist()
        assert nd.Dropout(x, p=0.5).tolist() == x.tolist()
        return [out.tolist() for out in outputs]

    first, second = masks()
    assert first != second
    assert masks() == [first, second]


def test_batch_norm_tracks_the_statistics_that_it_is_given_and_only_in_training():
    for seed in range(2):
        x, mean, variance = normal(*SHAPE, seed=seed), nd.zeros(4), nd.ones(4)
        for scope in (autograd.record, autograd.train_mode, autograd.predict_mode):
            with scope():
                nd.BatchNorm(nd.array(x), nd.ones(4), nd.zeros(4), mean, variance, momentum=0.5)
        np.testing.assert_allclose(mean, 0.75 * x.mean((0, 2, 3)), atol=1e-6)
        np.testing.assert_allclose(variance, 0.25 + 0.75 * x.var((0, 2, 3)), atol=1e-6)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: x + x.T, ValueError, "broadcast_add: shapes .* do not broadcast"),
        (lambda x: nd.dot(x, x, name="mine"), ValueError, "dot mine: it cannot multiply"),
        (lambda x: nd.softmax(x, axis=2), ValueError, "softmax: .* has no axis 2"),
        (lambda x: nd.softmax(x.astype("int32")), TypeError, "needs floating-point data"),
        (lambda x: nd.dot(x), TypeError, "needs the input rhs"),
        (lambda x: nd.exp(x.asnumpy()), TypeError, "must be of type NDArray"),
    ],
)
def test_an_error_is_raised_by_the_line_at_fault_each_time(call, error, message):
    for _ in range(2):
        with pytest.raises(error, match=message) as caught:
            call(nd.ones((2, 3)))
        assert caught.value.__context__ is None or caught.value.__suppress_context__


def test_a_number_that_changes_plans_and_compiles_nothing():
    (x := nd.array([1, 2])).attach_grad()

    def gradient(number):
        with autograd.record():
            y = (number - x * number) / 2 + (x > number)
        y.backward()
        return x.grad.tolist()

    gradient(0.5)
    plans = planned.cache_info().misses
    with on_compile(pytest.fail):
        assert [gradient(n) for n in range(-3, 9)] == [[-n / 2] * 2 for n in range(-3, 9)]
    assert planned.cache_info().misses == plans


def test_zeros_keep_their_signs_and_huge_numbers_are_infinite():
    x = nd.ones((1, 1))
    assert [(x / zero).asscalar() for zero in (0.0, -0.0)] == [np.inf, -np.inf]
    assert (x * -1e39).asscalar() == -np.inf
    assert nd.BatchNorm(x, x[0], x[0], x[0] * 0, x[0], eps=1e39).asscalar() == 1


def bytes_held_after(work):
    planned.cache_clear()
    tracemalloc.start()
    work()
    gc.collect()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return held


@pytest.mark.long_after(2)
@pytest.mark.parametrize("function", [nd.exp, nd.identity, lambda x: nd.concat(x, x, dim=0)])
def test_plans_hold_nothing_as_large_as_their_arrays(function):
    def work(*sizes):
        for size in sizes:
            assert function(nd.ones(size)).min() >= 1

    work(250_000)
    assert bytes_held_after(lambda: work(*range(250_001, 250_011))) < 1_000_000


def test_plans_with_large_tables_are_forgotten(monkeypatch):
    def work(*heights):
        for height in heights:
            nd.ones((height, 2)).transpose()  # its tables take 1 MB

    monkeypatch.setattr("workbench.eager.planned._MOST_BYTES", 2_000_000)
    work(60_000)
    assert bytes_held_after(lambda: work(*range(60_001, 60_021))) < 4_000_000


def test_an_input_needs_no_more_room_but_a_result_does(monkeypatch):
    x = nd.ones(1003)
    monkeypatch.setattr("workbench.backend.limits._NEVER_CHECKED", 0)
    monkeypatch.setattr("workbench.backend.limits.free_memory", lambda: 1000)
    assert x.sum().asscalar() == 1003
    with pytest.raises(MemoryError, match=r"shape \(1003,\)"):
        x.exp()


def test_frozen_statistics_keep_only_batch_norm_from_its_plan():
    x, mean = nd.array(normal(7, 13)), nd.zeros(13)
    plans = planned.cache_info().misses
    with scopes.scope(False, Mode(is_train=True, frozen=frozenset([id(mean._array)]))):
        nd.BatchNorm(nd.expm1(x), nd.ones(13), nd.zeros(13), mean, nd.ones(13))
    assert planned.cache_info().misses == plans + 1
    assert mean.tolist() == [0] * 13
