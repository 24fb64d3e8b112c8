"""Gluon's further layers, cells and losses, SymbolBlock, and the names in the model zoo."""

import zlib

import numpy as np

from golden.model_zoo import SIDES, seeded
from golden.scripts import random

ZOO = [
    *("alexnet", "inceptionv3", "squeezenet1.0", "squeezenet1.1"),
    *("mobilenet1.0", "mobilenetv2_1.0"),
    *(f"densenet{depth}" for depth in (121, 161, 169, 201)),
    *("resnet18_v2", "resnet34_v1", "resnet50_v2", "resnet101_v1", "resnet152_v2"),
    *("vgg11", "vgg13_bn", "vgg16", "vgg19_bn"),
]


def checksum(things):
    return np.array([zlib.crc32(repr(things).encode())])


def seed(block):
    for path, parameter in block._collect_params_with_prefix().items():
        parameter.set_data(seeded(path, parameter.shape))


def both_ways(mx, name, block, *inputs, call=None):
    """The output and all gradients, eagerly and hybridized. Only the first input has one."""
    arrays, call = [None if x is None else mx.nd.array(x) for x in inputs], call or block
    block.initialize()
    call(*arrays)
    seed(block)
    found = {}
    for mode in ("eager", "hybrid")[: 1 if "sdml" in name else 2]:
        block.hybridize(mode == "hybrid")
        arrays[0].attach_grad()
        with mx.autograd.record():
            output = call(*arrays)
        output.backward(mx.nd.array(random(9, *output.shape)))
        learned = block._collect_params_with_prefix().items()
        gradients = {path: p.grad() for path, p in learned if p.grad_req != "null"}
        for key, values in {"output": output, "input": arrays[0].grad, **gradients}.items():
            found[f"{name} {mode} {key}"] = values.asnumpy()
    return found


def joined(parts):
    return {key: values for part in parts for key, values in part.items()}


def further_layers(mx):
    nn, contrib = mx.gluon.nn, mx.gluon.contrib.nn
    branches = contrib.HybridConcurrent(axis=1)
    branches.add(contrib.Identity(), nn.Conv2D(2, 1), nn.HybridLambda("tanh"))
    layers = {
        "prelu": (nn.PReLU(), 2, 3, 4),
        "prelu by channel": (nn.PReLU(in_channels=3), 2, 3, 4),
        "elu": (nn.ELU(0.7), 2, 3),
        "swish": (nn.Swish(1.5), 2, 3),
        "synchronized": (contrib.SyncBatchNorm(num_devices=1, epsilon=0.01), 4, 3, 2, 2),
        "reflection": (nn.ReflectionPad2D(2), 1, 2, 3, 4),
        "branches": (branches, 2, 2, 2, 2),
        "shuffle 1": (contrib.PixelShuffle1D(2), 2, 4, 3),
        "shuffle 2": (contrib.PixelShuffle2D((2, 3)), 1, 12, 2, 2),
        "shuffle 3": (contrib.PixelShuffle3D((2, 3, 2)), 1, 24, 1, 2, 2),
    }
    found = joined(both_ways(mx, n, b, random(0, *shape)) for n, (b, *shape) in layers.items())
    return found | {"selu": nn.SELU()(mx.nd.array(random(0, 6))).asnumpy()}


def further_window_layers(mx):
    nn, volume = mx.gluon.nn, (1, 2, 3, 4, 5)
    layers = {
        "convolution": (nn.Conv3D(4, (2, 3, 1), (1, 1, 2), 1, groups=2), *volume),
        "max": (nn.MaxPool3D(2, None, 0, True), *volume),
        "average": (nn.AvgPool3D(2, 1, 1, count_include_pad=False), *volume),
        "global max": (nn.GlobalMaxPool3D(), *volume),
        "global average": (nn.GlobalAvgPool3D(layout="NDHWC"), *volume),
        "channels last": (nn.MaxPool2D(layout="NHWC"), 2, 4, 6, 3),
    }
    return joined(both_ways(mx, n, b, random(0, *shape)) for n, (b, *shape) in layers.items())


