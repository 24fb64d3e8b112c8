"""A lesson's workbench, and what its notebook shows once the kernel is gone."""

import json

from playwright.sync_api import expect

from support.runs import wait_until

LESSON = """
from workbench_widgets import Workbench
Workbench(model="mlp", data="mnist-sample", epochs=4, only=["lr", "hidden"], hide=["Sweep", "Step"])
"""
PICTURE = ".jp-OutputArea-output.jp-RenderedImage img"


def test_a_lesson_trains_and_its_saved_notebook_shows_a_picture(notebook, server):
    page, path = notebook.page, server.folder / "01-first-run.ipynb"
    notebook.run_cell(1, LESSON)
    expect(notebook.field("hidden")).to_be_visible()
    for hidden in (
        notebook.field("network"),
        notebook.button("Step"),
        page.get_by_text("Upload").first,
    ):
        expect(hidden).to_be_hidden()
    notebook.button("Start").click()
    notebook.wait_for_state("Finished")
    expect(page.locator(PICTURE)).to_have_count(1)
    expect(page.locator(PICTURE)).to_be_hidden()
    notebook.photograph("lesson")

    notebook.save()
    wait_until(lambda: b"image/png" in path.read_bytes())
    assert "widgets" not in json.loads(path.read_bytes())["metadata"]
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    page.reload()
    expect(page.locator(PICTURE)).to_be_visible()
    expect(page.locator(".wb-app")).to_have_count(0)
    notebook.photograph("saved", "#main")
