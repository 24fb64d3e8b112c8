"""From the form to a new run."""

import shutil

import numpy as np
import pytest

import workbench as wb
import workbench_widgets as panels
from support.panels import Page
from support.runs import assert_identical
from workbench_widgets.core import panel
from workbench_widgets.markup import messages

X = np.random.default_rng(0).normal(size=(300, 4))
RARE = np.where(X[:, 0] > 1, "<b>rare</b>", "common")


def test_the_defaults_are_those_of_a_bare_run(cell, fashion):
    page = cell()
    assert "431,080 parameters" in page.text
    assert "10,000 to train, 2,000 to validate, 10 classes" in page.text
    assert page.part("wb-diagram").startswith("input 1×28² conv 20×24² pool 20×12² conv 50×8²")
    page.press("Step")
    assert page.run.config == wb.Run("lenet", fashion).config
    assert (page.run.state, page.run.progress.step) == ("paused", 1)
    assert not page.parts("wb-chips") + page.parts("wb-difference")


@pytest.mark.long
def test_the_fields_reach_the_run(cell):
    page = cell().unfold()
    page.fill(model="mlp", hidden_layers="32", optimizer="sgd", initializer="normal", epochs="2")
    page.fill(learning_rate="5e-2", momentum="0,5", standard_deviation="0.1", seed="4")
    page.fill(schedule="factor", after_steps="40", factor="50%", batch_size="1,000")
    page.fill(iterator="MNISTIter", shuffle=False, validation="10%")
    expected = wb.Run(
        {"name": "mlp", "hidden": [32]},
        wb.datasets.load("fashion-sample", val=0.1),
        optimizer=wb.optimizer.SGD(0.5, learning_rate=0.05),
        initializer=wb.init.Normal(0.1),
        schedule=wb.lr_scheduler.FactorScheduler(40, 0.5),
        loader={"name": "MNISTIter", "shuffle": False},
        batch_size=1000,
        seed=4,
        epochs=2,
    )
    assert_identical(page.finish(), expected.fit())
    assert not page.parts("wb-difference")


def test_the_scoring_fields_reach_the_run(cell):
    data = wb.datasets.load((X, RARE))
    page = cell(model="mlp", data=data, epochs=2).unfold()
    page.fill(class_weights="balanced", positive_class="<b>rare</b>", threshold="0.3", f1=True)
    page.fill(loss="sigmoid_binary_cross_entropy", frozen_layers="fc0, b1")
    page["ROC AUC"], page["Sub-batches"] = True, "2"
    assert "LogisticRegressionOutput" in page.text
    scoring = {"class_weights": "balanced", "positive": "<b>rare</b>", "threshold": 0.3}
    scoring |= {"metrics": ["f1", "roc_auc"], "loss": "sigmoid_binary_cross_entropy"}
    expected = wb.Run("mlp", data, epochs=2, frozen=["fc0", "b1"], sub_batches=2, **scoring)
    assert_identical(page.finish(), expected.fit())
    assert cell(expected).finish("Start new run").config == expected.config


def test_a_field_that_cannot_count_is_disabled_with_the_reason(cell):
    page = cell(data=(X, X.sum(axis=1))).unfold()
    page.fill(optimizer="sgd", schedule="one-cycle")
    reasons = {"Class weights": "needs classes", "TF32": "needs a GPU", "Momentum": "schedule"}
    for label, reason in reasons.items():
        assert page.field(label).attributes["disabled"]
        assert reason in page.field(label).attributes["aria-description"]


@pytest.mark.long_after(1)
@pytest.mark.parametrize("name", wb.catalog("recipe"))
def test_a_recipe_fills_in_the_whole_form(cell, name):
    side = {"alexnet": 67, "googlenet": 256, "inception-bn": 224}.get(name, 16)
    photos = wb.datasets.load((np.zeros((2, 3, side, side), np.uint8), [0, 1]), val=0)
    page = cell(data=photos).unfold()
    page.fill(recipe=name)
    assert len(page.parts("wb-diagram")[0].children) <= 7
    page.press("Step")
    expected = wb.Run.from_recipe(name, None if "data" in wb.zoo.recipe(name) else photos)
    assert (page.run.config, page.run.data.name) == (expected.config, expected.data.name)
    assert not page.parts("wb-difference")
    page.run.stop()
    shutil.rmtree("runs")


def test_a_recipe_gives_back_the_data_that_it_replaced(cell):
    page = cell().unfold()
    page.fill(recipe="logistic")
    assert page["Data"] == "positive-sum"
    page.fill(recipe="alexnet")
    assert page["Data"] == "fashion-sample"
    assert "The smallest input that fits is 1×67×67, not 1×28×28" in page.errors


@pytest.mark.long_after(1)
@pytest.mark.parametrize("has_trained", [False, True])
@pytest.mark.parametrize("leaving", [{"recipe": "none"}, {"model": "lenet"}])
def test_a_recipes_settings_go_with_it(cell, data, leaving, has_trained):
    page = cell(data=data).unfold()
    page.fill(recipe="mlp-score")
    assert "Lowest accuracy: 0.9" in page.part("wb-chips")
    if has_trained:
        page.press("Step")
    page.fill(**leaving)
    page.press("Start new run" if has_trained else "Start")
    assert page.run.config == wb.Run(leaving.get("model", "auto"), data).config


