"""Hints: each is given when it is right, its remedy ends it, and healthy runs get none."""

import numpy as np
import pytest

import workbench as wb
from support.runs import blobs
from workbench.runs.inspection.snapshot import Snapshot

X = np.random.default_rng(0).normal(size=(3000, 5))
TARGETS, RARE = (X, X[:, 0] * X[:, 1] + X[:, 2]), (X, (X[:, 0] > 2).astype(int))


def kinds(run):
    hints = run.hints()
    assert not any(set("_=") & set(hint.message) for hint in hints)  # no names from Python
    return [kind for kind, _ in hints]


def kinds_on_the_way(run):
    seen = set()
    run.subscribe(lambda event: event.kind == "epoch" and seen.update(kinds(run)))
    run.fit()
    return seen


@pytest.mark.long_after(1)
@pytest.mark.parametrize("model", ["mlp", "logistic"])
@pytest.mark.parametrize(
    "name", ["fashion-sample", "mnist-sample", "spirals", "moons", "circles", "positive-sum"]
)
def test_default_runs_raise_no_alarm_at_any_epoch(model, name):
    assert kinds_on_the_way(wb.Run(model, name)) <= {"still improving"}


@pytest.mark.long
@pytest.mark.parametrize("model", ["lenet", "convnet"])
def test_nor_do_those_of_convolutional_networks(model, fashion):
    assert kinds_on_the_way(wb.Run(model, fashion)) <= {"still improving"}


@pytest.mark.parametrize(
    ("source", "settings"),
    [(TARGETS, {}), (RARE, {"batch_size": 4}), (RARE, {"class_weights": "balanced"})],
)
def test_nor_do_targets_and_rare_classes(source, settings):
    assert kinds_on_the_way(wb.Run("mlp", source, **settings)) <= {"still improving"}


def test_a_run_that_plainly_works_is_not_measured(fashion, monkeypatch):
    run = wb.Run("mlp", fashion, epochs=2).fit()
    monkeypatch.delattr(Snapshot, "now")
    assert kinds(run) == ["still improving"]


@pytest.mark.long_after(1)
@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
@pytest.mark.parametrize("rate", [1, 10])
def test_a_collapse_to_chance_diverges_and_is_recovered(fashion, optimizer, rate):
    run = wb.Run.open(wb.Run("mlp", fashion, optimizer=optimizer, lr=rate, epochs=2).fit().dir)
    assert (run.state, run.is_diverging, kinds(run)) == ("finished", True, ["diverging"])
    recovered = run.recover()
    assert recovered.progress.step == 0
    assert recovered.fit().history[-1]["val_accuracy"] > 0.55
    assert not recovered.is_diverging


def test_recovery_from_a_later_collapse_keeps_what_was_learnt(fashion):
    run = wb.Run("mlp", fashion, epochs=5).fit(steps=200)
    run.set(lr=3)
    assert "no better than guessing" in run.fit().hints()[0].message
    recovered = run.recover()
    assert (recovered.progress.step, recovered.config["lr"]) == (200, 0.001)


def test_an_overshoot_that_is_overcome_is_no_collapse(fashion):
    run = wb.Run("mlp", fashion, lr=0.1, epochs=3)
    assert "diverging" not in kinds_on_the_way(run)
    assert run.curves.get("train_loss").y.max() > 10


def test_nor_is_one_that_a_short_run_ends_in(data):
    assert not wb.Run("mlp", data, lr=0.01, batch_size=32, epochs=1).fit().is_diverging


def test_targets_collapse_too():
    assert kinds(wb.Run("mlp", TARGETS, lr=1).fit()) == ["diverging"]


@pytest.mark.parametrize("schedule", ["cosine", "poly", "one-cycle"])
def test_a_schedule_that_has_ended_is_named_until_it_is_stretched(schedule):
    run = wb.Run("mlp", "moons", schedule=schedule, epochs=2).fit()
    assert "schedule ended" not in kinds(run)
    run.set(epochs=4)
    assert kinds(run) == kinds(run.fit()) == ["schedule ended"]
    assert "at epoch 2 of 4" in run.hints()[0].message
    run.set(epochs=6, schedule=schedule)
    assert kinds(run) == []


def test_a_schedule_that_ends_at_a_useful_rate_is_not():
    run = wb.Run("mlp", "moons", schedule={"name": "cosine", "final_lr": 1e-4}, epochs=1).fit()
    assert "schedule ended" not in kinds(run.fit(2))


@pytest.mark.long
def test_lagging_statistics_are_told_from_being_stuck(fashion, capsys):
    x, y = fashion.train.arrays(range(2500))
    run = wb.Run("convnet", (x[..., ::2, ::2], y), batch_size=256, epochs=1).fit()
    before = run.history[-1]["val_accuracy"]
    assert kinds(run) == kinds(run) == ["lagging statistics"]
    assert "Call run.recalibrate_batchnorm()" in capsys.readouterr().out
    run.recalibrate_batchnorm()
    run.fit()
    assert not capsys.readouterr().out
    assert kinds(run) == ["still improving"]
    assert run.history[-1]["val_accuracy"] > before + 0.3


@pytest.mark.long
def test_statistics_that_only_lag_at_the_start_are_not_mentioned(fashion):
    x, y = fashion.train.arrays(range(2500))
    run = wb.Run("convnet", (x[..., ::4, ::4], y), epochs=6)
    assert "lagging statistics" not in kinds_on_the_way(run)


@pytest.mark.long
def test_lagging_statistics_are_not_taken_for_overfitting(fashion):
    x, y = fashion.train.arrays(range(400))
    assert kinds_on_the_way(wb.Run("convnet", (x[..., ::2, ::2], y))) == {"lagging statistics"}


def test_a_network_with_batchnorm_can_be_stuck_all_the_same():
    x, y = blobs()
    net = {"name": "custom", "layers": ["dense 8", "batchnorm"]}
    for frozen in ([], ["batchnorm2"]):
        run = wb.Run(net, (x, np.random.default_rng(0).permutation(y)), lr=0, frozen=frozen)
        assert kinds(run.fit(1)) in (["stuck"], ["one class"])


def test_still_improving_is_for_the_end_of_a_run():
    run = wb.Run("logistic", "spirals")
    assert kinds(run.fit(steps=400)) == []
    assert kinds(run.fit()) == ["still improving"]
    assert kinds(wb.Run("mlp", "moons").fit()) == []


def test_without_the_data_the_log_still_gives_hints():
    x, y = blobs()
    run = wb.Run("mlp", (x, np.random.default_rng(0).permutation(y)), batch_size=10, epochs=40)
    assert kinds(wb.Run.open(run.fit().dir)) == ["overfitting"]
