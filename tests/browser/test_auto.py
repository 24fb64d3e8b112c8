"""From a file to a judged network and mended labels, with the model "auto"."""

import re

import pandas
from playwright.sync_api import expect

from support.tasks import customers, waves

PHOTOS = """
from workbench_widgets import Workbench

Workbench(model="lenet", epochs=1, loader={"max_rotate_angle": 30, "brightness": 0.4})
"""


def show(notebook, topic, part, text):
    notebook.open_tab("Mistakes")
    notebook.field("Show").select_option(topic)
    expect(notebook.page.locator(f".wb-page {part}").first).to_be_visible()
    expect(notebook.page.locator(".wb-page")).to_contain_text(text)
    expect(notebook.panel.get_by_role("alert")).to_have_count(0)


def train(notebook, name, button="Start"):
    notebook.panel.get_by_role("button", name=button).first.click()
    expect(notebook.field("Run")).to_have_value(re.compile(name))
    notebook.wait_for_state("Finished")


def test_a_table_a_series_and_images(notebook, server):
    frame = customers(600)
    frame.loc[:9, ["age", "plan", "churn"]] = 79.0, "pro", "yes"
    frame.to_csv(server.folder / "customers.csv", index=False)
    pandas.DataFrame({"sales": waves(400)}).to_csv(server.folder / "sales.csv", index=False)

    notebook.fill(data="a file or folder")
    notebook.upload("Upload files: data", server.folder / "customers.csv")
    expect(notebook.field("Model")).to_have_value("auto: tabular")
    expect(notebook.panel).to_contain_text("Chose tabular for 480 rows")
    notebook.fill(epochs="15")
    train(notebook, "run-001")
    show(notebook, "scores beside baselines", ".wb-plot", "Linear")
    notebook.photograph("auto-scores")
    show(notebook, "column importance", ".wb-bar", "calls")
    notebook.photograph("auto-importance")
    show(notebook, "likely wrong labels", ".wb-suspects", "79")
    notebook.panel.get_by_role("button", name="Drop sample").first.click()
    expect(notebook.panel).to_contain_text("1 dropped, 0 relabelled")
    notebook.panel.get_by_role("button", name="Relabel sample").first.click()
    expect(notebook.panel).to_contain_text("1 dropped, 1 relabelled")
    notebook.photograph("auto-suspects")
    assert len(pandas.read_csv(notebook.download("Download corrections").path())) == 2
    train(notebook, "run-002", "Train anew")

    notebook.upload("Upload files: data", server.folder / "sales.csv")
    notebook.fill(task="forecast")
    expect(notebook.field("Model")).to_have_value("auto: forecaster")
    train(notebook, "run-003")
    show(notebook, "mistakes", ".wb-plot", "One row ahead")
    notebook.photograph("auto-forecast")

    notebook.run_cell(0, PHOTOS)
    expect(notebook.field("Model")).to_have_value("lenet")
    train(notebook, "run-004")
    show(notebook, "where it looks", ".wb-compared img", "Grad-CAM")
    notebook.photograph("auto-evidence")
    show(notebook, "likely wrong labels", ".wb-suspects img", "Drop these")
    notebook.unfold("Data")
    expect(notebook.panel.get_by_alt_text("Changed 1")).to_be_visible()
    notebook.photograph("auto-augmented")
