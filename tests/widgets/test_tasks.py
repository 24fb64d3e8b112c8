"""The panels with binary and regression tasks, and with entries that are registered late."""

import json

import numpy as np
import pytest

import workbench as wb
from support.panels import control, errors, figures, fill, press, visible, words
from support.runs import assert_identical
from workbench_widgets import ChartPanel, Workbench, choices

X = np.random.default_rng(0).normal(size=(300, 4))
RARE = np.where(X[:, 0] > 1, "<b>rare</b>", "common")


def titles(panel):
    return [figure["layout"]["title"]["text"] for figure in figures(panel)]


def next_run(bench):
    bench._monitor.show(None)
    press(bench, "Step")
    assert not errors(bench)
    return bench.run.fit()


def test_the_scoring_tab_reaches_the_run():
    data = wb.datasets.load((X, RARE))
    bench = Workbench(wb.Run("mlp", data, epochs=2))
    fill(bench, class_weights="balanced", positive_class="<b>rare</b>", threshold="0.3", f1=True)
    fill(bench, loss="sigmoid_binary_cross_entropy", frozen="fc0, b1", sub_batches="2")
    control(bench, "roc_auc").value = True
    assert "LogisticRegressionOutput" in words(bench)
    expected = wb.Run(
        "mlp",
        data,
        epochs=2,
        class_weights="balanced",
        positive="<b>rare</b>",
        threshold=0.3,
        metrics=["f1", "roc_auc"],
        loss="sigmoid_binary_cross_entropy",
        frozen=["fc0", "b1"],
        sub_batches=2,
    )
    assert_identical(next_run(bench), expected.fit())
    assert next_run(Workbench(expected)).config == expected.config


def test_the_accuracy_chart_has_the_baseline_and_a_menu_of_other_metrics():
    run = wb.Run("mlp", (X, RARE), metrics=["roc_auc"], batch_size=3, epochs=2).fit()
    charts = ChartPanel(run)
    assert titles(charts) == ["Accuracy", "Log loss"]
    assert figures(charts)[0]["layout"]["shapes"][0]["y0"] == run.baseline > 0.8
    (menu,) = (widget for widget in visible(charts) if hasattr(widget, "options"))
    menu.value = "roc_auc"
    chart = figures(charts)[0]
    assert (titles(charts)[0], chart["layout"]["shapes"]) == ("ROC AUC", [])
    assert chart["data"][2]["y"] == pytest.approx([row["val_roc_auc"] for row in run.history], 1e-4)
    json.dumps(figures(charts), allow_nan=False)


def test_regression_in_every_panel():
    run = wb.Run("mlp", (X, 1e5 * X.sum(axis=1)), epochs=2).fit()
    bench = Workbench(run)
    assert not errors(bench)
    assert titles(bench) == ["MAE", "Loss"]
    assert "val MAE" in words(bench)
    assert "Regression, from samples of shape 4" in words(bench)
    assert "class weights" not in [getattr(widget, "description", "") for widget in visible(bench)]
    assert_identical(next_run(bench), run)


def test_menus_catch_up_with_a_cell_and_keep_what_was_typed():
    def define(outputs):
        @wb.zoo.register
        def wide(classes, /, width=5, extra=outputs):
            net = wb.sym.FullyConnected(wb.sym.var("data"), num_hidden=int(width))
            return wb.sym.FullyConnected(net, num_hidden=classes + extra)

        choices.catch_up()

    bench = Workbench()
    define(1)
    fill(bench, network="wide", width="7")
    assert f"Total {785 * 7 + 8 * 11:,}" in words(bench)
    define(2)
    assert f"Total {785 * 7 + 8 * 12:,}" in words(bench)
