"""A loop of the user's own in the panels."""

import base64
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import workbench as wb
import workbench_widgets as panels
from support.loops import KINDS, Gluon, in_background
from support.panels import Page
from support.runs import wait_until
from workbench_widgets.core import panel


def titles(page):
    return [e.label.removeprefix("Chart: ") for e in page.root.all() if "figure" in e.attributes]


def pictures(page):
    sources = (e.attributes["src"] for e in page.root.all() if e.tag == "img")
    return [base64.b64decode(source.partition(",")[2]) for source in sources]


@pytest.mark.parametrize("kind", KINDS)
def test_a_running_loop_is_steered(cell, kind):
    watch = (loop := kind()).watched()
    page = cell(watch)
    assert (page.run, page.tabs) == (watch, ["Curves", "Runs"])
    assert page.fields == ["Learning rate", "Run", "Checkpoint"]
    assert page.part("wb-state") == "Waiting for the loop"
    with in_background(loop, watch) as thread:
        wait_until(lambda: watch.history)
        page.settle()
        page.press("Pause", times=2)
        step, values = watch.progress.step, loop.values()
        assert page.part("wb-state") == f"Paused, step {step:,}"
        page["Learning rate"] = "2e-3"
        assert (loop.rate(), page["Learning rate"]) == (0.002, "0.002")
        page.press("Save now", "Step")
        wait_until(lambda: page.part("wb-state") == f"Paused, step {step + 1:,}")
        assert loop.values() != values
        assert titles(page) == ["Loss", "Learning rate"]
        page["Checkpoint"] = f"Step {step:,} (saved)"
        page.press("Load")
        assert (loop.values(), page.errors) == (values, "")
        page.press("Resume")
        wait_until(lambda: watch.progress.step > step + 5)
        page.press("Stop")
        thread.join()
    assert page.part("wb-state") == f"Stopped, step {watch.progress.step:,}"
    assert not {"Pause", "Resume", "Step", "Stop"} & set(page.buttons)


def test_whatever_is_logged_is_drawn_as_text(cell):
    page = cell(watch := wb.watch())
    watch.step(loss=2, accuracy=50, samples=np.eye(4), **{"<b>": 1})
    watch.epoch(val_loss=3, fid=7)
    page.settle()
    assert titles(page) == ["Loss", "Accuracy", "<b>", "Fid"]
    assert page.charts[0] == {"training 2": [[1], [2]], "validation 3": [[1], [3]]}
    assert list(page.charts[1]) == ["training 50"]
    assert pictures(page) == [watch.pictures["samples"].png]
    assert "Learning rate" not in page.fields

    watch.epoch(a=1, b=2, c=3, samples=1 - np.eye(4))
    page.settle()
    page["Chart"] = "C"
    assert titles(page) == ["Loss", "Accuracy", "<b>", "Fid", "A", "C"]
    assert pictures(page) == [watch.pictures["samples"].png]


def test_a_loop_with_only_epochs_is_drawn_by_them():
    page = Page(panels.ChartPanel(watch := wb.watch()))
    watch.epoch(val_loss=3)
    watch.epoch(val_loss=2)
    page.settle()
    assert page.charts == [{"validation 2": [[1, 2], [3, 2]]}]


def test_trouble_is_shown(cell):
    page = cell(watch := Gluon().watched())
    for text, cause in (("fast", "must be a number"), ("-1", "at least 0")):
        page["Learning rate"] = text
        assert (cause in page.errors, page["Learning rate"]) == (True, "0.01")
    with wb.cautions():
        watch.step(loss=np.nan)
    page.settle()
    assert "train_loss has become NaN" in page.errors


@pytest.mark.parametrize(
    ("error", "state"),
    [(None, "Stopped"), (KeyboardInterrupt(), "Stopped"), (KeyError(), "Failed")],
)
def test_the_end_of_its_cell_ends_an_unfinished_loop(cell, error, state):
    page = cell(watch := (loop := Gluon()).watched())
    loop.train(watch, 1).step()
    panel._catch_up(error)
    assert (page.part("wb-state"), watch.checkpoints[-1].step) == (f"{state}, step 5", 5)
    (click := threading.Thread(target=page.press, args=["Save now"])).start()
    click.join()
    assert watch.checkpoints[-1].reason == "saved"


