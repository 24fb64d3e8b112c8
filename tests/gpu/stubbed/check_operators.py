"""Every operator. Values mean nothing here, so only the shapes of the results are compared."""

import functools

import pytest

from golden import compat, operators, optimizers, scripts, sequences, store
from support.taping import taped

CASES = operators.CASES + sequences.CASES + compat.CASES
SCRIPTS = [*scripts.SCRIPTS, *compat.SCRIPTS]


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


@pytest.mark.parametrize("dtype", ["float16", "float64"])
@pytest.mark.parametrize("case", {case.operator: case for case in CASES}.values(), ids=str)
def test_operator_without_our_kernels(gpu, case, dtype):
    assert taped(case, gpu, dtype)["output"].shape == stored()[str(case)]["output"].shape


@pytest.mark.parametrize("is_hybrid", [False, True])
@pytest.mark.parametrize("name", sequences.BLOCKS)
def test_sequence_block(mx, name, is_hybrid):
    assert_shaped_as_stored(sequences.block_results(mx, name, is_hybrid), name)


@pytest.mark.parametrize("case", optimizers.CASES, ids=str)
def test_optimizer(mx, case):
    assert_shaped_as_stored(optimizers.results(mx, case), str(case))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.__name__)
def test_script(mx, script):
    assert_shaped_as_stored(script(mx), script.__name__)
