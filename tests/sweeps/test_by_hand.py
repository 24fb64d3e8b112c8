"""The leaderboard, when a trial's run is worked on outside its sweep."""

import json
import shutil
from pathlib import Path

import pytest

import workbench as wb
from support.runs import wait_until
from support.sweeps import outcomes
from workbench.sweeps.search import Search

RATES = {"lr": [1e-4, 1e-3, 1e-2]}


def new_sweep(data, model="mlp", **arguments):
    return wb.Sweep(model, data, RATES, **{"search": "grid", "epochs": 3} | arguments)


def states(sweep):
    """They are the same after a restart."""
    assert outcomes(wb.Sweep.open(sweep.dir)) == outcomes(sweep)
    return [trial.state for trial in sweep.trials]


def fit_with(sweep, report):
    """`report` stands in for the pruner, after each epoch."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Search, "report", lambda _, record: report(record))
        return sweep.fit(progress=False)


def halt(sweep):
    return fit_with(sweep, lambda _: sweep.stop(wait=False))


@pytest.fixture
def halted(data):
    sweep = halt(new_sweep(data))
    assert states(sweep) == ["stopped"]
    return sweep


def test_a_trial_that_is_resumed_by_hand_finishes(halted, data):
    assert len(halted.curves(0).get("val_accuracy").y) == 1
    run = halted.trials[0].open().fit(progress=False)
    assert states(halted) == ["finished"]
    assert list(halted.best.scores) == [row["val_accuracy"] for row in run.history]
    assert list(halted.curves(0).get("val_accuracy").y) == list(halted.best.scores)
    assert outcomes(halted.fit(progress=False)) == outcomes(new_sweep(data).fit(progress=False))


def test_a_pruned_trial_that_is_resumed_by_hand_can_be_the_best(data):
    sweep = fit_with(new_sweep(data), lambda _: True)
    assert (states(sweep), sweep.best) == (["pruned"] * 3, None)
    run = sweep.trials[1].open()
    run.step()
    assert (states(sweep), sweep.state) == (["pruned"] * 3, "finished")
    run.fit(progress=False)
    assert (states(sweep), sweep.best.number) == (["pruned", "finished", "pruned"], 1)


def test_a_paused_trial_is_passed_over_until_it_is_free(halted, data, capsys):
    run = halted.trials[0].open()
    run.step()
    assert halted.fit().state == "stopped"
    assert states(halted) == ["stopped", "finished", "finished"]
    assert "trial 0: It is paused outside the sweep" in capsys.readouterr().out
    run.stop()
    assert halted.trials[0].message == ""
    assert outcomes(halted.fit(progress=False)) == outcomes(new_sweep(data).fit(progress=False))


def test_a_trial_that_trains_by_hand_is_running(data):
    sweep = halt(new_sweep(data, epochs=100_000, trials=1))
    run = sweep.trials[0].open()
    run.start()
    wait_until(lambda: len(sweep.trials[0].scores) > 2)
    assert (sweep.fit(progress=False).state, sweep.trials[0].state) == ("stopped", "running")
    run.stop()
    assert (states(sweep), len(sweep.trials[0].scores)) == (["stopped"], len(run.history))


@pytest.mark.parametrize("change", [{"lr": 0.05}, {"epochs": 4}])
def test_a_changed_trial_is_left_alone_and_is_never_the_best(halted, change):
    run = halted.trials[0].open()
    run.set(**change)
    assert states(halted.fit(progress=False)) == ["changed", "finished", "finished"]
    assert (halted.state, len(halted.trials[0].scores)) == ("finished", 1)
    run.fit(progress=False)
    trial = halted.trials[0]
    assert (trial.state, trial.score) == ("changed", run.history[-1]["val_accuracy"])
    assert next(iter(change)) in trial.message
    assert halted.best.number != 0 == halted.table().index[-1]


def test_only_what_bears_on_the_score_is_a_change(data):
    model = {"name": "custom", "layers": ["dense 8", "batchnorm", "relu"]}
    sweep = new_sweep(data, model).fit(progress=False)
    best = sweep.best
    run = best.open()
    run.rename("winner")
    run.save()
    run.fork(lr=0.5)
    run.set(epochs=5)
    assert sweep.best.number != best.number
    run.set(epochs=3, device="cpu(1)")
    assert sweep.best == best
    run.recalibrate_batchnorm()
    assert states(sweep)[best.number] == "changed"


def test_a_deleted_trial_is_not_the_best_nor_is_a_run_in_its_place(data):
    sweep = new_sweep(data).fit(progress=False)
    best = sweep.best
    assert len(sweep.curves(best.number).get("val_accuracy").y) == 3
    shutil.copytree(best.dir, "copy")
    best.open().delete()
    assert states(sweep)[best.number] == "deleted"
    assert sweep.best.number != best.number == sweep.table().index[-1]
    other = wb.Run("mlp", data, epochs=1, dir=best.dir).fit(progress=False)
    assert states(sweep)[best.number] == "deleted"
    assert len(sweep.curves(best.number).get("val_accuracy").y) == 0
    with pytest.raises(wb.RunError, match="was deleted"):
        best.open()
    other.delete()
    Path("copy").rename(best.dir)
    assert sweep.best == best


def test_a_deleted_trial_is_not_trained_again(halted):
    halted.trials[0].open().delete()
    assert states(halted.fit(progress=False)) == ["deleted", "finished", "finished"]
    assert (halted.state, halted.trials[0].dir.exists()) == ("finished", False)


def test_a_trial_may_be_deleted_while_it_trains(data):
    sweep = new_sweep(data)
    fit_with(sweep, lambda _: shutil.rmtree(sweep.dir / "trial-000", ignore_errors=True))
    assert states(sweep) == ["deleted", "finished", "finished"]


def test_the_first_releases_records_are_followed_too(data):
    sweep = new_sweep(data).fit(progress=False)
    document = json.loads((path := sweep.dir / "sweep.json").read_bytes())
    for trial in document["trials"]:
        del trial["_run_id"], trial["_log_size"]
    path.write_text(json.dumps(document), encoding="utf-8")
    old = wb.Sweep.open(sweep.dir)
    assert outcomes(old) == outcomes(sweep)
    old.trials[0].open().delete()
    old.trials[1].open().set(lr=0.5)
    assert states(old) == ["deleted", "changed", "finished"]
