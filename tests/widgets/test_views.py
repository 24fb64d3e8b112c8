"""The views behind the tabs, without a browser."""

import shutil
import threading

import numpy as np
import pandas
import pytest

import workbench as wb
import workbench_widgets as panels
from support.panels import Page, tour
from support.runs import blobs, wait_until

HOSTILE = "<img src=x onerror=alert(1)>"


def own_threads():
    names = (thread.name for thread in threading.enumerate())
    return [name for name in names if name in ("workbench-panels", "workbench-task")]


class Eager(wb.gluon.Block):
    def __init__(self):
        super().__init__()
        self.hidden, self.out = wb.gluon.nn.Dense(5), wb.gluon.nn.Dense(3)

    def forward(self, x):
        return self.out(self.hidden(x).relu())


def plane():
    return np.random.default_rng(0).normal(size=(300, 2))


CASES = {
    "no run": lambda: None,
    "untraced block": lambda: wb.Run(Eager(), blobs()),
    "one score for two classes": lambda: wb.Run.from_recipe("logistic"),
    "many classes": lambda: wb.Run("mlp", (plane(), np.arange(300) % 50)),
    "regression in the plane": lambda: wb.Run("mlp", (plane(), plane()[:, 0])),
    "several targets": lambda: wb.Run("mlp", (blobs(300)[0], plane())),
    "colour, no validation": lambda: wb.Run(
        "convnet", wb.datasets.load((blobs()[0][:, None].repeat(3, 1), blobs()[1]), val=0)
    ),
    "flat pixels": lambda: wb.Run.from_recipe("mlp", blobs()),
}


@pytest.mark.long_after(1)
@pytest.mark.parametrize("case", CASES)
def test_every_view_takes_every_kind_of_run(cell, case):
    page = cell(run := CASES[case]())
    before = " ".join(tree.text for tree in tour(page))
    if run is None:
        assert before.count("Start a run") == 4
    else:
        run.fit(epochs=1)
        assert "run-001 at epoch 0" in before
        assert "run-001 at epoch 1" in " ".join(tree.text for tree in tour(page))


@pytest.mark.long
def test_every_field_has_a_label_and_a_sentence_of_help(cell):
    page = cell().unfold()
    for menu in ("Optimizer", "Schedule", "Initializer", "Iterator", "Model"):
        for option in page.field(menu).options:
            page.waits = False
            page[menu] = option
            (setup,) = page.parts("wb-setup")
            for field in (e for e in setup.all() if e.tag in ("input", "select")):
                help = field.attributes.get("aria-description") or field.attributes["title"]
                assert "_" not in field.label
                assert help.endswith(".") or field.label.startswith("Layer")
                assert "A setting of the" not in help, field.label


@pytest.mark.long
def test_users_text_stays_text_in_every_view(cell):
    x, y = plane(), [f"{HOSTILE}{i % 2}" for i in range(300)]
    table = pandas.DataFrame({HOSTILE: x[:, 0], "b": x[:, 1], "y": y})
    net = wb.sym.relu(wb.sym.FullyConnected(wb.sym.var("x"), num_hidden=2, name=HOSTILE))
    run = wb.Run(wb.sym.FullyConnected(net, num_hidden=2), table, epochs=1)
    run.set(frozen=HOSTILE)
    run.fit().rename(HOSTILE)
    page = cell(run)
    page.press("Predict")
    page["b to predict from"] = "1"
    page.press("Predict this row")
    assert f"Answer: {HOSTILE}" in page.text
    assert f"Missing cells in '{HOSTILE}'" in page.text
    figures = str([e.attributes.get("figure") for tree in tour(page) for e in tree.all()])
    assert "&lt;img" in figures
    assert "<img" not in figures


@pytest.mark.long
def test_hidden_views_cost_nothing(cell, data, monkeypatch):
    page, calls = cell(run := wb.Run("mlp", data, epochs=3)), []
    tour(page)
    page.press("Mistakes")
    page["Show"] = "mistakes"
    page.press("Curves")
    for name in ("inspect", "layer_history", "to_code", "find_lr"):
        monkeypatch.setattr(run, name, lambda *_, name=name: calls.append(name))
    monkeypatch.setattr(wb.Comparison, "refresh", calls.append)
    run.start()
    wait_until(lambda: "Finished" in page.text and not own_threads())
    assert calls == []
    page.press("Mistakes")
    assert calls == ["inspect"]


def test_the_legend_has_the_figures_of_the_history(cell):
    page = cell(model="mlp", epochs=1)
    last = page.finish().history[-1]
    accuracy, loss = page.charts
    assert f"training {last['train_accuracy']:.1%}" in accuracy
    assert f"validation {last['val_loss']:.3g}" in loss
    (last_batches,) = (y[-1] for name, (_, y) in loss.items() if name.startswith("training"))
    assert f"training {last['train_loss']:.3g}" in loss
    assert f"{last_batches:.3g}" != f"{last['train_loss']:.3g}"


