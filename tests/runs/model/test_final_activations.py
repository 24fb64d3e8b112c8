"""A network's own sigmoid or softmax is applied once: in training, predicting and exporting."""

import numpy as np
import onnxruntime
import pandas
import pytest

import workbench as wb
from support.runs import assert_identical
from workbench.gluon import nn

X = np.random.default_rng(0).normal(size=(200, 4)).astype(np.float32)
BINARY, THREE, TAGS = (X[:, 0] > 0) * 1, X[:, :3].argmax(axis=1), (X[:, :2] > 0) * 1
ONE_STEP = {"optimizer": "sgd", "lr": 1, "batch_size": 200, "epochs": 1}


def dense(outputs):
    return wb.sym.FullyConnected(wb.sym.var("data"), num_hidden=outputs, name="fc")


def fitted(net, y, **settings):
    data = wb.datasets.load((X, y), val=0, regression=y.ndim > 1 or y.dtype.kind == "f")
    usual = {"lr": 0.1, "batch_size": 20, "epochs": 8}
    return wb.Run(net, data, **usual | settings).fit(progress=False)


def scores_of(run, layer="fc_"):
    return X @ run.params[f"{layer}weight"].T + run.params[f"{layer}bias"]


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def normalized(rows):
    return rows / rows.sum(axis=1, keepdims=True)


def assert_predicts_everywhere(run, expected):
    run.export("net", "mxnet")
    for source in (run, wb.Run.open(run.dir), wb.model.load(run.dir), wb.model.load("net")):
        np.testing.assert_allclose(source.predict(X), expected, atol=1e-5)


@pytest.mark.long_after(2)
@pytest.mark.parametrize(
    ("finish", "y", "loss"),
    [
        (wb.sym.sigmoid, BINARY, None),
        (wb.sym.sigmoid, BINARY, "binary_cross_entropy"),
        (lambda z: wb.sym.Activation(z, act_type="sigmoid").reshape(-1), BINARY, None),
        (wb.sym.softmax, THREE, None),
        (wb.sym.softmax, THREE, "cross_entropy"),
        (lambda z: wb.sym.SoftmaxActivation(z).flatten(), THREE, None),
    ],
)
def test_it_trains_like_the_network_without_it(finish, y, loss):
    net = dense(1 if y is BINARY else 3)
    run, plain = fitted(finish(net), y, loss=loss), fitted(net, y)
    assert_identical(run, plain)
    assert run.history[-1]["train_accuracy"] > 0.9
    assert_predicts_everywhere(run, plain.predict(X))
    np.testing.assert_array_equal(
        wb.Run.open(run.dir, model=finish(net)).predict(X), run.predict(X)
    )


@pytest.mark.parametrize(
    ("finish", "chances"),
    [
        (wb.sym.log_softmax, np.exp),
        (lambda z: z.softmax(temperature=2), lambda z: np.exp(z / 2)),
        (wb.sym.sigmoid, sigmoid),
    ],
)
def test_other_endings_give_their_own_probabilities(finish, chances):
    run = fitted(finish(dense(3)), THREE)
    assert run.history[-1]["train_accuracy"] > 0.9
    assert_predicts_everywhere(run, normalized(chances(scores_of(run))))


class Untraceable(nn.Block):
    def __init__(self, outputs, finish):
        super().__init__()
        self.fc, self.finish = nn.Dense(outputs, in_units=4), finish

    def forward(self, x):
        return self.finish(self.fc(x))


@pytest.mark.parametrize(
    ("make", "y"),
    [
        (lambda: nn.Dense(1, "sigmoid", in_units=4), BINARY),
        (lambda: Untraceable(1, lambda z: z.sigmoid()[:, 0]), BINARY),
        (lambda: Untraceable(3, wb.nd.softmax), THREE),
    ],
)
def test_a_block_takes_the_step_of_a_gluon_loop_on_its_probabilities(make, y):
    net, losses = make(), wb.gluon.loss
    net.initialize(wb.init.Normal(0.5))
    run = fitted(net, y, **ONE_STEP)
    criterion = losses.SigmoidBCELoss(True) if y is BINARY else losses.CategoricalCrossEntropyLoss()
    with wb.autograd.record():
        loss = criterion(net(wb.nd.array(X)), wb.nd.array(y))
    loss.backward()
    wb.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1}).step(len(X))
    expected = net(wb.nd.array(X)).asnumpy().reshape(len(X), -1)
    assert run.history[0]["train_loss"] == pytest.approx(loss.mean().asscalar(), rel=1e-5)
    for source in (run, wb.Run.open(run.dir, model=make())):
        np.testing.assert_allclose(source.predict(X)[:, -expected.shape[1] :], expected, atol=1e-5)


