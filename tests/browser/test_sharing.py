"""A lesson's workbench, and what its notebook shows once the kernel is gone."""

import json

from playwright.sync_api import expect

from support.runs import wait_until

LESSON = """
from workbench_widgets import Workbench
Workbench(model="mlp", data="mnist-sample", epochs=4, only=["lr", "hidden"], hide=["Sweep", "Step"])
"""
SEVERAL = """
import workbench as wb
from workbench_widgets import *
run = wb.Run("mlp", "moons", epochs=3)
display(ControlPanel(run), ChartPanel(run), SteerPanel(run), ComparePanel(), CheckpointPanel(run))
display(DataPanel(), ModelPanel(), HyperparameterPanel(), ScoringPanel())
run.fit(progress=False)
"""
PICTURE = ".jp-OutputArea-output.jp-RenderedImage img"


def test_a_lessons_saved_picture_is_current_even_after_a_reload(notebook, server):
    page, path = notebook.page, server.folder / "01-first-run.ipynb"

    def is_saved_with(words):
        notebook.save()
        return words in path.read_text(encoding="utf-8")

    notebook.run_cell(0, LESSON)
    expect(notebook.field("Hidden layers")).to_be_visible()
    for hidden in (notebook.field("Model"), notebook.button("Step"), page.get_by_text("Upload")):
        expect(hidden).to_be_hidden()
    notebook.button("Start").click()
    notebook.wait_for_state("Finished")
    expect(page.locator(PICTURE)).to_have_count(1)
    expect(page.locator(PICTURE)).to_be_hidden()
    notebook.photograph("lesson")
    wait_until(lambda: is_saved_with("run-001, at epoch 4"))
    first = page.locator(PICTURE).get_attribute("src")

    notebook.reload_panels()
    notebook.fill(learning_rate="0.02")
    notebook.button("Start new run").click()
    wait_until(lambda: is_saved_with("run-002, at epoch 4"))
    assert is_saved_with("learning rate 0.02")
    assert "widgets" not in json.loads(path.read_bytes())["metadata"]
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    page.reload()
    expect(page.locator(PICTURE)).to_be_visible()
    expect(page.locator(PICTURE)).not_to_have_attribute("src", first)
    expect(page.locator(".wb-workbench")).to_have_count(0)
    notebook.photograph("saved", "#main")


def test_widget_state_is_saved_without_plotly(notebook, server):
    path = server.folder / "01-first-run.ipynb"
    notebook.page.set_viewport_size({"width": 1366, "height": 4000})
    notebook.command("@jupyter-widgets/jupyterlab-manager:saveWidgetState")
    notebook.run_cell(2, SEVERAL)
    notebook.wait_for_state("Finished")
    expect(notebook.page.locator(".wb-plot .main-svg:first-child")).to_have_count(7)
    notebook.photograph("alone", ".jp-Cell:has(.wb-datapanel)")
    wait_until(lambda: notebook.save() or b"widget-state" in path.read_bytes())
    assert path.read_bytes().count(b'"model_name": "AnyModel"') == 10
    assert path.stat().st_size < 1_500_000  # one copy of plotly.js, compressed, is more
