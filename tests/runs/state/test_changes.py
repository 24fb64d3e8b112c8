"""Changing a run while it trains, stopping early, and recovering from divergence."""

import shutil

import numpy as np
import pytest

import workbench as wb
from support.runs import assert_identical, assert_same_params, blobs

SGD = {"optimizer": "sgd", "lr": 0.05, "momentum": 0.9, "batch_size": 20, "epochs": 3}


def changes(run):
    return [(event.step, dict(event.values)) for event in run.curves.changes]


def test_changes_match_a_hand_calculation():
    x, y = np.array([[1.0], [2.0]]), np.array([[3.0], [5.0]])
    net = wb.sym.FullyConnected(wb.sym.var("x"), num_hidden=1, no_bias=True, name="fc")
    data = wb.datasets.load((x, y), val=0, regression=True)
    run = wb.Run(net, data, optimizer="sgd", lr=0.01, loss="l2", params={"fc_weight": [[0.5]]})
    now = {"lr": 0.01, "momentum": 0.0, "wd": 0.0, "clip_gradient": None}
    weight, velocity = 0.5, 0.0
    plan = {}, {"lr": 0.1}, {"momentum": 0.8}, {"wd": 0.3}, {"clip_gradient": 0.05}
    for change in (*plan, {"clip_gradient": None}):
        run.set(**change)
        run.step()
        now |= change
        limit = now["clip_gradient"] or np.inf
        gradient = np.clip(((weight * x - y) * x).mean(), -limit, limit) + now["wd"] * weight
        velocity = now["momentum"] * velocity - now["lr"] * gradient
        weight += velocity
        assert run.params["fc_weight"].item() == pytest.approx(weight, rel=1e-5)
    assert changes(wb.Run.open(run.dir)) == changes(run)
    assert changes(run)[-1] == (5, {"clip_gradient": None})


def test_layers_freeze_and_thaw_within_an_epoch(data):
    run = wb.Run("convnet", data, **SGD).fit(steps=3)
    run.set(frozen=["conv1", "bn1"])
    before = run.params
    after = run.fit(steps=6).params
    still = {name for name in before if (before[name] == after[name]).all()}
    assert still == {name for name in before if name.startswith(("conv1", "bn1"))}
    run.set(frozen=[])
    assert (run.fit(steps=7).params["conv1_weight"] != before["conv1_weight"]).any()


def test_a_change_that_is_undone_leaves_no_trace(data):
    run = wb.Run("mlp", data, **SGD).fit(steps=4)
    run.set(frozen="fc0", lr=1, wd=1)
    run.set(frozen=None, lr=0.05, wd=0)
    assert_identical(run.fit(), wb.Run("mlp", data, **SGD).fit())


@pytest.mark.parametrize(
    "schedule",
    [
        {"name": "cosine", "final_lr": 0.01, "warmup_steps": 4, "warmup_begin_lr": 0.04},
        {"name": "factor", "step": 3, "factor": 0.5, "stop_factor_lr": 0.002},
        "one-cycle",
        None,
    ],
)
def test_the_rate_scales_a_schedule_and_the_groups(data, schedule):
    settings = SGD | {"schedule": schedule, "groups": [{"params": ["fc0"], "lr": 0.2}]}
    usual, slower = (wb.Run("mlp", data, **settings).fit(steps=2) for _ in range(2))
    slower.set(lr=0.005)
    (steps, rates), (_, lowered) = (r.fit().curves.get("lr", by="step") for r in (usual, slower))
    np.testing.assert_allclose(lowered, np.where(steps > 2, rates / 10, rates))
    assert len(set(rates)) > 3 or schedule is None
    assert slower.config["groups"][0]["lr"] == pytest.approx(0.02)


def test_a_change_survives_a_crash_and_a_lost_log(data):
    run = wb.Run("mlp", data, **SGD)
    run.subscribe(lambda event: event.step == 13 and run.set(lr=0.01, frozen=["fc1"]), every=1)
    run.subscribe(lambda event: shutil.copytree(run.dir, "crashed"), every=17)
    run.fit()
    (run.dir.parents[1] / "crashed/events.jsonl").write_bytes(b"")
    reopened = wb.Run.open("crashed", data=data)
    assert (reopened.progress.step, reopened.config) == (13, run.config)
    assert_identical(reopened.fit(), run)


