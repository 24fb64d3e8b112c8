"""Presets and hidden controls."""

import re

import pytest

import workbench as wb
from workbench_widgets import Workbench

RELEASED_NAMES = """Model, Data, Hyperparameters, Scoring, Curves, Steer, Compare, Sweep, Mistakes,
Predict, Inside, Code, Add layer, Continue, Dismiss, Download, Load, Pause, Recover, Resume, Run,
Save, Start, Step, Stop, Unfinished, as, balanced_accuracy, f1, roc_auc, top_k_accuracy, batch size,
class weights, day first, decimal mark, device, encoding, epochs, freeze loaded layers, frozen,
header, image shape, initializer, iterator, label, layer 1, layer 2 settings, loss, mean, network,
new head, optimizer, path, patience, positive class, recipe, reduction, resize, rows as is, scale,
schedule, seed, separator, shape, sheet, shorter side, skip damaged, source, split, start from, std,
sub batches, task, tf32, threshold, validation, wd, wd on, lr, learning rate, model, data, loader,
batch_size, Apply, Find lr, Use, Recalibrate, lr ÷ 2, curve, by, log axis, Rename, Show, CSV"""


def first_run(page):
    page.press("Step")
    page.run.stop()
    return page.run


def test_presets_make_the_run_that_python_would(cell, data):
    settings = {
        "model": {"name": "mlp", "hidden": [5]},
        "optimizer": {"name": "sgd", "momentum": 0.5},
        "lr": 0.3,
        "schedule": {"name": "factor", "step": 9, "factor": 0.5},
        "loader": {"shuffle": False},
        "metrics": ["f1", {"name": "top_k_accuracy", "top_k": 2}],
        "frozen": "fc0",
        "batch_size": 7,
        "threads": 1,
    }
    page = cell(data=data, hide=["Hyperparameters", "network"], **settings)
    assert first_run(page).config == wb.Run(data=data, **settings).config
    assert page.run.data is data


def test_a_recipe_with_changes_and_a_block(cell):
    run = first_run(cell(recipe="logistic", epochs=2, data="moons"))
    assert run.config == wb.Run.from_recipe("logistic", "moons", epochs=2).config
    run = first_run(cell(model=wb.gluon.nn.Dense(2), data="moons"))
    assert list(run.params) == ["weight", "bias"]


def test_every_released_name_is_taken(cell):
    kinds = "network", "optimizer", "schedule", "initializer", "iterator", "metric", "loss"
    names = [name for kind in kinds for e in wb.catalog(kind).values() for name in e.settings]
    names += re.split(r",\s+", RELEASED_NAMES)
    bare = cell(hide=names)
    assert (bare.tabs, bare.fields, bare.buttons) == ([], [], [])
    assert "Epochs" in cell(only=names).fields


@pytest.mark.long_after(4)
@pytest.mark.parametrize(
    ("name", "label"),
    [
        *(
            ("network", "Model"),
            ("source", "Data"),
            ("iterator", "Iterator"),
            ("wd", "Weight decay"),
        ),
        *(
            ("wd on", "Decay applies to"),
            ("validation", "Validation"),
            ("rnd_type", "Distribution"),
        ),
        *(("f1", "F1"), ("start from", "Start from"), ("positive class", "Positive class")),
        *(("Learning rate", "Learning rate"), ("reduction", "Batch loss"), ("tf32", "TF32")),
    ],
)
def test_a_name_hides_or_keeps_just_its_field(cell, name, label):
    everything = set(cell(data="moons").unfold().fields)
    assert everything - set(cell(data="moons", hide=name).unfold().fields) == {label}
    assert cell(data="moons", only=name, hide=["Curves", "Run", "Runs", "Sweep"]).fields == [label]


def test_hidden_controls_stay_hidden_as_fields_appear(cell):
    page = cell(data="moons", hide=["Data", "Compare", "Stop", "lr", "momentum", "batch_size"])
    page.unfold().fill(optimizer="sgd")
    page.press("Step")
    assert "Runs" not in page.tabs
    assert {"Resume", "Weight decay"} < {*page.fields, *page.buttons}
    hidden = {"Data", "Stop", "Learning rate", "Momentum", "Batch size"}
    assert not hidden & {*page.fields, *page.buttons}


def test_without_steering_an_edit_needs_a_new_run(cell):
    page = cell(data="moons", hide="Steer")
    page.press("Step")
    page.fill(learning_rate="0.1")
    assert not [label for label in page.buttons if label.startswith(("Apply", "Resume", "Find"))]
    assert "“Learning rate” needs a new run" in page.text


def test_only_keeps_whole_sections_or_none(cell):
    assert {"Model", "Frozen layers"} < set(cell(only="Model").unfold().fields)
    assert not cell(only=[]).parts("wb-setup")


@pytest.mark.parametrize("name", ["network", "layers", "Add layer", "Model"])
def test_the_builder_works_under_only(cell, name):
    page = cell(model="custom", data="moons", only=name)
    page.press("Add layer")
    page.fill(layer_3_settings="5")
    assert first_run(page).config["model"]["layers"] == ["dense 64", "relu", "dense 5"]


@pytest.mark.parametrize("way", ["Run menu", "Load"])
def test_hidden_values_stay_the_lessons(cell, data, way):
    wb.Run("lenet", data, batch_size=50, epochs=1, optimizer="sgd").fit()
    page = cell(model="mlp", data=data, batch_size=20, schedule="cosine", epochs=1, only="epochs")
    if way == "Load":
        page.finish()
        page.press("Load as new run")
    else:
        page["Run"] = "run-001"
        assert "A new run takes this lesson's" in page.text
    page.fill(epochs="3")
    page.press("Start new run")
    lesson = wb.Run("mlp", data, batch_size=20, schedule="cosine", epochs=3)
    assert page.run.config == lesson.config


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"hide": ["epoch"]}, "no tab or control 'epoch'; did you mean 'epochs'?"),
        ({"only": "zzz"}, "Its sections and tabs: Data, Model"),
        ({"learning_rate": 1}, "no argument 'learning_rate'"),
        ({"momentum": 0.9}, "adam has no setting 'momentum'"),
        ({"epochs": "ten"}, "epochs must be a whole number"),
        ({"model": "vgg"}, "Unknown network 'vgg'"),
        ({"recipe": "vgg"}, "Unknown recipe 'vgg'"),
        ({"data": "nowhere"}, "nowhere is no file"),
        ({"optimizer": wb.optimizer.SGD()}, "as a name"),
    ],
)
def test_a_mistake_in_a_lesson_is_raised(arguments, words):
    with pytest.raises((TypeError, ValueError, OSError), match=re.escape(words)):
        Workbench(**arguments)


@pytest.mark.parametrize(("only", "magnitude"), [(["model"], 2.24), (["model", "recipe"], 3)])
def test_another_model_keeps_what_the_lesson_set_beside_its_recipe(cell, only, magnitude):
    page = cell(recipe="gluon-mlp", data="moons", epochs=2, lr=0.05, only=only)
    page.fill(model="logistic")
    config = first_run(page).config
    assert (config["model"]["name"], config["lr"], config["epochs"]) == ("logistic", 0.05, 2)
    assert config["initializer"]["magnitude"] == magnitude


@pytest.mark.long
def test_a_hints_remedy_changes_its_run_alone(cell):
    page = cell(model="mlp", epochs=4, lr=1e-4, only="hidden")
    page.finish()
    page.fill(hidden_layers="8")
    assert "Train 2 more epochs" not in page.buttons
    page.press("Undo")
    assert len(page.finish("Train 2 more epochs").history) == 6
    assert len(page.finish("Start new run").history) == 4
