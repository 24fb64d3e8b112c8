"""Files, and the notebook's DataFrames and arrays."""

from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from support.mirror import mnist_mirror
from support.panels import Page
from support.photos import HEIC, write_tree
from support.runs import blobs, write_idx_folder
from support.tables import FORMS, customers
from workbench_widgets import DataPanel
from workbench_widgets.core import origins, panel

OWN = "a file or folder"


def test_warnings_of_loading_and_of_starting_are_shown(cell):
    FORMS["total and source"](customers())
    page = cell(epochs=1)
    page.fill(data=OWN, file_or_folder="a.csv")
    assert "Left out footnotes" in page.part("wb-cautions")
    assert "“Rows as is” set to yes keeps them" in page.part("wb-cautions")
    np.savez("counts.npz", x=np.arange(120, dtype=np.uint8).reshape(40, 3), y=[0, 1] * 20)
    page.fill(file_or_folder="counts.npz", model="mlp")
    page.finish()
    assert "they are divided by 255" in page.text


def test_a_zipped_table_has_the_controls_of_a_table():
    customers().to_csv("t.zip", index=False)
    page = Page(DataPanel())
    page.fill(data=OWN, file_or_folder="t.zip", label="spend")
    page["Column city"] = "left out"
    data = page.panel.settings["data"]
    assert (data.task, data.columns["city"]) == ("regression", "left out")


@pytest.mark.long
@pytest.mark.parametrize("source", ["file", "variable", "argument"])
def test_a_table_is_previewed_changed_and_trained(cell, variables, source):
    customers().to_csv("t.csv", index=False)
    variables["frame"] = customers()
    page = cell(epochs=1, **{"data": customers()} if source == "argument" else {}).unfold()
    if source == "file":
        page.fill(data=OWN, file_or_folder="t.csv")
    elif source == "variable":
        page.fill(data="frame (notebook)")
    assert (page["Label"], page["Column customer_id"]) == ("auto: churn", "auto: left out")
    assert "it looks like an ID" in page.text
    page["Column visits"], page["Column joined"] = "category", "left out"
    page.fill(validate_on_latest="joined", label="spend")
    run = page.finish()
    assert (run.state, run.task, run.config["model"]["name"]) == (
        "finished",
        "regression",
        "tabular",
    )
    assert list(run.data.columns.values())[1:4] == ["left out", "label", "category"]
    assert (page["Label"], page["Column visits"]) == ("spend", "category")
    assert not page.parts("wb-difference")


def test_the_workbench_takes_a_frame_and_its_label(cell):
    page = cell(data=customers(), label="city", drop=["joined"], val=0.5, epochs=1)
    run = page.finish()
    assert (run.classes, len(run.data.val)) == (["Köln", "Paris, 5e", "Zürich"], 60)
    assert run.data.columns["joined"] == "left out"


def test_arrays_are_in_the_menu_with_their_labels(cell, variables):
    variables["images"], variables["y"] = blobs()
    variables["other"] = variables["y"] % 2
    page = cell(epochs=1)
    page.fill(data="images")
    assert (page["Labels"], len(page.finish().classes)) == ("y (notebook)", 3)
    page.fill(labels="other")
    assert len(page.finish("Start new run").classes) == 2


def test_a_rebound_or_changed_frame_is_what_trains_next(cell, variables):
    variables["frame"] = customers()
    page = cell(data=variables["frame"], epochs=1)
    page.finish()
    variables["frame"] = frame = customers(200)
    panel._catch_up()
    assert "Data: frame (notebook), changed" in page.part("wb-difference")
    page.press("Undo")
    panel._catch_up()
    assert (page["Data"], page.parts("wb-difference")) == ("frame (notebook), as it was", [])
    page.fill(data="frame (notebook)")
    assert len(page.finish("Start new run").data.train) == 160
    frame.drop(index=range(100), inplace=True)
    assert len(page.finish("Start new run").data.train) == 80


