"""Steering, comparing and replaying runs, in real JupyterLab."""

import json
import subprocess
import sys

from playwright.sync_api import expect

import workbench as wb
from support.runs import assert_identical, wait_until


def steer(notebook, **changes):
    notebook.fill(**changes)
    notebook.button("Apply to this run").click()
    expect(notebook.page.locator(".wb-difference")).to_have_count(0)


def test_find_a_rate_steer_recover_fork_and_replay(notebook, server):
    page, runs = notebook.page, server.folder / "runs"
    notebook.fill(model="mlp", epochs="1000", batch_size="4", optimizer="sgd")
    notebook.button("Find").click()
    notebook.wait_for_chart("charts[1]?.layout.xaxis.type === 'log'")
    notebook.photograph("range-test")
    page.get_by_role("button", name="Use 0").click()
    expect(notebook.field("Learning rate")).not_to_have_value("0.01")
    notebook.unfold("Training")
    notebook.unfold("Model")
    notebook.fill(schedule="warmup")
    notebook.type("Warm-up steps", "2000")

    notebook.button("Start").click()
    notebook.wait_for_more_points([0, 0], trace=2)
    changes = {"momentum": "0.5", "weight_decay": "1e-4", "clip_gradients_at": "5"}
    steer(notebook, learning_rate="0.001", frozen_layers="fc0", **changes)
    expect(page.locator(".wb-plot .annotation-text", has_text="learning rate")).to_have_count(2)
    notebook.fill(chart="Learning rate")
    notebook.wait_for_chart("charts[0]._fullData[0].y.at(-1) === 0.001")
    notebook.button("Pause").click()
    notebook.wait_for_state("Paused")
    last = len(wb.Run.open(runs / "run-001").history) + 2
    steer(notebook, epochs=str(last))
    notebook.wait_for_state(f"of {last},")
    notebook.photograph("steer")

    notebook.fill(learning_rate="1e20", clip_gradients_at="")
    notebook.button("Apply and resume").click()
    notebook.wait_for_state("Failed")
    notebook.photograph("diverged")
    notebook.button("Recover").dblclick(delay=100)
    notebook.wait_for_state("Finished")
    recovered = wb.Run.open(runs / "run-002")
    assert (recovered.config["lr"], len(wb.list_runs(runs))) == (0.001, 2)

    notebook.open_tab("Code")
    expect(page.locator(".wb-code")).to_contain_text("momentum=0.5")
    notebook.photograph("code")
    exec(notebook.download("Download script").path().read_text(encoding="utf-8"), names := {})
    assert_identical(names["run"], recovered)


