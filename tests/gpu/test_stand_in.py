"""The stand-in refuses what CuPy or CUDA would, or else the other tests would prove little."""

import numpy as np
import pytest

from workbench.backend.cuda.cublas import multiply
from workbench.backend.cuda.program import OPTIONS, CudaProgram, source_of
from workbench.backend.memory import Pool


@pytest.fixture
def xp(machine):
    import strict_cupy

    with strict_cupy.cuda.Device(0):
        yield strict_cupy


@pytest.mark.parametrize(
    ("mistake", "error"),
    [
        (lambda xp, x: x + np.ones(3), TypeError),
        (lambda xp, x: np.ones(3) * x, TypeError),
        (lambda xp, x: x + [1, 2, 3], TypeError),  # noqa: RUF005
        (lambda xp, x: np.asarray(x), TypeError),
        (lambda xp, x: np.ones(3).__setitem__(..., x), TypeError),
        (lambda xp, x: x.__setitem__(..., np.ones(3)), TypeError),
        (lambda xp, x: xp.concatenate([x, np.ones(3)]), TypeError),
        (lambda xp, x: xp.exp(np.ones(3)), TypeError),
        (lambda xp, x: x.sum(initial=1), TypeError),  # NumPy alone has these
        (lambda xp, x: np.add(x, x, where=True), TypeError),
        (lambda xp, x: np.add.at(x, (slice(2),), 1), TypeError),
        (lambda xp, x: np.maximum.reduce(x), TypeError),
        (lambda xp, x: xp.zeros(3, like=x), TypeError),
        (lambda xp, x: np.where(True, x, 0), AttributeError),  # CuPy calls methods of these
        (lambda xp, x: np.clip(1, x, x), AttributeError),
        (lambda xp, x: xp.busday_count, AttributeError),
        (lambda xp, x: x.ctypes, AttributeError),
        (lambda xp, x: xp.cuda.cublas.gemmEx(0, 0, 0), TypeError),
    ],
)
def test_host_arrays_and_foreign_names_are_refused(xp, mistake, error):
    with pytest.raises(error):
        mistake(xp, xp.ones(3))


def test_an_array_computes_only_on_its_own_gpu(xp):
    x = xp.ones(3)
    with xp.cuda.Device(1), pytest.raises(ValueError, match="on GPU 0, but 1 is current"):
        x * 2


def squares(xp, source, *args):
    """The sum of those of 0 to 3."""
    out = xp.zeros(1, np.float32)
    kernel = xp.RawModule(code=source, options=OPTIONS).get_function("squares")
    kernel((1,), (32,), (out, xp.arange(4, dtype=np.float32), *args))
    return out.item()


@pytest.mark.parametrize("args", [(4,), (np.float32(4),), (), (np.int32(4), np.int32(4))])
def test_a_kernels_arguments_must_have_its_types(xp, args):
    with pytest.raises((TypeError, ValueError)):
        squares(xp, source_of("reductions.cu"), *args)


def test_a_missing_or_divergent_barrier_shows(xp):
    source, barrier = source_of("reductions.cu"), "    }\n    __syncthreads();"
    assert squares(xp, source, np.int32(4)) == 14
    assert {squares(xp, source.replace(barrier, "}"), np.int32(4)) for _ in range(2)} != {14}
    with pytest.raises(RuntimeError, match="barrier"):
        squares(xp, source.replace(barrier, "__syncthreads(); }"), np.int32(4))


@pytest.mark.parametrize(("precision", "bits"), [("tf32", 10), ("bfloat16", 7)])
def test_tensor_cores_round_factors_to_the_nearest_or_the_even(xp, precision, bits):
    def near_one(*units):
        return np.float32([*(1 + unit * 2.0**-bits for unit in units), np.nan, -np.inf])[:, None]

    left = xp.array(near_one(0.4, 0.5, 0.6, 1, 1.5))
    out, program = xp.zeros_like(left), CudaProgram(0, Pool(xp), precision)
    multiply(program, out, left, xp.ones((1, 1), np.float32))
    program.run()
    np.testing.assert_array_equal(out.get(), near_one(0, 0, 1, 1, 2))
