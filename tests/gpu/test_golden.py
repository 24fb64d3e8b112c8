"""The programs whose results MXNet has stored, with a GPU wherever they would use the CPU."""

import functools
from types import SimpleNamespace

import numpy as np
import pytest

import workbench as wb
from golden import networks, operators, optimizers, scripts, sequences, store
from support.taping import KEYS, taped

golden = functools.cache(store.load)
SCRIPTS = [s for s in scripts.SCRIPTS if s is not scripts.csv_batches]  # that needs pyarrow


@pytest.fixture
def mx(gpu, gpus):
    with gpu:
        assert wb.nd.zeros(1).context == gpu
        yield SimpleNamespace(**vars(wb) | {"cpu": lambda number=0: gpus[number]})


@pytest.mark.parametrize("case", operators.CASES, ids=str)
def test_operator_in_an_executor(mx, case):
    store.assert_agree(operators.results(mx, case), golden("operators")[str(case)])


@pytest.mark.parametrize("case", sequences.CASES, ids=str)
def test_sequence_operator_in_an_executor(mx, case):
    store.assert_agree(operators.results(mx, case), sequences.stored()[str(case)])


@pytest.mark.parametrize("is_hybrid", [False, True])
@pytest.mark.parametrize("name", sequences.BLOCKS)
def test_sequence_block(mx, name, is_hybrid):
    store.assert_agree(sequences.block_results(mx, name, is_hybrid), sequences.stored()[name])


@pytest.mark.parametrize("case", operators.CASES + sequences.CASES, ids=str)
def test_operator_on_the_tape(gpu, case):
    store.assert_agree(taped(case, gpu), taped(case, wb.cpu()))


@pytest.mark.parametrize("key", KEYS, ids=str)
def test_the_gradient_of_a_subscript(gpu, key):
    x, expected = wb.nd.ones((4, 3), gpu), np.zeros((4, 3))
    x.attach_grad()
    gradient = x.grad
    with wb.autograd.record():
        part = x[key]
    weights = 1.0 + np.arange(part.size).reshape(expected[key].shape)
    part.backward(wb.nd.array(weights, gpu))
    np.add.at(expected, key, weights)
    np.testing.assert_array_equal(gradient, expected)


@pytest.mark.parametrize("case", optimizers.CASES, ids=str)
def test_optimizer(mx, case):
    store.assert_agree(optimizers.results(mx, case), golden("optimizers")[str(case)])


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.__name__)
def test_script(mx, script):
    store.assert_agree(script(mx), golden("scripts")[script.__name__])


@pytest.mark.parametrize("name", networks.NETWORKS)
def test_network_outputs(mx, name):
    found = networks.results(mx, networks.from_zoo(wb, name), name, np.float32)
    for mode, expected in golden("networks")[f"{name} float32"].items():
        np.testing.assert_allclose(found[mode], expected, rtol=1e-4, err_msg=mode)
