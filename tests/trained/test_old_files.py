"""Files that MXNet wrote."""

import json
from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from golden import model_zoo, store
from support.models import assert_close, run_onnx


@pytest.fixture
def folder(outside_data):
    return outside_data / "mxnet"


def test_every_outside_file_loads(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert len(files) >= 12
    for path in files:
        assert len((wb.sym.load if path.suffix == ".json" else wb.nd.load)(path)), path


def test_a_graph_of_version_0_8_is_upgraded(folder):
    symbol = wb.sym.load(folder / "save_000800.json")
    assert symbol.list_auxiliary_states() == ["batchnorm0_moving_mean", "batchnorm0_moving_var"]
    notes = {node["name"]: node.get("attrs") for node in json.loads(symbol.tojson())["nodes"]}
    assert (notes["fc1_weight"]["__lr_mult__"], notes["fc1_weight"]["__wd_mult__"]) == (
        "1.2",
        "0.3",
    )
    assert "__lr_mult__" not in notes["fc1_bias"]


def test_the_face_detector_gives_mxnets_two_outputs(folder):
    model = wb.model.load(folder / "det1", shape=(3, 15, 17), scale=1)
    x, expected = model_zoo.face_inputs(), store.load("files")["det1"].values()
    for outputs in (model.predict(x), run_onnx(model.export("det.onnx")[0], x=x)):
        for found, wanted in zip(outputs, expected, strict=True):
            assert_close(found, wanted)


def test_the_regression_checkpoint(folder):
    model = wb.model.load(folder / "regression-0000.params", shape=2, scale=1)
    x = np.array([[1, 2], [3, -4]], np.float32)
    expected = x @ model.params["fc1_weight"].T + model.params["fc1_bias"]
    assert_close(model.predict(x), expected)
    assert_close(run_onnx(model.export("net", "onnx")[0], x=x)[0], expected)
    assert model.evaluate((x, expected[:, 0] + 2))["mae"] == pytest.approx(2)


def test_the_old_squeezenet_graph_in_onnx(folder):
    symbol = wb.sym.load(folder / "squeezenet_v1.1-symbol.json")
    shapes = dict(
        zip(symbol.list_arguments(), symbol.infer_shape(data=(1, 3, 70, 70))[0], strict=True)
    )
    arrays = {name: wb.nd.array(model_zoo.seeded(name, shape)) for name, shape in shapes.items()}
    wb.model.save_checkpoint("net", 3, symbol, arrays, {})  # with a batch, as some programs did
    model = wb.model.load("net", shape=(3, 70, 70), scale=1)
    x = np.random.default_rng(0).normal(size=(3, 3, 70, 70))
    assert_close(run_onnx(model.export("net", "onnx")[0], x=x)[0], model.predict(x))


@pytest.mark.parametrize("name", model_zoo.SIDES)
@pytest.mark.long
def test_mxnets_model_zoo(name):
    golden, x = store.load("model_zoo")[name], model_zoo.inputs(name)
    expected = golden["logits"]
    assert 0.5 < expected.std() < 2
    assert abs(expected[0] - expected[1]).max() > 0.05
    Path("net-symbol.json").write_bytes(golden["graph"].tobytes())
    symbol = wb.sym.load("net-symbol.json")
    arguments, _, statistics = symbol.infer_shape(data=x.shape)
    names = symbol.list_arguments() + symbol.list_auxiliary_states()
    shapes = dict(zip(names[1:], (arguments + statistics)[1:], strict=True))
    arrays = {key: model_zoo.seeded(key, shape) for key, shape in shapes.items()}
    arrays[str(golden["last"])] *= golden["gain"]
    wb.nd.save("net-0000.params", {key: wb.nd.array(array) for key, array in arrays.items()})

    model = wb.model.load("net", shape=x.shape[1:], scale=1)
    assert_close(model.predict(x), expected)
    assert_close(run_onnx(model.export("net.onnx")[0], x=x)[0], expected)
    layers = wb.summary(model, wb.datasets.load((x, ["a", "b"]), val=0))
    assert (layers[-1].shape, layers.transfer.new[0]) == ((2,), str(golden["last"]))


def old_graph(*operators):
    """In the oldest dialect: each operator on the one before, with the variables that it names."""
    nodes = [{"op": "null", "name": "data", "param": {}, "inputs": []}]
    for op, param, *variables in operators:
        first = len(nodes) - 1
        nodes += [{"op": "null", "name": name, "param": {}, "inputs": []} for name in variables]
        inputs = [[i, 0] for i in range(first, len(nodes))]
        nodes.append({"op": op, "name": op.lower(), "param": param, "inputs": inputs})
    return json.dumps({"nodes": nodes, "heads": [[len(nodes) - 1, 0]]})


POOL = {"kernel": "(3L, 3L)", "stride": "(2,2,)"}


def test_the_oldest_pooling_rounds_up_and_argmax_has_no_negative_axis():
    pooled = wb.sym.load_json(old_graph(("Pooling", POOL)))
    assert pooled.infer_shape(data=(1, 1, 6, 6))[1] == [(1, 1, 3, 3)]
    position = wb.sym.load_json(old_graph(("argmax", {"axis": "-1"})))
    assert position.infer_shape(data=(4, 5))[1] == [(1,)]


@pytest.mark.parametrize("features", [4, 9])
def test_where_the_rounding_is_unclear_the_weights_decide(features):
    dense = "FullyConnected", {"num_hidden": "1", "no_bias": "True"}, "w"
    graph = old_graph(("Pooling", POOL | {"global_pool": "False"}), dense)
    Path("net-symbol.json").write_text(graph, "ascii")
    wb.nd.save("net-0001.params", {"arg:w": wb.nd.ones((1, features))})
    assert wb.model.load("net", shape=(1, 6, 6), scale=1).predict(np.ones((6, 6))) == features
