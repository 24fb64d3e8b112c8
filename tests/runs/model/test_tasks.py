"""Binary and regression runs, and imbalanced data."""

import numpy as np
import pytest

import workbench as wb
from support.runs import assert_identical
from workbench.data.tasks import TASKS, Regression
from workbench.gluon import loss as losses
from workbench.gluon import nn

X = np.random.default_rng(0).normal(size=(600, 4)).astype(np.float32)
RARE = np.where(X[:, 0] + 0.7 * np.random.default_rng(1).normal(size=600) > 1.7, "fraud", "ok")


class Finish(nn.HybridBlock):
    def __init__(self, method):
        super().__init__()
        self.method = method

    def hybrid_forward(self, F, x):
        return getattr(F, self.method)(x)


@pytest.mark.parametrize(
    ("criterion", "y", "outputs", "finish"),
    [
        (losses.SoftmaxCrossEntropyLoss(), X.argmax(axis=1), 4, "identity"),
        (losses.NLLLoss(), X.argmax(axis=1), 4, "log_softmax"),
        (losses.CategoricalCrossEntropyLoss(), X.argmax(axis=1), 4, "softmax"),
        (losses.SigmoidBCELoss(), (X[:, 0] > 0) * 1, 1, "identity"),
        (losses.L2Loss(), X[:, :2] * 3, 2, "identity"),
        (losses.MSELoss(), X[:, :2] * 3, 2, "identity"),
        (losses.L1Loss(), X.sum(axis=1).round(), 1, "identity"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_each_loss_takes_the_step_of_a_gluon_loop(criterion, y, outputs, finish):
    net = nn.HybridSequential()
    net.add(nn.Dense(outputs), Finish(finish))
    net.initialize(wb.init.Normal(0.5))
    with wb.autograd.record():
        loss = criterion(net(wb.nd.array(X)), wb.nd.array(y))
    run = wb.Run(
        net, wb.io.NDArrayIter(X, y, 600), loss=criterion, optimizer="sgd", lr=1, epochs=1
    ).fit()
    loss.backward()
    wb.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1}).step(600)
    assert run.history[0]["train_loss"] == pytest.approx(loss.mean().asscalar(), rel=1e-5)
    np.testing.assert_allclose(run.params["0.weight"], net[0].weight.data(), rtol=1e-4, atol=1e-6)


def test_regression_from_start_to_reopening():
    source = X, 3 * X[:, 0] - X[:, 1] + 10
    run = wb.Run("mlp", source, lr=0.02, batch_size=32, epochs=20).fit()
    x, y = run.data.val.arrays()
    errors, last = run.predict(x) - y, run.history[-1]
    assert (run.task, run.classes, run.baseline, run.config["loss"]) == (
        "regression",
        [],
        None,
        "mse",
    )
    assert errors.shape == (120,)
    assert last["val_loss"] == last["val_mse"] == pytest.approx((errors**2).mean())
    assert last["val_mae"] == pytest.approx(abs(errors).mean())
    assert last["val_mae"] < 0.2
    assert run.best.metrics["val_loss"] == min(row["val_loss"] for row in run.history)
    assert run.evaluate((x, y.round().astype(int)))["mae"] < 0.4
    assert len(wb.Run.open(run.dir, data=source).fit(21).history) == 21
    with pytest.raises(ValueError, match="class labels, where targets"):
        run.evaluate(wb.datasets.load((X, RARE)))
    with pytest.raises(ValueError, match="class_weights is for classes"):
        wb.Run("mlp", source, class_weights="balanced")


def test_a_symbols_own_head_decides_the_task():
    net = wb.sym.FullyConnected(wb.sym.var("data"), num_hidden=1)
    whole = X, (X[:, 0] > 0) * 1
    assert wb.Run(wb.sym.LinearRegressionOutput(net), whole).task == "regression"
    run = wb.Run(net, whole, lr=0.1).fit()
    assert (run.task, run.config["loss"]) == ("binary", "sigmoid_binary_cross_entropy")
    assert run.predict(X).shape == (600, 2)
    assert (run.predict(X).argmax(axis=1) == whole[1]).mean() > 0.95


@pytest.mark.parametrize("model", ["mlp", "logistic"])
def test_scores_follow_the_positive_class_and_threshold(model):
    metrics = ["f1", "roc_auc", "balanced_accuracy"]
    run = wb.Run(
        model,
        (X, RARE),
        lr=0.01,
        batch_size=7,
        epochs=3,
        metrics=metrics,
        positive="fraud",
        threshold=0.2,
    ).fit()
    x, y = run.data.val.arrays()
    p, is_fraud = run.predict(x)[:, run.classes.index("fraud")], y == run.classes.index("fraud")
    flagged = p > 0.2
    expected = {
        "accuracy": (flagged == is_fraud).mean(),
        "f1": 2 * (flagged & is_fraud).sum() / (flagged.sum() + is_fraud.sum()),
        "balanced_accuracy": (flagged[is_fraud].mean() + (~flagged[~is_fraud]).mean()) / 2,
        "roc_auc": (1 + np.sign(p[is_fraud][:, None] - p[~is_fraud]).mean()) / 2,
    }
    assert {name: run.history[-1][f"val_{name}"] for name in expected} == pytest.approx(expected)
    assert (flagged != (p > 0.5)).any()
    assert run.baseline == (~is_fraud).mean()


@pytest.mark.parametrize("model", ["mlp", "logistic"])
def test_a_class_weight_counts_like_repeating_its_samples(model):
    rows = np.repeat(np.arange(600), np.where(RARE == "fraud", 3, 1))
    how = {"optimizer": "sgd", "lr": 1e-3, "reduction": "sum", "batch_size": 9999, "epochs": 3}
    weighted = wb.Run(
        model, wb.datasets.load((X, RARE), val=0), class_weights={"fraud": 3}, **how
    ).fit()
    repeated = wb.Run(model, wb.datasets.load((X[rows], RARE[rows]), val=0), **how).fit()
    np.testing.assert_allclose(weighted.predict(X), repeated.predict(X), atol=1e-5)
    totals = weighted.history[0]["train_loss"] * 600, repeated.history[0]["train_loss"] * len(rows)
    assert totals[0] == pytest.approx(totals[1], rel=1e-5)


def test_balanced_weights_find_the_rare_class():
    data, how = wb.datasets.load((X, RARE)), {"metrics": "balanced_accuracy", "epochs": 5}
    plain, balanced = (
        wb.Run("mlp", data, class_weights=w, **how).fit() for w in (None, "balanced")
    )
    assert plain.history[-1]["val_balanced_accuracy"] < 0.6
    assert balanced.history[-1]["val_balanced_accuracy"] > 0.75
    by_hand = 480 / 2 / np.bincount(data.train.arrays()[1])
    assert_identical(wb.Run("mlp", data, class_weights=by_hand, **how).fit(), balanced)


def test_a_task_is_one_class():
    @TASKS.named("counts")
    class Counts(Regression):
        def read_targets(self, labels):
            if (labels < 0).any():
                raise ValueError("Counts cannot be negative")
            return labels

        def usual_loss(self, outputs):
            return lambda output, label: output.exp() - output * label.reshape(-1, 1)

        def predictions(self, outputs, are_scores):
            return np.exp(super().predictions(outputs, are_scores))

    x = np.random.default_rng(0).normal(size=(400, 1))
    y = np.random.default_rng(1).poisson(np.exp(1 + x[:, 0]))
    data = wb.datasets.load((x, y), task="counts")
    run = wb.Run(wb.gluon.nn.Dense(1), data, lr=0.05, epochs=60).fit(progress=False)
    for model in (run, wb.Run.open(run.dir, data=(x, y)), wb.model.load(run.pack("net", "onnx"))):
        assert model.predict([[0.0], [1.0]]).ravel() == pytest.approx([np.e, np.e**2], rel=0.1)
        assert model.evaluate(data.val)["mae"] == pytest.approx(run.history[-1]["val_mae"])
    with pytest.raises(ValueError, match="cannot be negative"):
        wb.datasets.load((x, -y), task="counts")


def test_a_task_must_suit_the_labels():
    x, y = np.zeros((30, 2)), np.arange(30) % 3
    assert wb.datasets.load((x, y), task="regression").arguments == {"task": "regression"}
    for how, message in [
        ({"task": "binary"}, "two classes, not 3"),
        ({"task": "binary", "regression": True}, "does not fit the task binary"),
        ({"task": "sorting"}, "Unknown task 'sorting'; choose from: multiclass"),
    ]:
        with pytest.raises(ValueError, match=message):
            wb.datasets.load((x, y), **how)
    with pytest.raises(ValueError, match="task='regression' does not fit"):
        wb.datasets.load("moons", task="regression")
