"""The buttons and the difference between the form and the run on show."""

import gc
import os
import threading

import numpy as np
import pytest

import workbench as wb
import workbench_widgets as panels
from support.panels import Page
from support.runs import assert_identical, assert_same_params, blobs, wait_until
from workbench_widgets.core import monitor, pace


def use_the_found_rate(page):
    page.press("Find")
    (use,) = (label for label in page.buttons if label.startswith("Use "))
    page.press(use)
    return float(use.removeprefix("Use "))


@pytest.mark.parametrize("before", ["Find", "Load"])
def test_start_takes_the_forms_values_whatever_came_before(cell, data, before):
    page = cell(model="mlp", data=data)
    if before == "Find":
        page.press("Find")
        assert wb.list_runs() == []
    else:
        page.finish()
        page["Checkpoint"] = "Epoch 0"
        page.press("Load as new run")
    page.fill(epochs="2", batch_size="64")
    run = page.finish("Start" if before == "Find" else "Start new run")
    assert (run.config["batch_size"], len(run.history), run.progress.step) == (64, 2, 8)


@pytest.mark.long_after(1)
@pytest.mark.parametrize("rate", ["0.001", "1e20"])
def test_a_found_rate_goes_to_a_new_run_and_not_to_one_that_is_over(page, rate):
    page.fill(optimizer="sgd", learning_rate=rate)
    page.press("Start")
    (old := page.run).wait()
    found = use_the_found_rate(page)
    assert page.finish("Start new run").config["lr"] == found
    assert old.config["lr"] == float(rate)


def test_an_edit_is_marked_and_resume_applies_it(page):
    page.press("Step")
    page.fill(learning_rate="0.01")
    assert page.part("wb-edited").startswith("Learning rate")
    assert "Learning rate: 0.001 → 0.01" in page.part("wb-difference")
    assert "Resume" not in page.buttons
    assert page.finish("Apply and resume").curves.get("lr").y[-1] == 0.01


def test_an_edit_that_needs_a_new_run_says_so_and_a_late_click_is_dropped(page):
    page.press("Step")
    resume = page.token("Resume")
    page.fill(batch_size="64")
    page.act(resume)
    assert page.run.state == "paused"
    assert "“Batch size” needs a new run" in page.part("wb-difference")
    page.press("Undo")
    assert page["Batch size"] == "128"
    assert page.finish("Resume").name == "run-001"


def test_step_after_stop_is_one_more_step(page):
    page.press("Step", "Stop", "Step")
    assert (page.run.progress.step, len(wb.list_runs())) == (2, 1)
    page.press("Stop")
    assert page.finish("New run").name == "run-002"


def test_more_epochs_stretch_a_derived_schedule(page):
    page.unfold().fill(schedule="cosine")
    before = page.finish().params
    page.fill(epochs="4")
    run = page.finish("Apply and go on")
    assert (run.config["schedule"]["max_update"], page["Schedule length"]) == (8, "")
    assert not np.array_equal(run.params["w0"], before["w0"])
    page["Checkpoint"] = "Epoch 1"
    page.press("Load as new run")
    assert (page.run.config["schedule"]["max_update"], page["Schedule length"]) == (8, "")


def test_a_schedule_that_has_run_out_is_told_and_mended(cell, data):
    run = wb.Run("mlp", data, schedule="cosine", epochs=2).fit()
    page = cell(run.fit(epochs=4))
    assert page.part("wb-hint").startswith("Schedule ended.")
    page.finish("Train 2 more epochs")
    assert run.config["schedule"]["max_update"] == run.progress.steps == 12


@pytest.mark.long_after(1)
@pytest.mark.parametrize("rate", ["1", "10"])
def test_a_collapse_is_told_and_recovered_from_once(cell, rate):
    page = cell(model="mlp", epochs=2, lr=rate)
    assert page.finish().history[-1]["val_accuracy"] < 0.25
    assert page.part("wb-hint").startswith("Diverging.")
    page.press("Recover", times=2)
    page.run.wait()
    assert len(wb.list_runs()) == 2
    assert float(page["Learning rate"]) == page.run.config["lr"] < float(rate)


