"""Each CUDA kernel against its reference in float64, on random shapes and layouts."""

import functools
import inspect

import numpy as np
import pytest

import workbench as wb
import workbench.backend.cuda.kernels.convolution as tuned_convolution
from support import kernels
from workbench.backend import launching
from workbench.backend.arrays import library_of
from workbench.backend.cuda import program as cuda_program
from workbench.backend.devices import new_pool, using
from workbench.backend.launching import new_program, run_once
from workbench.backend.program import Program
from workbench.backend.reference import (
    activation,
    attention,
    convolution,
    dense,
    embedding,
    formulas,
    pooling,
    products,
    recurrent,
    reductions,
    updates,
)
from workbench.backend.transfers import to_device, to_host
from workbench.backend.tuning import COMPOSED
from workbench.backend.window import Window

SEEDS = 40
TUNED = list(dict.fromkeys([*cuda_program.OVERRIDES, *COMPOSED, *formulas.TRACEABLE]))


def run_twin(kernel, args, gpu):
    """On copies with the same strides and margins, which then come back into `args`."""
    arrays = [arg for arg in args if isinstance(arg, np.ndarray)]
    owners = {id(owner := a if a.base is None else a.base): owner for a in arrays}
    blocks = {key: to_device(owner.ravel("K"), gpu) for key, owner in owners.items()}

    def moved(array):
        owner = array if array.base is None else array.base
        start = (array.ctypes.data - owner.ctypes.data) // array.itemsize
        block = blocks[id(owner)][start:]
        return library_of(block).lib.stride_tricks.as_strided(block, array.shape, array.strides)

    with using(gpu):
        twins = {id(array): moved(array) for array in arrays}
        run_once(gpu, kernel, *(twins.get(id(arg), arg) for arg in args))
    for key, owner in owners.items():
        owner.ravel("K")[...] = to_host(blocks[key])


def check(kernel, args, gpu, case):
    expected = kernels.expected_of(kernel, args)
    run_twin(kernel, args, gpu)
    kernels.assert_as_expected(args, expected, case)


@pytest.mark.usefixtures("no_fallback")
@pytest.mark.parametrize("kernel", TUNED, ids=kernels.name_of)
def test_kernel_matches_reference(kernel, gpu, monkeypatch):
    checked = 0
    for seed in range(SEEDS):
        case = kernels.Case(seed)
        # Small limits make threads loop, and convolutions take several chunks.
        monkeypatch.setattr(cuda_program, "_MOST_BLOCKS", case.pick(3, 8192))
        monkeypatch.setattr(tuned_convolution, "COLUMN_VALUES", case.pick(1, 20_000, 1 << 26))
        args = case.arguments(kernel)
        if is_left_to_cupy(inspect.unwrap(kernel), args):
            continue
        check(kernel, args, gpu, case)
        checked += 1
    assert checked >= SEEDS // 3


def is_left_to_cupy(kernel, args):
    places = {convolution.forward: (1, 2), convolution.data_gradient: (0, 2)}
    images, weight = (places | {convolution.weight_gradient: (2, 0)}).get(kernel, (None, None))
    return images is not None and convolution.groups_of(args[images], args[weight]) > 1


@pytest.mark.usefixtures("no_fallback")
@pytest.mark.parametrize(
    "kernel",
    [k for k in cuda_program.OVERRIDES if kernels.family(k) == "convolution"],
    ids=kernels.name_of,
)
def test_pointwise_and_large_convolutions(kernel, gpu):
    for seed, window in enumerate([Window((1, 1)), Window((1, 1), (2, 2)), Window((3, 3))] * 3):
        case = kernels.Case(seed)
        args = kernels.convolution_args(inspect.unwrap(kernel), case, (5, 9, 23, 20), 37, 1, window)
        check(kernel, args, gpu, case)


@pytest.mark.usefixtures("no_fallback")
def test_centred_rmsprop(gpu):
    case = kernels.Case(0)
    weight, grad, square, mean, velocity = (case.array(999) for _ in range(5))
    coefficients = np.float32([0.1, 0.01, 0.5, 0.3, 0.1, 0.9, 1e-3, 1.5])
    args = weight, grad, coefficients, abs(square) + mean**2, mean, velocity
    check(updates.rmsprop, args, gpu, case)


@pytest.mark.usefixtures("no_fallback")
@pytest.mark.parametrize(
    "view",
    [
        lambda a: a[::-1],
        lambda a: a[:, ::-1],
        lambda a: a[..., ::2],
        lambda a: a[:, :1, :1],
        lambda a: a[:, 1:, 2:],
        lambda a: a.swapaxes(0, 1),
    ],
)
def test_products_take_any_strides(view, gpu):
    case = kernels.Case(0)
    arrays = [view(case.array(8, 8, 8)) for _ in range(3)]
    side = min(arrays[0].shape[1:])
    check(products.matmul, [a[:, :side, :side] for a in arrays], gpu, case)