def test_a_setting_without_a_field_on_show_is_listed_and_can_be_cleared(cell, data):
    page = cell(model="mlp", data=data, epochs=1, min_score=0.1, schedule="cosine", wd=0.5)
    assert page.part("wb-chip") == "Weight decay: 0.5 × Schedule: cosine × Lowest accuracy: 0.1 ×"
    page.press("Clear Lowest accuracy", "Clear Schedule")
    assert page.finish().config == wb.Run("mlp", data, epochs=1, wd=0.5).config


@pytest.mark.long_after(2)
@pytest.mark.parametrize(
    ("wrong", "label", "message"),
    [
        ({"learning_rate": "fast"}, "Learning rate", "“Learning rate” must be a finite number"),
        ({"learning_rate": "-1"}, "Learning rate", "“Learning rate” must be at least 0"),
        ({"batch_size": "0"}, "Batch size", "“Batch size” must be at least 1"),
        ({"hidden_layers": "big"}, "Hidden layers", "“Hidden layers” must be whole numbers"),
        ({"hidden_layers": "1,024"}, "Hidden layers", "1024 for one number, or 1, 024"),
        ({"schedule": "factor"}, "After steps", "“After steps” must be a whole number"),
        ({"validation": "20"}, "Validation", "“Validation” must be at least 0 and below 1"),
        ({"frozen_layers": "fc9"}, "Frozen layers", "no layer or parameter 'fc9'"),
        ({"start_from": "gone.zip"}, "Start from", "gone.zip"),
        ({"data": "a file or folder"}, "File or folder", "Type the path"),
    ],
)
def test_an_error_stands_beside_its_field_even_if_that_is_folded(cell, wrong, label, message):
    page = cell(data="moons", epochs=1).unfold()
    page.fill(**wrong)
    page.press("Less", "Less", "Less", "Start")
    assert message in page.error_beside(label)
    assert page.errors.count(message) == 1
    assert (page.run, wb.list_runs()) == (None, [])


@pytest.mark.parametrize(
    ("message", "reworded"),
    [
        (
            "Skip them with skip_damaged=True (--skip-damaged).",
            "Skip them with “Skip damaged” set to yes.",
        ),
        ("adam: beta1 must be below 1", "“Memory (beta1)” must be below 1"),
        ("There is no column 'day_first' in a/batch_size.csv", None),
        (
            "To go on with less, run.set(sub_batches=...)",
            "To go on with less, change “Sub-batches”",
        ),
        ("Give day_first=True or False", "Set “Day first” to yes or no"),
        ("Or pass regression=True for quantities", "Or set “Task” to “a quantity” for quantities"),
        ("Define it, and pass it: Run.open(dir, model=Net(...))", None),
        ("The label has one class", None),
    ],
)
def test_only_pythons_names_are_reworded(message, reworded):
    assert messages.reworded(message, ["optimizer.beta1"]) == (reworded or message)


def test_a_new_optimizer_appears_with_its_settings(cell):
    page = cell(data="moons").unfold()

    @wb.optimizer.register
    class Shrink(wb.optimizer.Optimizer):
        def __init__(self, keep=1, limits=(-1.5, 1.5), **kwargs):
            super().__init__(**kwargs)
            self.keep = keep

        def update(self, index, weight, grad, state):
            weight *= self.keep

    panel._catch_up()
    page.fill(optimizer="shrink", keep="0.5")
    page.press("Step")
    before = page.run.params["w1"]
    page.press("Step")
    assert (page.run.params["w1"] == before / 2).all()
    assert page.run.config["optimizer_params"] == {"keep": 0.5, "limits": [-1.5, 1.5]}


def test_menus_catch_up_with_a_cell_and_keep_what_was_typed(cell):
    def define(outputs):
        @wb.zoo.register
        def wide(classes, /, width=5):
            net = wb.sym.FullyConnected(wb.sym.var("data"), num_hidden=int(width))
            return wb.sym.FullyConnected(net, num_hidden=classes + outputs)

        panel._catch_up()
        page.settle()

    page = cell().unfold()
    define(1)
    page.fill(model="wide", width="7")
    assert f"{785 * 7 + 8 * 11:,} parameters" in page.text
    define(2)
    assert f"{785 * 7 + 8 * 12:,} parameters" in page.text


def test_a_built_network_comes_back_into_the_builder(cell, data):
    layers = ["conv 4 5", "tanh"]
    page = cell(run := wb.Run({"name": "custom", "layers": layers}, data, epochs=1).fit())
    assert page["Layer 1 settings"] == "4 5"
    page.fill(layer_1_settings="4 five")
    assert "Layer 1, 'conv 4 five'" in page.errors
    page.fill(layer_1_settings="4, 5")
    page.press("Move layer 2 up", "Move layer 1 down", times=2)
    assert page.finish("Start new run").config == run.config


def test_the_form_panels_alone_give_a_runs_arguments():
    forms = (
        panels.DataPanel(),
        panels.ModelPanel(),
        panels.HyperparameterPanel(),
        panels.ScoringPanel(),
    )
    Page(forms[1]).fill(model="mlp")
    Page(forms[2]).fill(epochs="3")
    settings = {name: value for form in forms for name, value in form.settings.items()}
    assert settings["optimizer"]["learning_rate"] == 0.001
    assert wb.Run(**settings).config == wb.Run("mlp", "fashion-sample", epochs=3).config
    assert wb.Run(**settings, lr=0.5).config["lr"] == 0.5
    Page(forms[2]).fill(epochs="many")
    with pytest.raises(ValueError, match="epochs must be a whole number"):
        _ = forms[2].settings


def test_a_tab_opens_though_a_run_went_on_show_while_the_click_was_under_way(page):
    token = page.token("Predict")
    page.finish()
    page.act(token)
    assert "File to predict" in page.fields
