"""Presets, hidden controls, and the picture for a saved notebook."""

import base64
import io
import re

import ipywidgets as widgets
import numpy as np
import pytest
from PIL import Image, ImageColor

import workbench as wb
from support.panels import fill, open_tab, press, visible
from support.runs import wait_until
from workbench_widgets import ChartPanel, ComparePanel, SweepPanel, Workbench, run_panel, still
from workbench_widgets.figures import BLUE, ORANGE


def labels(panel):
    return [label for w in visible(panel) if (label := getattr(w, "description", ""))]


def titles(bench):
    return [tabs.titles for tabs in visible(bench) if isinstance(tabs, widgets.Tab)]


def first_run(bench):
    press(bench, "Step")
    bench.run.stop()
    return bench.run


def test_presets_make_the_run_that_python_would(data):
    settings = {
        "model": {"name": "mlp", "hidden": [5]},
        "optimizer": {"name": "sgd", "momentum": 0.5},
        "lr": 0.3,
        "schedule": {"name": "factor", "step": 9, "factor": 0.5},
        "loader": {"shuffle": False},
        "metrics": "f1",
        "frozen": "fc0",
        "batch_size": 7,
        "threads": 1,
    }
    bench = Workbench(data=data, hide=["Hyperparameters", "network"], **settings)
    assert first_run(bench).config == wb.Run(data=data, **settings).config
    assert bench.run.data is data


def test_a_recipe_with_changes_and_a_block():
    run = first_run(Workbench(recipe="logistic", epochs=2, data="moons"))
    assert run.config == wb.Run.from_recipe("logistic", "moons", epochs=2).config
    run = first_run(Workbench(model=wb.gluon.nn.Dense(2), data="moons"))
    assert list(run.params) == ["weight", "bias"]


def test_hidden_controls_stay_hidden_as_forms_and_tabs_appear():
    bench = Workbench(data="moons", hide=["Data", "Sweep", "Stop", "lr", "momentum", "batch_size"])
    assert titles(bench)[0] == ("Model", "Hyperparameters", "Scoring")
    assert "Sweep" not in titles(bench)[1]
    fill(bench._setup.widget, optimizer="sgd")
    open_tab(bench, "Steer")
    assert {"Start", "wd", "Apply"} < set(labels(bench))
    assert not {"Stop", "lr", "learning rate", "momentum", "batch size"} & set(labels(bench))


def test_only_keeps_the_named_fields_or_tabs():
    bench = Workbench(only=["lr", "epochs"])
    assert (titles(bench)[0], labels(bench._setup.widget)) == (
        ("Hyperparameters",),
        ["epochs", "learning rate"],
    )
    assert "network" in labels(Workbench(only="Model"))
    bare = Workbench(only=[], hide="Curves")
    assert [names[0] for names in titles(bare)] == ["Steer"]
    assert open_tab(bare, "Steer")._plots.library


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"hide": ["epoch"]}, "no tab or control 'epoch'; did you mean 'epochs'?"),
        ({"only": "zzz"}, "Its tabs: Model, Data"),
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


@pytest.fixture
def outputs(monkeypatch):
    shown = []
    for module in (still, run_panel):
        monkeypatch.setattr(module, "display", lambda content, **_: shown.append(content))
    return shown


def pixels_of(output, colour):
    """The columns and rows of those that are close to it."""
    image = Image.open(io.BytesIO(base64.b64decode(output["image/png"]))).convert("RGB")
    return np.nonzero(abs(np.int16(image) - ImageColor.getrgb(colour)).max(axis=2) < 30)[::-1]


@pytest.mark.parametrize("panel", [Workbench, ChartPanel])
def test_the_picture_follows_the_run(data, outputs, panel):
    run = wb.Run("mlp", data, batch_size=10, epochs=4)
    panel(run)._ipython_display_()
    assert "image/png" not in outputs[1]
    run.fit(steps=40, progress=False)
    halfway = pixels_of(outputs[-1], BLUE)[0].max()
    run.fit(progress=False)
    x, y = pixels_of(outputs[-1], BLUE)
    assert x.max() > halfway + 150
    is_loss = (x > 420) & (y > 56)  # the second chart, below its legend
    assert np.corrcoef(x[is_loss], y[is_loss])[0, 1] > 0.5
    assert len(outputs) <= 6


def test_a_tab_without_points_leaves_the_runs_picture(data, outputs):
    bench = Workbench(wb.Run("mlp", data, epochs=2).fit(progress=False))
    bench._ipython_display_()
    for tab in ("Sweep", "Code"):
        open_tab(bench, tab)
        assert len(pixels_of(outputs[-1], BLUE)[0]) > 100


def test_compare_and_sweep_have_pictures_too(data, outputs):
    sweep = wb.sweep("mlp", data, {"lr": (1e-4, 0.1, "log")}, trials=2, epochs=2, progress=False)
    compare = ComparePanel(folder=sweep.dir)
    for panel in (SweepPanel(sweep), compare):
        panel._ipython_display_()
        assert len(pixels_of(outputs[-1], ORANGE)[0]) > 100
    linear = outputs[-1]
    fill(compare, log_axis=True)
    wait_until(lambda: outputs[-1] != linear)
