import numpy as np
import pytest

import workbench as wb


def test_creation_copies_and_defaults_to_float32():
    source = np.arange(3)
    array = wb.nd.array(source)
    source[0] = array.asnumpy()[1] = 9
    assert (array.dtype, array.asnumpy().tolist()) == (np.float32, [0, 1, 2])
    assert wb.nd.array(wb.nd.ones(2, dtype="float64")).dtype == np.float64
    assert np.from_dlpack(wb.nd.zeros((1, 2))).tolist() == [[0, 0]]


def test_arithmetic_keeps_the_dtype():
    a = wb.nd.array([1, 2, 4])
    result = (8 / a - a**2) * np.float64(2) + np.ones(3) * -a
    assert (result.dtype, result.asnumpy().tolist()) == (np.float32, [13, -2, -32])
    assert (a == 2).asnumpy().tolist() == [0, 1, 0]
    assert (a.sum().shape, a.mean().asscalar(), a.argmax(0).asscalar()) == (
        (1,),
        np.float32(7 / 3),
        2,
    )


def test_slices_and_reshapes_write_through():
    a = wb.nd.zeros((2, 3))
    a[0][1][:] = 5
    a.reshape(-1)[3:] += 1
    a[0, 2] = a[0, 1]
    assert a.asnumpy().tolist() == [[0, 5, 5], [1, 1, 1]]
    assert wb.nd.zeros((2, 3, 4)).reshape((0, -1)).shape == (2, 12)


def test_devices_do_not_mix():
    here = wb.nd.ones(2)
    there = here.as_in_context(wb.cpu(1))
    there += 1
    assert here.as_in_context(wb.cpu()) is here
    assert here.asnumpy().tolist() == [1, 1]
    with pytest.raises(ValueError, match=r"cpu\(0\) and cpu\(1\)"):
        here + there


def test_seeding_repeats():
    def draw(seed):
        wb.random.seed(seed)
        return [*wb.nd.random.normal(shape=2).asnumpy(), wb.nd.random.uniform(5, 6).asscalar()]

    assert draw(1) == draw(1) != draw(2)
    assert 5 <= draw(1)[2] <= 6


def test_operator_errors():
    with pytest.raises(TypeError, match=r"as in stack\(\*inputs\)"):
        wb.nd.stack([wb.nd.ones(2), wb.nd.ones(2)])
    x = wb.nd.ones((2, 3))
    with pytest.raises(TypeError, match="needs the input weight"):
        wb.nd.FullyConnected(x, num_hidden=2)
    with pytest.raises(ValueError, match=r"weight has shape \(2, 4\).*needs \(2, 3\)"):
        wb.nd.FullyConnected(x, wb.nd.ones((2, 4)), num_hidden=2, no_bias=True)
    with pytest.raises(AttributeError, match="Similar operators: Convolution"):
        wb.nd.Deconvolution(x)