def further_losses(mx):
    loss, x, y = mx.gluon.loss, random(0, 4, 3), random(1, 4, 3)
    shares, weights = np.exp(y) / np.exp(y).sum(1, keepdims=True), abs(random(2, 4, 1))
    scores, labels = random(3, 2, 6, 4), np.array([[1, 0, -1], [2, 1, 1]])
    calls = {
        "kl": (loss.KLDivLoss(), x, shares),
        "kl of scores": (loss.KLDivLoss(False, weight=2), x, shares, weights),
        "huber": (loss.HuberLoss(0.8), x, y, weights),
        "hinge": (loss.HingeLoss(0.5, batch_axis=1), x, np.sign(y)),
        "squared hinge": (loss.SquaredHingeLoss(), x, np.sign(y), weights),
        "logistic": (loss.LogisticLoss(), x, np.sign(y)),
        "binary logistic": (loss.LogisticLoss(label_format="binary"), x, y > 0),
        "triplet": (loss.TripletLoss(2, 0.5), x, y, random(4, 4, 3)),
        "triplet of numbers": (loss.TripletLoss(), x[:, :1], y[:, 0], y[:, 1]),
        "poisson": (loss.PoissonNLLLoss(), x, np.ceil(abs(y)), weights),
        "cosine": (loss.CosineEmbeddingLoss(margin=-0.3), x, y, [1, -1, -1, 1], weights),
        "sdml": (loss.SDMLLoss(), x, y),
        "ctc": (loss.CTCLoss(), scores, labels),
        "ctc with lengths": (loss.CTCLoss(weight=2), scores, labels, [4, 6], [2, 3], [1, 3]),
        "ctc by time": (loss.CTCLoss("TNC", "TN"), scores.swapaxes(0, 1), labels.T),
    }
    found = joined(both_ways(mx, name, *call) for name, call in calls.items())
    full = loss.PoissonNLLLoss(2, False, compute_full=True)  # which MXNet cannot record
    return found | {"full": full(mx.nd.array(abs(x)), mx.nd.array(np.ceil(3 * abs(y)))).asnumpy()}


def further_cells(mx):
    rnn, x, lengths = mx.gluon.rnn, random(0, 2, 3, 4), mx.nd.array([2, 3])
    cells = {
        "residual": rnn.ResidualCell(rnn.GRUCell(4)),
        "both ways": rnn.ResidualCell(rnn.BidirectionalCell(rnn.GRUCell(2), rnn.RNNCell(2))),
        "activations": rnn.LSTMCell(2, activation="softsign", recurrent_activation="tanh"),
    }

    def unrolled(cell):
        return lambda x: cell.unroll(3, x, merge_outputs=True, valid_length=lengths)[0]

    return joined(both_ways(mx, name, cell, x, call=unrolled(cell)) for name, cell in cells.items())


def projected_lstm_layer(mx):
    """MXNet's layer projects only on a GPU, so there its cell takes the steps."""
    x = mx.nd.array(random(0, 4, 2, 3))
    layer = mx.gluon.rnn.LSTM(5, projection_size=2, input_size=3)
    layer.initialize()
    seed(layer)
    if mx.__name__ != "mxnet":
        output, states = layer(x, layer.begin_state(2))
        return {"output": output.asnumpy(), "cell": states[1][0].asnumpy()}
    cell = mx.gluon.contrib.rnn.LSTMPCell(5, 2, prefix=f"{layer.prefix}l0_")
    cell.initialize()
    for name, parameter in cell.collect_params().items():
        parameter.set_data(layer.collect_params()[name].data())
    output, states = cell.unroll(4, x, layout="TNC", merge_outputs=True)
    return {"output": output.asnumpy(), "cell": states[1].asnumpy()}


def symbol_block(mx):
    """Two inputs and outputs, and the names in its file."""
    a, b = mx.sym.var("a"), mx.sym.var("b")
    hidden = mx.sym.FullyConnected(a, num_hidden=3, no_bias=True, name="net_fc")
    outputs = [hidden, mx.sym.BatchNorm(hidden, fix_gamma=False, name="net_norm") * b]
    block = mx.gluon.SymbolBlock(outputs, [a, b])
    inputs = random(0, 4, 2), random(1, 4, 3)
    found = both_ways(mx, "graph", block, *inputs, call=lambda *x: mx.nd.concat(*block(*x)))
    block.save_parameters("graph.params")
    return found | {"names": checksum(sorted(mx.nd.load("graph.params")))}


def names_in_the_zoo(mx):
    """The names in new and old files, for each family at each depth."""
    found = {}
    for name in ZOO:
        net = mx.gluon.model_zoo.vision.get_model(name, prefix="net_")
        paths = net._collect_params_with_prefix().items()
        found[name] = checksum(sorted((path, parameter.name) for path, parameter in paths))
    return found


def shapes_in_the_zoo(mx):
    """Those of the networks whose outputs no other golden file has."""
    found = {}
    for name in ("alexnet", "densenet161", "mobilenetv2_0.75", "resnet50_v1", "squeezenet1.0"):
        assert name not in SIDES
        net = mx.gluon.model_zoo.vision.get_model(name)
        graph = net(mx.sym.var("data"))
        arguments, *_ = graph.infer_shape(data=(1, 3, 224, 224))
        found[name] = checksum(sorted(tuple(map(int, shape)) for shape in arguments))
    return found


SCRIPTS = [
    further_layers,
    further_window_layers,
    further_losses,
    further_cells,
    projected_lstm_layer,
    symbol_block,
    names_in_the_zoo,
    shapes_in_the_zoo,
]
