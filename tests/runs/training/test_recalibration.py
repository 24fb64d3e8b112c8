import numpy as np
import pytest

import workbench as wb
from support.runs import assert_identical, assert_same_params

# A drift, so that the batches' means differ.
X = (
    np.random.default_rng(0).normal(size=(50, 2, 3, 3)) + np.arange(50)[:, None, None, None] / 9
).astype(np.float32)
DATA = wb.datasets.load((X, np.arange(50) % 2), val=(X[:9], np.arange(9) % 2))


def new_run(**settings):
    net = wb.sym.BatchNorm(wb.sym.var("data"), eps=0.01, name="a")
    net = wb.sym.BatchNorm(wb.sym.FullyConnected(net, num_hidden=2, name="fc"), name="b")
    return wb.Run(
        net, DATA, **{"batch_size": 16, "epochs": 2, "loader": {"shuffle": False}} | settings
    )


@pytest.mark.parametrize(
    ("how", "sizes"),
    [
        ({}, [16, 16, 16, 2]),
        ({"batch_size": 25, "sub_batches": 2, "prefetch": True}, [13, 12, 13, 12]),
        (
            {"batch_size": 47, "device": [wb.cpu(0), wb.cpu(1)], "sub_batches": 2},
            [12, 12, 12, 11, 1, 1, 1],
        ),
    ],
)
def test_both_methods_by_hand(how, sizes):
    run, axes = new_run().fit(), (0, 2, 3)
    learned = {name: values for name, values in run.params.items() if "moving" not in name}
    sigmas = [np.sqrt(piece.var(axes) + 0.01) for piece in np.split(X, np.cumsum(sizes)[:-1])]
    variances = {("matconvnet",): np.average(sigmas, 0, sizes) ** 2 - 0.01, (): X.var(axes)}
    assert (variances[()] > 2 * variances["matconvnet",]).all()
    for method, variance in variances.items():
        run.recalibrate_batchnorm(*method, **how)
        np.testing.assert_allclose(run.params["a_moving_mean"], X.mean(axes), rtol=1e-5)
        np.testing.assert_allclose(run.params["a_moving_var"], variance, rtol=1e-5)
    assert_same_params({name: run.params[name] for name in learned}, learned)


def test_on_one_batch_prediction_then_matches_training():
    run = new_run(batch_size=50, epochs=1).fit()
    run.recalibrate_batchnorm()
    predicted = run.evaluate((X, np.arange(50) % 2))["loss"]
    assert run.fit(2).history[1]["train_loss"] == pytest.approx(predicted, rel=1e-5)


def test_the_result_is_the_newest_checkpoint_and_the_one_before_remains():
    run = new_run(checkpoint_bytes=10**6).fit()
    run.save()
    loss = run.history[-1]["val_loss"]
    before, checkpoint = run.predict(X), run.recalibrate_batchnorm()
    assert (checkpoint.reason, run.checkpoints[-1], run.state) == (
        "recalibrated",
        checkpoint,
        "finished",
    )
    assert checkpoint.metrics["val_loss"] == run.evaluate(DATA)["loss"] != loss
    np.testing.assert_array_equal(run.predict(X, at=2), before)
    np.testing.assert_array_equal(run.predict(X, at=run.save()), run.predict(X))
    for other in (wb.Run.open(run.dir), run.fork()):
        assert_same_params(other.params, run.params)


def test_the_new_score_shows_everywhere():
    run = new_run().fit()
    comparison, (first, old) = wb.Comparison(), run.curves.get("val_loss").y
    comparison.curves(run.dir).get("val_loss")
    new = run.recalibrate_batchnorm().metrics["val_loss"]
    for other, loss in [
        (run, new),
        (wb.Run.open(run.dir), new),
        (run.fork(), new),
        (run.fork(2), old),
    ]:
        assert [row["val_loss"] for row in other.history] == [first, loss]
        assert repr(float(loss)) in other.history_csv()
        for curves in (other.curves, comparison.refresh().curves(other.dir)):
            assert curves.get("val_loss").y.tolist() == [first, loss]
        assert comparison.table()["val_loss"][other.dir.name] == loss
    assert comparison.history_table()["val_loss"][1] == new != old
    assert run.fit(3).curves.get("val_loss").y[1] == run.history[1]["val_loss"] == new


def test_the_best_is_the_latest_recalibration_even_if_that_is_worse():
    run = new_run(epochs=1).fit()
    for method in ("population", "matconvnet", "population"):
        assert run.recalibrate_batchnorm(method) == run.best
        assert run.best.metrics == run.history[0]


def test_within_an_epoch_the_new_score_is_a_probe():
    run = new_run().fit(steps=5)
    history, checkpoint = run.history, run.recalibrate_batchnorm()
    assert run.history == history
    assert run.curves.get("val_loss", probes=True).y[-1] == checkpoint.metrics["val_loss"]


def test_within_an_epoch_it_resumes_exactly():
    live, reopened = new_run(), new_run()
    for run in (live, reopened):
        run.step()
        run.recalibrate_batchnorm()
    reopened.stop()
    assert_identical(wb.Run.open(reopened.dir, data=DATA).fit(), live.fit())


def test_frozen_layers_are_left_alone_and_bad_requests_explained():
    run = new_run(frozen="a")
    run.recalibrate_batchnorm()
    assert (run.params["a_moving_var"] == 1).all()
    assert (run.params["b_moving_var"] != 1).all()
    for message, attempt in {
        "no BatchNorm layer": wb.Run("mlp", DATA).recalibrate_batchnorm,
        "Every BatchNorm layer is frozen": new_run(frozen=["a", "b"]).recalibrate_batchnorm,
        "use 'population', 'matconvnet'": lambda: run.recalibrate_batchnorm("exact"),
        "batch_size must be at least 1": lambda: run.recalibrate_batchnorm(batch_size=0),
    }.items():
        with pytest.raises(ValueError, match=message):
            attempt()
