import shutil
from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from golden import model_zoo, store
from support.models import assert_close, run_onnx
from support.photos import write_tree
from support.runs import assert_identical, assert_same_params, blobs
from support.tables import customers

pytestmark = pytest.mark.filterwarnings("ignore:Left out", "ignore:Missing cells")


@pytest.fixture
def parent(data):
    """A trained convnet, also saved as MXNet would leave it: without anything about its inputs."""
    run = wb.Run("convnet", data, epochs=1, batch_size=20, loader={"divide_by": 100}).fit()
    run.export("old/net", "mxnet")
    Path("old/net-info.json").unlink()
    return run


def test_what_a_checkpoint_lacks_is_asked_for(parent, data):
    x, y = data.val.arrays()
    with pytest.raises(
        ValueError, match=r"(?s)net does not tell.*input's shape.*mean, std or scale"
    ):
        wb.model.load("old/net").predict(x)
    with pytest.raises(ValueError, match="does not tell how its inputs were scaled"):
        wb.Run("old/net", data)
    with pytest.raises(ValueError, match="does not tell its input's shape"):
        wb.Run(wb.model.load("old/net", scale=1), write_tree())
    model = wb.model.load("old", shape="1,16,16", scale=0.01)
    with pytest.raises(ValueError, match="does not name its classes"):
        model.evaluate((x, np.array(list("abc"))[y]))
    assert_close(model.predict(x), parent.predict(x))
    assert model.evaluate(data)["logloss"] == pytest.approx(parent.history[-1]["val_logloss"], 1e-5)


def test_a_new_head_on_frozen_layers(parent):
    x, y = blobs()
    model = wb.model.load("old/net-symbol.json", scale=0.01)
    run = wb.Run(model, (x, np.where(y, "other", "first")), frozen="loaded", epochs=1).fit()
    report = wb.Run.open(run.dir).transfer
    assert report.new == list(report.skipped) == ["fc_weight", "fc_bias"]
    assert "Skipped fc_bias: its shape is (3,), not (2,)." in str(report)
    assert "bn1_moving_var" in report.loaded
    assert_same_params(*({n: r.params[n] for n in report.loaded} for r in (run, parent)))
    assert run.params["fc_bias"].any()


def test_a_head_that_fits_stays_unless_the_classes_differ(parent, data):
    x, y = blobs()
    assert_close(wb.Run(parent.dir, data).predict(x), parent.predict(x))
    assert wb.Run(parent.dir, data, new_head=True).transfer.new == ["fc_weight", "fc_bias"]
    named = wb.Run("convnet", (x, np.array(list("abc"))[y]), params=parent.dir)
    assert named.transfer.skipped["fc_weight"] == "the head is new"


def test_arrays_that_do_not_fit_are_reported(parent, data):
    how = {"params": "old/net-0000.params", "loader": {"divide_by": 100}}
    with pytest.warns(UserWarning, match="(?s)More than the head.*conv1_weight: its shape"):
        wb.Run("convnet", wb.datasets.load(data, shape=(3, 16, 16)), **how)
    with pytest.raises(ValueError, match=r"No array of .* fits the network"):
        wb.Run("mlp", data, **how)


def test_a_tables_encoding_is_inherited():
    first = wb.Run("mlp", customers(), epochs=1).fit()
    later = customers(seed=1).query("city != 'Köln'")
    later.to_parquet("later.parquet")
    run = wb.Run(first.dir, "later.parquet", epochs=2)
    assert_close(run.predict(later), first.predict(later))
    assert_identical(wb.Run.open(run.fit().dir).fork(1).fit(), run)


@pytest.mark.parametrize("save", ["save_parameters", "collect_params", "export"])
def test_gluon_files(data, save):
    net = wb.gluon.nn.HybridSequential()
    net.add(wb.gluon.nn.Dense(5), wb.gluon.nn.BatchNorm(), wb.gluon.nn.Dense(3))
    net.initialize()
    net.hybridize()
    x = data.val.arrays()[0]
    logits = net(wb.nd.array(x) / 255)
    savers = {"save_parameters": net.save_parameters, "collect_params": net.collect_params().save}
    savers[save]("net-0000.params") if save in savers else net.export("net")
    network = None if save == "export" else net
    model = wb.model.load("net", network=network, shape=data.shape, scale=1 / 255)
    assert_close(model.predict(x), logits.asnumpy())
    net.initialize(force_reinit=True)
    run = wb.Run(net, data, params="net-0000.params", loader={"divide_by": 255})
    assert_close(run.predict(x), logits.softmax().asnumpy())


def test_pretrained_resnet18_matches_pytorch(pretrained):
    logits = store.load("pytorch")["resnet18"]["logits"]
    expected = wb.nd.array(logits).softmax().asnumpy()
    for number, picture in enumerate(model_zoo.pictures()):
        picture.save(f"{number}.png")
    model = wb.model.load(model_zoo.PRETRAINED)
    found = model.predict(["0.png", "1.png"])
    assert_close(found, expected)
    assert_close(*(np.log(p) - np.log(p).mean(axis=1, keepdims=True) for p in (found, expected)))
    x = np.random.default_rng(0).integers(0, 256, (1, *model.shape), np.uint8)
    mean, std = np.reshape([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], (2, 3, 1, 1))
    assert_close(
        run_onnx(model.export("net.onnx")[0], x=(x / 255 - mean) / std)[0], model.predict(x)
    )


def test_a_local_copy_brings_its_size_and_normalisation(pretrained):
    shutil.copytree(pretrained.parent, "local")
    run = wb.Run("resnet18", write_tree(count=3), params="local/model.safetensors", frozen="loaded")
    assert (run.data.shape, run.transfer.new) == ((3, 224, 224), ["fc_weight", "fc_bias"])
    facts = wb.Run.open(run.dir)._controller.manifest.data
    assert (facts.intake.photos.resize, facts.scaling.mean[0]) == (235, pytest.approx(123.675))
    assert wb.Run.open(run.dir).data.shape == (3, 224, 224)