def test_a_run_on_a_frame_goes_on_after_a_restart_once_the_frame_is_there(cell, variables):
    cell(data=customers(), label="city", epochs=1).finish()
    origins._by_folder.clear()
    page = cell()
    page["Run"] = "run-001"
    page.fill(epochs="2")
    page.press("Apply and go on")
    assert "Run the cell that defines it" in page.errors
    assert "Run.open" not in page.text
    variables.update(wrong=customers(seed=1), frame=customers())
    assert len(page.finish("Apply and go on").history) == 2
    assert (page["Data"], page["Label"]) == ("frame (notebook)", "city")


def test_an_edited_file_is_read_again(cell):
    customers().to_csv("t.csv", index=False)
    page = cell(data="t.csv", epochs=1)
    assert len(page.finish().data.train) == 96
    customers(200).to_csv("t.csv", index=False)
    assert len(page.finish("Start new run").data.train) == 160
    assert "160 to train" in page.text


@pytest.mark.long
def test_what_is_unclear_can_be_settled_in_the_panel(cell):
    Path("t.csv").write_text("a;b;y\n" + "1,234;7;p\n5;8;q\n" * 9 + "1;oops;p", "utf-8")
    page = cell()
    page.fill(data=OWN, file_or_folder="t.csv")
    assert "may be a decimal one" in page.error_beside("Decimal mark")
    page.fill(decimal_mark="comma")
    assert "row 20 has 'oops'" in page.errors
    page.unfold()["Column b"] = "left out"
    assert page.finish().data.train.arrays()[0].max() == 5


def test_an_error_is_told_even_if_its_setting_has_no_field_for_this_data(cell, monkeypatch):
    def refuse(*_, **__):
        raise ValueError("Give day_first=True or False")

    page = cell(data="moons")
    monkeypatch.setattr(wb.datasets, "load", refuse)
    page.fill(data="circles")
    assert page.errors == "Set “Day first” to yes or no"


def test_arrays_have_a_menu_for_their_task(cell):
    page = cell(data=blobs(), epochs=1)
    page.fill(task="a quantity")
    assert page.finish().task == "regression"


def test_damaged_photos_are_skipped_on_request():
    (write_tree() / "red/a.heic").write_bytes(HEIC)
    page = Page(DataPanel())
    page.fill(data=OWN, file_or_folder="photos")
    assert "a.heic" in page.error_beside("Skip damaged")
    page.fill(skip_damaged="yes", image_shape="3, 20, 20")
    assert "16 to train, 4 to validate" in page.text
    assert "shape 3×20×20" in page.text
    assert "Left out photos that cannot be read: 1" in page.text


def test_folders_and_downloads(cell, tmp_path, monkeypatch):
    page = cell(model="mlp", epochs=1)
    page.fill(data=OWN, file_or_folder=f' "{write_idx_folder(tmp_path / "idx")}" ')
    assert "200 to train, 50 to validate" in page.text
    page.fill(data="mnist")
    assert "Could not download" in page.errors
    with mnist_mirror(tmp_path, monkeypatch):
        page.press("Try again")
    assert page.finish().data.name == "mnist"


@pytest.mark.parametrize("name", ["../escaped", "."])
def test_an_upload_stays_in_its_folder(name, monkeypatch):
    page, replies = Page(DataPanel()), []
    monkeypatch.setattr(page.panel._screen, "send", lambda reply, *_: replies.append(reply))
    page.send(b"x", type="write", id="a", name=name, start=0, ask="1")
    assert "no name for a file" in replies[0]["error"]
    page.send(type="discard", id="a")
    assert not list(Path("uploads").iterdir())


def test_a_piece_of_an_upload_may_come_twice(cell):
    page = cell(data="moons")
    page.fill(data=OWN)
    content = customers().to_csv(index=False).encode()
    (token,) = (e.attributes["upload"] for e in page.root.all() if e.label == "Upload files: data")
    for start in (0, 0, 999, 0):
        page.send(
            content[start : 999 if start == 0 else None],
            type="write",
            id="a",
            name="t.csv",
            start=start,
        )
    for _ in range(2):
        page.send(type="finish", id="a", token=token)
        page.send(b"late", type="write", id="a", name="t.csv", start=0)
    assert [path.read_bytes() for path in Path("uploads").glob("*/*")] == [content]
    assert wb.datasets.load(page["File or folder"]).classes == ["gone", "stayed"]
