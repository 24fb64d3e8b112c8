"""Whatever is downloaded is one file, which loads again."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest

import workbench as wb
from golden import operators
from support.models import assert_close
from support.photos import write_tree
from support.runs import assert_identical, assert_same_params, blobs, scores, wait_until
from support.tables import customers
from workbench.export.card import Card
from workbench.export.onnx_graph import encode_onnx
from workbench.graph.symbol import heads_of

pytestmark = pytest.mark.filterwarnings("ignore:Left out", "ignore:Missing cells")

FORMATS = {"run": ".zip", "safetensors": ".safetensors", "onnx": ".onnx", "mxnet": "-mxnet.zip"}


def in_order(params):
    return dict(sorted(params.items()))


def zipped(name, files):
    with zipfile.ZipFile(name, "w") as archive:
        for member, content in files.items():
            archive.writestr(member, content)
    return name


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def as_released(path):
    """Release 0.1.0 wrote the same nodes, but of the metadata only the card."""
    model = onnx.load(path)
    del model.metadata_props[1:]
    onnx.save(model, path)
    return path


@pytest.mark.long
@pytest.mark.parametrize("kind", ["photos", "table", "regression", "threshold"])
def test_every_format_is_one_file_that_predicts_and_trains_on(kind):
    source = write_tree() if kind == "photos" else customers()
    data = wb.datasets.load(source, label="spend" if kind == "regression" else None)
    how = {"positive": "gone", "threshold": 0.2} if kind == "threshold" else {}
    run = wb.Run("convnet" if kind == "photos" else "mlp", data, epochs=2, **how).fit()
    run.rename("../my run: 2")
    expected, step = run.predict_table(source, at=1), run.progress.step // 2
    for format, ending in FORMATS.items():
        Path(format).mkdir()
        file = run.pack(format, format, at=1)
        assert list(Path(format).iterdir()) == [file]
        assert file.name == f"my-run-2-step-{step}{ending}"
        model = wb.model.load(file.replace("renamed"))
        pd.testing.assert_frame_equal(model.predict_table(source), expected, rtol=1e-4)
        assert model.symbol.tojson() == run.symbol.tojson()
        tuned = wb.Run(Path("renamed"), data, epochs=1)
        assert not tuned.transfer.new
        assert_close(tuned.predict(source), run.predict(source, at=1))
    if how:
        assert model.evaluate(data.val)["accuracy"] == run.evaluate(data.val, at=1)["accuracy"]


def test_names_of_files(data):
    run = wb.Run("mlp", data)
    assert run.pack("a/b.zip") == Path("a/b.zip")
    assert run.pack("net-0.1", "onnx") == Path("net-0.1.onnx")
    assert run.pack("new/", "mxnet") == Path("new/run-001-step-0-mxnet.zip")
    assert_same_params(in_order(wb.model.load("a/b.zip").params), in_order(run.params))
    with pytest.raises(ValueError, match="no name for the format run"):
        run.pack("net.onnx")
    with pytest.raises(ValueError, match="format"):
        run.pack("net", "pickle")
    assert_identical(wb.Run.unpack("a/b.zip", data=data).fit(1), wb.Run("mlp", data).fit(1))


@pytest.mark.long_after(1)
@pytest.mark.parametrize("moment", ["between checkpoints", "epoch", "start", "in a fork"])
def test_an_unpacked_run_goes_on_exactly(data, moment):
    run = wb.Run("convnet", data, epochs=3, batch_size=32).fit(steps=3)
    run.set(lr=0.002)
    run.step()
    file = run.pack("run.zip")
    run.fit()
    if moment == "in a fork":
        file = run.fork(1).fit().pack("run.zip", at=1)
    elif moment != "between checkpoints":
        file = run.pack("run.zip", at=int(moment == "epoch"))
    copy = wb.Run.unpack(file, data=data)
    step = {"between checkpoints": 4, "start": 0}.get(moment, 7)
    assert (copy.progress.step, copy.state) == (step, "paused" if step else "ready")
    assert max(event.step for event in copy.events) == step
    if moment == "start":
        copy.fit(steps=3).set(lr=0.002)
    assert_identical(copy.fit(), run)
    assert [event.epoch for event in copy.events if event.kind == "epoch"] == [1, 2, 3]


def test_a_finished_run_arrives_whole_and_finds_its_data():
    run = wb.Run("mlp", "moons", epochs=2).fit()
    run.rename("mine")
    copy = wb.Run.unpack(run.pack("."), "elsewhere")
    assert (copy.name, copy.state, copy.dir.name) == ("mine", "finished", "elsewhere")
    assert len(copy.events) == len(run.events)
    assert [c.path.name for c in copy.checkpoints] == [c.path.name for c in run.checkpoints]
    assert_identical(copy.fit(3), run.fit(3))
    by_hand = shutil.make_archive("by-hand", "zip", run.dir.parent, run.dir.name)
    assert_identical(wb.Run.unpack(by_hand), run)


def test_packing_while_it_trains_and_prunes(data):
    run = wb.Run("mlp", data, epochs=100_000, batch_size=8, checkpoint_bytes=1)
    run.start()
    try:
        wait_until(lambda: run.history)
        files = {format: run.pack(f"while-{format}", format) for format in FORMATS}
        assert run.state == "running"
    finally:
        run.stop()
    assert all(wb.model.load(file).classes == run.classes for file in files.values())
    copy = wb.Run.unpack(files["run"], data=data)
    epochs = len(copy.history) + 1
    again = wb.Run("mlp", data, epochs=epochs, batch_size=8).fit()
    assert scores(copy.fit(epochs)) == scores(again)


def test_what_is_no_run_is_refused_and_leaves_nothing(data, tmp_path):
    run = wb.Run("mlp", data, epochs=1, dir="first").fit()
    good = members(run.pack("good.zip"))
    Path("cut.zip").write_bytes(Path("good.zip").read_bytes()[:-50])
    torn = {name: content[:-9] if "/" in name else content for name, content in good.items()}
    refused = {
        run.pack("net", "mxnet"): "no zip file of a run",
        run.pack("net", "onnx"): "no zip file of a run",
        run.dir: "no zip file of a run",
        "cut.zip": "no intact zip file",
        zipped("json.zip", good | {"run.json": "{}"}): r"json\.zip.run\.json is damaged",
        zipped("torn.zip", torn): r"torn\.zip.* is damaged",
    }
    outside = "../out", "checkpoints/../../out", r"..\out", str(tmp_path / "out"), "C:out"
    for number, name in enumerate(outside):
        refused[zipped(f"{number}.zip", good | {name: "x"})] = "outside its folder"
    for file, message in refused.items():
        with pytest.raises(ValueError, match=message):
            wb.Run.unpack(file, "new")
    with pytest.raises(wb.RunError, match="has changed"):
        wb.Run.unpack("good.zip", "new", data=blobs(seed=1))
    assert not Path("new").exists()
    assert not Path("out").exists()
    with pytest.raises(FileExistsError):
        wb.Run.unpack("good.zip", "first")
    with pytest.raises(ValueError, match=r"no \.params.* for photos\.zip"):
        wb.model.load(zipped("photos.zip", {"a.png": "x"}))


def test_a_checkpoint_in_its_folder_needs_no_answers(data):
    run, x = wb.Run("convnet", data, epochs=2).fit(), data.val.arrays()[0]
    checkpoint = run.checkpoints[1]
    model = wb.model.load(checkpoint.path)
    assert model.classes == run.classes
    assert_close(model.predict(x), run.predict(x, at=checkpoint))
    assert_close(wb.Run(checkpoint.path, data).predict(x), model.predict(x))
    checkpoint.path.write_bytes(checkpoint.path.read_bytes()[:-4] + b"\1\1\1\1")
    with pytest.raises(wb.RunError, match="checksum"):
        wb.model.load(checkpoint.path)


@pytest.mark.long_after(5)
@pytest.mark.parametrize("format", ["mxnet", "safetensors", "onnx"])
@pytest.mark.parametrize("network", ["logistic", "lenet", "convnet"])
def test_the_zips_of_the_released_panels(data, network, format):
    run, x = wb.Run(network, data, epochs=1).fit(), data.val.arrays()[0]
    files = run.export("out/net", format)
    if format == "onnx":
        as_released(files[0])
    card = json.loads(files[-1].read_bytes())
    old = {key: card[key] for key in ("classes", "intake", "input_shape", "scaling")}
    files[-1].write_text(json.dumps(old | {"version": 1}), encoding="utf-8")
    file = zipped("download.zip", {path.name: path.read_bytes() for path in files})
    assert_close(wb.model.load(file).predict(x), run.predict(x))
    assert_close(wb.Run(file, data).predict(x), run.predict(x))


@pytest.mark.long
@pytest.mark.parametrize("name", ["custom", "resnet18", "alexnet", "googlenet", "inception-bn"])
def test_released_onnx_files_of_large_networks(name):
    side = {"custom": 8, "resnet18": 40, "alexnet": 67, "googlenet": 256}.get(name, 224)
    x = np.random.default_rng(0).standard_normal((2, 3, side, side), np.float32)
    run = wb.Run(name, wb.datasets.load((x, [0, 1]), val=0), optimizer="sgd")
    assert_close(wb.model.load(as_released(run.pack("net", "onnx"))).predict(x), run.predict(x))


@pytest.mark.long
def test_an_operator_in_a_released_onnx_file_is_right_or_refused():
    read = set()
    for case in operators.CASES:
        symbol = case.symbol(wb)
        params = case.values(symbol)
        x = params.pop(symbol.list_arguments()[0])
        try:
            card, heads = Card(input_shape=x.shape[1:]), heads_of(symbol)
            inputs, metadata = card.input_shapes(heads, params), {"workbench": card.encode()}
            Path("op.onnx").write_bytes(encode_onnx(heads, params, inputs, metadata))
            model = wb.model.load(as_released("op.onnx"), shape=x.shape[1:], scale=1)
        except ValueError:
            continue
        expected = operators.results(wb, case._replace(is_train=False))["output"]
        found = model.predict(x).reshape(expected.shape)
        np.testing.assert_allclose(found, expected, 1e-4, 1e-5, err_msg=str(case))
        read.add(case.operator)
    assert read >= {"FullyConnected", "Convolution", "Pooling", "BatchNorm", "LRN", "LeakyReLU"}


def test_onnx_keeps_arrays_that_it_does_not_use_and_refuses_other_programs_files(data):
    net = wb.sym.FullyConnected(wb.sym.BatchNorm(wb.sym.var("data"), fix_gamma=True), num_hidden=3)
    run, x = wb.Run(net, data, epochs=1).fit(), data.val.arrays()[0]
    file, _ = run.export("net", "onnx")
    assert_same_params(in_order(wb.model.load("net").params), in_order(run.params))
    assert_close(wb.model.load(as_released(file)).predict(x), run.predict(x))
    model = onnx.load(file)
    model.graph.node[0].op_type = "Other"
    onnx.save(model, file)
    with pytest.raises(ValueError, match="cannot be read back"):
        wb.model.load(file)
    model.producer_name = "pytorch"
    onnx.save(model, file)
    with pytest.raises(ValueError, match=r"net\.onnx: .* only those that the workbench"):
        wb.model.load(file)
