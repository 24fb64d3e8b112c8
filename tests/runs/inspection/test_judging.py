"""Baselines, importance, calibration and Grad-CAM."""

import numpy as np
import pytest
from PIL import Image
from sklearn import calibration, linear_model, metrics

import workbench as wb
from support.runs import blobs
from support.tasks import customers, flipped, numbers


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_the_baselines_agree_with_scikit_learn(classes):
    x = numbers(400)
    y = (
        flipped(x[:, :classes].argmax(axis=1), 60, classes)[0]
        if classes
        else x[:, 0] ** 2 + x[:, 1]
    )
    run = wb.Run("mlp", (x, y), test=0.2, epochs=1).fit()
    scores, train, (x, y) = (
        run.inspect().scores("test"),
        run.data.train.arrays(),
        run.data.test.arrays(),
    )
    if classes:
        oracle = linear_model.LogisticRegression(tol=1e-8, C=2 if classes == 2 else 1).fit(*train)
        assert scores.logloss["linear model"] == pytest.approx(
            metrics.log_loss(y, oracle.predict_proba(x)), rel=1e-3
        )
        assert scores.accuracy["commonest class"] == np.mean(y == np.bincount(train[1]).argmax())
    else:
        answers = linear_model.Ridge().fit(*train).predict(x)
        assert scores.r2["linear model"] == pytest.approx(metrics.r2_score(y, answers), rel=1e-4)
        assert scores.rmse["mean"] == pytest.approx(np.sqrt(np.mean((y - train[1].mean()) ** 2)))
    assert scores.loc["network"].to_dict() == pytest.approx(
        {name: run.evaluate(run.data.test)[name] for name in scores}
    )


def test_a_split_that_is_not_there_is_named():
    with pytest.raises(ValueError, match="no test split"):
        wb.Run("mlp", "moons").inspect().scores("test")


def test_importance_finds_the_columns_that_matter():
    run = wb.Run("auto", customers(), val=customers(seed=1), epochs=15).fit()
    found = run.inspect().importance()
    assert list(found.index) == ["age", "plan", "calls"]
    assert found.accuracy["plan"] < -0.1 < -0.03 < found.accuracy["calls"]
    with pytest.raises(ValueError, match="see grad_cam"):
        wb.Run("mlp", blobs()).inspect().importance()


def test_calibration_agrees_with_scikit_learn():
    x = numbers(2000)
    y, _ = flipped((x[:, 0] > 0).astype(int), 300, 2)
    mistakes = wb.Run("mlp", (x, y), epochs=3).fit().inspect().mistakes()
    found = mistakes.calibration(5)
    wanted = calibration.calibration_curve(mistakes.labels, mistakes.predictions[:, 1], n_bins=5)
    np.testing.assert_allclose(found[["came true", "probability"]].T, wanted, rtol=1e-5)
    assert found["count"].sum() == 400


def test_grad_cam_is_the_class_activation_map_after_global_pooling():
    run = wb.Run("convnet", blobs(), epochs=3, batch_size=16).fit()
    x, copy = run.data.val.arrays([0])[0], run.inspect()
    found = copy.grad_cam(x, label=2)
    weighted = np.einsum(
        "c,chw->hw", run.params["fc_weight"][2], copy.feature_maps(x)["relu5"]
    ).clip(0)
    wanted = np.asarray(Image.fromarray(weighted).resize((16, 16), Image.Resampling.BILINEAR))
    assert (found.layer, found.labels) == ("relu5", ["2"])
    np.testing.assert_allclose(found.maps[0], wanted / wanted.max(), atol=1e-4)


def test_grad_cam_points_at_the_evidence():
    x, y = np.random.default_rng(0).integers(0, 80, (200, 1, 16, 16), np.uint8), np.arange(200) % 2
    x[y == 1, :, 1:5, 10:14] = 255
    net = {"name": "custom", "layers": ["conv 8 3", "relu", "globalpool"]}
    copy = (
        wb.Run(net, (x, y), lr=0.05, batch_size=16, loss="sigmoid_binary_cross_entropy")
        .fit()
        .inspect()
    )
    found = copy.grad_cam(x[1:20:2])
    assert found.labels == ["1"] * 10
    assert found.maps[:, 1:5, 10:14].mean() > 4 * found.maps[:, 8:].mean()
    with pytest.raises(ValueError, match="no such layer 'output'"):
        copy.grad_cam(x[:1], layer="output")
    with pytest.raises(ValueError, match="keep their places"):
        wb.Run("mlp", (x, y)).inspect().grad_cam(x[:1])
