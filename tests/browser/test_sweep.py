"""The Sweep tab."""

from playwright.sync_api import expect

import workbench as wb


def test_a_small_sweep_outlasts_a_restart_and_its_winner_opens(notebook, server):
    panel = notebook.page.locator(".wb-page")
    notebook.fill(model="mlp")
    notebook.open_tab("Sweep")
    notebook.fill(learning_rate_to_try="0.1 to 0.01")
    notebook.button("Start sweep").click()
    expect(notebook.panel.get_by_role("alert")).to_contain_text("high end must be above 0.1")

    notebook.fill(learning_rate_to_try="1e-5 to 0.1 log", also_vary="Hidden layers")
    notebook.fill(hidden_layers_to_try="32, 64 32")
    notebook.button("Start sweep").click()
    notebook.wait_for_chart("charts[0]._fullData.some(trace => trace.y?.length)")
    notebook.restart_kernel()
    notebook.run_cell(0)
    expect(notebook.panel.get_by_role("alert")).to_have_count(0)
    notebook.open_tab("Runs")
    notebook.button("sweep-001").click()
    notebook.button("Go on").click()
    notebook.wait_for_state("8 of 8 trials")
    notebook.wait_for_chart("charts[1].data.length === 8")
    expect(panel.locator("tbody tr")).to_have_count(8)

    best = wb.Sweep.open(server.folder / "runs/sweep-001").best
    assert best.score > 0.8
    expect(panel.locator("tbody td").first).to_have_text(f"Trial {best.number}")
    notebook.photograph("sweep")
    notebook.button("Open best").click()
    notebook.wait_for_state("epoch 10 of 10")
    assert float(notebook.field("Learning rate").input_value()) == best.settings["lr"]
    notebook.open_tab("Runs")
    notebook.photograph("trials")
    notebook.open_tab("Curves")
    notebook.wait_for_chart("charts[0]._fullData[2].y.at(-1) === argument", best.score)
