"""No network's training step returns to Python, for any task that it serves."""

import numpy as np
import pytest

import workbench as wb
from support.tasks import CASES, customers, numbers
from workbench.backend.cpu.native.team import Replay

DECISIONS = "multiclass", "binary", "multilabel"
LABELS = *DECISIONS, "regression"
OF_NUMBERS = *LABELS, "forecast", "reconstruction"
TASKS = {
    "linear": OF_NUMBERS,
    "logistic": DECISIONS,
    "mlp": OF_NUMBERS,
    "tabular": (*LABELS, "table"),
    "forecaster": ["forecast"],
    "autoencoder": ["reconstruction"],
    "unet": ["segmentation", "reconstruction"],
    "lstm": (*LABELS, "forecast", "language", "text"),
    "gpt": ["language", "text"],
    "custom": CASES,
}
SIDES = {"lenet": 16, "convnet": 8, "vit": 28, "resnet18": 8, "resnet50": 8}
SIDES |= {"alexnet": 67, "inception-bn": 224, "googlenet": 253}
SMALLER = {"vit": {"layers": 1, "width": 12}, "gpt": {"layers": 1, "width": 16}}


def dataset(network, task):
    if network not in SIDES:
        return wb.datasets.load(customers()) if task == "table" else CASES[task].load(task)
    x, y = np.zeros((3, 3, SIDES[network], SIDES[network]), np.uint8), numbers(3)
    labels = {
        "multiclass": [0, 1, 2],
        "binary": [0, 1, 1],
        "multilabel": np.tri(3),
        "regression": y,
    }
    return wb.datasets.load((x, labels[task]), task=task, val=0)


def cases():
    for network, tasks in (TASKS | dict.fromkeys(SIDES, LABELS)).items():
        is_large = network in SIDES.keys() - {"lenet", "convnet", "vit"}
        for task in tasks:
            yield pytest.param(network, task, marks=[pytest.mark.long] * is_large)


def assert_native(model, data, **settings):
    run = wb.Run(model, data, batch_size=2, **settings)
    step = run._controller.learner.compiled_step(run.data.train, 2)
    assert [type(call) for call in step._program._calls] == [Replay]


def test_no_network_is_left_out():
    assert {*TASKS, *SIDES} == set(wb.catalog("network"))


@pytest.mark.long_after(19)
@pytest.mark.parametrize(("network", "task"), list(cases()))
def test_a_step_is_one_native_call(network, task):
    assert_native({"name": network, **SMALLER.get(network, {})}, dataset(network, task))


@pytest.mark.long_after(8)
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("task", CASES)
@pytest.mark.filterwarnings("ignore:This processor cannot multiply bfloat16")
def test_so_is_that_of_auto_with_all_its_settings(task, precision):
    assert_native("auto", CASES[task].load(task), precision=precision)