def test_the_end_of_its_thread_is_noticed(cell):
    page = cell(watch := wb.watch())
    threading.Thread(target=watch.step).start()
    wait_until(lambda: page.part("wb-state") == "Stopped, step 1")


def test_the_cell_is_run_again_with_the_same_folder(cell):
    first = cell(earlier := wb.watch(dir="runs/mine"))
    earlier.step(loss=5)
    earlier.epoch(samples=np.eye(2))
    page = cell(watch := wb.watch(dir="runs/mine"))
    assert (first.panel.comm, len(pictures(page))) == (None, 1)
    with wb.cautions():
        watch.step(loss=1)
    page.settle()
    assert (page.charts, pictures(page)) == ([{"training 1": [[1], [1]]}], [])
    assert page.field("Checkpoint").options == ["The newest", "Step 0 (untrained)"]
    assert page.field("Run").options[1:] == ["mine: own loop", "mine-001: own loop"]


def test_it_is_among_the_runs_after_a_restart(cell):
    wb.Run("mlp", "moons", epochs=1).fit(progress=False)
    (loop := Gluon()).train(loop.watched(dir="runs/mine"), 2).finish()
    page = cell()
    page.press("Runs")
    assert [row[1:3] for row in page.rows[1:]] == [["finished", "2"], ["finished", "1 of 1"]]
    assert list(page.charts[0]) == ["run-001", "mine"]
    page.press("mine", "Curves")
    assert (page.part("wb-state"), titles(page)) == ("Finished, step 8", ["Loss"])
    assert not {"Pause", "Save now", "Load"} & set(page.buttons)

    page["Run"] = "run-001"
    assert (page["Epochs"], "Mistakes" in page.tabs) == ("1", True)
    page["Run"] = "mine"
    page.press("Runs", "Rename mine")
    page["New name"] = "ours"
    page.press("Delete ours", "Delete")
    assert (page.run, page.errors, Path("runs/mine").exists()) == (None, "", False)


def test_a_loop_goes_on_off_show_and_comes_back_steerable(cell):
    page = cell(watch := (loop := Gluon()).watched())
    with in_background(loop, watch):
        page["Run"] = "A new run"
        assert (watch.state, "Start" in page.buttons) == ("running", True)
        page["Run"] = "run-001"
        page.press("Pause")
        assert (page.run, watch.state) == (watch, "paused")


def test_single_panels_and_lessons(cell):
    watch = (loop := Gluon()).train(loop.watched(), 2)
    assert Page(panels.ControlPanel(watch)).buttons == ["Pause", "Stop"]
    assert Page(panels.SteerPanel(watch)).fields == ["Learning rate"]
    assert Page(panels.ComparePanel(watch)).rows[1][1] == "running"
    assert Page(panels.CheckpointPanel(watch)).buttons[-2:] == ["Save now", "Load"]
    with pytest.raises(TypeError, match=r"MistakesPanel shows a wb.Run, not Watch"):
        panels.MistakesPanel(watch)
    page = cell(watch, hide=["Stop", "lr", "Runs"])
    assert ("Stop" in page.buttons, page.fields, page.tabs) == (
        False,
        ["Run", "Checkpoint"],
        ["Curves"],
    )


def test_a_loop_without_the_usual_scores_is_listed_with_its_own():
    (watch := wb.watch()).step(critic_loss=2)
    watch.epoch(gap=0.5)
    head, line = Page(panels.ComparePanel(watch)).rows
    assert (head[3:], line[3:]) == (["Training critic loss", "Gap"], ["2", "0.5"])


@pytest.mark.parametrize("is_colab", [False, True])
def test_only_in_colab_does_the_loop_draw_the_frames(monkeypatch, is_colab):
    if is_colab:
        monkeypatch.setitem(sys.modules, "google.colab", sys)
    shown, drawers = panels.ControlPanel(watch := wb.watch()), []
    shown._monitor._draw = lambda: drawers.append(threading.current_thread())
    watch.step(loss=1)
    wait_until(lambda: drawers)
    assert (drawers[0] is threading.current_thread()) == is_colab
