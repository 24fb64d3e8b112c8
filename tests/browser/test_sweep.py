"""The Sweep tab."""

from playwright.sync_api import expect

import workbench as wb


def test_a_small_sweep_runs_halts_and_its_winner_opens(notebook, server):
    panel = notebook.page.locator(".wb-sweep")
    notebook.field("network").select_option("mlp")
    notebook.open_tab("Sweep")
    notebook.field("lr", ".wb-sweep").fill("0.1 to 0.01")
    notebook.button("Sweep").click()
    expect(panel.get_by_role("alert")).to_contain_text("high end must be above 0.1")

    notebook.field("lr", ".wb-sweep").fill("1e-5 to 0.1 log")
    notebook.field("also vary").select_option("model.hidden")
    notebook.field("model.hidden").fill("32, 64 32")
    notebook.button("Sweep").click()
    notebook.wait_for_chart(".wb-sweep", "charts[0].data.some(trace => trace.y.length)")
    notebook.button("Halt").click()
    notebook.wait_for_state("Stopped")
    notebook.button("Go on").click()
    notebook.wait_for_state("8 of 8 trials")
    notebook.wait_for_chart(".wb-sweep", "charts[1].data.length === 8")
    expect(panel.locator("tbody tr")).to_have_count(8)

    best = wb.Sweep.open(server.folder / "runs/sweep-001").best
    assert best.score > 0.8
    expect(panel.locator("tbody td").first).to_have_text(str(best.number))
    notebook.photograph("sweep")
    notebook.button("Open best").click()
    notebook.wait_for_state("epoch 10.0 of 10")
    notebook.open_tab("Hyperparameters")
    expect(notebook.field("learning rate")).to_have_value(str(best.settings["lr"]))
    notebook.open_tab("Curves")
    notebook.wait_for_chart(".wb-charts", "charts[0].data[2].y.at(-1) === argument", best.score)
