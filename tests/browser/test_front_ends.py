"""The panels beyond JupyterLab."""

from playwright.sync_api import expect

import workbench as wb
from support.lab import Notebook, Tab, serve_app, serve_notebook_7

AS_IN_COLAB = """
import sys, threading
from workbench_widgets import Workbench
from workbench_widgets.core.screen import Screen

def send(self, *message, usual=Screen.send):
    if not threading.current_thread().name.startswith("workbench"):
        usual(self, *message)

sys.modules["google.colab"], Screen.send = sys, send
Workbench()
"""


def train_steer_and_download(tab, server):
    tab.fill(model="mlp", epochs="10000")
    tab.button("Start").click()
    tab.wait_for_more_points(tab.wait_for_more_points([0, 0]))
    tab.fill(learning_rate="0.0003")
    tab.button("Apply to this run").click()
    tab.wait_for_chart("charts[0].layout.annotations.some(note => note.text.includes('0.0003'))")
    tab.button("Stop").click()
    tab.wait_for_state("Stopped")
    copy = wb.Run.unpack(tab.download("Download").path())
    assert copy.config["lr"] == 0.0003
    assert [info.state for info in wb.list_runs(server.folder / "runs")] == ["stopped"]
    expect(tab.page.locator(".jp-RenderedImage img:visible")).to_have_count(0)  # the saved picture
    assert not [error for error in tab.errors if "blob:" in error]  # Notebook 7 has some of its own


def test_notebook_7(context, tmp_path):
    with serve_notebook_7(tmp_path / "class") as server:
        notebook = Notebook(context, server)
        notebook.show_workbench()
        train_steer_and_download(notebook, server)


def test_the_app(context, tmp_path):
    with serve_app(tmp_path / "class") as server:
        tab = Tab(context, server)
        train_steer_and_download(tab, server)
        expect(tab.panel).to_be_in_viewport(ratio=1)


def test_a_front_end_that_drops_what_threads_send(context, server):
    notebook = Notebook(context, server)
    notebook.run_cell(0, AS_IN_COLAB)
    train_steer_and_download(notebook, server)
