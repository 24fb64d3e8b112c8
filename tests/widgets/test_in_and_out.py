"""Downloads, trained models to start from, and predictions."""

import re
from pathlib import Path

import numpy as np
import pandas
import pytest

import workbench as wb
import workbench_widgets as panels
from golden.model_zoo import PRETRAINED
from support.hub import slow_hub
from support.models import assert_close, run_onnx
from support.panels import Page
from support.photos import HEIC, write_tree
from support.runs import assert_identical, wait_until
from support.tables import customers


@pytest.fixture
def trained_table():
    customers().to_csv("t.csv", index=False)
    return wb.Run("mlp", "t.csv", epochs=1).fit().pack(".", "safetensors")


@pytest.mark.long_after(1)
@pytest.mark.parametrize("format", ["whole run", "safetensors", "ONNX", "MXNet"])
def test_every_download_is_one_file_that_loads_as_the_start(page, data, format):
    first, x = page.finish(), data.val.arrays()[0]
    page.fill(format=format, checkpoint="Epoch 1")
    page.unfold().upload("Upload files: trained model", page.download("Download"))
    assert (page.errors, page["Model"]) == ("", "as in the file")
    second = page.finish("Start new run")
    assert_close(second.predict(x, at=0), first.predict(x, at=1))
    assert not page.parts("wb-difference")


def test_an_onnx_download_runs_in_onnxruntime(page, data):
    run, x = page.finish(), data.val.arrays()[0]
    page.fill(format="ONNX")
    assert_close(run_onnx(str(page.download("Download")), x=x / 255)[0], run.predict(x))


def test_a_downloaded_run_goes_on_exactly(cell):
    page = cell(data="moons", epochs=2)
    page.press("Step")
    file, first = page.download("Download"), page.finish("Resume")
    page.press("Runs")
    page.upload("Upload a run: whole run", file)
    assert (page.run.name, page.run.progress.step) == ("run-002", 1)
    assert_identical(page.finish("Resume"), first)


@pytest.mark.long
def test_what_a_foreign_checkpoint_lacks_is_asked_for(cell, data):
    wb.Run("convnet", data).export("old/net", "mxnet")
    Path("old/net-info.json").unlink()
    page = cell(epochs=1).unfold()
    page.fill(start_from="old")
    assert "does not tell how its inputs were scaled" in page.errors
    page.fill(input_scale="1/255", input_shape="1,16,16", freeze_loaded_layers=True)
    assert "New: fc_weight, fc_bias." in page.text
    assert "input 1×16²" in page.text
    assert "bn1" in page.finish().config["frozen"]
    assert not page.parts("wb-difference")
    page.fill(start_from="")
    assert (page["Model"], page["Frozen layers"], page.errors) == ("lenet", "", "")


@pytest.mark.long
def test_a_table_models_columns_are_fixed_and_another_label_is_obeyed(cell, trained_table):
    page = cell(data="t.csv", epochs=1).unfold()
    page["Column city"] = "left out"
    page.fill(start_from=str(trained_table))
    assert page.field("Column spend").attributes["disabled"]
    assert "The trained model decides" in page.text
    page.press("Start")
    assert "'city'" in page.errors
    assert page.run is None
    page["Column city"] = "auto"
    customers().assign(vip=lambda t: t.spend > 999).to_csv("t.csv", index=False)
    assert page.finish().classes == ["gone", "stayed"]
    page.fill(label="vip")
    assert page.finish("Start new run").classes == ["False", "True"]


def test_clearing_the_start_gives_a_network_for_the_data(cell, trained_table):
    page = cell(data="t.csv", epochs=1).unfold()
    page.fill(start_from=str(trained_table))
    page.fill(start_from="")
    assert page.finish().config["model"]["name"] == "tabular"


@pytest.mark.long
def test_a_slow_hub_shows_progress_and_can_be_cancelled(page, data, tmp_path, monkeypatch):
    with slow_hub(data, tmp_path, monkeypatch) as hub:
        hub.stall_at, page.unfold().waits = 1 << 16, False
        page.fill(start_from=hub.sources["hub"])
        wait_until(lambda: re.search(r"Fetching model.safetensors: \d+ kB of", page.text), 30)
        page.waits = True
        page.press("Cancel")
        assert "was not fetched" in page.text
        hub.wake.set()
        page.press("Try again")
        assert page.finish().transfer.source == hub.sources["hub"]


