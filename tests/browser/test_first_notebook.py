"""The first notebook, in real JupyterLab."""

import json
import re

import pytest
from playwright.sync_api import expect

import workbench as wb
from support.lab import Notebook
from support.runs import assert_same_params, wait_until


def logged_step(server):
    return wb.Run.open(server.folder / "runs/run-001").events[-1].step


def start_a_long_run(notebook):
    notebook.fill(epochs="1000")
    notebook.button("Start").click()
    return notebook.wait_for_more_points([0, 0])


def save_notebook(notebook, server):
    notebook.save()
    wait_until(lambda: b"widget-view" in (server.folder / "01-first-run.ipynb").read_bytes())


@pytest.fixture
def first_ever_start(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "empty cache"))


def test_start_pause_resume_save_load_and_reload(first_ever_start, notebook, server):
    page = notebook.page
    notebook.photograph("first")
    notebook.button("Start").click()
    points = notebook.wait_for_more_points(notebook.wait_for_more_points([0, 0]))

    notebook.button("Pause").dblclick(delay=100)
    notebook.wait_for_state("Paused")
    notebook.button("Save now").click()
    expect(notebook.panel).to_contain_text("Saved run-001")
    parent = wb.Run.open(server.folder / "runs/run-001")
    saved = parent.checkpoints[-1]
    copy = wb.Run.unpack(notebook.download("Download").path())
    assert_same_params(copy.params, parent.params)

    notebook.button("Resume").click()
    notebook.wait_for_more_points(points)
    notebook.wait_for_state("Finished")
    assert notebook.wait_for_more_points([9, 9], trace=2) == [10, 10]
    assert wb.Run.open(parent.dir).history[-1]["val_accuracy"] > 0.8

    page.get_by_role("radio", name="saved").click()
    notebook.photograph("picked")
    notebook.button("Load as new run").dblclick(delay=100)
    notebook.wait_for_state(f"step {saved.step:,}")
    notebook.button("Resume").click()
    notebook.wait_for_state("Running")
    notebook.wait_for_state("Finished")
    assert len(wb.list_runs(server.folder / "runs")) == 2
    fork, parent = wb.Run.open(server.folder / "runs/run-002"), wb.Run.open(parent.dir)
    assert fork.history[-1]["val_loss"] == parent.history[-1]["val_loss"]

    notebook.wait_for_more_points([9, 9], trace=2)
    before = notebook.points()
    save_notebook(notebook, server)
    notebook.reload_panels()
    assert notebook.wait_for_more_points([0, 0]) == before
    expect(page.locator(".wb-plot .scatterlayer .js-line")).to_have_count(6)
    expect(page.locator(".wb-plot .scatterlayer .js-line").first).to_be_visible()
    content = (server.folder / "01-first-run.ipynb").read_bytes()
    picture = json.loads(content)["cells"][0]["outputs"][1]["data"]["image/png"]
    assert len(content) - len(picture) < 20_000
    assert len(picture) < 30_000


def test_training_goes_on_beside_a_busy_cell_and_with_the_tab_closed(notebook, context, server):
    points = start_a_long_run(notebook)
    save_notebook(notebook, server)
    busy = "import os\nopen('busy', 'w').close()\nwhile os.path.exists('busy'): sum(range(10**5))"
    notebook.run_cell(2, busy)
    wait_until((server.folder / "busy").exists)
    step = logged_step(server)
    wait_until(lambda: logged_step(server) > step + 10)
    points = notebook.wait_for_more_points(notebook.points())
    (server.folder / "busy").unlink()

    notebook.page.close()
    step = logged_step(server)
    wait_until(lambda: logged_step(server) > step + 100)
    reopened = Notebook(context, server)
    reopened.wait_for_more_points(reopened.wait_for_more_points(points))
    reopened.button("Stop").click()
    reopened.wait_for_state("Stopped")


@pytest.mark.parametrize("ending", ["restart", "crash"])
def test_a_dead_panel_says_so_and_its_run_goes_on_in_the_next(notebook, server, ending):
    start_a_long_run(notebook)
    notebook.wait_for_more_points([0, 0], trace=2)
    if ending == "restart":
        notebook.restart_kernel()
    else:
        notebook.run_cell(2, "import os; os._exit(1)")
        notebook.page.locator(".jp-Dialog button.jp-mod-accept").click()
    expect(notebook.panel.get_by_role("alert")).to_contain_text("kernel has ended")
    expect(notebook.panel).not_to_contain_text("Running")
    notebook.photograph("dead")
    notebook.run_cell(0)
    notebook.button("Continue").wait_for()
    notebook.photograph("unfinished")
    notebook.button("Continue").click()
    notebook.wait_for_state("Running")
    notebook.wait_for_more_points(notebook.wait_for_more_points([0, 0], trace=2), trace=2)
    assert [info.state for info in wb.list_runs(server.folder / "runs")] == ["running"]


@pytest.mark.parametrize(("width", "height", "plots"), [(1366, 768, 240), (1920, 1080, 400)])
def test_the_first_screen_needs_no_scrolling(context, server, width, height, plots):
    notebook = Notebook(context, server)
    (page := notebook.page).set_viewport_size({"width": width, "height": height})
    notebook.show_workbench()

    def check():
        expect(notebook.panel).to_be_in_viewport(ratio=1)
        for part in page.locator(".wb-fields, .wb-page").all():
            assert part.evaluate("part => part.scrollHeight <= part.clientHeight")
        notebook.wait_for_chart("charts.every(c => c._fullLayout._size.h >= argument)", plots)

    check()
    expect(notebook.panel.get_by_role("tab")).to_have_count(7)
    notebook.button("Start").click()
    notebook.wait_for_more_points([2, 2], trace=2)
    notebook.fill(learning_rate="0.0003")
    notebook.button("Apply to this run").wait_for()
    check()
    notebook.photograph(f"running-{width}")


def test_it_works_by_keyboard(notebook):
    page, keys = notebook.page, notebook.page.keyboard

    def tab_to(target, key="Tab"):
        for _ in range(40):
            if target.evaluate("element => element === document.activeElement"):
                return
            keys.press(key)
        raise AssertionError(f"The keyboard cannot reach {target}")

    notebook.button("Start").focus()
    tab_to(notebook.field("Model"))
    keys.press("ArrowUp")
    expect(notebook.panel).to_contain_text("109,386 parameters")
    tab_to(notebook.field("Epochs"))
    expect(page.get_by_text("How many times training goes")).to_be_visible()
    keys.type("x\n")
    expect(page.get_by_role("alert").filter(has_text="“Epochs” must be a whole")).to_be_visible()
    notebook.photograph("typo")
    keys.press("Backspace")
    keys.type("2")
    tab_to(notebook.button("Start"), "Shift+Tab")
    keys.press("Enter")
    notebook.wait_for_state("Finished, epoch 2")
    tab_to(page.get_by_role("radio").last)
    keys.press("ArrowLeft")
    expect(notebook.field("Checkpoint")).to_have_value(re.compile("^Epoch 1"))
    tab_to(notebook.panel.get_by_role("tab", name="Curves"), "Shift+Tab")
    keys.press("ArrowLeft")
    expect(page.locator(".wb-code")).to_contain_text("epochs=2")
