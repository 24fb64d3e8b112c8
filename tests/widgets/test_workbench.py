import gc
import json
import os
import shutil
import threading

import numpy as np
import pytest

import workbench as wb
import workbench_widgets as panels
from support.mirror import mnist_mirror
from support.panels import checkpoint_list, control, errors, figures, fill, markup, press, words
from support.runs import assert_identical, assert_same_params, blobs, wait_until, write_idx_folder
from workbench_widgets import Workbench, monitor, pace


@pytest.fixture
def bench():
    bench = Workbench()
    fill(bench, network="mlp", epochs="2")
    yield bench
    if bench.run:
        bench.run.stop()
    bench.close()


def finish(bench, button="Start"):
    press(bench, button)
    assert not errors(bench)
    wait_until(lambda: "Finished" in words(bench) and bench._monitor._writer is None)
    return bench.run


def test_the_defaults_are_those_of_a_bare_run(fashion):
    bench = Workbench()
    assert "Total 431,080" in words(bench)
    assert "Ankle boot 1,000 200" in words(bench)
    press(bench, "Step")
    assert bench.run.config == wb.Run("lenet", fashion).config
    assert (bench.run.state, bench.run.progress.step) == ("paused", 1)


def test_the_forms_reach_the_run(bench):
    fill(bench, hidden="32", optimizer="sgd", initializer="normal", schedule="factor")
    fill(bench, learning_rate="5e-2", momentum="0.5", sigma="0.1", step="40", factor="0.5")
    fill(bench, iterator="MNISTIter", shuffle=False, validation="0.1", batch_size="50", seed="4")
    expected = wb.Run(
        {"name": "mlp", "hidden": [32]},
        wb.datasets.load("fashion-sample", val=0.1),
        optimizer=wb.optimizer.SGD(0.5, learning_rate=0.05),
        initializer=wb.init.Normal(0.1),
        schedule=wb.lr_scheduler.FactorScheduler(40, 0.5),
        loader={"name": "MNISTIter", "shuffle": False},
        batch_size=50,
        seed=4,
        epochs=2,
    )
    assert_identical(finish(bench), expected.fit())


@pytest.mark.parametrize("name", wb.catalog("recipe"))
def test_a_recipe_fills_in_every_form(name):
    side = {"alexnet": 67, "googlenet": 256, "inception-bn": 224}.get(name, 16)
    photos = wb.datasets.load((np.zeros((2, 3, side, side), np.uint8), [0, 1]), val=0)
    bench = Workbench(wb.Run("logistic", photos))
    bench._monitor.show(None)
    fill(bench, recipe=name)
    press(bench, "Step")
    expected = wb.Run.from_recipe(name, None if name == "logistic" else photos)
    assert (bench.run.config, bench.run.data.name) == (expected.config, expected.data.name)
    assert bench.run.progress.step == 1
    bench.run.stop()
    shutil.rmtree("runs")


def test_a_recipe_gives_back_the_source_that_it_replaced(bench):
    fill(bench, recipe="logistic")
    assert control(bench, "source").value == "positive-sum"
    fill(bench, recipe="alexnet")
    assert control(bench, "source").value == "fashion-sample"
    assert "The smallest input that fits is 1×67×67, not 1×28×28" in errors(bench)


def test_a_new_optimizer_appears_with_its_settings():
    @wb.optimizer.register
    class Shrink(wb.optimizer.Optimizer):
        def __init__(self, keep=1, limits=(-1.5, 1.5), **kwargs):
            super().__init__(**kwargs)
            self.keep = keep

        def update(self, index, weight, grad, state):
            weight *= self.keep

    bench = Workbench()
    fill(bench, optimizer="shrink", keep="0.5")
    press(bench, "Step")
    before = bench.run.params["fc1_w"]
    press(bench, "Step")
    assert (bench.run.params["fc1_w"] == before / 2).all()
    assert bench.run.config["optimizer_params"] == {"keep": 0.5, "limits": [-1.5, 1.5]}


def test_start_after_stop_begins_a_new_run(bench):
    fill(bench, epochs="10000")
    press(bench, "Step", "Resume", "Pause")
    fill(bench, epochs="1")
    first = bench.run
    assert control(bench, "Start").disabled
    press(bench, "Stop")
    assert (finish(bench).dir.name, first.state) == ("run-002", "stopped")
    fill(bench, Run=first.dir)
    assert (bench.run.dir, bench.run.progress.step) == (first.dir, first.progress.step)


@pytest.mark.parametrize(
    ("wrong", "right", "message"),
    [
        ({"learning_rate": "0,01"}, {"learning_rate": "0.01"}, "finite number such as 0.01"),
        ({"batch_size": "0"}, {"batch_size": "100"}, "batch_size must be at least 1"),
        ({"hidden": "big"}, {"hidden": "20, 20"}, "hidden must be whole numbers"),
        ({"schedule": "factor"}, {"step": "10"}, "step must be a whole number"),
        ({"validation": "20"}, {"validation": ""}, "val must be at least 0 and below 1"),
        ({"network": "lenet", "flat": True}, {"network": "mlp"}, "conv1: it needs images"),
        ({"source": "your file or folder"}, {"source": "fashion-sample"}, "type a path"),
        ({"source": "mnist"}, {"source": "fashion-sample"}, "Could not download"),
    ],
)
def test_errors_appear_in_words_and_leave_it_usable(bench, wrong, right, message):
    fill(bench, **wrong)
    press(bench, "Start")
    assert message in errors(bench)
    assert bench.run is None
    fill(bench, **right)
    assert finish(bench).state == "finished"


