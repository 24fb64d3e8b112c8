"""A PyTorch loop that keeps the kernel busy, steered from the panel above it."""

import json

import pytest
from playwright.sync_api import expect

import workbench as wb
from support.lab import Notebook
from support.runs import wait_until

# After each update, it writes down what the kernel holds.
LOOP = """
import json, time, torch, workbench as wb
from workbench_widgets import Workbench

torch.set_num_threads(1)
x = torch.randn(64, 16)
net = torch.nn.Sequential(torch.nn.Linear(16, 32), torch.nn.Tanh(), torch.nn.Linear(32, 16))
optimizer = torch.optim.SGD(net.parameters(), lr=0.1)
watch = wb.watch(net, optimizer, dir="runs/mine")
Workbench(watch)
for step in range(1, 10**9):
    before = net[2].bias.detach().clone()
    loss = ((output := net(x)) - x).square().mean()
    optimizer.zero_grad(); loss.backward(); optimizer.step()
    rate = (before - net[2].bias).norm() / net[2].bias.grad.norm()
    with open("steps", "a") as file: print(json.dumps([step, rate.item()]), file=file)
    time.sleep(0.02)
    watch.step(loss=loss, reconstructions=output.reshape(-1, 1, 4, 4))
    if step % 50 == 0: watch.epoch(val_loss=loss * 1.1)
"""


def last_update(server):
    """Its number, and the rate by which the weights really moved."""
    return json.loads((server.folder / "steps").read_text().splitlines()[-1])


def test_a_running_loop_is_paused_stepped_and_steered(context, server):
    pytest.importorskip("torch")
    notebook = Notebook(context, server)
    notebook.run_cell(0, LOOP)
    notebook.wait_for_state("Running")
    notebook.wait_for_chart("charts[0]._fullData[1]?.y.length >= 2")
    expect(notebook.panel.get_by_alt_text("reconstructions")).to_be_visible()

    notebook.button("Pause").click()
    notebook.wait_for_state("Paused")
    step, rate = last_update(server)
    assert rate == pytest.approx(0.1, rel=0.01)
    expect(notebook.page.locator(".wb-state")).to_have_text(f"Paused, step {step:,}")
    notebook.type("Learning rate", "0.5")
    notebook.button("Step").click()
    notebook.wait_for_state(f"Paused, step {step + 1:,}")
    assert last_update(server) == [step + 1, pytest.approx(0.5, rel=0.01)]

    notebook.button("Resume").click()
    wait_until(lambda: last_update(server)[0] > step + 60)
    notebook.button("Save now").click()
    expect(notebook.panel).to_contain_text("Saved mine at step")
    notebook.photograph("watch")
    notebook.button("Stop").click()
    notebook.wait_for_state("Stopped")
    step = last_update(server)[0]
    ending = notebook.page.locator(".jp-OutputArea-child", has_text="mine is stopped")
    expect(ending).to_have_text(f"mine is stopped at step {step:,}.")
    assert wb.Watch.open(server.folder / "runs/mine").checkpoints[-1].step == step

    notebook.button("Load").click()
    expect(notebook.panel).to_contain_text("are back")
    notebook.photograph("watch-stopped", ".jp-NotebookPanel")

    notebook.run_cell(0)
    notebook.wait_for_state("Running")
    notebook.open_tab("Runs")
    expect(notebook.button("mine-001")).to_be_visible()
    notebook.command("notebook:interrupt-kernel")
    expect(notebook.panel).to_contain_text("The loop was interrupted.")
    notebook.photograph("watch-runs")
    assert not notebook.errors
