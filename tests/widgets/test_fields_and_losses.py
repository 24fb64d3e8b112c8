"""Runs on named fields, with a loss of the user's own, or for a custom task."""

import numpy as np
import pandas
import pytest

import workbench as wb
import workbench_widgets as panels
from support.blocks import Doctor, Taste, UntracedDoctor
from support.panels import Page
from support.runs import wait_until
from workbench.gluon import nn
from workbench_widgets.core import origins

COUNT = 120
GENERATOR = np.random.default_rng(0)
PHOTOS = GENERATOR.integers(0, 256, (COUNT, 1, 8, 8), np.uint8)
AGES = GENERATOR.normal(size=COUNT).astype(np.float32)
TRUST = GENERATOR.uniform(0.5, 3, COUNT)
FIELDS = {"photo": PHOTOS, "age": AGES, "ill": (AGES > 0).astype(int), "trust": TRUST}
X = GENERATOR.normal(size=(COUNT, 4)).astype(np.float32)
Y = (X @ [1, -2, 0.5, 0]).astype(np.float32)
USERS, ITEMS = GENERATOR.integers(0, 6, (2, COUNT))
RATINGS = pandas.DataFrame({"user": USERS, "item": ITEMS, "stars": USERS / 7 + ITEMS % 2})
HOW = {"epochs": 2, "batch_size": 16, "lr": 0.02}


def gaussian(output, label):
    mean, log_std = wb.nd.split(output, num_outputs=2, axis=1, squeeze_axis=True)
    return log_std + ((label - mean) / log_std.exp()).square() / 2 - 50


def untraceable(output, label):
    return (output[:, 0] - label).abs() * output.shape[1]


def focal(output, label):
    chosen = output.log_softmax().pick(label)
    return -((1 - chosen.exp()) ** 2) * chosen


def patients():
    return wb.datasets.load(FIELDS, label="ill", weight="trust")


RUNS = {
    "fields": lambda: wb.Run(Doctor(), patients(), **HOW),
    "lambda": lambda: wb.Run(
        nn.Dense(1), (X, Y), loss=lambda output, label: (output.reshape(-1) - label).abs(), **HOW
    ),
    "custom": lambda: wb.Run(nn.Dense(2), (X, Y), loss=gaussian, **HOW),
    "rows of targets": lambda: wb.Run(
        nn.Dense(1), (X, X[:, :3]), loss=lambda out, y: (out - y).abs().mean(axis=1), **HOW
    ),
    "untraceable": lambda: wb.Run(nn.Dense(1), (X, Y), loss=untraceable, **HOW),
    "settings": lambda: wb.Run("mlp", (X, Y), loss=wb.gluon.loss.L2Loss(weight=3), **HOW),
    "classes": lambda: wb.Run("mlp", (X[:, :2], Y > 0), loss=focal, **HOW),
    "embeddings": lambda: wb.Run(Taste(), wb.datasets.load(RATINGS, label="stars"), **HOW),
    "untraced block": lambda: wb.Run(UntracedDoctor(), patients(), **HOW),
}


def trained(kind):
    return RUNS[kind]().fit(progress=False)


def predict(page):
    (label,) = (label for label in page.buttons if label.startswith("Predict this"))
    page.press(label)


def look_at_everything(page):
    for tab in page.tabs:
        page.press(tab)
        if tab == "Predict":
            predict(page)
            assert "Answered by" in page.text, page.errors
        for topic in page.field("Show").options if tab == "Inside" else ():
            page["Show"] = topic
            assert not page.errors, topic
        assert not page.errors, tab
        assert '"nodes"' not in page.text
    page.press("Curves")


@pytest.mark.long
@pytest.mark.parametrize("kind", RUNS)
def test_it_is_steered_forked_exported_and_started_anew(cell, kind):
    first = RUNS[kind]()
    page, loss = cell(first).unfold(), first.config["loss"]
    page.press("Step")
    assert first.state == "paused"
    page.fill(learning_rate="0.01")
    assert page.part("wb-difference").startswith("Learning rate: 0.02 → 0.01 Undo")
    page.finish("Apply and resume")
    assert page.charts[1].popitem()[1][1] == [row["val_loss"] for row in first.history]
    look_at_everything(page)

    x, _ = first.data.val.arrays()
    for form in page.field("Format").options if kind != "untraced block" else ():
        page["Format"] = form
        exported = wb.model.load(page.download("Download"))
        np.testing.assert_allclose(exported.predict(x).ravel(), first.predict(x).ravel(), atol=1e-5)

    page["Checkpoint"] = "Epoch 1"
    page.press("Load as new run")
    fork = page.finish("Resume")
    page.fill(batch_size="20")
    anew = page.finish("Start new run")
    page["Run"] = first.name
    page.fill(epochs="3")
    reopened = page.finish("Apply and go on")
    assert len({first.dir, fork.dir, anew.dir}) == len(reopened.history) == 3
    for run in (fork, anew, reopened):
        assert (run.state, run.config["loss"], run.inputs) == ("finished", loss, first.inputs)
        assert (run.task, run.config["lr"]) == (first.task, 0.01)
        np.testing.assert_array_equal(run.data.train.weights, first.data.train.weights)


