"""A small network in a Module, with its batches."""

import numpy as np

import workbench as wb

X = np.random.default_rng(0).normal(size=(40, 6)).astype(np.float32)
Y = (X[:, 0] > X[:, 1]).astype(np.float32)
MOMENTUM = {"learning_rate": 0.1, "momentum": 0.9}


def network(dropout=0.0):
    net = wb.sym.FullyConnected(wb.sym.Variable("data"), num_hidden=8, name="fc1")
    net = wb.sym.Dropout(wb.sym.relu(wb.sym.BatchNorm(net, name="bn"), name="relu"), p=dropout)
    return wb.sym.SoftmaxOutput(
        wb.sym.FullyConnected(net, num_hidden=2, name="fc2"), name="softmax"
    )


def batches(size=10):
    return wb.io.NDArrayIter(X, Y, size)


def ready(optimizer="sgd", settings=MOMENTUM, kind=wb.mod.Module, dropout=0.0, **options):
    """Bound, and always with the same first values."""
    wb.random.seed(0)
    module = kind(network(dropout), **options)
    module.bind(batches().provide_data, batches().provide_label)
    module.init_params(wb.init.Xavier())
    module.init_optimizer(optimizer=optimizer, optimizer_params=settings)
    return module


def train_by_calls(module, epochs=1):
    for _ in range(epochs):
        for batch in batches():
            module.forward_backward(batch)
            module.update()


def values(module):
    return {name: a.asnumpy() for arrays in module.get_params() for name, a in arrays.items()}
