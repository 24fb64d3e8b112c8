import json

import pytest

import workbench as wb


def small():
    net = wb.sym.FullyConnected(data=wb.sym.Variable("data"), num_hidden=4, name="fc")
    return wb.sym.SoftmaxOutput(net, name="softmax")


def test_names_and_shapes_follow_mxnet():
    net = small()
    assert net.list_arguments() == ["data", "fc_weight", "fc_bias", "softmax_label"]
    assert (net.list_outputs(), net.list_auxiliary_states()) == (["softmax_output"], [])
    assert net.infer_shape(data=(2, 3, 5)) == ([(2, 3, 5), (4, 15), (4,), (2,)], [(2, 4)], [])
    both = wb.sym.Group([net.get_internals()["fc_output"], net])
    assert both.list_outputs() == ["fc_output", "softmax_output"]


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ({}, "shape of 'data' is unknown"),
        ({"dat": (1, 2)}, "no variable 'dat'"),
        ({"data": (0, 2)}, "at least 1"),
        ({"data": (2, 3), "fc_weight": (4, 4)}, r"FullyConnected fc: .*\(4, 4\).*\(4, 3\)"),
    ],
)
def test_shape_errors(shapes, message):
    with pytest.raises(ValueError, match=message):
        small().infer_shape(**shapes)


def test_a_small_image_names_the_layer():
    with pytest.raises(ValueError, match="Convolution conv2: it needs images of at least 5×5"):
        wb.zoo.lenet().infer_shape(data=(1, 1, 12, 12))


def test_json_round_trip_keeps_annotations(tmp_path):
    weight = wb.sym.var("wé", lr_mult=0.5, init=wb.init.Normal(2))
    net = wb.sym.Convolution(
        wb.sym.var("x", shape=(1, 1, 4, 4)), weight, kernel=(3, 3), num_filter=2
    )
    net.save(tmp_path / "net.json")
    loaded = wb.sym.load(tmp_path / "net.json")
    assert loaded.tojson() == net.tojson()
    assert loaded.infer_shape()[1] == [(1, 2, 2, 2)]
    assert json.loads(loaded.tojson())["nodes"][1]["attrs"]["__lr_mult__"] == "0.5"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"heads"', '"tails"', "'heads' is missing"),
        ('"FullyConnected"', '"Mystery"', "lacks: Mystery"),
        ('"no_bias": "False"', '"no_bias": "1"', "takes 2 inputs, not 3"),
        ("[[0, 0, 0]", "[[7, 0, 0]", "not the output of an earlier node"),
        ("{", "[", "Not a symbol graph"),
    ],
)
def test_bad_graphs_are_explained(old, new, message):
    text = json.dumps(json.loads(small().tojson()))
    with pytest.raises(ValueError, match=message):
        wb.sym.load_json(text.replace(old, new))


@pytest.mark.long
def test_a_deep_graph_does_not_recurse():
    net = wb.sym.var("x")
    for _ in range(3000):
        net = wb.sym.Activation(net, act_type="relu")
    assert net.simple_bind(wb.cpu(), x=(1, 2)).forward(x=[[-1, 2]])[0].asnumpy().tolist() == [
        [0, 2]
    ]
