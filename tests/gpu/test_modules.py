"""A module's `fit` on a GPU."""

import pytest

import workbench as wb
from golden import compat, store
from golden.compat import modules


def test_the_compiled_step_agrees_with_mxnet(gpu):
    found = modules.fitted(
        wb, "adam", {"learning_rate": 0.02}, fixed_param_names=["bn_beta"], context=gpu
    )
    store.assert_agree(found, compat.stored()["fit_with_fixed_parameters"])


@pytest.mark.parametrize("order", [1, -1], ids=["gpu first", "cpu first"])
def test_a_gpu_shares_batches_with_the_cpu(gpu, order):
    devices = [gpu, wb.cpu()][::order]
    found = modules.fitted(wb, "sgd", modules.MOMENTUM, context=devices, work_load_list=[1, 2])
    store.assert_agree(found, compat.stored()["fit_on_two_devices"])
