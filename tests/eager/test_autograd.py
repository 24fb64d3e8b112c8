import threading

import numpy as np
import pytest

import workbench as wb
from workbench import autograd, nd


def variable(values, **how):
    array = nd.array(values)
    array.attach_grad(**how)
    return array


def test_a_value_used_twice_gets_both_gradients():
    x = variable([1, 2, 3])
    with autograd.record():
        y = x * x + 3 * x[nd.array([0, 0, 2])].sum()
    y.backward()
    assert x.grad.asnumpy().tolist() == [2 + 18, 4, 6 + 9]


def test_scopes_nest_and_belong_to_their_thread():
    def state():
        return autograd.is_recording(), autograd.is_training()

    seen = []
    with autograd.record():
        thread = threading.Thread(target=lambda: seen.append(state()))
        thread.start()
        thread.join()
        for inner in (autograd.pause(), autograd.predict_mode(), autograd.pause(train_mode=True)):
            with inner:
                seen.append(state())
        seen.append(state())
    assert [*seen, state()] == [(0, 0), (0, 0), (1, 0), (0, 1), (1, 1), (0, 0)]


def test_a_second_backward_needs_the_record_retained():
    x = variable([2], grad_req="add")
    with autograd.record():
        y = x**3
    y.backward(retain_graph=True)
    y.backward()
    assert x.grad.asscalar() == 24
    with pytest.raises(RuntimeError, match="retain_graph=True"):
        y.backward()
    with pytest.raises(RuntimeError, match=r"within autograd.record\(\)"):
        (x * 2).backward()


def test_a_state_from_a_freed_record_is_a_constant_with_a_warning():
    w = variable([2])
    with autograd.record():
        state = w * w
        sibling = state + 1
    state.backward()
    with pytest.raises(RuntimeError, match="retain_graph=True"):
        sibling.backward()
    with autograd.record():
        later = state * w
    with pytest.warns(UserWarning, match="counts as a constant"):
        later.backward()
    assert w.grad.asscalar() == 4


def test_gradients_cross_devices_and_dtypes():
    x = variable([1, 2])
    with autograd.record():
        y = (x.as_in_context(wb.cpu(1)).astype("float64") * [3, 4]).sum()
    y.backward()
    assert (x.grad.asnumpy().tolist(), x.grad.context, x.grad.dtype) == (
        [3, 4],
        wb.cpu(),
        np.float32,
    )


def test_running_totals_are_recorded_and_other_writes_refused():
    x, total = variable([1, 2]), nd.zeros(1)
    with autograd.record():
        for _ in range(2):
            total += (x * x).sum()
        total *= total
        for write in (lambda: x.__iadd__(1), lambda: nd.zeros(2).__setitem__(0, x[0])):
            with pytest.raises(RuntimeError, match="cannot be recorded"):
                write()
    total.backward()
    assert x.grad.asnumpy().tolist() == [80, 160]
    x -= x.grad
    assert x.asnumpy().tolist() == [-79, -158]


def test_a_long_chain_needs_no_recursion():
    y = x = variable([1])
    with autograd.record():
        for _ in range(3000):
            y = y + x
    y.backward()
    assert x.grad.asscalar() == 3001


def test_integer_labels_truncate_nothing():
    p = variable([0.5, 0.25])
    with autograd.record():
        y = nd.array([1, 3], dtype="int64") * nd.power(p, 2)
    y.backward()
    assert (y.asnumpy().tolist(), y.dtype) == ([0.25, 0.1875], np.float32)
    assert p.grad.asnumpy().tolist() == [1, 1.5]
