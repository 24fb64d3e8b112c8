import gc

import pytest

import workbench as wb
from support.panels import Page
from support.runs import wait_until
from support.sweeps import cluster
from workbench_widgets import SweepPanel


def start(page, rates="0.001, 0.01"):
    page.fill(learning_rate_to_try=rates, batch_size_to_try="", search="every", trials="")
    page.fill(drop_poor_trials_early=False)
    page.press("Start sweep", times=2)


def wait_for(page, words):
    wait_until(lambda: words in page.text or page.errors)
    assert not page.errors


def test_typed_values_become_the_space_and_a_click_opens_a_trial(data):
    page = Page(
        SweepPanel(settings={"model": "mlp", "data": data, "epochs": 2, "optimizer": "sgd"})
    )
    page.fill(also_vary="Hidden layers", hidden_layers_to_try="8, 6 4")
    start(page, ".01, 1e30")
    wait_for(page, "Finished, 4 of 4")
    sweep = page.panel.sweep
    assert sweep.space == {"lr": [0.01, 1e30], "model.hidden": [8, [6, 4]]}
    assert page.text.count("diverged") == 2
    curves, settings = page.charts
    assert curves[f"trial {sweep.best.number}"][1] == list(sweep.best.scores)
    assert sorted(len(y) for _, y in settings.values()) == [2, 2, 3, 3]
    page.press("Trial 1")
    assert page.run.dir == sweep.trials[1].dir


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"learning_rate_to_try": "", "batch_size_to_try": " "}, "at least one setting"),
        ({"learning_rate_to_try": "a to b"}, "between two numbers"),
        ({"learning_rate_to_try": "fast"}, "“Learning rate” must be a finite number"),
        ({"batch_size_to_try": "8.5 to 20"}, "whole number"),
        ({"trials": "many"}, "“Trials” must be a whole number"),
    ],
)
def test_a_slip_gets_a_message(data, typed, message):
    page = Page(SweepPanel(settings={"model": "mlp", "data": data}))
    page.fill(**typed)
    page.press("Start sweep")
    assert message in page.errors
    assert page.panel.sweep is None


def test_it_follows_a_given_sweep_whose_text_stays_text(data):
    @wb.zoo.register
    def labelled(classes, /, label: str = ""):
        return wb.sym.FullyConnected(wb.sym.var("data"), num_hidden=classes)

    sweep = wb.Sweep("labelled", data, {"model.label": ["<i>"]}, trials=1, epochs=1)
    page = Page(SweepPanel(sweep))
    assert "Go on" in page.buttons
    sweep.fit(progress=False)
    wait_for(page, "Finished")
    assert page.rows[1][-1] == "<i>"
    assert "<i>" not in str([e.attributes.get("figure") for e in page.root.all()])


def test_closing_it_stops_its_sweep(data):
    page = Page(SweepPanel(settings={"model": "mlp", "data": data, "epochs": 100_000}))
    start(page)
    page.panel.close()
    assert page.panel.sweep.wait(60)
    assert page.panel.sweep.state in ("ready", "stopped")


@pytest.mark.long
def test_a_sweep_outlasts_its_cell_and_goes_on_after_a_restart(cell, data):
    lesson = {"model": "mlp", "data": data, "epochs": 400, "checkpoint_bytes": 0}
    (page := cell(**lesson)).press("Sweep")
    start(page)
    page = cell(data="moons")
    assert "Running, 0 of 2" in page.text
    wait_for(page, f"share: data {data.name}, model mlp")
    page.press("Halt")
    wait_for(page, "Stopped")
    page.panel.close()
    gc.collect()
    (page := cell(**lesson)).press("Runs", "sweep-001")
    assert page["Learning rate to try"] == "0.001, 0.01"
    page.press("Go on")
    wait_for(page, "Finished, 2 of 2")


@pytest.mark.long
def test_a_trial_opens_among_the_other_runs_and_forks_beside_them(page):
    page.finish()
    page.press("Sweep")
    start(page)
    wait_for(page, "Finished, 2 of 2")
    page.press("Trial 1", "Curves", "Load as new run", "Runs")
    rate = wb.Sweep.open("runs/sweep-001").trials[1].settings["lr"]
    assert (page["Learning rate"], page.run.dir.parent.name) == (str(rate), "runs")
    names = [cells[0].removesuffix(" ✎ ×") for cells in page.rows[1:]]
    assert names == ["run-001", "sweep-001", "trial-000", "trial-001", "↳ run-002"]


@pytest.mark.long
def test_the_leaderboard_follows_what_is_done_to_its_trials(page):
    page.press("Sweep")
    start(page, "0.0001, 0.001, 0.01")
    wait_for(page, "Finished, 3 of 3")
    best, second, third = (cells[0] for cells in page.rows[1:])
    page.press("Runs", f"Delete trial-00{best[-1]}", "Delete", "Sweep", second)
    page.fill(epochs="3")
    page.finish("Apply and go on")
    states = {cells[0]: cells[1] for cells in page.rows[1:]}
    assert states == {best: "deleted", second: "changed", third: "finished"}
    page.press("Open best")
    assert page.run.name == f"trial-00{third[-1]}"


@pytest.mark.long
def test_trials_train_on_a_dask_cluster(data, tmp_path):
    with cluster(tmp_path) as client:
        page = Page(SweepPanel(settings={"model": "mlp", "data": data, "epochs": 2}, client=client))
        start(page)
        wait_for(page, "Finished, 2 of 2")
    assert all(trial.worker for trial in page.panel.sweep.trials)
    page.press("Open best")
    assert page.rows[1][2] == f"{page.run.history[-1]['val_accuracy']:.1%}"