@pytest.mark.parametrize("kind", ["fields", "lambda"])
def test_it_is_paused_while_it_trains(cell, kind):
    (run := RUNS[kind]()).set(epochs=100_000)
    page = cell(run)
    page.press("Start")
    wait_until(lambda: run.history)
    page.press("Pause")
    page.fill(learning_rate="0.5")
    page.press("Apply to this run")
    assert (run.state, run.config["lr"], page.errors) == ("paused", 0.5, "")


@pytest.mark.parametrize("kind", ["fields", "custom"])
def test_each_panel_draws_it_alone(kind):
    run = trained(kind)
    for name in [
        "Chart",
        "Checkpoint",
        "Code",
        "Compare",
        "Control",
        "Inside",
        "Mistakes",
        "Predict",
        "Steer",
    ]:
        assert not Page(getattr(panels, f"{name}Panel")(run)).errors, name


def test_log_loss_moves_to_the_menu_when_it_is_not_the_loss(cell):
    for kind in ("fields", "classes"):
        page = cell(run := trained(kind))
        page["Chart"] = "Log loss"
        for chart, name in zip(page.charts, ("val_logloss", "val_loss"), strict=True):
            assert chart.popitem()[1][1] == [row[name] for row in run.history]
        assert f", loss {run.history[-1]['val_loss']:.3g}" in page.field("Checkpoint").options[1]


def test_mistakes_show_pictures_with_the_other_fields(cell):
    page = cell(run := trained("fields"))
    page.press("Mistakes")
    row = run.inspect().mistakes().worst(1).index[0]
    age, weight = run.data.val.arrays([row])[0]["age"].item(), run.data.val.weights[row]
    card = next(e for e in page.parts("wb-gallery")[0].all() if e.tag == "figure")
    assert card.text.endswith(f"age {age:.4g} weight {weight:.4g}")
    assert page.parts("wb-confusion")
    page = cell(trained("embeddings"))
    page.press("Mistakes")
    assert page.rows[0] == ["label", "answer", "loss", "user", "item"]


def test_a_validation_sample_is_predicted_with_a_typed_field(cell):
    page = cell(run := trained("fields"))
    page.press("Predict")
    assert "run.predict({'photo': …, 'age': …})" in page.text
    x, y = run.data.val.arrays([3])
    page["Validation sample to predict from"] = "3"
    for typed, fields in (("", x), ("-2.5", x | {"age": [-2.5]})):
        page["age to predict from"] = typed
        predict(page)
        chances = {name: chance for name, chance, _ in page.rows[1:]}
        assert chances["1"] == f"{run.predict(fields)[0, 1]:.1%}"
        assert f"has the label {y[0]}" in page.text
    page["Validation sample to predict from"] = "24"
    predict(page)
    assert "from 0 to 23" in page.errors


def test_a_custom_task_has_only_its_loss_which_may_be_negative(cell):
    page = cell(run := trained("custom"))
    assert run.task == "custom"
    assert page.field("Chart").options == ["Learning rate"]
    assert page.field("Checkpoint").options[1].count("loss") == 1

    def axis():
        *_, plot = page.parts("wb-plot")
        return plot.attributes["figure"]["layout"]["yaxis"]

    assert "rangemode" not in axis()
    page.press("Find")
    low, high = axis()["range"]
    _, smoothed = page.charts[-1]["smoothed"]
    assert low < min(smoothed) <= smoothed[0] < min(high, 0)
    page.press("Runs")
    page["Log axis"] = True
    assert axis()["type"] == "linear"
    page.press("Mistakes")
    assert f"have a mean loss of {run.history[-1]['val_loss']:.4g}" in page.text
    assert not page.charts


