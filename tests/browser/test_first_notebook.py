"""The first notebook, in real JupyterLab."""

import json

import pytest
from playwright.sync_api import expect

import workbench as wb
from support.lab import Notebook
from support.runs import wait_until


def logged_step(server):
    return wb.Run.open(server.folder / "runs/run-001").events[-1].step


def start_a_long_run(notebook):
    notebook.open_tab("Hyperparameters")
    notebook.field("epochs").fill("1000")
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
    notebook.button("Start").click()
    notebook.wait_for_state("Compiling")
    points = notebook.wait_for_more_points(notebook.wait_for_more_points([0, 0]))

    notebook.button("Pause").click()
    notebook.wait_for_state("Paused")
    notebook.button("Save").click()
    expect(page.locator(".wb-list option:checked")).to_contain_text("saved")
    parent = wb.Run.open(server.folder / "runs/run-001")
    saved = parent.checkpoints[-1]
    with page.expect_download() as download:
        notebook.button("Download").click()
    assert download.value.path().read_bytes() == saved.path.read_bytes()

    notebook.button("Resume").click()
    notebook.wait_for_more_points(points)
    notebook.wait_for_state("Finished")
    assert notebook.points(trace=2) == [10, 10]
    assert wb.Run.open(parent.dir).history[-1]["val_accuracy"] > 0.8

    rows = page.locator(".wb-list select")
    rows.select_option(label=rows.locator("option", has_text="saved").text_content())
    notebook.button("Load").click()
    notebook.wait_for_state(f"step {saved.step:,}")
    notebook.button("Resume").click()
    notebook.wait_for_state("Running")
    notebook.wait_for_state("Finished")
    fork, parent = wb.Run.open(server.folder / "runs/run-002"), wb.Run.open(parent.dir)
    assert fork.history[-1]["val_loss"] == parent.history[-1]["val_loss"]

    notebook.wait_for_more_points([9, 9], trace=2)
    before = notebook.points()
    save_notebook(notebook, server)
    notebook.reload_panels()
    assert notebook.wait_for_more_points([0, 0]) == before
    expect(page.locator(".wb-plots .scatterlayer .js-line")).to_have_count(6)
    expect(page.locator(".wb-plots .scatterlayer .js-line").first).to_be_visible()
    content = (server.folder / "01-first-run.ipynb").read_bytes()
    picture = json.loads(content)["cells"][1]["outputs"][1]["data"]["image/png"]
    assert len(content) - len(picture) < 20_000
    assert len(picture) < 30_000


def test_training_goes_on_beside_a_busy_cell_and_with_the_tab_closed(notebook, context, server):
    points = start_a_long_run(notebook)
    save_notebook(notebook, server)
    busy = "import os\nopen('busy', 'w').close()\nwhile os.path.exists('busy'): sum(range(10**5))"
    notebook.run_cell(3, busy)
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


def test_a_run_survives_its_kernel(notebook, server):
    start_a_long_run(notebook)
    notebook.wait_for_more_points([0, 0], trace=2)
    notebook.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    notebook.run_cell(1)
    notebook.button("Continue").click()
    notebook.wait_for_state("Running")
    notebook.wait_for_more_points(notebook.wait_for_more_points([0, 0], trace=2), trace=2)
    assert [info.state for info in wb.list_runs(server.folder / "runs")] == ["running"]


def test_it_fits_one_screen_and_works_by_keyboard(notebook):
    page, keys = notebook.page, notebook.page.keyboard
    expect(page.locator(".wb-app")).to_be_in_viewport(ratio=1)
    expect(notebook.button("Download")).to_be_in_viewport(ratio=1)

    def tab_to(target, key="Tab"):
        for _ in range(40):
            if target.evaluate("element => element === document.activeElement"):
                return
            keys.press(key)
        raise AssertionError(f"The keyboard cannot reach {target}")

    notebook.button("Start").focus()
    tab_to(notebook.field("network"))
    keys.press("ArrowUp")
    expect(page.locator(".wb-app tfoot").first).to_contain_text("109,386")
    tab_to(page.locator(".wb-app .lm-TabBar-tab", has_text="Model"), "Shift+Tab")
    for key in ("ArrowRight", "ArrowRight", "Enter"):
        keys.press(key)
    tab_to(notebook.field("epochs"))
    keys.type("x")
    tab_to(notebook.button("Start"), "Shift+Tab")
    keys.press("Enter")
    expect(
        page.get_by_role("alert").filter(has_text="epochs must be a whole number")
    ).to_be_visible()
    tab_to(notebook.field("epochs"))
    keys.type("1")
    tab_to(notebook.button("Start"), "Shift+Tab")
    keys.press("Space")
    notebook.wait_for_state("Finished")
