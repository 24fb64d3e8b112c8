"""ASGD and Rprop against the figures in MindSpore's optimizer tests (Apache-2.0)."""

import json
from pathlib import Path

import numpy as np
import pytest

import workbench as wb

TABLES = json.loads(Path(__file__).with_name("asgd-rprop-tables.json").read_bytes())
ASGD = {"lambd": 1e-3, "alpha": 0.8, "t0": 50, "wd": 0.001}
# The optimizer's settings, and those of a group for each layer.
SETTINGS = {
    "default_asgd": ({"learning_rate": 0.01}, None),
    "not_default_asgd": (ASGD | {"learning_rate": 0.001}, None),
    "group_asgd": (ASGD, ({"lr": 0.001, "wd": 0.01}, {"lr": 0.1})),
    "default_rprop": ({"learning_rate": 0.01}, None),
    "not_default_rprop": (
        {"learning_rate": 0.001, "etas": (0.6, 1.9), "step_sizes": (1e-3, 20)},
        None,
    ),
    "group_rprop": ({"etas": (0.6, 1.9), "step_sizes": (1e-2, 10)}, ({"lr": 0.001}, {"lr": 0.1})),
}
PATHS = {
    "fc1_weight": "0.weight",
    "fc1_bias": "0.bias",
    "fc2_weight": "1.weight",
    "fc2_bias": "1.bias",
}


def network():
    net = wb.gluon.nn.Sequential()
    net.add(wb.gluon.nn.Dense(4, "relu"), wb.gluon.nn.Dense(1))
    net.load_dict({PATHS[name]: values for name, values in TABLES["initial"].items()})
    return net


@pytest.mark.parametrize("case", TABLES["cases"])
def test_through_a_trainer(case):
    (settings, groups), net, losses = SETTINGS[case], network(), []
    params = net.collect_params()
    if groups:
        params = [own | {"params": net[i].collect_params()} for i, own in enumerate(groups)]
    trainer = wb.gluon.Trainer(params, case.rpartition("_")[2], settings)
    for t in range(1, 21):
        with wb.autograd.record():
            loss = wb.gluon.loss.MSELoss("sum")(
                net(wb.nd.full((2, 8), t - 1)), wb.nd.full((2, 1), t)
            )
        loss.backward()
        trainer.step(1)
        losses.append(loss.sum().asscalar())
    np.testing.assert_allclose(losses, TABLES["cases"][case]["losses"], rtol=1e-3)
    for name, expected in TABLES["cases"][case].get("final", {}).items():
        np.testing.assert_allclose(net._by_path()[PATHS[name]].data(), expected, rtol=1e-3)


@pytest.mark.parametrize("case", TABLES["cases"])
def test_through_a_run(case):
    (settings, groups), t = SETTINGS[case], np.arange(1, 21).repeat(2)
    run = wb.Run(
        network(),
        wb.io.NDArrayIter(np.outer(t - 1, np.ones(8)), t, batch_size=2),
        optimizer={"name": case.rpartition("_")[2]} | settings,
        groups=[own | {"params": str(i)} for i, own in enumerate(groups or ())],
        wd_on="all",
        loss="mse",
        reduction="sum",
        epochs=1,
    )
    for _ in range(20):
        run.step()
    losses = [2 * event.values["train_loss"] for event in run.events if event.kind == "progress"]
    np.testing.assert_allclose(losses, TABLES["cases"][case]["losses"], rtol=1e-3)
