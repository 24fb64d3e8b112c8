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


def test_an_array_gives_pythons_numbers():
    a, half = wb.nd.array([[1, 2], [3, 4]], dtype="int64"), wb.nd.array([[2.5]])
    found = float(half), int(half), half.item(), a[0, 1].item(), a.tolist()[1][0]
    assert [(type(n), n) for n in found] == [(type(n), n) for n in (2.5, 2, 2.5, 2, 3)]
    assert (len(a), [row.tolist() for row in a]) == (2, [[1, 2], [3, 4]])
    assert f"{half:.3f} {a.sum():03d} {a}" == f"2.500 010 {a!s}"
    for convert in (float, int, wb.nd.NDArray.item, "{:.3f}".format):
        with pytest.raises(ValueError, match=r"shape \(2, 2\) is not a scalar"):
            convert(a)


@pytest.mark.parametrize("left", [(3,), (2, 3), (4, 2, 3), (5, 1, 2, 3)])
@pytest.mark.parametrize("right", [(3,), (3, 2), (4, 3, 2)])
def test_the_matrix_product_is_numpys(left, right):
    a, b = (np.arange(np.prod(shape)).reshape(shape) for shape in (left, right))
    x, y = wb.nd.array(a), wb.nd.array(b)
    symbol = wb.sym.load_json((wb.sym.var("x") @ wb.sym.var("y")).tojson())
    for found in (x @ y, a @ y, x @ b, symbol.bind(wb.cpu(), [x, y]).forward()[0]):
        assert (found.dtype, found.tolist()) == (np.float32, np.atleast_1d(a @ b).tolist())
    with pytest.raises(TypeError, match="@"):
        x @ 2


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
        wb.nd.Convolution3D(x)


def test_a_boolean_mask_selects_where_it_is_true():
    values = np.array([[1, 5], [7, 2]], np.float32)
    a, mask = wb.nd.array(values), wb.nd.array(values > 4, dtype=bool)
    assert (a[mask].asnumpy().tolist(), a[:, mask[0]].asnumpy().tolist()) == ([5, 7], [[5], [2]])
    a.attach_grad()
    with wb.autograd.record():
        squares = a[mask] ** 2
    squares.backward()
    assert a.grad.asnumpy().tolist() == [[0, 10], [14, 0]]
    a[mask] = 0
    assert a.asnumpy().tolist() == [[1, 0], [0, 2]]
    with pytest.raises(IndexError, match="boolean index did not match"):
        a[wb.nd.ones(3, dtype=bool)]


def test_masks_and_integers_lose_nothing_unseen():
    mask, whole = wb.nd.array([1, 0, 1, 1], dtype=bool), wb.nd.arange(3, dtype="int32")
    assert (mask.sum().asscalar(), mask.mean().asscalar()) == (3, 0.75)
    assert (mask * 3).asnumpy().tolist() == [3, 0, 3, 3]
    assert (whole * [0.5, 0.5, 0.5]).asnumpy().tolist() == [0, 0.5, 1]
    assert (whole * [2, 2, 2]).dtype == np.int32
    assert wb.nd.arange(2**53, 2**53 + 2, dtype="int64").asnumpy().tolist() == [2**53, 2**53 + 1]
    for function in (wb.nd.softmax, wb.nd.log_softmax, wb.nd.SoftmaxActivation, wb.nd.LeakyReLU):
        with pytest.raises(TypeError, match="needs floating-point data, not int32"):
            function(whole)


class Exchanged:
    """Offers its values only through DLPack."""

    def __init__(self, values):
        self._values = values

    def __dlpack__(self, **options):
        return self._values.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._values.__dlpack_device__()


class Tensor:
    """Like PyTorch's on the CPU."""

    def __init__(self, values, requires_grad=False):
        self._values, self.shape, self.requires_grad = values, values.shape, requires_grad

    @property
    def __cuda_array_interface__(self):
        raise AttributeError("a tensor on the CPU has none")

    def __array__(self, dtype=None):
        if self.requires_grad:
            raise RuntimeError("Can't call numpy() on Tensor that requires grad")
        return self._values

    def detach(self):
        return Tensor(self._values)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("wrap", [Exchanged, Tensor, lambda values: Tensor(values, True)])
def test_other_libraries_tensors_are_copied(wrap):
    values = np.array([[1.0, 2.0], [4.0, 3.0]])
    made, written, added = wb.nd.array(wrap(values)), wb.nd.zeros((2, 2)), wb.nd.zeros((2, 2))
    written[:] = wrap(values)
    added += wrap(values)
    parameter = wb.gluon.Parameter("weight", shape=(2, 2))
    parameter.initialize()
    parameter.set_data(wrap(values))
    (batch,) = wb.gluon.data.DataLoader([wrap(row) for row in values], 2)
    accuracy = wb.metric.Accuracy()
    accuracy.update([wrap(np.array([1, 1]))], [wrap(values)])
    values[:] = 0
    for array in (made, written, added, parameter.data(), batch):
        assert (array.context, array.asnumpy().tolist()) == (wb.cpu(), [[1, 2], [4, 3]])
    assert accuracy.get()[1] == 0.5


@pytest.mark.parametrize(
    "make",
    [
        lambda: wb.nd.zeros((8000, 8000)),
        lambda: wb.nd.arange(64e6),
        lambda: wb.nd.random.normal(shape=(8000, 8000)),
        lambda: wb.nd.array(np.broadcast_to(0, (8000, 8000))),
        lambda: wb.nd.ones((8000, 1)) - wb.nd.ones((1, 8000)),
        lambda: wb.nd.Pooling(
            wb.nd.ones((1, 1, 1, 1)), kernel=(1, 1), pad=(4000, 4000), stride=(4000, 4000)
        ),
    ],
)
def test_an_array_that_would_get_the_process_killed_is_refused(make, monkeypatch):
    monkeypatch.setattr("workbench.backend.limits.free_memory", lambda: 1e8)
    with pytest.raises(MemoryError, match=r"An array of shape .* but only 0\.1 GB is free"):
        make()
