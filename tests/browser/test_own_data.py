"""Uploads, fine-tuning and downloads."""

import zipfile
from pathlib import Path

from playwright.sync_api import expect

import workbench as wb
from golden.model_zoo import PRETRAINED
from support.models import assert_close, run_onnx
from support.photos import write_tree
from support.tables import customers


def upload(notebook, kind, paths):
    notebook.open_tab("Data")
    notebook.field("source").select_option("your file or folder")
    chooser = notebook.page.locator(".wb-upload:visible").locator(f"input[data-kind={kind}]")
    chooser.set_input_files(paths)


def test_pretrained_resnet18_is_fine_tuned_on_an_uploaded_folder(pretrained, notebook, server):
    page = notebook.page
    upload(notebook, "folder", write_tree(count=10))
    expect(page.locator(".wb-classes")).to_contain_text("3×64×64", timeout=60_000)
    notebook.open_tab("Model")
    notebook.field("start from").fill(PRETRAINED)
    notebook.field("start from").press("Enter")
    expect(page.locator(".wb-notes:visible")).to_contain_text("New: fc_weight", timeout=60_000)
    notebook.field("freeze loaded layers").check()
    notebook.open_tab("Hyperparameters")
    for name, value in {"epochs": "4", "batch size": "4", "learning rate": "0.01"}.items():
        notebook.field(name).fill(value)
    notebook.button("Start").click()
    notebook.wait_for_state("Finished")
    run = wb.Run.open(server.folder / "runs/run-001")
    assert (len(run.transfer.loaded), run.history[-1]["val_accuracy"]) == (100, 1)

    notebook.field("as").select_option("ONNX")
    with page.expect_download() as download:
        notebook.button("Download").click()
    model, x = zipfile.ZipFile(download.value.path()).read("net.onnx"), run.data.val.arrays()[0]
    mean, factor = run._training.manifest.data.scaling.terms((3, 224, 224))
    assert_close(run_onnx(model, x=(x - mean) * factor)[0], run.predict(x))


def test_what_was_left_out_or_guessed_stands_out(notebook):
    text = customers().to_csv(index=False, sep=";", decimal=",")
    Path("sales.csv").write_text(f"Kunden 2024\n{text}Summe;;1;2;;;;\n", "cp1252")
    upload(notebook, "files", "sales.csv")
    for words in ("Check the encoding", "Left out titles", "Left out totals"):
        expect(notebook.page.locator(".wb-cautions:visible")).to_contain_text(words, timeout=60_000)
    notebook.photograph("cautions")


def test_a_table_above_jupyters_message_limit_is_uploaded_and_trains(notebook, server, tmp_path):
    frame = customers(160_000).rename(columns={"city": "$a$ <b>town</b>"})
    frame.to_csv(path := tmp_path / "big.csv", index=False)
    assert path.stat().st_size > 10 << 20
    upload(notebook, "files", path)
    uses = notebook.page.locator(".wb-uses .widget-html")
    expect(uses.nth(4)).to_have_text("$a$ <b>town</b>", timeout=60_000)
    assert (server.folder / "uploads/001/big.csv").read_bytes() == path.read_bytes()
    notebook.button("Start").click()
    notebook.wait_for_more_points([0, 0], trace=2)
