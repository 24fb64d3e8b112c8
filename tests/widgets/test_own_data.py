import io
import zipfile
from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from support.panels import control, errors, fill, markup, press, visible, words
from support.photos import HEIC, write_tree
from support.tables import FORMS, customers
from workbench_widgets import DataPanel, Workbench
from workbench_widgets.browser import Bridge
from workbench_widgets.upload import Upload

OWN = "your file or folder"


def finish(bench):
    fill(bench, epochs="1")
    press(bench, "Start")
    assert not errors(bench)
    bench.run.wait()
    return bench.run


def test_warnings_of_loading_and_of_starting_are_shown():
    FORMS["total and source"](customers())
    bench = Workbench()
    fill(bench, source=OWN, path="a.csv")
    assert '<ul class="wb-cautions"><li>Left out footnotes' in markup(bench)
    np.savez("counts.npz", x=np.arange(120, dtype=np.uint8).reshape(40, 3), y=[0, 1] * 20)
    fill(bench, path="counts.npz")
    finish(bench)
    assert "they are divided by 255" in words(bench)


def test_a_zipped_table_has_the_controls_of_a_table():
    customers().to_csv("t.zip", index=False)
    panel = DataPanel()
    fill(panel, source=OWN, path="t.zip")
    fill(panel, label="spend")
    assert panel.settings["data"].task == "regression"


def test_a_table_is_previewed_changed_and_trained():
    customers().to_csv("t.csv", index=False)
    bench = Workbench()
    fill(bench, source=OWN, path="t.csv")
    assert control(bench, "label").label == "auto: churn"
    assert control(bench, "column customer_id").value == "left out"
    assert "it looks like an ID" in words(bench)
    control(bench, "column visits").value = "category"
    control(bench, "column joined").value = "left out"
    control(bench, "split").label = "latest by joined"
    fill(bench, label="spend")
    run = finish(bench)
    assert (run.state, run.task, run.config["model"]["name"]) == ("finished", "regression", "mlp")
    assert list(run.data.columns.values())[1:4] == ["left out", "label", "category"]
    assert wb.Run.open(run.dir).data.columns == run.data.columns


def test_what_is_unclear_can_be_settled_in_the_panel():
    Path("t.csv").write_text("a;b;y\n" + "1,234;7;p\n5;8;q\n" * 9 + "1;oops;p", "utf-8")
    panel = DataPanel()
    fill(panel, source=OWN, path="t.csv")
    assert "may be a decimal one" in errors(panel)
    fill(panel, decimal_mark="comma")
    assert "row 20 has 'oops'" in errors(panel)
    control(panel, "column b").value = "left out"
    assert panel.settings["data"].train.arrays()[0].max() == 5


def test_names_stay_text():
    evil = "<img src=x onerror=alert(1)>"
    customers().rename(columns={"remark": evil}).replace("gone", evil).to_csv("t.csv")
    bench = Workbench()
    fill(bench, source=OWN, path="t.csv")
    assert words(bench).count(evil) == 3
    assert evil not in markup(bench)


def test_damaged_photos_are_skipped_on_request():
    (write_tree() / "red/a.heic").write_bytes(HEIC)
    panel = DataPanel()
    fill(panel, source=OWN, path="photos")
    assert "a.heic" in errors(panel)
    fill(panel, skip_damaged=True, image_shape="3, 20, 20")
    assert "Total 3×20×20 16 4" in words(panel)
    assert "Left out photos that cannot be read: 1" in words(panel)


def test_a_checkpoint_is_asked_about_fine_tuned_and_downloaded(data, monkeypatch):
    wb.Run("convnet", data).export("old/net", "mxnet")
    Path("old/net-info.json").unlink()
    bench = Workbench()
    fill(bench, start_from="old")
    assert "does not tell how its inputs were scaled" in errors(bench)
    fill(bench, scale="1/255", shape="1,16,16", freeze_loaded_layers=True)
    assert "New: fc_weight, fc_bias." in words(bench)
    assert "Input 1×16×16" in words(bench)
    run = finish(bench)
    assert "bn1" in run.config["frozen"]
    sent = []
    monkeypatch.setattr(Bridge, "download", lambda _, *file: sent.append(file))
    for format in ("onnx", "mxnet", "safetensors"):
        control(bench, "as").value = format
        press(bench, "Download")
    assert [zipfile.ZipFile(io.BytesIO(content)).namelist()[0] for _, content in sent] == [
        *("net.onnx", "net-0000.params", "net.safetensors")
    ]
    fill(bench, start_from="")
    assert control(bench, "network").value == "lenet"
    assert "Loaded" not in words(bench)


@pytest.mark.parametrize("name", ["../escaped", "."])
def test_an_upload_stays_in_its_folder(name, monkeypatch):
    replies = []
    monkeypatch.setattr(Upload, "send", lambda _, reply: replies.append(reply))
    panel = DataPanel()
    fill(panel, source=OWN)
    upload = next(widget for widget in visible(panel) if isinstance(widget, Upload))
    upload._receive(None, {"type": "begin"}, [])
    upload._receive(None, {"type": "piece", "name": name}, [b"x"])
    assert "no name for a file" in replies[-1]["error"]
    assert not list(Path("uploads").iterdir())
