"""The workbench against the stored results of MXNet 1.9.1 and PyTorch."""

import functools

import numpy as np
import pytest

import workbench as wb
from golden import beyond_mxnet, compat, networks, operators, optimizers, scripts, sequences, store

golden = functools.cache(store.load)


@pytest.mark.parametrize("case", operators.CASES, ids=str)
def test_operator(case):
    store.assert_agree(operators.results(wb, case), golden("operators")[str(case)])


@pytest.mark.parametrize("case", sequences.CASES, ids=str)
def test_sequence_operator(case):
    store.assert_agree(operators.results(wb, case), sequences.stored()[str(case)])


@pytest.mark.long_after(13)
@pytest.mark.parametrize("is_hybrid", [False, True])
@pytest.mark.parametrize("name", sequences.BLOCKS)
def test_sequence_block(name, is_hybrid):
    store.assert_agree(sequences.block_results(wb, name, is_hybrid), sequences.stored()[name])


@pytest.mark.parametrize("case", compat.CASES, ids=str)
def test_further_operator(case):
    store.assert_agree(operators.results(wb, case), compat.stored()[str(case)])


@pytest.mark.long_after(8)
@pytest.mark.parametrize("script", compat.SCRIPTS, ids=lambda script: script.__name__)
def test_further_script(script):
    store.assert_agree(script(wb), compat.stored()[script.__name__])


def test_every_operator_has_a_case():
    cases = operators.CASES + sequences.CASES + compat.CASES
    in_scripts = {name for m in compat.MODULES.values() for name in getattr(m, "IN_SCRIPTS", ())}
    assert {case.operator for case in cases} | in_scripts == set(wb.catalog("operator"))


def test_the_comparison_catches_a_small_error():
    expected = next(iter(golden("operators").values()))
    with pytest.raises(AssertionError):
        store.assert_agree(expected | {"output": expected["output"] * 1.0002}, expected)


@pytest.mark.parametrize("case", optimizers.CASES, ids=str)
def test_optimizer(case):
    store.assert_agree(optimizers.results(wb, case), golden("optimizers")[str(case)])


@pytest.mark.parametrize("case", optimizers.PYTORCH_CASES, ids=str)
def test_optimizer_against_pytorch(case):
    name, settings, cycle = case
    if cycle is not None:
        settings = settings | {
            "lr_scheduler": wb.lr_scheduler.OneCycleScheduler(optimizers.STEPS, **cycle)
        }
    optimizer = wb.optimizer.create(name, **settings)
    update, weight = (
        wb.optimizer.get_updater(optimizer),
        wb.nd.array(optimizers.start(), dtype=float),
    )
    expected = golden("pytorch")[str(case)]
    for step in range(optimizers.STEPS):
        update(0, wb.nd.array(optimizers.gradient(weight.asnumpy(), step), dtype=float), weight)
        np.testing.assert_allclose(weight, expected["weights"][step], rtol=1e-10)
        assert optimizer.learning_rate == pytest.approx(expected["rates"][step], rel=1e-10)


def differentiated(function, *arrays):
    inputs = list(map(wb.nd.array, arrays))
    for x in inputs:
        x.attach_grad()
    with wb.autograd.record():
        output = function(*inputs)
    output.backward(wb.nd.array(beyond_mxnet.head_gradient(output)))
    gradients = {f"gradient {i}": x.grad.asnumpy() for i, x in enumerate(inputs)}
    return gradients | {"output": output.asnumpy()}


@pytest.mark.parametrize("hybridize", [False, True])
@pytest.mark.parametrize("name", beyond_mxnet.SMOOTHED)
def test_label_smoothing_against_pytorch(name, hybridize):
    scores, labels, axis = beyond_mxnet.SMOOTHED[name]
    loss = wb.gluon.loss.SoftmaxCrossEntropyLoss(
        axis, sparse_label=labels.dtype.kind == "i", label_smoothing=beyond_mxnet.SMOOTHING
    )
    loss.hybridize(hybridize)
    found = differentiated(lambda x: loss(x, wb.nd.array(labels)), scores)
    store.assert_agree(found, golden("pytorch")[name])


def test_dilated_deconvolution_against_pytorch():
    window = beyond_mxnet.STRIDE, beyond_mxnet.DILATE, beyond_mxnet.PAD, beyond_mxnet.ADJ
    found = differentiated(
        lambda x, w: wb.nd.Deconvolution(x, w, (3, 2), *window, num_filter=3),
        *beyond_mxnet.TRANSPOSED,
    )
    store.assert_agree(found, golden("pytorch")["dilated deconvolution"])


def test_a_product_of_stacks_against_pytorch():
    found = differentiated(lambda a, b: a @ b, *beyond_mxnet.STACKS)
    store.assert_agree(found, golden("pytorch")["stacks"])


@pytest.mark.long_after(6)
@pytest.mark.parametrize("script", scripts.SCRIPTS, ids=lambda script: script.__name__)
def test_script(script):
    store.assert_agree(script(wb), golden("scripts")[script.__name__])


def test_resized_photos():
    store.assert_agree(scripts.resized_photos(wb), golden("files")["resized"])


@pytest.mark.long_after(2)
@pytest.mark.parametrize("name", networks.NETWORKS)
def test_network_outputs_in_float32(name):
    found = networks.results(wb, networks.from_zoo(wb, name), name, np.float32)
    for mode, expected in golden("networks")[f"{name} float32"].items():
        np.testing.assert_allclose(found[mode], expected, rtol=1e-4, err_msg=mode)


@pytest.mark.parametrize("name", networks.NETWORKS)
@pytest.mark.long
def test_network_gradients_in_float64(name):
    found = networks.results(wb, networks.from_zoo(wb, name), name, np.float64)
    expected = (golden("networks") | golden("pytorch"))[f"{name} float64"]
    assert found["names"].tolist() == expected["names"].tolist()
    for array, ours, theirs in zip(
        expected["names"], found["gradients"], expected["gradients"], strict=True
    ):
        norm, largest = theirs[:2]
        if name == "inception-bn" and array.startswith("conv_") and array.endswith("_b"):
            assert max(ours[0], norm) < 1e-12, array  # BatchNorm cancels a bias: this is rounding
        else:
            assert abs(ours[0] - norm) <= 1e-8 * norm, array
            assert abs(ours[1:] - theirs[1:]).max() <= 1e-8 * largest, array
