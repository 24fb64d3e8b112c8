import numpy as np
import pytest

import workbench as mx
from workbench import nd, sym

X = sym.var("x")


def lenet():
    net = sym.Convolution(sym.var("data"), kernel=(3, 3), num_filter=2, name="conv")
    net = sym.FullyConnected(sym.BatchNorm(net, name="<norm>"), num_hidden=5, name="fc")
    return sym.SoftmaxOutput(net, name="softmax")


@pytest.mark.parametrize(
    ("net", "words"),
    [
        (sym.dot(sym.zeros((0, 3), name="start"), X), "start: nothing tells the sides of 0"),
        (sym.concat(X, sym.zeros((0, 3), name="start"), dim=0), "start: nothing tells"),
        (sym.concat(X, sym.var("y")), "'y' is unknown"),
        (X + sym.FullyConnected(sym.var("y"), num_hidden=3), "'y' is unknown"),
        (X + sym.var("y", shape=(0, 1)), "'y' is unknown"),
    ],
)
def test_a_shape_that_could_be_another_is_not_guessed(net, words):
    with pytest.raises(ValueError, match=words):
        net.infer_shape(x=(3, 3))


def test_a_first_state_takes_the_batch_size_though_its_weights_are_open_too():
    weight = sym.var("w", shape=(4, 0))
    net = X + sym.FullyConnected(sym.ones((0, 6)), weight, num_hidden=4, no_bias=True)
    for batch in (1, 6):
        executor = net.simple_bind(mx.cpu(), x=(batch, 4))
        assert executor.forward(w=np.ones((4, 6)))[0].tolist() == [[6] * 4] * batch


def test_partial_inference_leaves_gaps():
    net = sym.Group([sym.FullyConnected(X.astype("float32"), num_hidden=2), sym.var("y") * 2])
    assert net.infer_shape_partial(x=(5, 3))[:2] == ([(5, 3), (2, 3), (2,), ()], [(5, 2), ()])
    assert net.infer_type_partial()[1] == [np.float32, None]


def test_composing_copies_and_checks_its_names():
    doubled = X * 2
    assert doubled(doubled).eval(x=nd.ones(1))[0].item() == 4
    assert doubled.eval(x=nd.ones(1))[0].item() == 2
    with pytest.raises(mx.MXNetError, match="only has the variables x"):
        doubled(y=X)


def test_attributes_nest_and_survive_a_file():
    with mx.AttrScope(lr_mult="2", stage="outer"), mx.AttrScope(stage="inner"):
        net = sym.FullyConnected(X, num_hidden=2, name="fc")
    net._set_attr(mirror_stage="True")
    loaded = sym.load_json(net.tojson())
    assert [loaded.attr(key) for key in ("stage", "mirror_stage", "num_hidden")] == [
        "inner",
        "True",
        "2",
    ]
    assert loaded.attr_dict()["fc_bias"]["__lr_mult__"] == "2"
    assert sym.relu(X).attr("stage") is None


def test_executors_share_what_they_are_told_to():
    first = lenet().simple_bind(mx.cpu(), data=(4, 1, 5, 5))
    second = lenet().simple_bind(
        mx.cpu(), shared_exec=first, shared_arg_names=["fc_bias"], data=(2, 1, 5, 5)
    )
    shared = {
        n
        for n, a in (second.arg_dict | second.aux_dict).items()
        if a is (first.arg_dict | first.aux_dict)[n]
    }
    assert shared == {"fc_bias", *first.aux_dict}
    with pytest.raises(mx.MXNetError, match="allow_up_sizing"):
        first.reshape(data=(8, 1, 5, 5))
    with pytest.raises(mx.MXNetError, match="fc_weight would change"):
        first.reshape(data=(4, 1, 4, 4))


def test_no_nan_comes_from_behind_a_blocked_gradient():
    executor = sym.MakeLoss(X + sym.BlockGrad(X.sqrt())).simple_bind(mx.cpu(), x=(1,))
    executor.forward(is_train=True, x=[0])
    executor.backward()
    assert executor.grad_dict["x"].item() == 1


def test_a_summary_counts_the_parameters(capsys):
    mx.viz.print_summary(lenet(), shape={"data": (1, 1, 5, 5)})
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["conv(Convolution)", "2x3x3", "20", "data"] in rows
    assert rows[-1] == ["Total", "params:", str(20 + 4 + 95)]


def test_a_drawing_has_the_layers_and_their_shapes():
    source = mx.viz.plot_network(lenet(), shape={"data": (1, 1, 5, 5)}).source
    assert (source.count("->"), source.count("2x3x3")) == (5, 2)
    assert 'label="<norm>' in source
    assert "fc_weight" in mx.viz.plot_network(lenet(), hide_weights=False).source