def test_a_loss_is_shown_by_name_and_swapped_only_on_request(cell):
    trained("settings")
    page = cell(first := trained("lambda")).unfold()
    assert page["Loss"] == "<lambda> (your own)"
    page.fill(loss="mse")
    assert "Loss: <lambda> (your own) → mse" in page.part("wb-difference")
    page.fill(loss="<lambda>", seed="1")
    assert page.finish("Start new run").config["loss"] == first.config["loss"]
    page.press("Runs")
    column = page.rows[0].index("Loss")
    assert {row[column] for row in page.rows[1:]} == {"<lambda> (your own)", "l2 (weight 3)"}


@pytest.mark.parametrize("loss", [untraceable, {"name": "l2", "weight": 3}])
def test_a_lesson_keeps_its_loss(cell, loss):
    page = cell(data=(X, Y), loss=loss, hide="Scoring", epochs=1)
    assert page.finish().arguments["loss"] == loss
    assert "takes this lesson's" not in page.text


@pytest.mark.long_after(1)
@pytest.mark.parametrize("kind", ["fields", "lambda"])
def test_a_sweeps_trials_keep_the_fields_and_the_loss(cell, kind):
    page = cell(run := trained(kind))
    page.press("Sweep")
    page.fill(trials="2")
    page.press("Start sweep")
    page.panel._sweep.sweeping.sweep.wait()
    page.settle()
    page.press("Open best")
    assert (page.run.config["loss"], page.run.inputs) == (run.config["loss"], run.inputs)
    assert page.run.data.arguments.get("weight") == run.data.arguments.get("weight")
    look_at_everything(page)


def test_a_dict_is_offered_with_its_label_and_weight(cell, variables):
    fields = FIELDS | {"<b>id</b>": np.arange(COUNT)}
    variables.update(fields=fields, net=Doctor(), uneven={"a": X, "b": X[1:]}, how=HOW)
    page = cell(epochs=1)
    assert [o for o in page.field("Data").options if "notebook" in o] == ["fields (notebook)"]
    page.fill(data="fields")
    assert "Say which field is the label: photo, age" in page.errors
    page.fill(label="ill", weight="trust", model="net")
    page.unfold()["Column <b>id</b>"] = "left out"
    run = page.finish()
    assert list(run.inputs) == ["photo", "age"]
    np.testing.assert_array_equal(run.data.train.weights, patients().train.weights)
    assert "Inputs: photo (1×8×8), age (1) Weighted by trust" in page.text
    assert (page["Label"], page["Weight"], page.parts("wb-difference")) == ("ill", "trust", [])
    assert "Label" in cell(data=FIELDS).fields


def test_a_tables_weight_and_task_are_chosen(cell):
    page = cell(data=pandas.DataFrame({"age": AGES, "trust": TRUST, "y": Y}), epochs=1).unfold()
    page["Column trust"] = "left out"
    page.fill(weight="trust", task="custom")
    run = page.finish()
    assert (run.data.columns["trust"], run.task) == ("weight", "custom")


def test_a_tables_menus_stay_when_its_columns_become_fields(cell):
    page = cell(data=RATINGS, label="stars", model=Taste(), epochs=1)
    assert list(page.finish().inputs) == ["user", "item"]
    assert page["Label"] == "stars"


def test_lost_fields_are_asked_for_and_found(cell, variables):
    trained("fields")
    page = cell()
    page["Run"] = "run-001"
    page.press("Mistakes")
    assert page.errors.count("Run the cell that defines it") == 2
    variables["fields"] = FIELDS
    page.press("Try again")
    assert (page["Data"], page["Weight"], page.errors) == ("fields (notebook)", "trust", "")


def test_a_lost_function_is_asked_for_and_never_replaced(cell, variables):
    folder = trained("untraceable").dir
    variables["pair"] = X, Y
    page = cell()
    page["Run"] = "run-001"
    page.fill(epochs="3")
    page.press("Apply and go on")
    assert f"Workbench(wb.Run.open({str(folder)!r}, loss=...))" in page.errors
    assert page.run.config["epochs"] == 2
    page.press("Start new run")
    assert "function untraceable is not stored" in page.error_beside("Loss")
    assert len(wb.list_runs()) == 1
    page.press("Mistakes")
    assert "pass it: Workbench(wb.Run.open(dir, loss=...))" in page.part("wb-page")

    origins._by_folder.clear()
    page = cell(wb.Run.open(folder, loss=untraceable))
    page.fill(epochs="3")
    assert len(page.finish("Apply and go on").history) == 3
