"""A kernel's machine code does what its Python does, or is refused."""

from typing import NamedTuple

import numpy as np
import pytest

from workbench.backend.cpu.native.calls import NativeCall
from workbench.backend.cpu.native.language import (
    Bytes,
    Constant,
    Floats,
    Ints,
    Task,
    Values,
    helper,
)


class Span(NamedTuple):
    start: int
    end: int


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    """The usual one would not notice a change to this file."""
    monkeypatch.setattr("workbench.backend.cpu.native.cache.folder", lambda: tmp_path)


def run(kernel, *args):
    call = NativeCall(kernel, *args)
    call.as_function()(3, 0)


def assert_as_in_python(kernel, dtype, *args):
    actual, expected = np.zeros((2, 16), dtype)
    run(kernel, actual, *args)
    kernel(Task(3, None), expected, *args)
    np.testing.assert_array_equal(actual, expected)


def integers(task: Task, out: Ints, x: int, y: int) -> None:
    out[0], out[1], out[2], out[3] = x + y, x - y, x * y, -x
    out[4], out[5] = divmod(x, y)
    out[6], out[7], out[8] = x << 3, -x >> 1, (x & y) + 2 * (x | y) + 4 * (x ^ y)
    out[9], out[10], out[11] = min(x, y), max(x, y), int(-x / y)
    out[12] = (x < y) + 2 * (x <= y) + 4 * (x > y) + 8 * (x >= y) + 16 * (x == y) + 32 * (x != y)
    out[13], out[14] = 0 < x < y, (x > 3 and y > 3) or x == 0
    out[15] = task.number + (x // y if x % y else 77)


@pytest.mark.parametrize("pair", [(0, 1), (5, 5), (7, 2), (2, 7), (1 << 40, 9)])
def test_integers(pair):
    assert_as_in_python(integers, np.int64, *pair)


def floats(task: Task, out: Floats, x: float, y: float) -> None:
    out[0], out[1], out[2], out[3], out[4] = x + y, x - y, x * y, x / y, -x
    out[5], out[6], out[7], out[8] = x < y, x >= y, x == y, x != y
    out[9], out[10], out[11] = min(x, y), max(x, y), 1.5 if x else 2
    out[12] += task.number * x


@pytest.mark.parametrize("pair", [(0, 1), (2.5, -0.25), (np.inf, 2), (np.nan, 1), (1, np.nan)])
def test_floats(pair):
    assert_as_in_python(floats, np.float32, *pair)


def truths(task: Task, out: Ints, x: int, y: int) -> None:
    first, second = x > 0, y > 0
    out[0], out[1], out[2], out[3] = first + second, first - second, -first, first > second
    out[4], out[5], out[6] = first & second, first ^ second, max(first, second)


@pytest.mark.parametrize("pair", [(0, 1), (1, 0), (1, 1)])
def test_truths_count_as_0_and_1(pair):
    assert_as_in_python(truths, np.int64, *pair)


@helper
def widened(span: Span, by: int) -> Span:
    by *= 2
    return Span(span.start - by, span.end + by)


def loops(task: Task, out: Ints, span: Span, steps: tuple[int, ...], doubles: Constant) -> None:
    by = 1
    start, end = widened(span, by)
    for i in range(start, end, 3):
        i += 1  # which does not move the loop on
        if i % 2:
            out[0] += i
        elif i > 5:
            out[1] += i
        else:
            out[2] += by
    for i in range(len(steps)):
        out[3] += i
    for step in steps[1:]:
        out[4] += 2 * step if doubles else step
    while end > 0:
        start, end = end, end // 2
        out[5] += start
    out[6], out[7] = (step * step for step in steps[:2])
    out[8], out[9] = span if doubles else (span.end, span[0])


@pytest.mark.parametrize(
    "args", [(Span(4, 20), (1, 2, 3), True), (Span(9, 2), (4, 5), False), (Span(2, 2), (4, 5), 0)]
)
def test_loops_branches_tuples_and_helpers(args):
    assert_as_in_python(loops, np.int64, *args)


def scaled(task: Task, out: Floats, values: Values, small: Bytes) -> None:
    out[0], out[1], out[2] = values[0] * 0.5, small[0] + small[1], small[0] > small[1]
    out[3] = -small[0]


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.int64, np.float32])
def test_arrays_of_each_dtype_and_bytes_that_do_not_wrap(dtype):
    run(scaled, out := np.zeros(4, np.float32), np.array([201], dtype), np.uint8([200, 100]))
    assert out.tolist() == [100.5, 300, 1, -200]


def leaves_early(task: Task, out: Ints) -> None:
    if out[0]:
        return
    out[0] = 1


def breaks(task: Task, out: Ints) -> None:
    while out[0]:
        break


def makes_a_list(task: Task, out: Ints) -> None:
    out[0] = [1][0]


def calls_python(task: Task, out: Ints) -> None:
    out[0] = abs(out[0])


def changes_type(task: Task, out: Ints) -> None:
    total = 0
    total += out[0] / 2


def counts_in_a_truth(task: Task, out: Ints) -> None:
    count = out[0] > 0
    count += 1


def counts_down(task: Task, out: Ints) -> None:
    for i in range(3, 0, -1):
        out[0] += i


def assigns_a_field(task: Task, out: Ints) -> None:
    task.number = 1


def raises_to_a_power(task: Task, out: Ints) -> None:
    out[0] = out[0] ** 2


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (leaves_early, "cannot hold `return`"),
        (breaks, "cannot hold `break`"),
        (makes_a_list, r"cannot hold `\[1\]`"),
        (calls_python, "cannot call .*abs"),
        (changes_type, "variable of i64 cannot hold double"),
        (counts_in_a_truth, "variable of i1 cannot hold i64"),
        (counts_down, "cannot count by -1"),
        (assigns_a_field, "cannot assign to `task.number`"),
        (raises_to_a_power, r"cannot hold `out\[0\] \*\* 2`"),
    ],
)
def test_what_cannot_be_translated_is_refused(kernel, message):
    with pytest.raises(TypeError, match=message):
        run(kernel, np.zeros(1, np.int64))


def test_an_array_of_another_dtype_is_refused():
    with pytest.raises(TypeError, match="expects int64 here, not float32"):
        run(integers, np.zeros(16, np.float32), 1, 1)
