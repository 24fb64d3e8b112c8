import json

import numpy as np
import pytest
from sklearn.metrics import matthews_corrcoef

import workbench as wb

RANDOM = np.random.default_rng(0)
LABELS, SCORES = RANDOM.integers(3, size=30), RANDOM.dirichlet(np.ones(3), 30)
FOR_NUMBERS = "mse", "mae", "rmse", "r2", "pearsonr"
NAMES = [*wb.catalog("metric"), "ce", "loss", "mcc", "pcc", "pearsonr"]


@pytest.mark.parametrize("name", NAMES)
def test_local_resets_leave_the_global_score_alone(name):
    both, whole, last = (wb.metric.create(name) for _ in range(3))
    for rows in np.split(np.arange(30), 3):
        batch = LABELS[rows], SCORES[rows, 0] if name in FOR_NUMBERS else SCORES[rows]
        both.reset_local()
        last.reset()
        for metric in (both, whole, last):
            metric.update(*batch)
    assert (both.get(), both.get_global()) == (last.get(), whole.get())
    assert both.global_num_inst == whole.num_inst
    both.reset()
    assert np.isnan(both.get_global()[1])


def test_a_config_makes_the_metric_again():
    metric = wb.metric.create([wb.metric.TopKAccuracy(2), wb.metric.F1("f", average="micro")])
    again = wb.metric.create(json.dumps(metric.get_config()))
    assert again.get()[0] == ["top_k_accuracy_2", "f"]
    assert again.get_metric(1).average == "micro"


def test_arrays_are_picked_by_name():
    metric = wb.metric.create([wb.metric.MAE(output_names=["b"], label_names=["y"])])
    metric.update_dict({"x": np.ones(2), "y": np.zeros(2)}, {"a": np.ones(2), "b": np.full(2, 3)})
    assert metric.get_name_value() == [("mae", 3)]
    with pytest.raises(KeyError, match=r"asks for 'b'; there are \['a'\]"):
        metric.update_dict({"y": np.zeros(2)}, {"a": np.ones(2)})


def test_a_subclass_with_its_own_update_never_reports_a_stale_score():
    class Calls(wb.metric.Accuracy):
        def update(self, labels, preds):
            self.sum_metric, self.num_inst = self.sum_metric + preds, self.num_inst + 1

    metric = Calls()
    metric.update(None, 1)
    metric.reset_local()
    metric.update(None, 5)
    assert metric.get_global_name_value() == [("accuracy", 5)]


def test_classes_may_first_appear_in_a_later_batch():
    metric, order = wb.metric.PCC(), np.argsort(LABELS + SCORES.argmax(1))
    for rows in np.split(order, 6):
        metric.update(LABELS[rows], SCORES[rows].argmax(1))
    assert metric.get()[1] == pytest.approx(matthews_corrcoef(LABELS, SCORES.argmax(1)))


def test_a_pooled_correlation_is_exact_far_from_0():
    metric = wb.metric.PearsonCorrelation(average="micro")
    for rows in np.split(np.arange(30), 3):
        metric.update(1e6 + LABELS[rows], 1e6 + SCORES[rows, 0])
    assert metric.get()[1] == pytest.approx(np.corrcoef(LABELS, SCORES[:, 0])[0, 1])


def test_a_run_takes_them_by_name():
    run = wb.Run("linear", "positive-sum", metrics=["ce", "mcc", "pcc"], epochs=1).fit()
    x, y = run.data.val.arrays()
    row, expected = run.history[-1], matthews_corrcoef(y, run.predict(x).argmax(1))
    assert [row["val_mcc"], row["val_pcc"]] == pytest.approx([expected] * 2)
    assert row["val_cross-entropy"] == pytest.approx(row["val_loss"], rel=1e-4)
