"""Steering, comparing and replaying runs, in real JupyterLab."""

import json
import subprocess
import sys

from playwright.sync_api import expect

import workbench as wb
from support.runs import assert_identical, wait_until

STEER, COMPARE = ".wb-steer", ".wb-compare"


def set_up(notebook, network, **hyperparameters):
    notebook.field("network").select_option(network)
    notebook.open_tab("Hyperparameters")
    for name, value in hyperparameters.items():
        notebook.field(name.replace("_", " ")).fill(value)


def steer(notebook, **changes):
    for name, value in changes.items():
        notebook.field(name.replace("_", " "), STEER).fill(value)
    notebook.button("Apply").click()


def test_find_a_rate_steer_recover_fork_and_replay(notebook, server):
    page, runs = notebook.page, server.folder / "runs"
    set_up(notebook, "mlp", epochs="1000", batch_size="4")
    notebook.field("optimizer").select_option("sgd")
    notebook.field("schedule").select_option("warmup")
    notebook.field("warmup steps").fill("2000")
    notebook.open_tab("Steer")
    notebook.button("Find lr").click()
    notebook.wait_for_chart(STEER, "charts[1].layout.xaxis.type === 'log'")
    notebook.photograph("range-test")
    notebook.button(r"Use [\d.e-]+").click()
    expect(notebook.field("lr", STEER)).not_to_have_value("0.01")

    notebook.button("Start").click()
    notebook.wait_for_chart(STEER, "charts[0].data[2].x.length > 0")
    steer(notebook, lr="0.002", momentum="0.5", wd="1e-4", clip_gradient="5", frozen="fc0")
    expect(page.locator(f"{STEER} .annotation-text", has_text="lr 0.002, mom")).to_have_count(2)
    notebook.button("lr ÷ 2").click()
    notebook.wait_for_chart(STEER, "charts[1].data[0].y.at(-1) === 0.001")
    steer(notebook, wd="much")
    expect(page.get_by_role("alert").filter(has_text="wd must be a finite number")).to_be_visible()
    notebook.button("Pause").click()
    notebook.wait_for_state("Paused")
    last = len(wb.Run.open(runs / "run-001").history) + 2
    steer(notebook, wd="1e-4", epochs=str(last))
    notebook.wait_for_state(f"of {last},")
    notebook.photograph("steer")

    steer(notebook, lr="1e20", clip_gradient="")
    notebook.button("Resume").click()
    notebook.wait_for_state("Failed")
    notebook.photograph("diverged")
    notebook.button("Recover").click()
    notebook.wait_for_state("Finished")
    recovered = wb.Run.open(runs / "run-002")
    assert recovered.config["lr"] == 0.001

    notebook.open_tab("Code")
    expect(page.locator(".wb-code")).to_contain_text("momentum=0.5")
    notebook.photograph("code")
    with page.expect_download() as download:
        notebook.button("Download script").click()
    exec(download.value.path().read_text(encoding="utf-8"), names := {})
    assert_identical(names["run"], recovered)


def test_fork_from_the_chart_compare_name_delete_and_watch(notebook, server):
    page, runs = notebook.page, server.folder / "runs"
    set_up(notebook, "mlp", epochs="6")
    notebook.button("Start").click()
    notebook.wait_for_state("Finished")
    notebook.wait_for_chart(".wb-charts", "charts[0].data[3].x.length === 7")
    ticks = page.locator(".wb-charts .wb-plots > div").first.locator(".xy2 .point")
    ticks.nth(4).click(force=True)  # they run from the newest back
    expect(page.locator(".wb-list option:checked")).to_contain_text("2.00")
    notebook.photograph("picked")
    notebook.button("Load").click()
    notebook.wait_for_state("step 158")
    notebook.open_tab("Steer")
    steer(notebook, lr="0.03")
    notebook.button("Resume").click()
    notebook.wait_for_state("Finished")

    notebook.open_tab("Compare")
    names = page.locator(f"{COMPARE} tbody button")
    expect(names).to_have_text(["run-002", "run-001"])
    page.locator(f"{COMPARE} th button", has_text="lr").click()
    expect(names).to_have_text(["run-001", "run-002"])
    notebook.field("by").select_option("step")
    notebook.wait_for_chart(COMPARE, "charts[0].data.map(t => t.x[0]).join() === '1,158'")
    notebook.field("smoothing").select_option("more")
    notebook.field("log axis").check()
    notebook.wait_for_chart(COMPARE, "charts[0].data.length === 4")
    notebook.wait_for_chart(COMPARE, "charts[0].layout.yaxis.type === 'log'")
    names.last.click()
    expect(notebook.field("name")).to_have_value("run-002")
    notebook.field("name").fill("<b>bold</b> rate")
    notebook.button("Rename").click()
    expect(names.last).to_have_text("<b>bold</b> rate")
    notebook.photograph("compare")
    with page.expect_download() as download:
        notebook.button("CSV").click()
    assert download.value.path().read_text(encoding="utf-8-sig").count("<b>bold</b> rate,") == 6

    names.first.click()
    expect(notebook.field("name")).to_have_value("run-001")
    notebook.button("Delete").click()
    notebook.button("Really delete").click()
    expect(names).to_have_count(1)
    notebook.field("by").select_option("time")
    notebook.wait_for_chart(COMPARE, "charts[0].data.length === 2 && charts[0].data[0].x[0] < 0.5")
    assert not (runs / "run-001").exists()

    train = ["train", "--model", "mlp", "--epochs", "9999", "--threads", "1", "--batch-size", "4"]
    command = [sys.executable, "-m", "workbench", *train, "--dir", runs / "elsewhere"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as other:
        try:
            wait_until(lambda: wb.list_runs(runs)[-1].state == "running")
            page.get_by_title("Look at the folder again").click()
            names.filter(has_text="elsewhere").click()
            notebook.button("Show").click()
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
        notebook.page.locator(".wb-app").evaluate("app => app.classList.add('old')")
        notebook.run_cell(1, source)
        notebook.page.locator(".wb-app:not(.old) .wb-state", has_text="Running").wait_for()
        notebook.page.locator(".wb-app:not(.old) .wb-plots .main-svg").first.wait_for()

    def report(name):
        notebook.button("Pause").click()
        notebook.wait_for_state("Paused")
        notebook.page.wait_for_timeout(300)  # the writer's last turn
        notebook.run_cell(3, REPORT.format(name=name))
        wait_until((server.folder / name).exists)
        notebook.button("Resume").click()
        return json.loads((server.folder / name).read_bytes())

    set_up(notebook, "mlp", epochs="1000000", batch_size="4")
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
