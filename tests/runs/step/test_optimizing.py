"""Optimizers, groups, frozen layers, devices and sub-batches, in runs."""

import numpy as np
import pytest

import workbench as wb
from support.runs import assert_identical
from workbench.graph import footprint

SCHEDULES = ["cosine", "poly", "one-cycle", {"name": "multi-factor", "step": [2, 6], "factor": 0.5}]
SCHEDULES += [{"name": "warmup", "warmup_steps": 6}, {"name": "factor", "step": 3, "factor": 0.5}]


def noisy_network():
    net = wb.sym.Convolution(wb.sym.var("data"), kernel=(3, 3), num_filter=4, name="conv")
    net = wb.sym.LeakyReLU(
        wb.sym.BatchNorm(net, fix_gamma=False, name="bn"), act_type="prelu", name="act"
    )
    return wb.sym.FullyConnected(wb.sym.Dropout(net), num_hidden=3, name="fc")


@pytest.mark.long_after(3)
@pytest.mark.parametrize(("number", "optimizer"), list(enumerate(wb.catalog("optimizer"))))
def test_everything_resumes_exactly_from_within_an_epoch(data, number, optimizer):
    settings = {
        "optimizer": optimizer,
        "lr": 0.003,
        "schedule": SCHEDULES[number % len(SCHEDULES)],
        "groups": [{"params": "fc", "lr": 0.001, "wd": 0.1}],
        "metrics": ["f1", "roc_auc", "balanced_accuracy", {"name": "top_k", "top_k": 2}],
        "batch_size": 48,
        "sub_batches": 1 + number % 2,
        "epochs": 2,
    }
    cut = wb.Run(noisy_network(), data, **settings)
    for _ in range(7):
        cut.step()
    cut.stop()
    assert 0 <= cut.checkpoints[-1].metrics["train_roc_auc"] <= 1
    wb.Run.open(cut.dir).save()  # with no training in between, the totals must pass through
    assert_identical(
        wb.Run.open(cut.dir, data=data).fit(), wb.Run(noisy_network(), data, **settings).fit()
    )


@pytest.mark.parametrize("optimizer", wb.catalog("optimizer"))
def test_a_runs_fused_update_equals_a_trainers(data, optimizer):
    net, (x, y) = wb.gluon.nn.Dense(3, in_units=256), data.train.arrays()
    net.initialize()
    net.bias.lr_mult, net.weight.wd_mult = 2, 0.5
    settings = {"learning_rate": 0.002, "wd": 0.1, "clip_gradient": 0.05}
    run = wb.Run(
        net,
        data,
        optimizer={"name": optimizer} | settings,
        wd_on="all",
        schedule="one-cycle",
        batch_size=200,
        epochs=5,
    ).fit()
    schedule = wb.lr_scheduler.OneCycleScheduler(5)
    trainer = wb.gluon.Trainer(
        net.collect_params(), optimizer, settings | {"lr_scheduler": schedule}
    )
    for _ in range(5):
        with wb.autograd.record():
            wb.gluon.loss.SoftmaxCELoss()(net(wb.nd.array(x) / 255), wb.nd.array(y)).backward()
        trainer.step(200)
    for name in ("weight", "bias"):
        np.testing.assert_allclose(
            run.params[name], getattr(net, name).data(), rtol=1e-3, atol=1e-6
        )


def test_a_schedule_spans_the_run_and_starts_from_the_stated_rate(data):
    def config(**settings):
        return wb.Run("mlp", data, batch_size=64, epochs=3, **settings).config

    assert config(schedule="cosine")["schedule"]["max_update"] == 12
    own = wb.lr_scheduler.CosineScheduler(50, base_lr=0.3)
    rates = [
        config(**how)["lr"]
        for how in ({"schedule": own}, {"schedule": own, "lr": 0.2}, {"schedule": "poly"})
    ]
    assert rates == [0.3, 0.2, 0.001]


def test_frozen_layers_keep_their_weights_and_statistics(data):
    run = wb.Run(noisy_network(), data, frozen=["conv_bias", "bn"], optimizer="adamw", epochs=1)
    before = run.params
    assert (before["act_gamma"] == 0.25).all()
    moved = {name for name, values in run.fit().params.items() if (values != before[name]).any()}
    assert moved == {"conv_weight", "act_gamma", "fc_weight", "fc_bias"}


def test_decay_covers_weights_and_gammas(data):
    def step(**decay):
        return (
            wb.Run(noisy_network(), data, optimizer="sgd", batch_size=200, epochs=1, **decay)
            .fit()
            .params
        )

    plain, decayed = step(), step(wd=1)
    assert {n for n in plain if (plain[n] != decayed[n]).any()} == {
        "conv_weight",
        "bn_gamma",
        "fc_weight",
    }


@pytest.mark.long_after(3)
@pytest.mark.parametrize("normalization", ["null", "batch"])
@pytest.mark.parametrize(
    "split",
    [
        {"device": [wb.cpu(0), wb.cpu(1)]},
        {"device": "cpu:0,cpu:1,cpu:2"},
        {"sub_batches": 4},
        {"device": [wb.cpu(0), wb.cpu(1)], "sub_batches": 5},
    ],
    ids=str,
)
def test_devices_and_sub_batches_give_the_steps_of_whole_batches(data, split, normalization):
    net = wb.sym.SoftmaxOutput(
        wb.zoo.lenet(3).get_internals()["fc2_output"], normalization=normalization
    )
    rate = 0.05 if normalization == "null" else 1
    settings = {
        "optimizer": "sgd",
        "lr": rate,
        "batch_size": 99,
        "epochs": 1,
        "class_weights": [1, 2, 3],
    }
    whole, parts = wb.Run(net, data, **settings), wb.Run(net, data, **settings, **split)
    before = whole.params
    whole.fit(), parts.fit()  # batches of 99, 99 and 2
    for name, start in before.items():
        change = whole.params[name] - start
        np.testing.assert_allclose(
            parts.params[name] - start, change, atol=1e-4 * abs(change).max()
        )
    assert parts.history[0]["train_loss"] == pytest.approx(whole.history[0]["train_loss"], rel=1e-5)


@pytest.mark.long
def test_too_large_a_batch_is_refused_with_advice_that_works(fashion, monkeypatch, tmp_path):
    monkeypatch.setattr(footprint, "free_memory", lambda device: 200e6)
    with pytest.raises(
        MemoryError, match=r"Passing 10,000 samples .* GB, but only 200 MB.*sub_batches=\d+"
    ) as refusal:
        wb.Run("lenet", fashion, batch_size=50_000)
    assert not list(tmp_path.iterdir())
    parts = int(str(refusal.value).partition("sub_batches=")[2].partition(",")[0])
    run = wb.Run("lenet", fashion, batch_size=50_000, sub_batches=parts, epochs=1)
    monkeypatch.setattr(footprint, "free_memory", lambda device: 60e6)
    with pytest.raises(wb.RunError, match="only 60 MB is free"):
        run.fit()
    monkeypatch.setattr(footprint, "free_memory", lambda device: 200e6)
    assert run.fit().state == "finished"


def test_what_no_machine_holds_is_refused_before_any_memory_is_taken(data):
    with pytest.raises(MemoryError, match="use a smaller network"):
        wb.Run({"name": "mlp", "hidden": [10**6, 10**6]}, data)
    with pytest.raises(MemoryError, match=r"Cut the batch into \d+ parts"):
        wb.zoo.lenet().simple_bind(wb.cpu(), data=(10**9, 1, 28, 28))