@pytest.mark.long
def test_lagging_statistics_are_recalibrated_and_the_score_shows_everywhere(cell):
    page = cell(model="convnet", batch_size=512, epochs=1)
    old = page.finish().history[-1]["val_accuracy"]
    assert page.part("wb-hint").startswith("Lagging statistics.")
    page.press("Recalibrate")
    new = page.run.history[-1]["val_accuracy"]
    assert new > old + 0.1
    assert page.charts[0][f"validation {new:.1%}"][1] == [pytest.approx(new)]
    assert "Lagging" not in page.text
    page.press("Runs")
    assert f"{new:.1%}" in page.rows[1]
    assert str(new) in page.download("Download CSV").read_text("utf-8-sig")


def test_a_run_that_still_improves_is_offered_more_epochs(cell):
    page = cell(model="mlp", epochs=4, lr=1e-4)
    page.finish()
    assert page.part("wb-hint").startswith("Still improving.")
    assert len(page.finish("Train 2 more epochs").history) == 6


def test_doubled_clicks_act_once(cell, data):
    page = cell(model="mlp", data=data, epochs=10**6)
    page.press("Start", "Pause", times=2)
    assert (page.run.state, len(wb.list_runs())) == ("paused", 1)
    page.press("Load as new run", times=2)
    assert len(wb.list_runs()) == 2


def test_a_click_for_one_run_does_not_reach_the_next(page):
    page.press("Step")
    step = page.token("Step")
    page.press("Load as new run")
    page.act(step)
    assert page.run.progress.step == 1


def test_loading_a_checkpoint_keeps_the_later_ones(page):
    parent = page.finish()
    page["Checkpoint"] = "Epoch 1"
    page.press("Load as new run")
    assert (page.run.state, page.run.history) == ("paused", parent.history[:1])
    assert len(parent.checkpoints) == 3
    assert [max(x) for x, _ in page.charts[0].values()] == [1, 1, 1]
    assert_identical(page.finish("Resume"), parent)


def test_a_click_right_after_picking_a_checkpoint_loads_that_one(page):
    parent = page.finish()
    load = page.token("Load as new run")
    page["Checkpoint"] = "Epoch 1"
    page.act(load)
    assert (page.run.name, page.run.history) == ("run-002", parent.history[:1])


@pytest.mark.long
def test_a_fresh_workbench_offers_interrupted_runs(cell, fashion):
    wb.Run("mlp", fashion, epochs=1).fit()
    cut_short = wb.Run("mlp", fashion, epochs=2, optimizer="sgd")
    cut_short.step()
    cut_short.save()
    assert "Continue" not in cell().buttons  # its writer is still there
    params = cut_short.params
    del cut_short
    gc.collect()
    page = cell()
    assert "run-002 (mlp on fashion-sample) is interrupted at epoch 0.01 of 2" in page.text
    assert_same_params(wb.Run.open("runs/run-002").params, params)
    expected = wb.Run("mlp", fashion, epochs=2, optimizer="sgd").fit()
    assert_identical(page.finish("Continue"), expected)
    assert page["Optimizer"] == "sgd"


def test_a_workbench_finds_a_run_whose_output_was_lost(data):
    (first := Page(panels.Workbench(data=data, epochs=1))).press("Step")
    assert Page(panels.Workbench()).finish("Continue") is first.run


def test_looking_at_another_writers_run_leaves_it_alone(cell, fashion):
    theirs, other = wb.Run("mlp", fashion), wb.Run("mlp", fashion)
    theirs.step()
    theirs.save()
    page = cell()
    page["Run"] = "run-001"
    assert "Watching, epoch 0.0 of 10" in page.text
    assert not {"Pause", "Resume", "Stop", "Step", "Save now"} & set(page.buttons)
    page["Run"] = "run-002"
    assert (page.run.dir, wb.list_runs()[0].state) == (other.dir, "paused")


def test_the_steer_panel_sends_only_what_was_edited(data):
    page = Page(panels.SteerPanel(run := wb.Run("mlp", data).fit(steps=1)))
    page.fill(weight_decay="0.5")
    run.set(lr=0.25)
    assert (page["Learning rate"], page["Weight decay"]) == ("0.25", "0.5")
    page.press("Apply to this run")
    assert [dict(event.values) for event in run.curves.changes] == [{"lr": 0.25}, {"wd": 0.5}]
    page.fill(frozen_layers="nothing", epochs="20")
    page.press("Apply to this run")
    assert "no layer or parameter 'nothing'" in page.error_beside("Frozen layers")
    assert (run.config["epochs"], page["Epochs"]) == (10, "20")


