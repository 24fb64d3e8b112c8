"""Any function or Gluon loss that gives one value a sample."""

import contextlib
import io

import numpy as np
import pandas
import pytest

import workbench as wb
from support.runs import assert_identical
from workbench.gluon import loss as losses
from workbench.gluon import nn
from workbench.runs.model.losses import LOSSES, Loss

GENERATOR = np.random.default_rng(0)
X = GENERATOR.normal(size=(100, 4)).astype(np.float32)
Y = (X @ [1, -2, 0.5, 0] + 3).astype(np.float32)
CLASSES = np.digitize(Y, [2, 4])


def absolute(output, label):
    return (output.reshape(-1) - label).abs()


def with_nd(output, label):
    return wb.nd.log(1 + wb.nd.square(output - label.reshape_like(output)))


def untraceable(output, label):
    return (output[:, 0] - label).abs() * output.shape[1]


def focal(output, label):
    chosen = output.log_softmax().pick(label)
    return -((1 - chosen.exp()) ** 2) * chosen


def gaussian(output, label):
    mean, log_std = wb.nd.split(output, num_outputs=2, axis=1, squeeze_axis=True)
    return log_std + ((label - mean) / log_std.exp()).square() / 2 - 5


class Pinball(losses.Loss):
    def __init__(self, quantile):
        super().__init__()
        self.quantile = quantile

    def hybrid_forward(self, F, pred, label):
        error = label - pred.reshape(-1)
        return F.maximum(self.quantile * error, (self.quantile - 1) * error)


CASES = {
    "function": (absolute, Y, 1),
    "nd": (with_nd, Y, 1),
    "untraceable": (untraceable, Y, 1),
    "classes": (focal, CLASSES, 3),
    "more outputs than targets": (gaussian, Y, 2),
    "constants": (lambda output, label: (output**2 * np.arange(3.0)).sum(axis=1), CLASSES, 3),
    "tags": (losses.SigmoidBCELoss(weight=2), np.eye(3)[CLASSES], 3),
    "rows": (losses.SoftmaxCELoss(sparse_label=False), np.eye(3)[CLASSES], 3),
    "subclass": (Pinball(0.9), Y, 1),
    "weight": (losses.L2Loss(weight=3), Y, 1),
    "class loss with a setting": (losses.SoftmaxCrossEntropyLoss(weight=0.5), CLASSES, 3),
}
each_case = pytest.mark.parametrize(("loss", "y", "outputs"), CASES.values(), ids=CASES)


@pytest.mark.long_after(4)
@each_case
def test_a_run_takes_the_steps_of_a_loop_by_hand(loss, y, outputs):
    net = nn.Dense(outputs, in_units=4)
    net.initialize()
    data = wb.datasets.load((X, y), val=(X[:30], y[:30]), regression=y.ndim > 1 or None)
    how = {"optimizer": "sgd", "lr": 0.05, "batch_size": 25, "loader": {"shuffle": False}}
    run = wb.Run(net, data, loss=loss, epochs=1, **how).fit(progress=False)
    trainer, seen = wb.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.05}), []
    for rows in np.split(np.arange(100), 4):
        with wb.autograd.record():
            values = loss(net(wb.nd.array(X[rows])), wb.nd.array(y[rows]))
        values.backward()
        trainer.step(25)
        seen.append(values.asnumpy())
    np.testing.assert_allclose(run.params["weight"], net.weight.data().asnumpy(), atol=1e-6)
    after = loss(net(wb.nd.array(X[:30])), wb.nd.array(y[:30])).asnumpy().ravel()
    assert run.history[0]["train_loss"] == pytest.approx(np.mean(seen), rel=1e-5)
    assert run.history[0]["val_loss"] == pytest.approx(after.mean(), rel=1e-5)
    np.testing.assert_allclose(run.inspect().mistakes().losses, after, atol=1e-5)