def test_an_optimizer_may_gain_state_with_momentum(data):
    @wb.optimizer.register
    class Heavy(wb.optimizer.Optimizer):
        def __init__(self, momentum=0.0, **kwargs):
            super().__init__(**kwargs)
            self.momentum = momentum

        def create_state(self, index, weight):
            return wb.nd.zeros(weight.shape) if self.momentum else None

        def update(self, index, weight, grad, state):
            step = -self._get_lr(index) * self.rescale_grad * grad
            if state is not None:
                step = state[:] = self.momentum * state + step
            weight += step

    own, usual = (
        wb.Run("mlp", data, optimizer=name, lr=0.05, batch_size=50, epochs=1)
        for name in ("heavy", "sgd")
    )
    for run in (own, usual):
        run.set(momentum=0.9)
    assert_identical(own.fit(steps=2).fork().fit(), own.fit())
    np.testing.assert_allclose(own.params["w0"], usual.fit().params["w0"], atol=1e-6)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"batch_size": 3}, "cannot change batch_size; it can change lr, wd"),
        ({"momentum": 0.9}, "momentum, which adam lacks"),
        ({"lr": -1}, "lr must be at least 0"),
        ({"lr": None}, "lr must be a number"),
        ({"lr": "fast"}, "lr must be a finite number"),
        ({"lr": 0.1, "clip_gradient": 0}, "clip_gradient must be above 0"),
        ({"frozen": ["fc9"]}, "no layer or parameter 'fc9'"),
        ({"frozen": ["fc0", "fc1", "fc2"]}, "nothing to learn"),
        ({"epochs": 1}, "the run is at epoch 1.5"),
        ({"patience": 0}, "patience must be at least 1"),
        ({"schedule": "sawtooth"}, "Unknown schedule"),
        ({"schedule": "cosine", "epochs": "many"}, "epochs must be a whole number"),
        ({"schedule": {"name": "cosine", "warmup_steps": 99}}, "max_update must be above 99"),
    ],
)
def test_a_bad_change_is_refused_whole(data, change, message):
    run = wb.Run("mlp", data).fit(steps=3)
    config, events = run.config, run.events
    for attempt in (run.set, run.fork):
        with pytest.raises(ValueError, match=message):
            attempt(**change)
    assert (run.config, run.events, len(wb.list_runs())) == (config, events, 1)


def test_momentum_that_a_schedule_sets_cannot_be_changed(data):
    with pytest.raises(ValueError, match="which its schedule sets"):
        wb.Run("mlp", data, **SGD, schedule="one-cycle").set(momentum=0.5)


def test_a_schedule_that_ends_frees_momentum_in_the_same_change(data):
    run = wb.Run("mlp", data, **SGD, schedule="one-cycle")
    run.set(schedule=None, momentum=0.5)
    assert_identical(run.fit(), wb.Run("mlp", data, **SGD | {"momentum": 0.5}).fit())


@pytest.mark.parametrize(
    "schedule",
    ["cosine", "one-cycle", wb.lr_scheduler.MultiFactorScheduler([5, 20], 0.5, base_lr=0.05)],
)
@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
def test_a_schedule_that_is_set_at_once_is_as_if_given(data, schedule, optimizer):
    settings = {"optimizer": optimizer, "lr": 0.05, "batch_size": 20}
    run = wb.Run("mlp", data, **settings, epochs=1)
    run.set(schedule=schedule, epochs=3)
    given = wb.Run("mlp", data, **settings, epochs=3, schedule=schedule)
    assert run.config == given.config == wb.list_runs()[0].config
    assert_identical(run.fit(), given.fit())


def test_a_stretched_schedule_resumes_forks_and_replays_exactly(data):
    run = wb.Run("mlp", data, **SGD | {"epochs": 1}, schedule="cosine").fit()
    assert run.fork(epochs=3).config["schedule"]["max_update"] == 10
    fork = run.fork(epochs=3, schedule="cosine")
    run.set(epochs=3)
    run.set(schedule="cosine")
    assert changes(run)[-1] == (10, {"schedule": fork.config["schedule"]})
    run.fit(steps=14).stop()
    run = wb.Run.open(run.dir, data=data).fit()
    steps, rates = run.curves.get("lr", by="step", since=11)
    np.testing.assert_allclose(rates, 0.025 * (1 + np.cos(np.pi * steps / 30)), atol=1e-12)
    assert_identical(run, fork.fit())
    for original in (run, fork):
        exec(original.to_code(), replay := {"data": data})
        assert_identical(replay["run"], original)