def test_the_control_panel_recovers_and_starts_what_it_is_given(data):
    run = wb.Run({"name": "custom", "layers": []}, (blobs()[0], np.arange(250) % 4), batch_size=10)
    page = Page(panels.ControlPanel(run.fit(steps=20), new_run=lambda: wb.Run("mlp", data, seed=7)))
    run.set(lr=50)
    run.fit(steps=60)
    page.settle()
    assert (page.finish("Recover").config["lr"], run.state) == (1e-3, "stopped")
    assert page.finish("Start new run").config["seed"] == 7


def test_fit_draws_without_the_writer(data):
    run = wb.Run("mlp", data, epochs=3)
    charts, saved = Page(panels.ChartPanel(run)), Page(panels.CheckpointPanel(run))
    wait_until(lambda: "workbench-panels" not in [t.name for t in threading.enumerate()])
    run.fit()
    assert "workbench-panels" not in [thread.name for thread in threading.enumerate()]
    *_, (_, losses) = charts.charts[1].values()
    assert losses == [row["val_loss"] for row in run.history]
    assert len(saved.parts("wb-dot")) == 4


def test_updates_slow_down_while_no_page_answers(data, monkeypatch):
    for module in monitor, pace:
        monkeypatch.setattr(module, "FASTEST_SECONDS", 0)
    monkeypatch.setattr(pace.Pace, "drawn", lambda *_: None)
    run = wb.Run("mlp", data, epochs=10_000)
    writer = panels.ChartPanel(run)._monitor
    run.start()
    wait_until(lambda: run.progress.step > 2)
    assert writer._is_due()
    writer.pace._seen_at -= 1000
    writer.redraw()
    assert not writer._is_due()
    run.stop()
    assert writer._is_due()


@pytest.mark.parametrize(
    ("in_page", "in_kernel", "cores", "seconds"),
    [(0, 0, 2, 0.2), (0.045, 0, 2, 1.5), (0.045, 0, 32, 0.2), (0, 0.01, 32, 0.5), (1, 0, 2, 3)],
)
def test_frames_slow_down_only_where_they_take_from_training(
    data, monkeypatch, in_page, in_kernel, cores, seconds
):
    monkeypatch.setattr(os, "cpu_count", lambda: cores)
    page = Page(panels.ChartPanel(run := wb.Run("mlp", data)))
    page.send(type="seen", cost=in_page)
    frames = page.panel._monitor.pace
    for _ in range(100):
        frames.drawn(in_kernel)
    frames._changed_at -= 60
    assert frames.frame_seconds() == pytest.approx(seconds)
    run.step()
    assert frames.frame_seconds() == 0.2


def test_the_remedy_for_overfitting_loads_the_epoch_that_the_hint_names(cell):
    generator = np.random.default_rng(0)
    x = generator.normal(size=(300, 30))
    y = x[:, 0] + generator.normal(size=300) > 0
    page = cell(model="mlp", data=(x, y), epochs=40, batch_size=32)
    epoch = min(page.finish().history, key=lambda row: row["val_loss"])["epoch"]
    assert f"Since epoch {epoch}," in page.part("wb-hint")
    page.press(f"Load epoch {epoch}")
    assert (page.run.name, page.run.progress.epoch) == ("run-002", epoch)


@pytest.mark.long
@pytest.mark.parametrize(
    ("share", "remedy"), [(0.1, "Start anew, with balanced classes"), (0.5, "Find a learning rate")]
)
def test_one_class_is_balanced_only_if_the_classes_are_uneven(cell, share, remedy):
    page = cell(data=(np.ones((2000, 3)), np.arange(2000) < 2000 * share))
    page.finish()
    assert page.part("wb-hint").startswith("One class.")
    page.press(remedy)
    assert page.run.config["class_weights"] == ("balanced" if share < 0.5 else None)


def test_a_run_that_halted_before_its_last_validation_can_go_on(cell, data):
    run = wb.Run("mlp", data, epochs=1)
    run.subscribe(lambda _: run.pause(), every=2)
    assert (run.fit().progress.epoch, run.history) == (1, [])
    assert len(cell(run).finish("Resume").history) == 1