def test_a_sigmoid_head_learns_tags_by_their_cross_entropy():
    run = wb.Run(wb.sym.LogisticRegressionOutput(dense(2)), (X, TAGS), lr=0.1, batch_size=20).fit()
    p = sigmoid(scores_of(run))
    assert (run.task, run.config["loss"]) == ("regression", "sigmoid_binary_cross_entropy")
    assert ((p > 0.5) == TAGS).mean() > 0.95
    by_hand = -np.log(np.where(TAGS, p, 1 - p)).mean()
    assert run.evaluate((X, TAGS))["loss"] == pytest.approx(by_hand, rel=1e-4)
    assert_predicts_everywhere(run, p)
    session = onnxruntime.InferenceSession(run.export("tags", "onnx")[0])
    np.testing.assert_allclose(session.run(None, {"data": X})[0], p, atol=1e-5)
    tuned = wb.Run(wb.model.load(run.dir), run.data)
    np.testing.assert_allclose(tuned.predict(X), p, atol=1e-5)


def test_the_loss_for_tags_may_be_named():
    own = fitted(wb.sym.LogisticRegressionOutput(dense(2)), TAGS)
    for net in (dense(2), dense(2).sigmoid()):
        assert_identical(fitted(net, TAGS, loss="binary_cross_entropy"), own)


@pytest.mark.parametrize("finish", [wb.sym.sigmoid, wb.sym.LogisticRegressionOutput])
def test_a_tables_targets_stay_within_a_sigmoids_reach(finish):
    shares = sigmoid(X[:, 0] - X[:, 1])
    frame = pandas.DataFrame(X, columns=list("abcd")).assign(share=shares)
    data = wb.datasets.load(frame, label="share")
    run = wb.Run(finish(dense(1)), data, lr=0.1, batch_size=20).fit()
    assert abs(run.predict(frame) - shares).max() < 0.05


def test_targets_that_a_sigmoid_cannot_reach_are_named():
    y = 5 * X[:, 0]
    with pytest.warns(UserWarning, match="final sigmoid gives 0 to 1, but the targets") as first:
        wb.Run(dense(1).sigmoid(), (X, y))
    with pytest.warns(UserWarning, match="leaves out the network's LogisticRegression") as second:
        assert wb.Run(wb.sym.LogisticRegressionOutput(dense(1)), (X, y)).config["loss"] == "mse"
    assert first[0].filename == second[0].filename == __file__
    with pytest.raises(ValueError, match="for targets from 0 to 1, but the targets of"):
        fitted(dense(1), y, loss="binary_cross_entropy")
    assert fitted("logistic", sigmoid(y), epochs=1).config["loss"] == "mse"


def test_a_loaded_network_keeps_its_sigmoid_behind_a_reshape():
    weight = np.array([[1, -1, 0, 0]], np.float32)
    arrays = {"fc_weight": wb.nd.array(weight), "fc_bias": wb.nd.zeros(1)}
    wb.model.save_checkpoint("net", 0, dense(1).sigmoid().flatten(), arrays, {})
    model = wb.model.load("net", shape=(4,), scale=1, classes=["0", "1"])
    for source in (model, wb.Run(model, (X, BINARY))):
        np.testing.assert_allclose(source.predict(X)[:, 1:], sigmoid(X @ weight.T), atol=1e-6)


@pytest.mark.parametrize(
    ("net", "head", "y"),
    [
        (dense(1).sigmoid(), wb.sym.LogisticRegressionOutput, BINARY),
        (dense(3).softmax(), wb.sym.SoftmaxOutput, THREE),
    ],
)
def test_a_stored_graph_that_applies_it_twice_goes_on_so(net, head, y):
    """Release 0.1.0 stored such graphs."""
    whole, begun = fitted(head(net), y, epochs=2), fitted(head(net), y, epochs=1)
    assert begun.predict(X).max() < 0.74
    reopened = wb.Run.open(begun.dir, data=begun.data, model=net)
    assert_identical(reopened.fit(2, progress=False), whole)