@pytest.mark.long_after(1)
@each_case
def test_it_resumes_forks_replays_and_exports(loss, y, outputs):
    def new_run():
        return wb.Run(nn.Dense(outputs), (X, y), loss=loss, lr=0.05, batch_size=16, epochs=4)

    whole = new_run().fit(progress=False)
    assert whole.history[-1]["val_loss"] < whole.history[0]["val_loss"]
    (halted := new_run().fit(steps=7, progress=False)).stop()
    code = {"loss": loss} if whole.arguments["loss"] is loss else {}
    assert_identical(wb.Run.open(halted.dir, data=(X, y), **code).fit(progress=False), whole)
    assert_identical(whole.fork(at=2).fit(progress=False), whole)
    assert wb.Run(data=(X, y), **whole.arguments).config == whole.config
    names = {"data": (X, y), **code}
    with contextlib.redirect_stdout(io.StringIO()):
        exec(whole.to_code(), names)
    assert_identical(names["run"], whole)
    for format in ("mxnet", "safetensors", "onnx", "run"):
        found = wb.model.load(whole.pack("net", format)).predict(X)
        np.testing.assert_array_equal(found.ravel(), whole.predict(X).ravel())
    assert not whole.is_diverging
    assert {hint.kind for hint in whole.hints()} <= {"still improving"}
    assert whole.find_lr(steps=20).suggestion > 0
    assert whole.recover().config["lr"] == 0.005


def test_after_a_function_predict_gives_the_networks_output():
    for loss, y, outputs in [(absolute, Y, 1), (focal, CLASSES, 3), (gaussian, Y, 2)]:
        run = wb.Run(nn.Dense(outputs), (X, y), loss=loss, epochs=1).fit(progress=False)
        expected = X @ run.params["weight"].T + run.params["bias"]
        np.testing.assert_allclose(run.predict(X), expected, atol=1e-5)
    assert (run.task, run.main_metric) == ("custom", "loss")
    assert list(run.history[0]) == ["epoch", "samples_per_sec", "train_loss", "val_loss"]


def test_classes_keep_their_metrics_and_probabilities():
    run = wb.Run("mlp", (X, CLASSES), loss=focal, lr=0.01, epochs=30).fit(progress=False)
    x, y = run.data.val.arrays()
    table = run.predict_table(x)
    assert run.history[-1]["val_accuracy"] == np.mean(table["label"] == y) > 0.7
    chances = table.filter(like="P(").to_numpy()
    assert run.history[-1]["val_logloss"] == pytest.approx(-np.log(chances[range(20), y]).mean())
    weighted = wb.Run("mlp", (X, CLASSES), loss=losses.SoftmaxCELoss(weight=2))
    np.testing.assert_allclose(weighted.predict(x).sum(axis=1), 1, rtol=1e-6)
    assert weighted.config["loss"] == {"name": "softmax_cross_entropy", "weight": 2}


def test_whole_numbers_stay_themselves_for_a_network_with_one_output():
    y = np.array([10, 20, 50])[CLASSES]
    run = wb.Run(nn.Dense(1), (X, y), loss=absolute)
    assert (run.task, set(run.data.train.labels)) == ("regression", {10, 20, 50})
    with pytest.raises(ValueError, match=r"1 outputs, but the data 3 classes.*regression=True"):
        wb.Run(nn.Dense(1), wb.datasets.load((X, y)), loss=absolute)


def test_a_function_that_cannot_be_traced_is_asked_for_when_it_is_needed():
    run = wb.Run(nn.Dense(1), (X, Y), loss=untraceable, epochs=2).fit(1, progress=False)
    reopened = wb.Run.open(run.dir, data=(X, Y))
    np.testing.assert_array_equal(reopened.predict(X), run.predict(X))
    with pytest.raises(wb.RunError, match=r"function untraceable.*Run.open\(dir, loss="):
        reopened.fit(2)
    with pytest.raises(ValueError, match="not the loss that this run was made with"):
        wb.Run.open(run.dir, loss=absolute)
    with pytest.raises(ValueError, match="not the loss that this run was made with"):
        wb.Run.open(run.dir, loss=lambda output, label: output[:, 0])
    with pytest.raises(ValueError, match="cannot store the function untraceable"):
        wb.sweep("mlp", (X, Y), {"lr": [0.1]}, loss=untraceable)


