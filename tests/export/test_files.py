import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

import workbench as wb
from support.models import assert_close
from support.photos import write_tree
from support.runs import assert_same_params
from support.tables import customers

pytestmark = pytest.mark.filterwarnings("ignore:Left out", "ignore:Missing cells")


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


def test_a_source_is_never_overwritten_and_a_newer_card_is_refused(data):
    wb.Run("mlp", data).export("net", "safetensors")
    with pytest.raises(FileExistsError, match="is what this model was read from"):
        wb.model.load("net", scale=2).export("net.safetensors")
    card = wb.model.load("net").export("other", "mxnet")[-1]
    Path(card).write_text(json.dumps(json.loads(card.read_bytes()) | {"version": 3}), "utf-8")
    with pytest.raises(ValueError, match="format version 3; upgrade"):
        wb.model.load("other")
