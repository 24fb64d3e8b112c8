"""Uploads, fine-tuning and downloads, also through a proxy whose line is cut."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

import workbench as wb
from golden.model_zoo import PRETRAINED
from support.lab import Notebook, serve
from support.models import assert_close, run_onnx
from support.photos import write_tree
from support.proxy import proxy_to
from support.runs import assert_same_params, wait_until
from support.tables import customers


def upload(notebook, kind, path):
    notebook.fill(data="a file or folder")
    notebook.upload(f"Upload {kind}: data", path)


def test_pretrained_resnet18_is_fine_tuned_on_an_uploaded_folder(pretrained, notebook, server):
    upload(notebook, "folder", write_tree(count=10))
    expect(notebook.panel).to_contain_text("16 to train")
    notebook.fill(epochs="4", batch_size="4", learning_rate="0.01")
    notebook.unfold("Model")
    notebook.fill(start_from=PRETRAINED)
    expect(notebook.panel).to_contain_text("New: fc_weight")
    notebook.field("Freeze loaded layers").check()
    notebook.photograph("pretrained")
    notebook.button("Start").click()
    notebook.wait_for_state("Finished")
    run = wb.Run.open(server.folder / "runs/run-001")
    assert (len(run.transfer.loaded), run.history[-1]["val_accuracy"]) == (100, 1)

    notebook.fill(format="ONNX")
    model, x = notebook.download("Download").path().read_bytes(), run.data.val.arrays()[0]
    mean, factor = run._controller.manifest.data.scaling.terms((3, 224, 224))
    assert_close(run_onnx(model, x=(x - mean) * factor)[0], run.predict(x))


def test_what_was_left_out_or_guessed_stands_out(notebook):
    text = customers().to_csv(index=False, sep=";", decimal=",")
    Path("sales.csv").write_text(f"Kunden 2024\n{text}Summe;;1;2;;;;\n", "cp1252")
    upload(notebook, "files", "sales.csv")
    for words in ("Check the encoding", "Left out titles", "Left out totals"):
        expect(notebook.page.locator(".wb-cautions")).to_contain_text(words)
    notebook.photograph("cautions")
    notebook.button("Start").click()
    notebook.open_tab("Predict")
    notebook.wait_for_state("Finished")
    notebook.upload("Upload files: to predict", "sales.csv")
    assert notebook.download("Download all 120 rows").path().read_bytes().count(b"\n") == 121
    notebook.photograph("predict-file")


@pytest.fixture
def behind_a_proxy(context, tmp_path):
    with serve(tmp_path / "lab", base_url="/user/ada") as server, proxy_to(server.port) as proxy:
        server.port = proxy.port
        notebook = Notebook(context, server)
        notebook.show_workbench()
        assert f":{proxy.port}/user/ada/lab" in notebook.page.url
        yield notebook, server, proxy


def wait_for_some_progress(notebook):
    notebook.page.wait_for_function(
        "Number(document.querySelector('.wb-transfer .wb-bar')?.ariaValueNow) >= 10"
    )


def test_a_large_upload_can_be_cancelled_and_outlasts_a_cut_line(behind_a_proxy, tmp_path):
    notebook, server, proxy = behind_a_proxy
    customers(160_000).to_csv(path := tmp_path / "big.csv", index=False)
    assert path.stat().st_size > 10 << 20  # Jupyter's limit for a message
    proxy.bytes_per_second = 2e6
    upload(notebook, "files", path)
    wait_for_some_progress(notebook)
    notebook.photograph("uploading")
    notebook.button("Cancel").click()
    wait_until(lambda: not list((server.folder / "uploads").iterdir()))

    notebook.upload("Upload files: data", path)
    wait_for_some_progress(notebook)
    proxy.cut()
    expect(notebook.panel).to_contain_text("128,000 to train")
    assert [file.read_bytes() for file in server.folder.glob("uploads/*/*")] == [path.read_bytes()]
    notebook.button("Start").click()
    notebook.wait_for_more_points([0, 0], trace=2)


def test_a_large_download_outlasts_a_cut_line_or_says_why_not(behind_a_proxy):
    notebook, server, proxy = behind_a_proxy
    notebook.unfold("Model")
    notebook.fill(model="mlp", hidden_layers="4000", format="safetensors")
    notebook.button("Step").click()
    notebook.wait_for_state("Paused")
    notebook.button("Save now").click()
    proxy.bytes_per_second = 2e6
    with notebook.page.expect_download() as download:
        notebook.button("Download").click()
        wait_for_some_progress(notebook)
        proxy.cut()
    download.value.save_as("net.safetensors")
    assert Path("net.safetensors").stat().st_size > 10 << 20
    run = wb.Run.open(server.folder / "runs/run-001")
    assert_same_params(wb.Run("net.safetensors", "fashion-sample").params, run.params)
    expect(notebook.panel.get_by_role("link", name="run-001-step-1.safetensors")).to_be_visible()

    notebook.button("Download").click()
    wait_for_some_progress(notebook)
    notebook.restart_kernel()
    expect(notebook.page.locator(".wb-transfer")).to_contain_text("failed: the kernel has ended")