def test_a_real_hub_model_is_fetched(pretrained, cell, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "empty"))
    page = cell(data=write_tree(count=3), epochs=1).unfold()
    page.fill(start_from=PRETRAINED)
    assert len(page.finish().transfer.loaded) == 100
    assert list((tmp_path / "empty").rglob("model.safetensors"))


@pytest.mark.long
def test_a_file_is_answered_in_full_and_forgotten_with_its_run(cell):
    customers().to_csv("t.csv", index=False)
    (new := customers(250, seed=1).drop(columns="churn")).to_csv("new.csv", index=False)
    page = cell(data="t.csv", epochs=1)
    run = page.finish()
    page.press("Predict")
    page.upload("Upload files: to predict", "new.csv")
    assert "Answered by run-001 at epoch 1" in page.text
    saved = pandas.read_csv(page.download("Download all 250 rows"))
    assert list(saved.columns[:7]) == list(new.columns)
    assert (saved.customer_id == new.customer_id).all()
    assert list(saved.label) == list(run.predict_table(new).label)
    page.finish("Start new run")
    assert "Answered by" not in page.text


def test_a_damaged_photo_gets_a_row_that_says_so():
    page = Page(panels.PredictPanel(wb.Run("mlp", write_tree(), epochs=1).fit()))
    Path("photos/red/a.heic").write_bytes(HEIC)
    page["File to predict"] = "photos"
    assert not page.errors
    assert "Download all 21 rows" in page.buttons
    assert [cells[1] for cells in page.rows if "a.heic" in cells[-1]] == [""]


def test_sheets_and_dates_are_read_as_in_training_or_by_a_control():
    table = customers()[["joined", "spend", "churn"]]
    page = Page(panels.PredictPanel(run := wb.Run("mlp", table, epochs=1).fit()))
    with pandas.ExcelWriter("new.xlsx") as book:
        pandas.DataFrame({"joined": ["03/04/2023"] * 3, "spend": [1, 2, 3]}).to_excel(
            book, sheet_name="old", index=False
        )
        pandas.DataFrame({"joined": ["03/04/2023"] * 2, "spend": [5, 6]}).to_excel(
            book, sheet_name="new", index=False
        )
    page["File to predict"] = "new.xlsx"
    page["Sheet to predict"] = "new"
    assert "“Day first”" in page.errors
    page["Day first to predict"] = "yes"
    expected = run.predict({"joined": ["2023-04-03"] * 2, "spend": [5, 6]})
    saved = pandas.read_csv(page.download("Download all 2 rows"))
    assert np.allclose(saved.iloc[:, -2:], expected)


@pytest.mark.parametrize(
    ("typed", "message"),
    [("1, two", "Type numbers with commas"), ("1 2 3", "shape (2,)"), ("nan, 1", "NaN")],
)
def test_a_bad_typed_row_is_explained(typed, message):
    page = Page(panels.PredictPanel(wb.Run("mlp", "moons")))
    page["Numbers to predict from"] = typed
    page.press("Predict this row")
    assert message in page.errors
    page["Numbers to predict from"] = "[1; -2e-1]"
    page.press("Predict this row")
    assert f"Answer: {page.run.predict([[1, -0.2]]).argmax()}" in page.text
    page["Numbers to predict from"] = "3, 4"
    assert "Answer" not in page.text


def test_a_typed_date_has_a_control_for_its_order():
    run = wb.Run("mlp", customers()[["joined", "churn"]], epochs=1).fit()
    page = Page(panels.PredictPanel(run))
    page["joined to predict from"] = "01/02/2023"
    page.press("Predict this row")
    assert "Set “Day first” to yes or no" in page.errors
    page["Day first to predict"] = "yes"
    page.press("Predict this row")
    assert f"{run.predict({'joined': ['2023-02-01']}).max():.1%}" in page.text
