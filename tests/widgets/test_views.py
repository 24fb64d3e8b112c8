"""The views behind the tabs, without a browser."""

import shutil
import threading

import numpy as np
import pandas
import pytest

import workbench as wb
import workbench_widgets as panels
from support.panels import (
    click,
    control,
    errors,
    figures,
    fill,
    markup,
    open_tab,
    press,
    settled,
    words,
)
from support.runs import blobs, wait_until
from workbench_widgets import Workbench
from workbench_widgets.exports import download_of

TABS = "Steer", "Compare", "Mistakes", "Predict", "Inside", "Code", "Curves"
HOSTILE = "<img src=x onerror=alert(1)>"


def own_threads():
    names = (thread.name for thread in threading.enumerate())
    return [name for name in names if name in ("workbench-panels", "workbench-inspector")]


def tour(bench):
    """The markup of every view, none of which shows an error."""
    seen = ""
    for title in TABS:
        panel = open_tab(bench, title)
        for view in control(panel, "show").options if title == "Inside" else [None]:
            if view:
                fill(panel, show=view[1])
            assert not errors(settled(panel)), (title, view)
            seen += markup(panel)
    return seen


class Eager(wb.gluon.Block):
    def __init__(self):
        super().__init__()
        self.hidden, self.out = wb.gluon.nn.Dense(5), wb.gluon.nn.Dense(3)

    def forward(self, x):
        return self.out(self.hidden(x).relu())


def plane():
    return np.random.default_rng(0).normal(size=(300, 2))


CASES = {
    "no run": lambda: None,
    "untraced block": lambda: wb.Run(Eager(), blobs()),
    "one score for two classes": lambda: wb.Run.from_recipe("logistic"),
    "many classes": lambda: wb.Run("mlp", (plane(), np.arange(300) % 50)),
    "regression in the plane": lambda: wb.Run("mlp", (plane(), plane()[:, 0])),
    "several targets": lambda: wb.Run("mlp", (blobs(300)[0], plane())),
    "colour, no validation": lambda: wb.Run(
        "convnet", wb.datasets.load((blobs()[0][:, None].repeat(3, 1), blobs()[1]), val=0)
    ),
    "flat pixels": lambda: wb.Run.from_recipe("mlp", blobs()),
}


@pytest.mark.parametrize("case", CASES)
def test_every_view_takes_every_kind_of_run(case):
    run = CASES[case]()
    bench = Workbench(run)
    before = tour(bench)
    if run is None:
        assert before.count("Start a run") >= 4
    else:
        run.fit(epochs=1)
        assert "At epoch 0.0" in before
        assert "At epoch 1.0" in tour(bench)


def test_users_text_stays_text_in_every_view():
    x, y = plane(), [f"{HOSTILE}{i % 2}" for i in range(300)]
    table = pandas.DataFrame({HOSTILE: x[:, 0], "b": x[:, 1], "y": y})
    net = wb.sym.relu(wb.sym.FullyConnected(wb.sym.var("x"), num_hidden=2, name=HOSTILE))
    run = wb.Run(wb.sym.FullyConnected(net, num_hidden=2), table, epochs=1)
    run.set(frozen=HOSTILE)
    run.fit().rename(HOSTILE)
    bench = Workbench(run)
    predict = open_tab(bench, "Predict")
    fill(predict, b="1")
    press(predict, "Predict")
    assert f"Answer: {HOSTILE}" in words(predict)
    assert f"Missing cells in '{HOSTILE}'" in words(predict)
    assert "<img src=x" not in tour(bench)
    inside = open_tab(bench, "Inside")
    fill(inside, show="boundary")
    for panel in (settled(inside), open_tab(bench, "Compare"), open_tab(bench, "Steer")):
        assert "&lt;img" in str(figures(panel))
        assert "<img" not in str(figures(panel))


def test_hidden_views_cost_nothing(data, monkeypatch):
    bench, calls = Workbench(run := wb.Run("mlp", data, epochs=3)), []
    tour(bench)
    for name in ("inspect", "hints", "layer_history", "to_code", "find_lr"):
        monkeypatch.setattr(run, name, lambda name=name: calls.append(name))
    monkeypatch.setattr(wb.Comparison, "refresh", calls.append)
    run.start()
    wait_until(lambda: "Finished" in words(bench) and not own_threads())
    assert calls == []
    open_tab(bench, "Mistakes")
    assert calls == ["inspect"]


