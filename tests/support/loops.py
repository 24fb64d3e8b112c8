"""Small loops of a user's own, one of each kind. Each shuffles, drops out and has running
statistics, so it repeats only if all of its state is put back."""

import contextlib
import threading

import numpy as np
import pytest

import workbench as wb
from support.runs import wait_until
from workbench.gluon import nn

X = np.random.default_rng(0).normal(size=(32, 4)).astype(np.float32)
Y = (X[:, 0] > 0).astype(np.float32)
STEPS_PER_EPOCH = 4


class Loop:
    """A subclass has a `network` and an `optimizer` for wb.watch."""

    def watched(self, **arguments):
        return wb.watch(self.network, self.optimizer, **arguments)

    def batches(self):
        return np.random.permutation(len(X)).reshape(STEPS_PER_EPOCH, -1)

    def train(self, watch, epochs):
        for _ in range(epochs):
            for rows in self.batches():
                watch.step(loss=self.update(X[rows], Y[rows]))
            watch.epoch(val_loss=self.update(X, Y).mean())
        return watch


class Gluon(Loop):
    def __init__(self, width=6, optimizer="adam"):
        self.network = nn.HybridSequential()
        self.network.add(nn.Dense(width), nn.BatchNorm(), nn.Dropout(0.3), nn.Dense(2))
        self.network.initialize()
        self.optimizer = wb.gluon.Trainer(
            self.network.collect_params(), optimizer, {"learning_rate": 0.01}
        )

    def update(self, x, y):
        with wb.autograd.record():
            output = self.network(wb.nd.array(x))
            loss = wb.gluon.loss.SoftmaxCrossEntropyLoss()(output, wb.nd.array(y))
        loss.backward()
        self.optimizer.step(len(x))
        return loss

    def values(self):
        return [p.data().asnumpy().tobytes() for p in self.network.collect_params().values()]

    def rate(self):
        return self.optimizer.learning_rate


class Bound(Loop):
    """An executor, with an updater."""

    def __init__(self, width=6, optimizer="adam"):
        hidden = wb.sym.FullyConnected(wb.sym.var("data"), num_hidden=width, name="hidden")
        hidden = wb.sym.Dropout(wb.sym.BatchNorm(hidden, name="norm"), p=0.3)
        output = wb.sym.FullyConnected(hidden, num_hidden=2, name="output")
        self.network = wb.sym.SoftmaxOutput(output, name="softmax").simple_bind(
            wb.cpu(), data=(8, 4)
        )
        self.names = [n for n in self.network.arg_dict if n not in ("data", "softmax_label")]
        for name in self.names:
            weight = self.network.arg_dict[name]
            weight[:] = wb.nd.random.normal(shape=weight.shape)
        self.rule = wb.optimizer.create(optimizer, learning_rate=0.01)
        self.optimizer = self.apply = wb.optimizer.get_updater(self.rule)

    def update(self, x, y):
        (output,) = self.network.forward(True, data=x[:8], softmax_label=y[:8])
        self.network.backward()
        for index, name in enumerate(self.names):
            self.apply(index, self.network.grad_dict[name], self.network.arg_dict[name])
        return -np.log(output.asnumpy()[np.arange(8), y[:8].astype(int)])

    def values(self):
        arrays = *(self.network.arg_dict[name] for name in self.names), *self.network.aux_arrays
        return [array.asnumpy().tobytes() for array in arrays]

    def rate(self):
        return self.rule.learning_rate


class Bare(Bound):
    """An executor, with an optimizer whose state the loop keeps."""

    def __init__(self, width=6, optimizer="adam"):
        super().__init__(width, optimizer)
        rule = self.optimizer = self.rule
        weights = (self.network.arg_dict[name] for name in self.names)
        states = [rule.create_state(index, weight) for index, weight in enumerate(weights)]
        self.apply = lambda index, grad, weight: rule.update(index, weight, grad, states[index])


class Torch(Loop):
    def __init__(self, width=6, optimizer="adam"):
        self.torch = torch = pytest.importorskip("torch")
        layers = torch.nn.Linear(4, width), torch.nn.BatchNorm1d(width), torch.nn.Dropout(0.3)
        self.network = torch.nn.Sequential(*layers, torch.nn.Linear(width, 2))
        kind = {"adam": torch.optim.Adam, "sgd": torch.optim.SGD}[optimizer]
        self.optimizer = kind(self.network.parameters(), lr=0.01)

    def batches(self):
        return self.torch.randperm(len(X)).reshape(STEPS_PER_EPOCH, -1).numpy()

    def update(self, x, y):
        torch, dtype = self.torch, self.network[0].weight.dtype
        output = self.network(torch.tensor(x, dtype=dtype))
        loss = torch.nn.functional.cross_entropy(output, torch.tensor(y).long())
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss

    def values(self):
        return [(v.dtype, v.tolist()) for v in self.network.state_dict().values()]

    def rate(self):
        return self.optimizer.param_groups[0]["lr"]


KINDS = [Gluon, Bound, Bare, pytest.param(Torch, marks=pytest.mark.long)]


@contextlib.contextmanager
def in_background(loop, watch):
    """It trains on another thread, which is given to the block, until it is stopped."""

    def train():
        with watch:
            loop.train(watch, 10**6)

    (thread := threading.Thread(target=train, daemon=True)).start()
    try:
        wait_until(lambda: watch.progress.step)
        yield thread
    finally:
        watch.stop()
        thread.join(120)
