import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

import workbench as wb
from support.models import assert_close
from support.photos import write_tree
from support.runs import assert_same_params, blobs
from support.tables import customers

pytestmark = pytest.mark.filterwarnings("ignore:Left out", "ignore:Missing cells")


@pytest.mark.long_after(2)
@pytest.mark.parametrize("format", ["mxnet", "safetensors"])
@pytest.mark.parametrize("kind", ["photos", "table", "regression", "sigmoid"])
def test_an_exported_run_predicts_as_before(format, kind):
    source = write_tree() if kind == "photos" else customers()
    data = wb.datasets.load(source, label="spend" if kind == "regression" else None)
    run = wb.Run("logistic" if kind == "sigmoid" else "mlp", data, epochs=1).fit()
    model = wb.model.load(run.export("out/net.v2", format)[0])
    assert_same_params(dict(sorted(model.params.items())), dict(sorted(run.params.items())))
    pd.testing.assert_frame_equal(model.predict_table(source), run.predict_table(source), rtol=1e-4)
    metric = "mae" if kind == "regression" else "logloss"
    assert model.evaluate(source)[metric] == pytest.approx(run.evaluate(source)[metric], rel=1e-4)


def test_the_files_are_what_other_programs_expect(data):
    run = wb.Run("convnet", data, epochs=1).fit()
    files = run.export("net", "mxnet") + run.export("net.safetensors")[:1]
    assert list(map(str, files)) == [
        "net-0000.params",
        "net-symbol.json",
        "net-info.json",
        "net.safetensors",
    ]
    assert {"arg:fc_weight", "aux:bn1_moving_mean"} <= set(wb.nd.load("net-0000.params"))
    assert safetensors.numpy.load_file("net.safetensors").keys() == run.params.keys()


def test_a_file_of_arrays_alone_takes_a_zoo_network(data):
    run, x = wb.Run("lenet", data), data.val.arrays()[0]
    safetensors.numpy.save_file(
        {k: v.astype(np.float64) for k, v in run.params.items()}, "w.safetensors"
    )
    model = wb.model.load("w.safetensors", network="lenet", shape=data.shape, scale=1 / 255)
    assert_close(model.predict(x), run.predict(x))
    with pytest.raises(ValueError, match=r"w\.safetensors: .* no values for 'w0'"):
        wb.model.load("w.safetensors", network="mlp")
    with pytest.raises(ValueError, match=r"w\.safetensors: .*fc1: its weight has shape"):
        wb.model.load("w.safetensors", network="lenet", shape=(1, 28, 28))


def test_an_export_shelves_a_model_that_would_be_read_with_its_card(data):
    x, y = blobs()
    old, new = wb.Run("mlp", data), wb.Run("mlp", (x, np.array(["a", "b", "c"])[y]), seed=1)
    old.export("net", "mxnet")
    with pytest.warns(UserWarning, match="net-0000.params belongs to another .*net-replaced-1"):
        new.export("net", "safetensors")
    for run, source in ((new, "net"), (old, "net-replaced-1")):
        model = wb.model.load(source)
        assert model.classes == run.classes
        assert_close(model.predict(x), run.predict(x))


def test_an_export_shelves_other_epochs_only_if_they_are_another_networks(data):
    run, x = wb.Run("mlp", data), blobs()[0]
    arrays = {name: wb.nd.array(values) for name, values in run.params.items()}
    wb.model.save_checkpoint("net", 7, run.symbol, arrays, {})
    run.export("net", "mxnet")
    wb.model.load("net", classes=["a", "b", "c"]).export("net.safetensors")
    assert Path("net-0007.params").exists()
    with pytest.warns(UserWarning, match="net-0007.params belongs to another"):
        (other := wb.Run("lenet", data)).export("net", "mxnet")
    assert_close(wb.model.load("net-symbol.json").predict(x), other.predict(x))
    assert_close(wb.model.load("net-replaced-1").predict(x), run.predict(x))


def test_of_two_formats_that_differ_the_newer_is_read_with_a_warning(data):
    run, x = wb.Run("mlp", data, epochs=1), blobs()[0]
    run.export("net", "mxnet")
    run.export("net", "safetensors")
    with warnings.catch_warnings(action="error"):
        wb.model.load("net")
    run.fit().export("net", "safetensors")
    with pytest.warns(UserWarning, match="net.safetensors and net-0000.params hold different"):
        assert_close(wb.model.load("net").predict(x), run.predict(x))


def test_a_checkpoint_of_another_network_does_not_inherit_an_exports_card(data):
    run, other = wb.Run("mlp", data), wb.Run("lenet", data)
    run.export("net", "mxnet")
    wb.model.save_checkpoint("net", 1, *wb.model.load_checkpoint("net", 0))
    assert wb.model.load("net").classes == run.classes
    arrays = {name: wb.nd.array(values) for name, values in other.params.items()}
    with pytest.warns(UserWarning, match="net-info.json was removed"):
        wb.model.save_checkpoint("net", 2, other.symbol, arrays, {})
    assert wb.model.load("net").classes is None


def test_a_source_is_never_overwritten_and_a_newer_card_is_refused(data):
    wb.Run("mlp", data).export("net", "safetensors")
    with pytest.raises(FileExistsError, match="is what this model was read from"):
        wb.model.load("net", scale=2).export("net.safetensors")
    card = wb.model.load("net").export("other", "mxnet")[-1]
    Path(card).write_text(json.dumps(json.loads(card.read_bytes()) | {"version": 3}), "utf-8")
    with pytest.raises(ValueError, match="format version 3; upgrade"):
        wb.model.load("other")