def test_the_first_chart_has_a_menu_of_other_metrics():
    rare = plane()[:, 0] > 1
    run = wb.Run("mlp", (plane(), rare), metrics=["roc_auc"], batch_size=3, epochs=2).fit()
    page = Page(panels.ChartPanel(run))
    assert f"guessing the commonest class: {run.baseline:.1%}" in str(page.root)
    page["Chart"] = "ROC AUC"
    *_, (_, scores) = page.charts[0].values()
    assert scores == pytest.approx([row["val_roc_auc"] for row in run.history], 1e-4)


def test_large_numbers_are_written_out(cell):
    page = cell(wb.Run("mlp", (plane(), 1e5 * plane().sum(axis=1)), epochs=2).fit())
    assert page["Chart"] == "Mean absolute error"
    assert f"validation {page.run.history[-1]['val_mae']:,.0f}" in page.text
    assert "e+" not in " ".join(tree.text for tree in tour(page))


def test_results_name_their_checkpoint_and_go_with_it(page):
    run = page.finish()
    page["Checkpoint"] = "Epoch 0"
    page.press("Mistakes")
    found = run.inspect(0).mistakes()
    assert f"run-001 at epoch 0: {(found.labels != found.answers).sum()} of 50" in page.text
    page.press("Inside")
    assert "run-001 at epoch 0" in page.text
    page.press(page.parts("wb-dot")[0].label, "Mistakes")
    assert "run-001 at epoch 2" in page.text
    assert "run-001 at epoch 0" not in page.text


def test_the_list_sorts_hides_and_renames(data):
    for rate, frozen in ((0.01, []), (0.1, ["fc0"]), (0.001, [])):
        wb.Run("mlp", data, lr=rate, frozen=frozen, epochs=1, dir=f"mine/at {rate}").fit()
    page = Page(panels.ComparePanel(folder="mine"))

    def order():
        return [float(cells[0].split()[1]) for cells in page.rows[1:]]

    page.press("Learning rate")
    assert order() == [0.001, 0.01, 0.1]
    page.press("Learning rate ▲")
    assert order() == [0.1, 0.01, 0.001]
    page["Draw at 0.01"] = False
    assert list(page.charts[0]) == ["at 0.1", "at 0.001"]
    page.press("Rename at 0.1")
    page["New name"] = " at  0.01"
    assert "Another run is called at 0.01" in page.errors
    page["New name"] = "at 7"
    assert order() == [7, 0.01, 0.001]
    assert "at 7,1," in page.download("Download CSV").read_text("utf-8-sig")


def test_forks_stand_under_their_parents_also_after_a_restart(cell, data):
    first, second = (wb.Run("mlp", data, epochs=1).fit() for _ in range(2))
    first.fork().fork()
    second.rename("run-001")  # as Python allows
    page = cell()
    page.press("Runs")
    names = [cells[0].removesuffix(" ✎ ×") for cells in page.rows[1:]]
    assert names == ["run-001 (run-002)", "runs/run-001", "↳ run-003", "↳ run-004"]


def test_delete_asks_and_spares_a_run_that_took_the_folder(data):
    old = wb.Run("mlp", data, epochs=1, dir="mine/run").fit()
    page = Page(panels.ComparePanel(old))
    page.press("Delete run", times=2)
    assert "for good?" in page.text
    shutil.rmtree(old.dir)
    wb.Run("mlp", data, epochs=1, seed=1, dir=old.dir).fit()
    page.send(type="act", page="page", token=page.token("Delete"), values=[])
    assert "run is no longer there" in page.errors
    page.press("run")
    assert page.run.config["seed"] == 1
    page.press("Delete run", "Delete", times=2)
    assert (page.run, wb.list_runs("mine"), page.errors) == (None, [], "")


def test_outside_a_notebook_a_new_workbench_takes_the_running_run(data):
    benches = [panels.Workbench(run := wb.Run("mlp", data, epochs=10**6, batch_size=1))]
    Page(benches[0]).press("Start")
    benches += [panels.Workbench() for _ in range(3)]
    assert [bench.run for bench in benches] == [None, None, None, run]
    assert run.state == "running"
    benches[-1].close()
    assert run.state == "stopped"
    wait_until(lambda: not own_threads())


def test_a_long_runs_first_checkpoints_stand_apart(data):
    page = Page(panels.CheckpointPanel(wb.Run("mlp", data, epochs=9999).fit(steps=4)))
    places = [dot.attributes["style"] for dot in page.parts("wb-dot")]
    assert places == ["left: 0.00%", "left: 4.00%", "left: 8.00%"]