def test_fork_from_the_chart_compare_name_delete_and_watch(notebook, server):
    page, runs = notebook.page, server.folder / "runs"
    notebook.fill(model="mlp", epochs="6")
    notebook.button("Start").click()
    notebook.wait_for_state("Finished")
    notebook.wait_for_more_points([5, 5], trace=2)
    page.locator(".wb-plot").first.locator(".point").nth(1).click(force=True)
    expect(page.get_by_role("radio", name="Epoch 2")).to_be_checked()
    notebook.button("Load as new run").click()
    notebook.wait_for_state("step 158")
    notebook.fill(learning_rate="0.03")
    notebook.button("Apply and resume").click()
    notebook.wait_for_state("Finished")

    notebook.open_tab("Runs")
    names = page.locator(".wb-runs tbody .wb-link")
    expect(names).to_have_text(["run-001", "run-002"])
    notebook.fill(by="by step")
    notebook.wait_for_chart("charts[0]._fullData.map(t => t.x[0]).sort().join() === '1,158'")
    notebook.fill(smoothing="smoothed")
    notebook.field("Log axis").check()
    notebook.wait_for_chart("charts[0].data.length === 4 && charts[0].layout.yaxis.type === 'log'")
    notebook.button("Rename run-002").click()
    notebook.fill(new_name=(name := "<b>bold</b> rate, with a name that is far too long to fit"))
    expect(names.last).to_have_text(name)
    expect(page.locator(".wb-runs td", has_text="%").last).to_be_in_viewport(ratio=1)
    notebook.photograph("runs")
    assert notebook.download("Download CSV").path().read_text("utf-8-sig").count(name) == 6

    notebook.button("Delete run-001").dblclick(delay=100)
    expect(notebook.panel).to_contain_text("for good?")
    notebook.photograph("delete")
    assert (runs / "run-001").exists()
    notebook.button("Delete").click()
    expect(names).to_have_count(1)
    notebook.fill(by="by seconds")
    notebook.wait_for_chart("charts[0].data.length === 2 && charts[0]._fullData[0].x[0] < 0.5")
    assert not (runs / "run-001").exists()

    train = ["train", "--model", "mlp", "--epochs", "9999", "--threads", "1", "--batch-size", "4"]
    command = [sys.executable, "-m", "workbench", *train, "--dir", runs / "elsewhere"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as other:
        try:
            wait_until(lambda: wb.list_runs(runs)[-1].state == "running")
            notebook.open_tab("Runs")
            notebook.button("elsewhere").click()
            notebook.wait_for_state("Watching")
            notebook.open_tab("Curves")
            notebook.wait_for_more_points(notebook.wait_for_more_points([0, 0], 2), 2)
            notebook.photograph("watching")
        finally:
            other.kill()
    expect(notebook.button("Resume")).to_be_enabled()


REPORT = """
import gc, json, threading, ipywidgets, workbench as wb
gc.collect()
json.dump({{
    "threads": sorted(t.name for t in threading.enumerate() if t.name.startswith("workbench-")),
    "count": threading.active_count(),
    "datasets": sum(type(o) is wb.datasets.Dataset for o in gc.get_objects()),
    "widgets": sum(isinstance(o, ipywidgets.Widget) and bool(o.comm) for o in gc.get_objects()),
    "states": [info.state for info in wb.list_runs()],
}}, open("partial", "w"))
import os; os.rename("partial", "{name}")
"""
AGAIN = """
import workbench as wb
from workbench_widgets import Workbench
run = wb.Run("mlp", "fashion-sample", epochs=10**6, threads=1, batch_size=4)
run.start()
Workbench(run)
"""


def test_running_the_cell_twenty_times_leaves_nothing_behind(notebook, server):
    def rerun(source=None):
        notebook.page.locator(".wb-screen").evaluate("app => app.classList.add('old')")
        notebook.run_cell(0, source)
        notebook.page.locator(".wb-screen:not(.old) .wb-state", has_text="Running").wait_for()
        notebook.page.locator(".wb-screen:not(.old) .wb-plot .main-svg").first.wait_for()

    def report(name):
        notebook.button("Pause").click()
        notebook.wait_for_state("Paused")
        notebook.page.wait_for_timeout(300)  # the writer's last turn
        notebook.run_cell(2, REPORT.format(name=name))
        wait_until((server.folder / name).exists)
        notebook.button("Resume").click()
        return json.loads((server.folder / name).read_bytes())

    notebook.fill(model="mlp", epochs="1000000", batch_size="4")
    notebook.button("Start").click()
    notebook.wait_for_state("Running")
    rerun()
    first = report("first")
    for _ in range(16):
        rerun()
    assert report("second") == first
    assert first["states"] == ["paused"]
    for _ in range(3):
        rerun(AGAIN)
    last = report("last")
    assert last["states"] == ["stopped"] * 3 + ["paused"]
    assert (last["threads"], last["count"]) == (first["threads"], first["count"])


def test_a_checkpoint_saved_a_step_from_an_epochs_end_can_be_clicked(notebook):
    notebook.run_cell(
        0,
        "import workbench as wb; from workbench_widgets import CheckpointPanel\n"
        "run = wb.Run('mlp', 'moons', epochs=3); run.fit(steps=46, progress=False).save()\n"
        "CheckpointPanel(run.fit(progress=False))",
    )
    for name in ("saved", "Epoch 1"):
        (dot := notebook.page.get_by_role("radio", name=name)).click()
        expect(dot).to_be_checked()
    notebook.photograph("saved-dot")
