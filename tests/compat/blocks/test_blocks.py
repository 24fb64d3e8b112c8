import functools
import hashlib
import http.server
import threading
from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from golden.scripts import random, small_net
from workbench import autograd, gluon, nd, sym
from workbench.gluon import nn

X, IMAGES = nd.array(random(0, 4, 3)), nd.array(random(0, 4, 2, 6, 6))


def two_layers():
    net = nn.HybridSequential()
    net.add(nn.Dense(3, "relu"), nn.Dense(3))
    net.initialize()
    return net


def test_hooks_see_arrays_within_a_hybridized_network():
    net, seen = two_layers(), []
    net.hybridize()
    before = net.register_forward_pre_hook(lambda block, inputs: seen.append(inputs[0].shape))
    with net[0].act.register_forward_hook(lambda block, inputs, out: seen.append(out.min().item())):
        net(X), net(X)
    before.detach()
    net(X)
    assert seen == [(4, 3), 0] * 2


def test_a_summary_counts_a_shared_parameter_once(capsys):
    net = two_layers()
    net.add(nn.Dense(3, params=net[1].params), nn.BatchNorm())
    net.initialize()
    net.summary(X)
    *_, last_layer, total = capsys.readouterr().out.splitlines()
    assert last_layer.split() == ["BatchNorm-5", "(4,", "3)", "12"]
    assert total == "36 parameters, of which 30 are learned"
    names = []
    assert net.apply(lambda block: names.append(block.name)) is net
    assert names[:2] + names[-1:] == [net[0].act.name, net[0].name, net.name]


@pytest.mark.parametrize("is_exported", [False, True])
def test_old_names_load_whatever_layers_were_made_before(is_exported):
    saved, loaded = two_layers(), two_layers()
    expected = saved(X)
    saved.export("net") if is_exported else saved.save_params("net-0000.params")
    loaded.load_params("net-0000.params")
    np.testing.assert_array_equal(loaded(X), expected)


def test_names_that_were_chosen_must_match():
    saved, loaded = (nn.Dense(2, in_units=1, prefix=name) for name in ("fc1_", "fc2_"))
    saved.initialize()
    with pytest.raises(ValueError, match="lacks"):
        loaded.load_dict({name: p.data() for name, p in saved.collect_params().items()})


def test_loading_keeps_the_dtype_unless_asked():
    (net := two_layers())(X)
    net.add(nn.Dense(3, params=net[1].params))
    net.save_parameters("net.params", deduplicate=True)
    assert len(nd.load("net.params")) == 4
    net.cast("float64")
    net.load_parameters("net.params", cast_dtype=True)
    assert net[0].weight.data().dtype == np.float64
    net.load_parameters("net.params", cast_dtype=True, dtype_source="saved")
    assert net[0].weight.data().dtype == np.float32


def test_a_constant_stays_as_it_is_in_a_run():
    class Shifted(nn.HybridBlock):
        def __init__(self):
            super().__init__()
            self.shift, self.dense = self.params.get_constant("shift", [[1, 2]]), nn.Dense(2)

        def hybrid_forward(self, F, x, shift):
            return self.dense(x) + shift

    net = Shifted()
    assert net.params.get_constant("shift") is net.params.get_constant("shift", [[1, 2]])
    with pytest.raises(ValueError, match="not a constant of that value"):
        net.params.get_constant("shift", [[1, 3]])
    run = wb.Run(net, "moons", epochs=1).fit(progress=False)
    assert np.asarray(run.params["shift"]).tolist() == [[1, 2]]
    (whole := gluon.Constant("n", nd.array([2**40 + 1], dtype="int64"))).initialize()
    assert whole.data().tolist() == [2**40 + 1]


def test_a_recorded_array_may_stand_in_for_a_weight():
    (layer := nn.Dense(1, use_bias=False)).initialize()
    with pytest.raises(gluon.DeferredInitializationError):
        layer.weight.data()
    layer(X)
    (mean := nd.zeros((1, 3))).attach_grad()
    with autograd.record():
        layer.weight._data[0] = 2 * mean
        layer(X).backward()
    np.testing.assert_allclose(mean.grad[0], 2 * X.sum(axis=0), rtol=1e-6)


def test_an_export_comes_back_as_a_block_that_trains():
    (net := small_net(wb)).initialize(wb.init.Xavier())
    net(IMAGES)
    graph, weights = net.export("net")
    twin = nn.HybridSequential()
    twin.add(gluon.SymbolBlock.imports(graph, "data", weights))
    twin.hybridize()
    for block in (net, twin):
        with autograd.record():
            loss = block(IMAGES).square()
        loss.backward()
        gluon.Trainer(block.collect_params(), "sgd", {"learning_rate": 1}).step(4)
    np.testing.assert_allclose(twin(IMAGES), net(IMAGES), atol=1e-6)


def test_a_checkpoint_predicts_without_its_label():
    graph = sym.SoftmaxOutput(sym.FullyConnected(sym.var("x"), num_hidden=3, name="fc"))
    arrays = {"fc_weight": nd.array(np.eye(3)), "fc_bias": nd.zeros(3)}
    wb.model.save_checkpoint("net", 0, graph, arrays, {})
    block = gluon.SymbolBlock.imports("net-symbol.json", ["x"], "net-0000.params")
    np.testing.assert_allclose(block(X), X.softmax(), rtol=1e-6)
    assert sym.load(block.export("again")[0]).list_arguments()[0] == "x"
    with pytest.raises(TypeError, match="for each of: x"):
        block(X, X)
    with pytest.raises(ValueError, match="its first input is 'x'"):
        gluon.SymbolBlock.imports("net-symbol.json", "data")


def test_inner_values_go_by_mxnets_names_and_share_their_parameters():
    net, data = gluon.model_zoo.vision.resnet18_v1(prefix="net_"), sym.var("data")
    inner = net(data).get_internals()["net_stage1_activation1_output"]
    block = gluon.SymbolBlock(inner, data, net.collect_params())
    block.initialize()
    found = block(x := nd.array(random(0, 1, 3, 8, 8)))
    np.testing.assert_allclose(found, net.features[:5](x), atol=1e-5)


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda: gluon.Trainer([], "sgd", kvstore="dist_sync"), "no distributed stores"),
        (lambda: gluon.Trainer([], "sgd", None, "local", {"type": "2bit"}), "compression_params"),
        (lambda: gluon.Parameter("w", grad_stype="row_sparse"), "Sparse arrays"),
    ],
)
def test_what_is_lacking_is_named(slip, message):
    with pytest.raises((ValueError, wb.base.MXNetError), match=message):
        slip()


def test_a_download_appears_only_when_it_is_right(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    Path("served").mkdir()
    Path("served/a.txt").write_bytes(b"abc")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory="served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/a.txt?raw=true"
        try:
            with pytest.raises(OSError, match="wrong checksum"):
                gluon.utils.download(url, "own/b.txt", sha1_hash="0" * 40, retries=1)
            assert list(Path("own").iterdir()) == []
            assert gluon.utils.download(url, sha1_hash=hashlib.sha1(b"abc").hexdigest()) == "a.txt"
            Path("served/a.txt").write_bytes(b"new")
            assert Path(gluon.utils.download(url)).read_bytes() == b"abc"
            assert Path(gluon.utils.download(url, overwrite=True)).read_bytes() == b"new"
        finally:
            server.shutdown()
