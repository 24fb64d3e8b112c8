import shutil
from pathlib import Path

import numpy as np
import pytest

from golden import model_zoo, store
from workbench import nd
from workbench.gluon.model_zoo import vision

QUICK = "resnet18_v1", "mobilenetv2_0.5"


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.long] * (n not in QUICK)) for n in model_zoo.SIDES]
)
def test_a_network_computes_what_mxnets_does(name):
    golden, x = store.load("model_zoo")[name], nd.array(model_zoo.inputs(name))
    net = vision.get_model(name, classes=model_zoo.CLASSES, prefix="net_")
    net.infer_shape(x)
    arrays = {key: model_zoo.seeded(key, p.shape) for key, p in net.collect_params().items()}
    arrays[str(golden["last"])] *= golden["gain"]
    net.load_dict(arrays)
    net.hybridize()
    np.testing.assert_allclose(net(x), golden["logits"], atol=1e-4)


def test_weights_come_from_a_folder_or_a_file(monkeypatch):
    monkeypatch.setenv("MXNET_HOME", "home")
    with pytest.raises(FileNotFoundError, match=r"mobilenet0.25.params\) into home.models"):
        vision.mobilenet0_25(pretrained=True)
    (net := vision.get_mobilenet(0.25)).initialize()
    net.infer_shape(nd.ones((1, 3, 32, 32)))
    net.initialize()
    Path("home/models").mkdir(parents=True)
    net.save_params(file := "home/models/mobilenet0.25-9f83e440.params")
    for loaded in (vision.get_model("MobileNet0.25", True), vision.mobilenet0_25(file)):
        np.testing.assert_array_equal(loaded.output.weight.data(), net.output.weight.data())
    shutil.copy(file, file.replace("9f83", "0000"))
    with pytest.raises(ValueError, match="give the path of one"):
        vision.mobilenet0_25(pretrained=True, root="home/models")


def test_an_unknown_network_is_named():
    with pytest.raises(ValueError, match=r"'resnet20_v1'; choose from: .*resnet18_v1"):
        vision.get_resnet(1, 20)
    assert {"inception_v3", "mobilenet_v2_0_75", "squeezenet1_1", "vgg16_bn"} < {*vision.__all__}
