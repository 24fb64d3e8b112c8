"""A run on named fields, and one with a function for its loss."""

from playwright.sync_api import expect

import workbench as wb

FIELDS = """
import numpy as np
import workbench as wb
from workbench.gluon import HybridBlock, nn
from workbench_widgets import Workbench

class Doctor(HybridBlock):
    def __init__(self):
        super().__init__()
        self.look, self.decide = nn.Dense(16, activation="relu"), nn.Dense(2)

    def hybrid_forward(self, F, photo, age):
        return self.decide(F.concat(self.look(photo), age, dim=1))

rng = np.random.default_rng(0)
photos, kinds = wb.datasets.load("fashion-sample").val.arrays()
ages, w = rng.normal(size=len(kinds)), rng.uniform(0.5, 2, len(kinds))
fields = {"photo": photos, "age": ages, "ill": (kinds < 5) & (ages > -1), "trust": w}
data = wb.datasets.load(fields, label="ill", weight="trust")
Workbench(wb.Run(Doctor(), data, epochs=8, batch_size=32))
"""
FUNCTION = """
x = rng.normal(size=(600, 4))
y = x @ [1, -2, 0.5, 0] + rng.normal(size=600) / 4
absolute = lambda output, label: (output.reshape(-1) - label).abs()
Workbench(wb.Run(nn.Dense(1), (x, y), loss=absolute, lr=0.02, batch_size=32))
"""


def train_and_look(notebook, name, expected):
    notebook.button("Start").click()
    notebook.wait_for_state("Finished")
    notebook.wait_for_chart("charts[1].layout.meta === 'Loss' && charts[1]._fullData[2].y.length")
    notebook.photograph(f"{name}-Curves")
    for tab, text in expected.items():
        notebook.open_tab(tab)
        if tab == "Predict":
            notebook.field("Validation sample to predict from").fill("3")
            notebook.field("Validation sample to predict from").press("Enter")
        expect(notebook.page.locator(".wb-page")).to_contain_text(text)
        expect(notebook.panel.get_by_role("alert")).to_have_count(0)
        notebook.photograph(f"{name}-{tab}")


def test_fields_and_a_function_are_shown_and_kept(notebook, server):
    notebook.run_cell(0, FIELDS)
    expect(notebook.panel).to_contain_text("Inputs: photo (1×28×28), age (1)")
    tabs = {"Mistakes": "weight ", "Predict": "Validation sample 3 (age", "Code": "wb.Run"}
    train_and_look(notebook, "fields", tabs)
    notebook.fill(data="fields (notebook)")
    notebook.fill(label="ill", weight="trust")
    expect(notebook.panel).to_contain_text("Weighted by trust")
    notebook.photograph("fields-form")

    notebook.run_cell(0, FUNCTION)
    expect(notebook.page.locator(".wb-chip", has_text="Loss")).to_contain_text("<lambda>")
    tabs = {"Mistakes": "The highest losses", "Predict": "Prediction: ", "Runs": "<lambda>"}
    train_and_look(notebook, "function", tabs)
    notebook.fill(batch_size="50")
    notebook.button("Start new run").click()
    expect(notebook.page.locator("tr", has_text="run-003")).to_contain_text("finished")
    _, first, second = (info.config for info in wb.list_runs(server.folder / "runs"))
    assert (second["loss"], second["batch_size"]) == (first["loss"], 50)
