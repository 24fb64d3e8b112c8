"""Building a network, and seeing its mistakes and insides, in real JupyterLab."""

from PIL import Image
from playwright.sync_api import expect

import workbench as wb


def test_build_a_network_and_look_at_it(notebook, server, tmp_path):
    page, panel = notebook.page, notebook.panel
    notebook.fill(epochs="3", model="custom")
    rows = page.locator(".wb-builder tbody tr")
    expect(panel).to_contain_text("50,890 parameters")
    for number, kind in enumerate(["batchnorm", "relu", "maxpool", "conv"], 3):
        notebook.button("Add layer").click()
        notebook.field(f"Layer {number}").select_option(kind)
    expect(page.get_by_role("alert")).to_contain_text("it needs images")
    for count in (5, 4):
        notebook.button("Remove layer 1").click()
        expect(rows).to_have_count(count)
    for number in (4, 3, 2):
        notebook.button(f"Move layer {number} up").click()
        expect(notebook.field(f"Layer {number - 1}")).to_have_value("conv")
    notebook.type("Layer 1 settings", "8 5")
    expect(rows.first).to_contain_text("8×28×28")
    expect(panel).to_contain_text("15,914 parameters")
    notebook.photograph("builder")

    notebook.open_tab("Inside")
    notebook.button("Start").click()
    notebook.wait_for_state("Finished")
    notebook.wait_for_chart("charts.length === 3 && charts[2]._fullData[1].x.at(-1) === 3")
    expect(page.locator(".wb-page table").last).to_contain_text("relu3relu8")
    notebook.photograph("layers")
    notebook.fill(show="first filters")
    expect(page.locator(".wb-tiles img")).to_have_count(8)
    notebook.photograph("filters")
    notebook.fill(show="feature maps", layer="maxpool4: 8×14×14")
    expect(panel).to_contain_text("8 of the 8 maps of maxpool4")
    notebook.photograph("maps")

    notebook.unfold("Training")
    notebook.button("Recalibrate").click()
    expect(panel).to_contain_text("run-001 is recalibrated at epoch 3")
    run = wb.Run.open(server.folder / "runs/run-001")
    assert run.checkpoints[-1].reason == "recalibrated"

    notebook.open_tab("Mistakes")
    count = run.inspect().mistakes().confusion[6, 4]
    expect(page.locator(".wb-gallery figure")).to_have_count(24)
    notebook.button(f"{count} of Shirt, answered Coat").click()
    expect(page.locator(".wb-gallery figcaption")).to_have_text(["ShirtCoat"] * min(count, 24))
    notebook.photograph("mistakes")

    notebook.open_tab("Predict")
    x, y = run.data.val.arrays()
    Image.fromarray(x[y == 1][0, 0]).resize((140, 140)).save(tmp_path / "trouser.png")
    notebook.upload("Upload files: to predict", tmp_path / "trouser.png")
    expect(panel).to_contain_text("Answer: Trouser")
    notebook.photograph("predict-picture")


OWN = """
import numpy as np, pandas, workbench as wb
net = wb.gluon.nn.HybridSequential()
net.add(*(wb.gluon.nn.Dense(n, activation=f) for n, f in ((40, "tanh"), (40, "relu"), (3, None))))
line = wb.sym.FullyConnected(wb.sym.var("x"), num_hidden=1, name="slope")
size, town = np.random.default_rng(0).uniform(20, 200, 1500).round(1), np.arange(1500) % 2
flats = pandas.DataFrame({"$m^2$": size, "town": np.where(town, "B", "A")})
flats["rent"] = size**2 + 9000 * town
"""


def test_the_notebooks_own_networks_on_spirals_and_on_its_own_frame(notebook, server):
    page, panel = notebook.page, notebook.panel
    notebook.run_cell(2, OWN)
    notebook.fill(data="spirals", model="net (notebook)", learning_rate="0")
    notebook.unfold("Training")
    notebook.fill(patience="2")
    notebook.photograph("more")
    notebook.unfold("Training")
    expect(panel).to_contain_text("1,883 parameters")
    notebook.open_tab("Inside")
    notebook.button("Start").click()
    notebook.wait_for_state("Stopped")
    expect(panel).to_contain_text("the validation loss has not improved since epoch 1")
    expect(page.locator(".wb-hint")).to_contain_text("Stuck.")
    notebook.photograph("hint")

    notebook.fill(learning_rate="0.01")
    notebook.button("Clear Patience").click()
    notebook.button("Start new run").click()
    notebook.wait_for_state("Finished")
    expect(panel).to_contain_text("run-002 at epoch 10")
    notebook.wait_for_chart("charts[0].layout.images && charts[0].data.length === 3")
    notebook.photograph("boundary")
    notebook.open_tab("Predict")
    notebook.type("Numbers to predict from", "1, -2.5")
    answer = wb.Run.open(server.folder / "runs/run-002").predict([[1, -2.5]]).argmax()
    expect(panel).to_contain_text(f"Answer: {answer}")

    notebook.fill(data="flats (notebook)", model="line (notebook)")
    expect(panel).to_contain_text("4 parameters")
    notebook.button("Start new run").click()
    notebook.type("$m^2$ to predict from", "100")
    notebook.field("town to predict from").select_option("B")
    notebook.wait_for_state("Finished")
    notebook.button("Predict this row").click()
    run = wb.Run.open(server.folder / "runs/run-003")
    rent = run.predict({"$m^2$": [100], "town": ["B"]}).item()
    expect(panel).to_contain_text(f"Prediction: {rent:,.0f}")
    expect(panel.locator("mjx-container")).to_have_count(0)
    notebook.photograph("predict-row")
    notebook.open_tab("Mistakes")
    notebook.wait_for_chart("charts[0]._fullData[0].y.length === 300")
    expect(page.locator(".wb-page thead")).to_contain_text("loss$m^2$town")
    notebook.unfold("Data")
    notebook.photograph("residuals")
