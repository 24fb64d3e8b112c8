"""Blocks, operators, optimizers, metrics and networks from a user's notebook."""

from collections import Counter

import numpy as np
import pytest

import workbench as wb
from support.gradients import check_gradients, random_arguments
from support.runs import assert_identical, assert_same_params
from workbench.gluon import nn
from workbench.ops.operator import OPERATORS


class Traceable(nn.HybridBlock):
    def __init__(self, dropout=0.0):
        super().__init__()
        self.conv, self.norm = nn.Conv2D(4, 3, use_bias=False), nn.BatchNorm()
        self.drop, self.out = nn.Dropout(dropout), nn.Dense(3)
        self.scale = self.params.get("scale", shape=(1, 3), init="ones")

    def hybrid_forward(self, F, x, scale):
        return self.out(self.drop(F.tanh(self.norm(self.conv(x))))) * scale


class Untraceable(Traceable):
    def hybrid_forward(self, F, x, scale):
        return super().hybrid_forward(F, x.reshape(x.shape[0], 1, 16, 16), scale)


@pytest.mark.parametrize("more", [{}, {"frozen": ["norm"], "sub_batches": 2}], ids=str)
def test_a_block_that_cannot_be_traced_trains_to_the_same_weights(data, more):
    runs = [
        wb.Run(block(), data, optimizer="sgd", epochs=2, **more).fit()
        for block in (Traceable, Untraceable)
    ]
    assert [len(wb.summary(run.symbol, data)) for run in runs] == [8, 3]
    for _ in range(2):
        planned, eager = (run.params for run in runs)
        assert sorted(planned) == sorted(eager)
        for name in planned:
            np.testing.assert_allclose(
                eager[name], planned[name], rtol=1e-4, atol=1e-6, err_msg=name
            )
        for run in runs if not more else ():
            run.recalibrate_batchnorm()


@pytest.mark.parametrize("block", [Traceable, Untraceable])
def test_a_run_starts_from_a_blocks_values_and_leaves_it_alone(data, block):
    net, x = block(), wb.nd.array(data.val.arrays()[0]) / 255
    net.initialize(wb.init.Normal(0.1))
    before = net(x).softmax().asnumpy()
    net.conv.collect_params().setattr("grad_req", "null")
    run = wb.Run(net, data, epochs=1)
    np.testing.assert_array_equal(wb.Run.open(run.dir).params["out.weight"], net.out.weight.data())
    np.testing.assert_allclose(run.predict(data.val.arrays()[0]), before, atol=1e-6)
    run.fit()
    np.testing.assert_array_equal(net(x).softmax(), before)
    np.testing.assert_array_equal(run.params["conv.weight"], net.conv.weight.data())
    net.load_dict(run.params)
    np.testing.assert_allclose(net(x).softmax(), run.predict(data.val.arrays()[0]), atol=1e-6)


def test_an_eager_run_asks_for_its_block_by_name_and_then_resumes_exactly(data):
    cut = wb.Run(Untraceable(0.3), data, epochs=2)
    for _ in range(3):
        cut.step()
    cut.stop()
    bare = wb.Run.open(cut.dir, data=data)
    assert_same_params(dict(sorted(bare.params.items())), dict(sorted(cut.params.items())))
    assert bare.history == cut.history
    with pytest.raises(wb.RunError, match=r"Run.open\(dir, model=Untraceable\(...\)\)"):
        bare.fit()
    whole = wb.Run(Untraceable(0.3), data, epochs=2).fit()
    assert_identical(cut.fork().fit(), whole)
    assert_identical(wb.Run.open(cut.dir, data=data, model=Untraceable(0.3)).fit(), whole)


def test_a_block_that_looks_at_the_mode_is_not_frozen_into_one(data):
    class Moody(nn.HybridBlock):
        def __init__(self):
            super().__init__()
            self.out = nn.Dense(3)

        def hybrid_forward(self, F, x):
            return self.out(x) * (1 if wb.autograd.is_training() else 0)

    run = wb.Run(Moody(), data, batch_size=10).fit()
    assert run.history[-1]["train_loss"] < 0.7
    assert run.history[-1]["val_loss"] == pytest.approx(np.log(3))


