import math

import numpy as np
import pytest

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
