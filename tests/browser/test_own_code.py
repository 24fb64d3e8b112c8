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
    notebook.fill(data="positive-sum")
    notebook.run_cell(2, CELL.replace("WIDTH", "4"))
    notebook.fill(model="squared")
    expect(notebook.panel).to_contain_text("54 parameters")
    notebook.run_cell(2, CELL.replace("WIDTH", "6"))
    expect(notebook.panel).to_contain_text("80 parameters")

    notebook.unfold("Training")
    notebook.field("Sureness").check()
    notebook.button("Start").click()
    notebook.wait_for_state("Finished")
    expect(notebook.page.locator(".wb-plot .annotation-text")).to_contain_text("commonest class")
    notebook.fill(chart="Sureness")
    sureness = wb.Run.open(server.folder / "runs/run-001").history[-1]["val_sureness"]
    assert 0.5 < sureness <= 1
    expect(notebook.page.locator(".wb-card").first).to_contain_text(f"validation {sureness:.3g}")
