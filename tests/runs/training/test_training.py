"""What a run computes."""

import numpy as np
import pytest

import workbench as wb
from support.gradients import bind
from support.runs import assert_identical, blobs


@pytest.mark.parametrize("reduction", ["mean", "sum"])
@pytest.mark.parametrize(
    ("name", "settings"), [("sgd", {"momentum": 0.9}), ("adam", {"epsilon": 1e-4})]
)
def test_a_run_equals_a_hand_written_loop_in_float64(data, name, settings, reduction):
    common = {"learning_rate": 0.002, "clip_gradient": 0.5, **settings}
    run = wb.Run(
        "mlp",
        data,
        optimizer=name,
        optimizer_params=common,
        wd=0.1,
        schedule=wb.lr_scheduler.FactorScheduler(3, 0.5),
        reduction=reduction,
        loader={"shuffle": False},
        batch_size=64,
        epochs=2,
    )
    values, (x, y) = run.params, data.train.arrays()
    updaters = {
        key: wb.optimizer.get_updater(
            wb.optimizer.create(
                name,
                wd=0.1 * key.startswith("w"),
                lr_scheduler=wb.lr_scheduler.FactorScheduler(3, 0.5),
                **common,
            )
        )
        for key in values
    }
    losses = []
    for start in [0, 64, 128, 192] * 2:
        batch = {"X": x[start : start + 64] / 255, "label": y[start : start + 64]}
        executor = bind(wb.zoo.mlp(3), values | batch)
        rows = len(batch["label"])
        losses += list(-np.log(executor.forward(True)[0].asnumpy()[range(rows), batch["label"]]))
        executor.backward()
        for key, update in updaters.items():
            update.optimizer.rescale_grad = 1 / rows if reduction == "mean" else 1
            update(0, executor.grad_dict[key], executor.arg_dict[key])
            values[key] = executor.arg_dict[key].asnumpy()
    for key, actual in run.fit().params.items():
        np.testing.assert_allclose(actual, values[key], atol=1e-5, err_msg=key)
    assert run.history[1]["train_loss"] == pytest.approx(np.mean(losses[200:]), rel=1e-4)


def test_history_predict_and_evaluate_agree(data):
    run = wb.Run("lenet", data, batch_size=48, epochs=12).fit()
    x, y = data.val.arrays()
    p, row = run.predict(x), run.history[-1]
    splits = [f"{s}_{m}" for s in ("train", "val") for m in ("loss", "accuracy", "logloss")]
    assert list(row) == ["epoch", "samples_per_sec", *splits]
    assert row["val_accuracy"] == (p.argmax(1) == y).mean() > 0.9
    assert row["val_loss"] == pytest.approx(-np.log(p[range(50), y]).mean(), rel=1e-5)
    assert run.evaluate(data) == run.evaluate((x, y)) == run.evaluate(data.val)
    assert run.evaluate(data, at=1)["loss"] == run.history[0]["val_loss"]


def test_predict_takes_raw_samples_in_any_fitting_shape(data):
    run, x = wb.Run("lenet", data), data.train.arrays()[0]
    expected = run.predict(x)
    for same in (x[:, 0], x.reshape(200, -1).astype(float), wb.nd.array(x), x.tolist()):
        np.testing.assert_array_equal(run.predict(same), expected)
    np.testing.assert_allclose(run.predict(x[7, 0]), expected[7:8], rtol=1e-5)
    assert run.predict(x[:0]).shape == (0, 3)
    with pytest.raises(ValueError, match=r"must have shape \(1, 16, 16\)"):
        run.predict(np.zeros((2, 15)))


def test_the_seed_alone_decides(data):
    def train(seed):
        wb.random.seed(np.random.default_rng().integers(1000))
        return wb.Run("mlp", data, epochs=2, seed=seed).fit()

    assert_identical(train(1), train(1))
    assert train(1).history[0]["val_loss"] != train(2).history[0]["val_loss"]


def test_fit_goes_on_to_a_later_epoch(data):
    run = wb.Run("mlp", data, epochs=1).fit().fit().fit(epochs=3)
    assert_identical(run, wb.Run("mlp", data, epochs=3).fit())
    assert wb.Run.open(run.dir).config["epochs"] == 3
    with pytest.raises(ValueError, match="epochs=2 is the total"):
        run.fit(epochs=2)


def test_a_symbol_without_a_head_and_with_annotations(data):
    frozen = wb.sym.var("frozen", lr_mult=0, init=wb.init.Uniform(1e-3))
    net = wb.sym.FullyConnected(wb.sym.var("pixels"), frozen, num_hidden=8, name="a")
    net = wb.sym.FullyConnected(wb.sym.Activation(net, act_type="softsign"), num_hidden=3, name="b")
    run = wb.Run(net, data, epochs=1)
    before, after = run.params, run.fit().params
    assert 0 < abs(before["frozen"]).max() <= 1e-3
    assert [name for name in before if (before[name] == after[name]).all()] == ["frozen"]


