"""Machine code checks nothing, so whatever memory a user binds must be right or refused."""

import numpy as np
import pytest

import workbench as wb
from golden import operators, store
from support.runs import python
from workbench.backend.launching import run_once
from workbench.backend.reference.movement import gather

TUNED = "Convolution FullyConnected Pooling BatchNorm LRN relu SoftmaxOutput Concat add_n"
CASES = [next(c for c in operators.CASES if c.operator == name) for name in TUNED.split()]


def every(step, array):
    return array[(slice(None, None, step),) * array.ndim]


LAYOUTS = {
    "misaligned": lambda shape: (
        np.zeros(4 * np.prod(shape) + 1, np.uint8)[1:].view(np.float32).reshape(shape)
    ),
    "reversed": lambda shape: every(-1, np.zeros(shape, np.float32)),
    "with gaps": lambda shape: every(2, np.zeros(np.multiply(shape, 2), np.float32)),
    "by columns": lambda shape: np.zeros(shape, np.float32, order="F"),
    "in records": lambda shape: np.zeros(shape, "f4,u1")["f0"],
    "big-endian": lambda shape: np.zeros(shape, ">f4"),
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.operator)
def test_any_layout_gives_the_usual_results(case, layout, monkeypatch):
    def laid_out(values, dtype=None):
        array = layout(values.shape)
        array[...] = values
        return wb.nd.NDArray(array, wb.cpu())

    expected = operators.results(wb, case)
    monkeypatch.setattr(wb.nd, "array", laid_out)
    monkeypatch.setattr(wb.nd, "zeros", lambda shape: laid_out(np.zeros(shape)))
    store.assert_agree(operators.results(wb, case), expected)


READ_ONLY = """
import numpy as np
import workbench as wb

net = wb.sym.BatchNorm(wb.sym.var("data"), name="bn")
mapped = wb.nd.NDArray(np.load("ones.npy", mmap_mode="r"), wb.cpu())

def attempt(is_train, gradients=None, **given):
    arrays = {name: wb.nd.ones(3) for name in net.list_arguments() + net.list_auxiliary_states()}
    arrays |= {"data": wb.nd.ones((2, 3))} | given
    try:
        executor = net.bind(wb.cpu(), arrays, gradients, aux_states=arrays)
        print(executor.forward(is_train)[0].sum().asscalar())
        executor.backward(wb.nd.ones((2, 3)))
    except ValueError as error:
        print(error)

attempt(False, bn_gamma=mapped, bn_beta=mapped, bn_moving_mean=mapped)
attempt(True, {"bn_beta": mapped})
attempt(True, bn_gamma=mapped)
attempt(True, bn_moving_var=mapped)
"""


def test_read_only_memory_is_read_but_never_written():
    np.save("ones.npy", np.ones(3, np.float32))
    predicted, gradient, *written = python(READ_ONLY).splitlines()
    assert (predicted, gradient) == ("6.0", "The gradient of bn_beta is read-only; bind a copy")
    assert ["read-only" in line for line in written] == [True, True]


def test_a_batch_of_another_size_than_its_rows_is_refused():
    out, source = np.zeros(64, np.float32), np.ones((2, 8), np.float32)
    with pytest.raises(ValueError, match="cannot reshape"):
        run_once(wb.cpu(), gather, out[:4], source, np.arange(2), 1.0)
    assert not out.any()
