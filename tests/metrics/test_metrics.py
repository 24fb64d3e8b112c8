import math

import numpy as np
import pytest
from sklearn.metrics import r2_score

import workbench as wb


def test_accuracy_accumulates_and_breaks_ties_to_the_first():
    accuracy = wb.metric.create("acc")
    assert math.isnan(accuracy.get()[1])
    accuracy.update([wb.nd.array([0, 1])], [wb.nd.array([[0.5, 0.5], [0.5, 0.5]])])
    accuracy.update([wb.nd.array([2, 1])], [wb.nd.array([2, 1])])
    assert accuracy.get() == ("accuracy", 0.75)


def test_log_loss_has_a_floor():
    loss = wb.metric.LogLoss()
    loss.update([np.array([1, 0])], [np.array([[0.75, 0.25], [0, 1]])])
    assert loss.get()[1] == pytest.approx(-(math.log(0.25) + math.log(1e-15)) / 2)
    with pytest.raises(ValueError, match="not all columns"):
        loss.update([np.array([-1])], [np.array([[0.5, 0.5]])])


def test_totals_do_not_depend_on_batching():
    p = np.random.default_rng(0).dirichlet(np.ones(3), 1000).astype(np.float32)
    totals = set()
    for size in (1, 7, 1000):
        loss = wb.metric.LogLoss()
        for batch in np.split(p, range(size, 1000, size)):
            loss.update([np.zeros(len(batch))], [batch])
        totals.add(loss.sum_metric)
    assert len(totals) == 1


def score(metric, labels, predictions):
    for rows in (slice(0, 2), slice(2, None)):
        metric.update([np.array(labels[rows])], [np.array(predictions[rows])])
    return metric.get()[1]


ONES = [0.9, 0.4, 0.4, 0.2, 0.6, 0.1]  # the probability of class 1
LABELS = [1, 1, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("name", "settings", "expected"),
    [
        ("accuracy", {"threshold": 0.5}, 4 / 6),
        ("accuracy", {"threshold": 0.7}, 5 / 6),
        ("accuracy", {"threshold": 0.7, "positive": 0}, 4 / 6),
        ("balanced_accuracy", {}, (1 / 2 + 3 / 4) / 2),
        ("balanced_accuracy", {"threshold": 0.3}, (1 + 2 / 4) / 2),
        ("f1", {"average": "micro"}, 2 * 1 / (2 + 2)),
        ("f1", {"average": "micro", "positive": 0}, 2 * 3 / (4 + 4)),
        ("f1", {"average": "micro", "threshold": 0.3}, 2 * 2 / (2 + 4)),
        ("f1", {"average": "micro", "threshold": 0.95}, 0),
        ("roc_auc", {}, (4 + 2.5) / 8),
        ("roc_auc", {"positive": 0}, (4 + 2.5) / 8),
    ],
)
def test_two_classes_by_hand(name, settings, expected):
    for predictions in (ONES, [[1 - p, p] for p in ONES]):
        assert score(wb.metric.create(name, **settings), LABELS, predictions) == pytest.approx(
            expected
        )


def test_more_classes_average_each_against_the_rest():
    labels, scores = [0, 0, 1, 2], [[5, 3, 2, 0], [1, 6, 3, 0], [2, 7, 1, 0], [3, 3, 4, 0]]
    assert score(wb.metric.BalancedAccuracy(), labels, scores) == pytest.approx(2.5 / 3)
    assert score(wb.metric.F1(average="micro"), labels, scores) == pytest.approx(7 / 9)
    assert score(wb.metric.ROCAUC(), labels, scores) == pytest.approx((0.5 + 1 + 1) / 3)
    assert score(wb.metric.TopKAccuracy(2), labels, scores) == 0.75
    with pytest.raises(ValueError, match="needs two classes, not 4"):
        score(wb.metric.F1(threshold=0.5), labels, scores)


def test_roc_auc_is_undefined_with_one_class():
    assert math.isnan(score(wb.metric.ROCAUC(), [1, 1, 1], ONES[:3]))


def test_micro_errors_count_every_sample_once():
    both = wb.metric.create(["mse", "mae"], average="micro")
    assert score(both, [0, 0, 0], [[1], [-2], [4]]) == pytest.approx([7, 7 / 3])
    with pytest.raises(ValueError, match=r"labels have shape \(2,\)"):
        score(wb.metric.MSE(), [0, 0, 0], [[1, 1]] * 3)


def test_nan_scores_earn_nothing():
    labels, scores = [np.array([0, 1])], [np.array([[0.9, 0.1], [np.nan, np.nan]])]
    top, area = wb.metric.TopKAccuracy(top_k=2), wb.metric.create("roc_auc")
    for metric in (top, area):
        metric.update(labels, scores)
    assert top.get()[1] == 0.5
    assert math.isnan(area.get()[1])


@pytest.mark.parametrize("shape", [(50,), (50, 3)])
def test_r2_and_rmse_pool_their_batches_as_scikit_learn_scores_them(shape):
    labels, errors = np.random.default_rng(0).normal(size=(2, *shape))
    labels, predictions = 1e8 + labels, 1e8 + labels + errors / 2
    r2, rmse, of_batches = wb.metric.R2(), wb.metric.RMSE(average="micro"), wb.metric.RMSE()
    for metric in (r2, rmse, of_batches):
        for part in (slice(7), slice(7, None)):
            metric.update(labels[part], predictions[part])
    assert r2.get()[1] == pytest.approx(
        r2_score(labels, predictions, multioutput="variance_weighted")
    )
    assert rmse.get()[1] == pytest.approx(np.sqrt(np.mean(errors**2)) / 2)
    assert of_batches.get()[1] == pytest.approx(
        sum(np.sqrt(np.mean(own**2)) for own in (errors[:7], errors[7:])) / 4
    )