def test_divergence_is_shown(bench):
    fill(bench, optimizer="sgd", learning_rate="1e20")
    press(bench, "Start")
    wait_until(lambda: "Try a lower learning rate" in errors(bench))
    json.dumps(figures(bench), allow_nan=False)
    fill(bench, learning_rate="0.1")
    assert finish(bench).dir.name == "run-002"


def test_folders_and_downloads(bench, tmp_path, monkeypatch):
    fill(bench, source="your file or folder", path=f' "{write_idx_folder(tmp_path / "idx")}" ')
    assert "Total 1×16×16 200 50" in words(bench)
    assert "Input 1×16×16" in words(bench)
    with mnist_mirror(tmp_path, monkeypatch):
        fill(bench, source="mnist")
    assert finish(bench).data.name == "mnist"


def test_loading_a_checkpoint_keeps_the_later_ones(bench):
    parent = finish(bench)
    assert "best" in checkpoint_list(bench).label
    checkpoint_list(bench).index = 1
    press(bench, "Load")
    assert (bench.run.state, bench.run.history, len(parent.checkpoints)) == (
        "paused",
        parent.history[:1],
        3,
    )
    assert figures(bench)[0]["data"][2]["x"] == [1]
    assert max(figures(bench)[0]["data"][0]["x"]) == 1
    assert_identical(finish(bench, "Resume"), parent)


def test_a_fresh_workbench_offers_interrupted_runs(fashion):
    wb.Run("mlp", fashion, epochs=1).fit()
    cut_short = wb.Run("mlp", fashion, epochs=2, optimizer="sgd")
    cut_short.step()
    cut_short.save()
    with pytest.raises(ValueError, match="not enough values"):
        control(Workbench(), "Unfinished")  # its writer is still there
    params = cut_short.params
    del cut_short
    gc.collect()
    bench = Workbench()
    assert [label for label, _ in control(bench, "Unfinished").options] == [
        "run-002: mlp, fashion-sample, interrupted at epoch 0.0 of 2"
    ]
    assert_same_params(wb.Run.open("runs/run-002").params, params)
    assert_identical(
        finish(bench, "Continue"), wb.Run("mlp", fashion, epochs=2, optimizer="sgd").fit()
    )
    assert control(bench, "optimizer").value == "sgd"


def test_a_fresh_workbench_finds_a_run_whose_output_was_lost(bench):
    press(bench, "Step")
    assert finish(Workbench(), "Continue") is bench.run


def test_looking_at_another_writers_run_leaves_it_alone(fashion):
    theirs, other = wb.Run("mlp", fashion), wb.Run("mlp", fashion)
    theirs.step()
    theirs.save()
    bench = Workbench()
    fill(bench, Run=theirs.dir)
    assert "Watching epoch 0.0 of 10 another writer has this run" in words(bench)
    assert control(bench, "Pause").disabled
    fill(bench, Run=other.dir)
    assert (bench.run.dir, wb.list_runs()[0].state) == (other.dir, "paused")


def test_a_given_run_is_shown_and_its_names_stay_text():
    hostile = "<img src=x onerror=alert(1)>"
    x, y = blobs()
    net = wb.sym.FullyConnected(wb.sym.var("x"), num_hidden=3, name=hostile)
    run = wb.Run(net, (x, [f"{hostile}{label}" for label in y]), epochs=1)
    bench = Workbench(run)
    assert finish(bench) is run
    assert words(bench).count(hostile) == 4
    assert hostile not in markup(bench)
    press(bench, "Start")
    bench.run.wait()
    assert bench.run is not run
    assert_identical(bench.run, run)


def test_each_panel_works_alone_and_fit_draws_without_a_thread(data):
    chosen = panels.ModelPanel().settings | panels.DataPanel().settings
    assert wb.Run(**chosen | panels.HyperparameterPanel().settings).state == "ready"
    run = wb.Run("mlp", data, epochs=3)
    charts, buttons, saved = (
        panels.ChartPanel(run),
        panels.ControlPanel(run),
        panels.CheckpointPanel(run),
    )
    wait_until(lambda: "workbench-panels" not in [t.name for t in threading.enumerate()])
    run.fit()
    assert "workbench-panels" not in [thread.name for thread in threading.enumerate()]
    assert figures(charts)[1]["data"][2]["y"] == [row["val_loss"] for row in run.history]
    assert "Finished epoch 3.0 of 3" in words(buttons)
    assert len(checkpoint_list(saved).options) == 4


def test_updates_slow_down_while_no_page_answers(data, monkeypatch):
    for module in monitor, pace:
        monkeypatch.setattr(module, "FASTEST_SECONDS", 0)
    run = wb.Run("mlp", data, epochs=10_000)
    charts = panels.ChartPanel(run)
    run.start()
    assert charts._monitor._is_due()
    charts._monitor.pace._seen_at -= 1000
    charts._monitor.redraw()
    assert not charts._monitor._is_due()
    run.stop()
    assert charts._monitor._is_due()


@pytest.mark.parametrize(
    ("cost", "cores", "seconds"), [(0, 2, 0.2), (0.045, 2, 1.5), (0.045, 32, 0.2), (1, 2, 3)]
)
def test_frames_slow_down_only_for_a_browser_that_takes_scarce_cores(
    data, monkeypatch, cost, cores, seconds
):
    monkeypatch.setattr(os, "cpu_count", lambda: cores)
    charts = panels.ChartPanel(run := wb.Run("mlp", data))
    charts._bridge._handle_custom_msg({"type": "seen", "cost": cost}, [])
    frames = charts._monitor.pace
    frames._changed_at -= 60
    assert frames.frame_seconds() == pytest.approx(seconds)
    run.step()
    assert frames.frame_seconds() == 0.2