@pytest.mark.usefixtures("no_fallback")
@pytest.mark.parametrize("shape", [(1, 1 << 16), (2, 100_003)])
def test_long_sums_lose_no_digits(shape, gpu):
    source, out = np.full(shape, 0.1, np.float32), np.zeros(shape[0], np.float32)
    run_twin(reductions.total, (out, source, (1,), shape[1]), gpu)
    np.testing.assert_allclose(out, 0.1, rtol=1e-6)


@pytest.mark.usefixtures("no_fallback")
def test_any_index_finds_a_row(gpu):
    rows, indices = np.full(6, -1), np.float32([np.nan, -np.inf, np.inf, 1e30, 4.9, 0.9])
    run_twin(embedding.find_rows, (rows, indices, 5), gpu)
    assert rows.tolist() == [0, 0, 4, 4, 4, 0]


@pytest.mark.parametrize("kernel", TUNED, ids=kernels.name_of)
def test_reference_kernel_runs_on_cupys_arrays(kernel, gpu, monkeypatch):
    """As it must when its override refuses the arguments."""
    monkeypatch.setattr(cuda_program.CudaProgram, "add", Program.add)
    for case in map(kernels.Case, range(4)):
        check(kernel, case.arguments(kernel), gpu, case)


def test_nan_passes_through_relu_pooling_and_clipping(gpu):
    x = to_device(np.float32([1, np.nan, 3, 2]).reshape(1, 1, 2, 2), gpu)
    out, winners, weight = (to_device(np.zeros((1, 1, 1, 1), np.float32), gpu) for _ in range(3))
    run_once(gpu, activation.forward, x, x, "relu")
    run_once(gpu, pooling.maximum, out, winners, x, Window((2, 2)))
    run_once(gpu, updates.sgd, weight, out, to_device(np.float32([1, 0, 1, 5, 0]), gpu), winners)
    assert np.isnan(to_host(weight)).all()


def error_of(kernel, precision):
    """The largest relative one, in a product of positive matrices."""
    x, w = np.random.default_rng(0).random((2, 64, 64), np.float32)
    out, *factors = (to_device(a, wb.gpu()) for a in (x * 0, x, w))
    program = new_program(wb.gpu(), new_pool(wb.gpu()), precision=precision)
    program.add(kernel, out, *factors, *[None] * (kernel is dense.forward))
    program.run()
    return abs(to_host(out) / (x @ (w.T if kernel is dense.forward else w)) - 1).max()


@pytest.mark.usefixtures("machine")
def test_tf32_is_coarser_and_only_on_request():
    for kernel in (dense.forward, products.matmul):
        assert error_of(kernel, "float32") < 1e-6 < 1e-5 < error_of(kernel, "tf32") < 5e-4


@pytest.mark.usefixtures("machine")
def test_bfloat16_is_only_for_the_products_of_layers():
    assert error_of(products.matmul, "bfloat16") < 1e-6
    assert 5e-4 < error_of(dense.forward, "bfloat16") < 4e-3


@pytest.mark.parametrize("kernel", [attention.compare, recurrent.forward, recurrent.gradient])
def test_bfloat16_leaves_attention_and_recurrent_steps_alone(kernel, gpu, monkeypatch):
    coarse = functools.partial(new_program, precision="bfloat16")
    monkeypatch.setattr(launching, "new_program", coarse)
    for case in map(kernels.Case, range(4)):
        check(kernel, case.arguments(kernel), gpu, case)


def test_a_stack_of_products_is_one_call(machine):
    case = kernels.Case(0)
    scores, left, right = case.array(6, 5, 7), case.array(2, 5, 12), case.array(2, 7, 12)
    check(attention.compare, (scores, left, right), wb.gpu(), case)
    assert machine.products == 1


def test_a_convolution_is_one_product_for_each_chunk(machine, monkeypatch):
    case = kernels.Case(0)
    args = kernels.convolution_args(convolution.forward, case, (6, 2, 5, 5), 4, 1, Window((3, 3)))
    run_twin(convolution.forward, args, wb.gpu())
    assert machine.products == 1
    monkeypatch.setattr(tuned_convolution, "COLUMN_VALUES", 2 * (9 * 9 * 2))
    run_twin(convolution.forward, args, wb.gpu())
    assert machine.products == 1 + 3