def test_a_new_schedule_scales_only_with_later_rates(data):
    run, schedule = wb.Run("mlp", data, **SGD), {"name": "cosine", "final_lr": 0.01}
    for change, final in [
        ({"lr": 0.1, "schedule": schedule}, 0.01),
        ({"lr": 0.05}, 0.005),
        ({"schedule": schedule}, 0.01),
        ({"schedule": schedule | {"base_lr": 0.2}}, 0.01),
        ({"lr": 0.4}, 0.02),
    ]:
        run.set(**change)
        assert run.config["schedule"]["final_lr"] == final
        assert wb.Run.open(run.dir).config == run.config


def test_epochs_change_while_running_and_after_the_end(data):
    run = wb.Run("mlp", data, epochs=1000)
    run.subscribe(lambda event: event.kind == "epoch" and event.epoch == 1 and run.set(epochs=2))
    assert (run.fit().state, len(run.history)) == ("finished", 2)
    run.set(epochs=3)
    assert run.state == wb.Run.open(run.dir).state == wb.list_runs()[0].state == "paused"
    assert_identical(run.fit(), wb.Run("mlp", data, epochs=3).fit())


def test_a_fork_has_the_settings_of_its_moment_and_outlives_its_parent(data):
    parent = wb.Run("mlp", data, **SGD).fit(steps=5)
    parent.set(lr=0.02)
    parent.fit(steps=25).set(lr=0.001)
    last = parent.checkpoints[-1]
    params = parent.fit().params
    early, late = parent.fork(at=1), parent.fork(last)
    assert (early.config["lr"], changes(early)) == (0.02, [(5, {"lr": 0.02})])
    parent.delete()
    assert not parent.dir.exists()
    assert_same_params(wb.Run.open(late.dir, data=data).fit().params, params)
    assert [info.config["lr"] for info in wb.list_runs()] == [0.02, 0.001]


def test_a_callback_gets_exactly_its_steps(data):
    run, heard = wb.Run("mlp", data, batch_size=2, epochs=2), []
    run.subscribe(lambda event: heard.append((event.kind, event.step, run.progress.step)), every=37)
    run.fit()
    assert heard == [("step", step, step) for step in range(37, 200, 37)]
    assert_identical(run, wb.Run("mlp", data, batch_size=2, epochs=2).fit())
    with pytest.raises(ValueError, match="steps=3 is the total"):
        run.fit(epochs=3, steps=3)


def test_early_stopping(capsys):
    x, y = blobs()
    misleading = wb.datasets.load((x, y), val=(x, (y + 1) % 3))
    run = wb.Run("mlp", misleading, epochs=30, patience=3).fit()
    lowest = min(run.history, key=lambda row: row["val_loss"])["epoch"]
    assert (run.state, len(run.history)) == ("stopped", lowest + 3)
    assert f"val_loss has not improved since epoch {lowest}" in capsys.readouterr().out
    run.set(patience=None)
    assert wb.Run.open(run.dir, data=misleading).fit().state == "finished"


@pytest.mark.parametrize("rate", [30, 1e20])
def test_recovery_goes_back_to_before_the_rate_was_raised(data, rate):
    run = wb.Run("mlp", data, **SGD | {"lr": 0.01, "checkpoint_seconds": 0}).fit(steps=15)
    run.set(lr=rate)
    run.start()
    run.wait()
    recovered = wb.Run.open(run.dir, data=data).recover()
    assert (recovered.progress.step, recovered.config["lr"]) == (15, 0.01)
    assert recovered.fit().history[-1]["val_accuracy"] > 0.9
    assert not recovered.is_diverging


def test_recovery_from_an_absurd_first_rate(data):
    run = wb.Run("mlp", data, **SGD | {"lr": 1e20})
    with pytest.raises(wb.RunError, match="diverged"):
        run.fit()
    assert wb.Run.open(run.dir).is_diverging
    assert [hint.kind for hint in run.hints()] == ["diverging"]
    recovered = run.recover()
    assert (recovered.progress.step, recovered.config["lr"], run.state) == (0, 0.01, "failed")
    assert recovered.fit().history[-1]["val_accuracy"] > 0.9