def test_iterators_bring_their_batch_size_and_scale():
    (x, y), (val_x, val_y) = blobs(), blobs(40, seed=1)
    pair = wb.io.NDArrayIter(x / 256, y, 32, shuffle=True), wb.io.NDArrayIter(val_x / 256, val_y, 7)
    dataset = wb.datasets.load((x, y), val=(val_x, val_y))
    expected = wb.Run("mlp", dataset, loader="MNISTIter", batch_size=32, epochs=1).fit()
    assert_identical(wb.Run("mlp", pair, epochs=1).fit(), expected)
    alone = wb.Run("mlp", wb.io.NDArrayIter(x, y, 100, last_batch_handle="discard"), epochs=1).fit()
    assert (alone.progress.step, "val_loss" in alone.history[0]) == (2, False)


def test_an_optimizer_and_a_metric_written_in_mxnets_style(data):
    @wb.optimizer.register
    class Heavy(wb.optimizer.Optimizer):
        def __init__(self, inertia=0, **kwargs):
            super().__init__(**kwargs)
            self.inertia = inertia

        def create_state(self, index, weight):
            return wb.nd.zeros(weight.shape)

        def update(self, index, weight, grad, state):
            self._update_count(index)
            step = self.rescale_grad * grad + self._get_wd(index) * weight
            state[:] = self.inertia * state - self._get_lr(index) * step
            weight += state

    @wb.metric.register
    class Seen(wb.metric.EvalMetric):
        def __init__(self):
            super().__init__("seen")

        def update(self, labels, preds):
            self.sum_metric, self.num_inst = self.sum_metric + len(labels[0].asnumpy()), 1

    common = {
        "wd": 0.1,
        "epochs": 2,
        "batch_size": 33,
        "schedule": {"name": "factor", "step": 9, "factor": 0.5},
    }
    ours = wb.Run("mlp", data, optimizer=Heavy(0.9), metrics=["seen"], **common).fit(epochs=1)
    ours = wb.Run.open(ours.dir, data=data).fit(epochs=2)
    built_in = wb.Run("mlp", data, optimizer="sgd", momentum=0.9, **common).fit()
    np.testing.assert_allclose(ours.params["w0"], built_in.params["w0"], atol=1e-6)
    assert (ours.history[1]["train_seen"], ours.history[1]["val_seen"]) == (200, 50)


def test_min_score(data):
    run = wb.Run("mlp", data, lr=0, epochs=1, min_score=0.9)
    with pytest.raises(wb.RunError, match=r"below the minimum score of 0\.9"):
        run.fit()
    assert (run.state, len(run.history)) == ("failed", 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": "vgg"}, "Unknown network 'vgg'; choose from: linear, logistic, mlp, "),
        ({"model": wb.zoo.mlp(2)}, "2 outputs, but the data 3 classes"),
        ({"model": "lenet", "loader": {"flat": True}}, "conv1: it needs images"),
        ({"batch_size": 0}, "batch_size must be at least 1"),
        ({"epochs": 1.5}, "epochs must be a whole number"),
        ({"lr": -1}, "must be at least 0"),
        ({"momentum": 0.9}, "adam has no setting 'momentum'"),
        ({"lr": 1, "optimizer_params": {"learning_rate": 2}}, "not both"),
        ({"optimizer_params": {"rescale_grad": 0.5}}, "reduction"),
        ({"initializer": {"name": "uniform", "scale": -1}}, "scale must be at least 0"),
        ({"initializer_for": {"w9": "zero"}}, "'w9'"),
        ({"loss": "hinge"}, "Unknown loss 'hinge'"),
        ({"loss": "mse"}, "for regression, but arrays has classes"),
        ({"loss": "sigmoid_binary_cross_entropy"}, "for two classes, but the data has 3"),
        ({"loss": wb.gluon.loss.L2Loss(weight=2)}, "is for regression"),
        ({"metrics": ["mse"]}, "mse does not suit multiclass"),
        ({"metrics": ["f1", "f1"]}, "Two of the run's metrics"),
        ({"threshold": 0.3}, "threshold needs two classes"),
        ({"positive": "cat"}, "no class 'cat'"),
        ({"class_weights": [1, 2]}, "2 numbers for 3 classes"),
        ({"class_weights": {0: -1}}, "weight must be at least 0"),
        ({"class_weights": "even"}, "use 'balanced'"),
        ({"frozen": ["fc7"]}, "no layer or parameter 'fc7'"),
        ({"frozen": ["fc0", "fc1", "fc2"]}, "nothing to learn"),
        ({"groups": [{"params": "fc0", "rate": 1}]}, "A group is a dict"),
        ({"groups": [{"params": "fc0"}, {"params": "w0"}]}, "w0 is in more than one group"),
        ({"params": {"w0": np.zeros((2, 2))}}, r"w0 with shape \(2, 2\)"),
        ({"params": {"w9": np.zeros(1)}}, "params has 'w9'"),
        ({"sub_batches": 0}, "sub_batches must be at least 1"),
        ({"device": ["cpu", "cpu"]}, "each only once"),
        ({"device": "gpu"}, r"gpu\(0\) is not available"),
        ({"batch_size": 500, "loader": {"last_batch": "discard"}}, "leaves none"),
    ],
)
def test_bad_arguments_are_named_before_a_folder_is_made(data, tmp_path, arguments, message):
    with pytest.raises(ValueError, match=message):
        wb.Run(data=data, **{"model": "mlp"} | arguments)
    assert not list(tmp_path.iterdir())
