"""Building a network, and seeing its mistakes and insides, in real JupyterLab."""

import numpy as np
from PIL import Image
from playwright.sync_api import expect

import workbench as wb

MISTAKES, INSIDE, PREDICT = ".wb-mistakes", ".wb-inside", ".wb-predict"


def test_build_a_network_and_look_at_it(notebook, server, tmp_path):
    page = notebook.page
    notebook.field("network").select_option("custom")
    rows, total = page.locator(".wb-layer"), page.locator(".wb-builder .wb-muted")
    expect(total).to_contain_text("50,890 parameters")
    for number, kind in enumerate(["batchnorm", "relu", "maxpool", "conv"], 3):
        notebook.button("Add layer").click()
        notebook.field(f"layer {number}").select_option(kind)
    expect(page.get_by_role("alert")).to_contain_text("it needs images")
    for kinds in ("relu batchnorm relu maxpool conv", "batchnorm relu maxpool conv"):
        page.get_by_title("Remove layer 1").click()
        expect(rows).to_have_count(len(kinds.split()))
    for number in (4, 3, 2):
        page.get_by_title(f"Move layer {number} up").click()
    expect(notebook.field("layer 1")).to_have_value("conv")
    notebook.field("layer 1 settings").fill("8 5")
    page.keyboard.press("Enter")
    expect(rows.first).to_contain_text("8×28×28208")
    expect(total).to_contain_text("15,914 parameters")
    notebook.photograph("builder")

    notebook.open_tab("Hyperparameters")
    notebook.field("epochs").fill("3")
    notebook.open_tab("Model")
    notebook.open_tab("Inside")
    notebook.button("Start").click()
    notebook.wait_for_state("Finished")
    notebook.wait_for_chart(INSIDE, "charts.length === 3 && charts[2].data[1].x.at(-1) === 3")
    expect(page.locator(f"{INSIDE} table").last).to_contain_text("relu3relu8")
    notebook.photograph("layers")
    notebook.field("show").select_option("filters")
    expect(page.locator(".wb-tiles img")).to_have_count(8)
    notebook.photograph("filters")
    notebook.field("show").select_option("feature maps")
    notebook.field("layer", INSIDE).select_option("maxpool4: 8×14×14")
    expect(page.locator(INSIDE)).to_contain_text("8 of the 8 maps of maxpool4")
    notebook.photograph("maps")

    notebook.open_tab("Steer")
    notebook.button("Recalibrate").click()
    expect(page.locator(".wb-steer")).to_contain_text("Recalibrated and saved. val loss")
    notebook.photograph("recalibrated")
    run = wb.Run.open(server.folder / "runs/run-001")
    assert run.checkpoints[-1].reason == "recalibrated"

    notebook.open_tab("Mistakes")
    cell, count = (
        page.get_by_title("Shirt, answered Coat", exact=True),
        run.inspect().mistakes().confusion[6, 4],
    )
    expect(cell).to_have_text(str(count))
    expect(page.locator(".wb-gallery figure")).to_have_count(24)
    cell.click()
    expect(page.locator(".wb-gallery figcaption")).to_have_text(["ShirtCoat"] * min(count, 24))
    notebook.photograph("mistakes")

    notebook.open_tab("Predict")
    x, y = run.data.val.arrays()
    Image.fromarray(x[y == 1][0, 0]).resize((140, 140)).save(tmp_path / "trouser.png")
    page.locator(f"{PREDICT} input[data-kind=files]").set_input_files(tmp_path / "trouser.png")
    expect(page.locator(PREDICT)).to_contain_text("Answer: Trouser")
    notebook.photograph("predict-picture")


OWN = """
import workbench as wb
net = wb.gluon.nn.HybridSequential()
net.add(*(wb.gluon.nn.Dense(n, activation=f) for n, f in ((40, "tanh"), (40, "relu"), (3, None))))
line = wb.sym.FullyConnected(wb.sym.var("x"), num_hidden=1, name="slope")
"""


def test_the_notebooks_own_networks_on_spirals_and_on_a_table(notebook, server):
    page = notebook.page
    notebook.run_cell(3, OWN)
    notebook.open_tab("Data")
    notebook.field("source").select_option("spirals")
    notebook.open_tab("Hyperparameters")
    notebook.field("learning rate").fill("0")
    notebook.field("patience").fill("2")
    notebook.open_tab("Model")
    notebook.field("network").select_option("net (notebook)")
    expect(page.locator(".wb-app tfoot").first).to_contain_text("1,883")
    notebook.open_tab("Inside")
    notebook.button("Start").click()
    notebook.wait_for_state("Stopped")
    expect(page.locator(".wb-app")).to_contain_text("val_loss has not improved since epoch 1")
    expect(page.locator(".wb-hint")).to_contain_text("Stuck.")
    notebook.photograph("hint")

    notebook.open_tab("Hyperparameters")
    notebook.field("learning rate").fill("0.01")
    notebook.field("patience").fill("")
    notebook.button("Start").click()
    notebook.wait_for_state("Finished")
    expect(page.locator(INSIDE)).to_contain_text("At epoch 10.0, there is no sign")
    notebook.wait_for_chart(INSIDE, "charts[0].layout.images && charts[0].data.length === 3")
    notebook.photograph("boundary")
    notebook.open_tab("Predict")
    notebook.field("numbers").fill("1, -2.5")
    notebook.button("Predict").click()
    answer = wb.Run.open(server.folder / "runs/run-002").predict([[1, -2.5]]).argmax()
    expect(page.locator(PREDICT)).to_contain_text(f"Answer: {answer}")

    sizes = np.random.default_rng(0).uniform(20, 200, 1500)
    rows = (f"{s:.1f},{'AB'[i % 2]},{s**2 / 60 + 90 * (i % 2):.2f}" for i, s in enumerate(sizes))
    (server.folder / "flats.csv").write_text("\n".join(["size,town,rent", *rows]), "utf-8")
    notebook.open_tab("Data")
    notebook.field("source").select_option("your file or folder")
    notebook.field("path").fill("flats.csv")
    page.keyboard.press("Enter")
    notebook.open_tab("Model")
    notebook.field("network").select_option("line (notebook)")
    expect(page.locator(".wb-app tfoot").first).to_have_text("Total4")
    notebook.button("Start").click()
    notebook.field("size", PREDICT).fill("100")
    notebook.field("town", PREDICT).select_option("B")
    notebook.wait_for_state("Finished")
    notebook.button("Predict").click()
    run = wb.Run.open(server.folder / "runs/run-003")
    rent = run.predict({"size": [100], "town": ["B"]}).item()
    expect(page.locator(PREDICT)).to_contain_text(f"Prediction: {rent:.4g}")
    notebook.photograph("predict-row")
    notebook.open_tab("Mistakes")
    notebook.wait_for_chart(MISTAKES, "charts[0].data[0].y.length === 300")
    expect(page.locator(f"{MISTAKES} thead")).to_contain_text("lossSizetown", ignore_case=True)
    notebook.photograph("residuals")
