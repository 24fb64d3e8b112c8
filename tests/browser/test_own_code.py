"""Entries that a cell registers while the panels are on show."""

from playwright.sync_api import expect

import workbench as wb

CELL = """
import workbench as wb

@wb.operator.register
class Square(wb.operator.Operator):
    def forward(self, x): return x * x
    def backward(self, d_out, out, x): return 2 * x * d_out

@wb.zoo.register
def squared(classes, /):
    net = wb.sym.Square(wb.sym.FullyConnected(wb.sym.var("data"), num_hidden=WIDTH))
    return wb.sym.FullyConnected(net, num_hidden=classes)

@wb.metric.register
class Sureness(wb.metric.EvalMetric):
    def __init__(self): super().__init__("sureness")
    def update(self, labels, preds):
        self.sum_metric += preds[0].max(axis=1).sum().asscalar()
        self.num_inst += len(preds[0])
"""


def test_a_cells_network_and_metric_reach_the_menus_and_charts(notebook, server):
    page = notebook.page
    notebook.field("recipe").select_option("logistic")
    notebook.run_cell(3, CELL.replace("WIDTH", "4"))
    notebook.field("network").select_option("squared")
    expect(page.locator(".wb-app tfoot").first).to_contain_text("49")
    notebook.run_cell(3, CELL.replace("WIDTH", "6"))
    expect(page.locator(".wb-app tfoot").first).to_contain_text("73")

    notebook.open_tab("Scoring")
    notebook.field("sureness").check()
    notebook.button("Start").click()
    notebook.wait_for_state("Finished")
    expect(page.locator(".wb-plots .annotation-text")).to_contain_text("majority class")
    page.locator(".wb-metric select").select_option("Sureness")
    expect(page.locator(".wb-plots .gtitle").first).to_have_text("Sureness")
    assert 0.5 < wb.Run.open(server.folder / "runs/run-001").history[-1]["val_sureness"] <= 1
