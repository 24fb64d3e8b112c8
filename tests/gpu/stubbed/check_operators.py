"""Every operator. Values mean nothing here, so only the shapes of the results are compared."""

import contextlib
import functools

import numpy as np
import pytest

import workbench as wb
from golden import compat, operators, optimizers, scripts, sequences, store
from golden.compat.arrays import DISTRIBUTIONS
from support.taping import taped

CASES = operators.CASES + sequences.CASES + compat.CASES
LAST_CASES = list({case.operator: case for case in CASES}.values())
LEFT_OUT = {
    *("csv_batches", "names_in_the_zoo", "shapes_in_the_zoo"),  # they are about files and names
    "moments_of_distributions",  # it computes parameters, which are then checked
    "sequential_with_a_python_loss",  # its own function mixes the CPU's labels with the scores
}
SCRIPTS = [s for s in (*scripts.SCRIPTS, *compat.SCRIPTS) if s.__name__ not in LEFT_OUT]
IN_OTHER_DTYPES = [
    (case, dtype)
    for case in LAST_CASES
    for dtype in ("float16", "float64")
    if dtype == "float64" or not case.operator.startswith("_linalg_")  # LAPACK has no float16
]


@functools.cache
def stored():
    files = (store.load(name) for name in ("operators", "optimizers", "scripts"))
    return functools.reduce(dict.__or__, files, sequences.stored() | compat.stored())


def assert_shaped_as_stored(found, name):
    shapes, expected = (
        {k: a.shape for k, a in arrays.items()} for arrays in (found, stored()[name])
    )
    assert shapes == expected


@pytest.mark.parametrize("case", CASES, ids=str)
def test_operator_in_an_executor(mx, cuda, case):
    assert_shaped_as_stored(operators.results(mx, case), str(case))
    assert cuda.busy == {1}


@pytest.mark.parametrize("case", CASES, ids=str)
def test_operator_on_the_tape(gpu, case):
    assert taped(case, gpu)["output"].shape == stored()[str(case)]["output"].shape


@pytest.mark.parametrize(("case", "dtype"), IN_OTHER_DTYPES, ids=str)
def test_operator_without_our_kernels(gpu, case, dtype):
    assert taped(case, gpu, dtype)["output"].shape == stored()[str(case)]["output"].shape


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("dtype", ["int32", "uint8"])
def test_operators_take_the_integers_that_they_take_on_the_cpu(gpu, dtype):
    def dtypes(case, device):
        values = case.values(case.symbol(wb)).values()
        arrays = (wb.nd.array(np.ceil(abs(array)), device, dtype) for array in values)
        outputs = operators.function(wb.nd, case.operator)(*arrays, **case.attributes)
        return [output.dtype for output in (outputs if isinstance(outputs, list) else [outputs])]

    taken = {}
    for case in LAST_CASES:
        with contextlib.suppress(wb.MXNetError, OverflowError):
            taken[str(case)] = case, dtypes(case, wb.cpu())
    assert len(taken) > 100
    for name, (case, expected) in taken.items():
        assert dtypes(case, gpu) == expected, name


@pytest.mark.parametrize(("name", "numbers"), DISTRIBUTIONS.items())
def test_distribution(mx, name, numbers):
    drawn = operators.function(mx.nd, f"_random_{name}")(*numbers, shape=5)
    alike = operators.function(mx.nd, f"_random_{name}_like")(drawn, *numbers)
    parameters = (mx.nd.array([number]) for number in numbers)
    of_arrays = operators.function(mx.nd, f"_sample_{name}")(*parameters, shape=5)
    assert [a.asnumpy().shape for a in (drawn, alike, of_arrays)] == [(5,), (5,), (1, 5)]
    assert mx.nd.random.randint(0, 3, 5).asnumpy().shape == (5,)


@pytest.mark.parametrize("is_hybrid", [False, True])
@pytest.mark.parametrize("name", sequences.BLOCKS)
def test_sequence_block(mx, name, is_hybrid):
    assert_shaped_as_stored(sequences.block_results(mx, name, is_hybrid), name)


@pytest.mark.parametrize("case", optimizers.CASES, ids=str)
def test_optimizer(mx, case):
    assert_shaped_as_stored(optimizers.results(mx, case), str(case))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.__name__)
def test_script(mx, script):
    found = script(mx)
    if script.__name__ != "random_outcomes":  # it counts the distinct values
        assert_shaped_as_stored(found, script.__name__)