def test_steering_sends_only_what_was_edited_and_keeps_what_is_typed(data):
    steer = panels.SteerPanel(run := wb.Run("mlp", data).fit(steps=1))
    assert control(steer, "momentum").disabled
    fill(steer, wd="0.5")
    run.set(lr=0.25)
    assert (control(steer, "lr").value, control(steer, "wd").value) == ("0.25", "0.5")
    press(steer, "Apply", "lr × 2")
    assert [dict(e.values) for e in run.curves.changes] == [{"lr": 0.25}, {"wd": 0.5}, {"lr": 0.5}]
    fill(steer, frozen="nothing", epochs="20")
    press(steer, "Apply")
    assert "no layer or parameter 'nothing'" in errors(steer)
    assert (run.config["epochs"], control(steer, "epochs").value) == (10, "20")


def test_a_finite_divergence_offers_recovery_while_it_runs(data):
    run = wb.Run({"name": "custom", "layers": []}, (blobs()[0], np.arange(250) % 4), batch_size=10)
    buttons = panels.ControlPanel(run.fit(steps=20))
    run.set(lr=50)
    run.fit(steps=60)
    assert "training diverges" in errors(buttons)
    press(buttons, "Recover")
    assert buttons.run.wait(60)
    assert (run.state, buttons.run.state, buttons.run.config["lr"]) == ("stopped", "finished", 1e-3)


@pytest.mark.parametrize(
    ("typed", "message"),
    [("1, two", "Type numbers with commas"), ("1 2 3", "shape (2,)"), ("nan, 1", "NaN")],
)
def test_a_bad_typed_row_is_explained(typed, message):
    predict = panels.PredictPanel(wb.Run("mlp", "moons"))
    fill(predict, numbers=typed)
    press(predict, "Predict")
    assert message in errors(predict)
    fill(predict, numbers="[1; -2e-1]")
    press(predict, "Predict")
    assert "Answer: " in words(predict)


def test_comparing_alone_sorts_hides_and_asks_before_deleting(data):
    for rate, frozen in ((0.01, []), (0.1, ["fc0"]), (0.001, [])):
        wb.Run("mlp", data, lr=rate, frozen=frozen, epochs=1, dir=f"mine/at {rate}").fit()
    compare = panels.ComparePanel(folder="mine")

    def order():
        return [float(part.split()[0]) for part in words(compare).split(" at ")[1:]]

    click(compare, "sort:lr")
    assert order() == [0.001, 0.01, 0.1]
    click(compare, "sort:lr")
    assert order() == [0.1, 0.01, 0.001]
    click(compare, "sort:frozen")
    click(compare, "draw:at 0.01")
    assert [trace["name"] for trace in figures(compare)[0]["data"]] == ["at 0.1", "at 0.001"]
    click(compare, "choose:at 0.1")
    press(compare, "Delete")
    click(compare, "choose:at 0.01")
    press(compare, "Delete")
    assert len(wb.list_runs("mine")) == 3
    press(compare, "Really delete")
    assert order() == [0.1, 0.001]


def test_panels_tell_a_run_from_the_one_that_took_its_folder(data):
    old = wb.Run("mlp", data, epochs=1, dir="mine/run").fit()
    compare, checkpoint = panels.ComparePanel(old), old.checkpoints[-1]
    click(compare, "choose:run")
    press(compare, "Delete")
    shutil.rmtree(old.dir)
    wb.Run("mlp", data, epochs=1, seed=1, dir=old.dir).fit()
    press(compare, "Really delete")
    assert "Another run has taken the place of run" in errors(compare)
    with pytest.raises(ValueError, match="no longer has this checkpoint"):
        download_of(old, checkpoint, "checkpoint")
    click(compare, "choose:run")
    press(compare, "Show")
    assert compare.run.config["seed"] == 1


def test_a_built_network_comes_back_into_the_builder(data):
    layers = ["conv 4 5", "tanh"]
    bench = Workbench(run := wb.Run({"name": "custom", "layers": layers}, data, epochs=1).fit())
    assert control(bench, "layer 1 settings").value == "4 5"
    fill(bench, layer_1_settings="4 five")
    assert "Layer 1, 'conv 4 five'" in errors(bench)
    fill(bench, layer_1_settings="4, 5")
    press(bench, "Step")
    assert bench.run.config == run.config


def test_outside_a_notebook_a_new_workbench_takes_the_running_run(data):
    benches = [Workbench(run := wb.Run("mlp", data, epochs=10**6, batch_size=1))]
    press(benches[0], "Start")
    benches += [Workbench() for _ in range(3)]
    assert [bench.run for bench in benches] == [None, None, None, run]
    assert run.state == "running"
    benches[-1].close()
    assert run.state == "stopped"
    wait_until(lambda: not own_threads())