def run_cell(strength):
    """Registers one of each kind, all of which behave by `strength`."""

    @wb.operator.register
    class Swish(wb.operator.Operator):
        beta: float = 1.0

        def forward(self, x):
            return strength * x / (1 + np.exp(-self.beta * x))

        def backward(self, d_out, out, x):
            gate = 1 / (1 + np.exp(-self.beta * x))
            return d_out * (strength * gate + self.beta * out * (1 - gate))

    @wb.zoo.register
    def swishy(classes, /, width=8):
        net = wb.sym.FullyConnected(wb.sym.var("data"), num_hidden=width, name="a")
        return wb.sym.FullyConnected(wb.sym.Swish(net, beta=1.5), num_hidden=classes, name="b")

    @wb.optimizer.register
    class Plain(wb.optimizer.Optimizer):
        def update(self, index, weight, grad, state):
            self._update_count(index)
            weight -= strength * self._get_lr(index) * self.rescale_grad * grad

    @wb.metric.register
    class Favourite(wb.metric.EvalMetric):
        def __init__(self, name="most_answered"):
            super().__init__(name)

        def reset(self):
            self.answers, self.seen = Counter(), wb.nd.zeros(1)

        def update(self, labels, preds):
            self.answers.update(preds[0].asnumpy().argmax(axis=1).tolist())
            self.seen += len(labels[0])

        def get(self):
            return self.name, strength * max(self.answers.values()) / self.seen.asscalar()


def own_run(data):
    return wb.Run("swishy", data, optimizer="plain", metrics=["favourite"], batch_size=40, epochs=2)


def test_running_the_cell_again_changes_only_later_runs(data):
    run_cell(1)
    expected, live, waiting = own_run(data).fit(), own_run(data), own_run(data)
    live.step()
    run_cell(2)
    for run in (live.fork(), live, waiting):
        assert_identical(run.fit(), expected)
    assert own_run(data).fit().history[0]["val_loss"] != expected.history[0]["val_loss"]
    assert list(wb.catalog("operator")).count("Swish") == 1
    assert 1 / 3 <= expected.history[0]["train_most_answered"] <= 1


def test_a_missing_operator_is_asked_for_by_name(data, monkeypatch):
    run_cell(1)
    expected, cut = own_run(data).fit(), own_run(data)
    for _ in range(7):
        cut.step()
    cut.stop()
    monkeypatch.delitem(OPERATORS._aliases, "Swish")
    run = wb.Run.open(cut.dir, data=data)
    assert (len(run.history), len(run.params)) == (1, 4)
    with pytest.raises(wb.RunError, match="operator Swish, which is not registered"):
        run.fit()
    run_cell(1)
    assert_identical(run.fit(), expected)


def test_an_operator_may_have_parameters_and_a_shape_rule(data):
    @wb.operator.register
    class Distances(wb.operator.Operator):
        count: int

        def inputs(self):
            return {"data": "data", "centres": "weight"}

        def shapes(self, data):
            return {"centres": (self.count, data[1]), "output": (data[0], self.count)}

        def forward(self, x, centres):
            return -((x[:, None] - centres) ** 2).sum(axis=2)

        def backward(self, d_out, out, x, centres):
            pulls = 2 * d_out[..., None] * (x[:, None] - centres)
            return -pulls.sum(axis=1), pulls.sum(axis=0)

    net = wb.sym.Distances(wb.sym.var("x").flatten(), count=3)
    check_gradients(net, random_arguments(net, x=(2, 4)))
    assert wb.Run(net, data, batch_size=10).fit().history[-1]["val_accuracy"] > 0.9


def test_slips_in_an_operator_are_explained():
    @wb.operator.register
    class Short(wb.operator.Operator):
        def forward(self, x):
            return x[:1]

        def backward(self, d_out, out, x):
            return d_out.T

    with pytest.raises(ValueError, match=r"Short.forward must return an array of shape \(3,\)"):
        wb.nd.Short(wb.nd.ones(3))
    executor = wb.sym.Short(wb.sym.var("x")).simple_bind(wb.cpu(), x=(1, 3))
    executor.forward(is_train=True)
    with pytest.raises(ValueError, match=r"Short.backward gave a gradient of shape \(3, 1\)"):
        executor.backward(wb.nd.ones((1, 3)))
    for body, message in [
        ({"__init__": lambda self: None}, "must not define __init__"),
        ({"__annotations__": {"table": dict}}, "cannot hold Odd.table"),
    ]:
        with pytest.raises(TypeError, match=message):
            wb.operator.register(type("Odd", (Short,), body))