def test_a_sweep_stores_its_loss():
    sweep = wb.sweep("mlp", (X, Y), {"lr": [0.1, 0.01]}, loss=absolute, trials=1, epochs=1)
    trials = wb.Sweep.open(sweep.dir, data=(X, Y)).fit(2, progress=False).trials
    assert [trial.open().config["loss"]["name"] for trial in trials] == ["absolute"] * 2


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (lambda output, label: absolute(output, label).mean(), r"one value a sample.* \(1,\)"),
        (lambda output, label: output - label, r"one value a sample.* gives \(13, 13\)"),
        (lambda output, label: output[:, 0].sum(), "one value a sample"),
        (lambda output, label: 1.0, "one value a sample"),
        (lambda output, label: wb.nd.array(output.asnumpy()[:, 0]), "does not depend on the"),
        (lambda output, label: label, "does not depend on the network's output"),
        (lambda output, label: wb.nd.dot(output, output), r"fails on an output of shape \(13, 1\)"),
        (lambda output: output, r"takes \(output, label\)"),
        (losses.L1Loss, "an instance of a Gluon loss"),
        (nn.Dense(1), "cannot have parameters"),
        ({"name": "l2", "wait": 2}, "no setting 'wait'"),
    ],
)
def test_a_bad_loss_is_named_before_a_folder_is_made(loss, message):
    with pytest.raises((ValueError, TypeError), match=message):
        wb.Run(nn.Dense(1), (X, Y), loss=loss)
    assert not wb.list_runs()


def test_broadcasting_across_samples_is_questioned():
    with pytest.warns(UserWarning, match="depends on the labels of others"):
        wb.Run(nn.Dense(1), (X, Y), loss=lambda output, label: (output - label).abs().mean(axis=1))


def test_a_loss_that_is_not_finite_fails_the_run():
    run = wb.Run(nn.Dense(1), (X, Y), loss=lambda output, label: (output - 1e3).log())
    with pytest.raises(wb.RunError, match="NaN or infinite at step 1"):
        run.fit(progress=False)


def test_a_named_loss_is_one_class():
    @LOSSES.named("absolute")
    class Absolute(Loss):
        def per_sample(self, output, label):
            return absolute(output, label)

    named, plain = (wb.Run("mlp", (X, Y), loss=loss).fit() for loss in ("absolute", absolute))
    assert_identical(named, plain)
    assert wb.Run.open(named.dir).predict(X).shape == (100,)


def test_a_gluon_loss_of_the_error_learns_large_targets_as_its_name_does():
    frame = pandas.DataFrame(X, columns=[*"abcd"]).assign(price=1000 + 100 * Y)
    named, doubled = (
        wb.Run("mlp", frame, loss=loss, optimizer="sgd", lr=lr, epochs=3).fit(progress=False)
        for loss, lr in [("l2", 0.1), (losses.L2Loss(weight=2), 0.05)]
    )
    np.testing.assert_allclose(doubled.predict(frame), named.predict(frame), rtol=1e-5)
    assert doubled.history[-1]["val_loss"] == pytest.approx(2 * named.history[-1]["val_loss"], 1e-4)
    with pytest.warns(UserWarning, match="not standardized, and they are about 1,"):
        wb.Run("mlp", frame, loss=absolute)


def test_tags_need_no_further_word_with_a_loss_that_suits_them():
    tags = np.eye(3, dtype=int)[CLASSES]
    run = wb.Run("mlp", (X, tags), loss="sigmoid_binary_cross_entropy", lr=0.01, epochs=30).fit()
    assert (run.predict(X).round() == tags).mean() > 0.9
    with pytest.raises(ValueError, match="for one-hot rows, use argmax"):
        wb.Run("mlp", (X, tags))


def test_labels_that_do_not_reach_a_function_as_they_are_are_questioned():
    with pytest.warns(UserWarning, match="gets the labels -1, 1 as 0, 1"):
        wb.Run(nn.Dense(1), (X, np.sign(Y - 3)), loss=absolute)
    with pytest.raises(ValueError, match="3 outputs, but the data 4 classes"):
        wb.Run(nn.Dense(3), (X, CLASSES + 1), loss=focal)
    with pytest.raises(ValueError, match=r"broadcast\. The labels are taken for 3 classes"):
        wb.Run("mlp", (X, CLASSES), loss=absolute)


def test_a_loss_for_classes_refuses_targets_whatever_its_settings():
    with pytest.raises(ValueError, match="is for classes, but arrays has numeric targets"):
        wb.Run(nn.Dense(3), wb.datasets.load((X, Y)), loss=losses.SoftmaxCELoss(weight=2))


def test_a_head_for_standardized_targets_is_not_kept_for_a_function():
    frame = pandas.DataFrame(X, columns=[*"abcd"]).assign(price=10 + Y)
    model = wb.model.load(wb.Run("mlp", frame).pack("net", "safetensors"))
    assert wb.Run(model, frame).transfer.new == []
    assert len(wb.Run(model, frame, loss=absolute).transfer.new) == 2
