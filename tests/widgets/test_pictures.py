"""The picture that a saved notebook shows in place of a panel."""

import base64
import io

import numpy as np
import pytest
from PIL import Image, ImageColor

import workbench as wb
from support.panels import Page
from support.runs import wait_until
from workbench_widgets import ChartPanel, ComparePanel, SweepPanel, Workbench
from workbench_widgets.charts.figures import BLUE, ORANGE
from workbench_widgets.core import panel, still


@pytest.fixture
def outputs(monkeypatch):
    shown = []
    for module in (still, panel):
        monkeypatch.setattr(module, "display", lambda content, **_: shown.append(content))
    return shown


def pixels_of(output, colour):
    """The columns and rows of those that are close to it."""
    image = Image.open(io.BytesIO(base64.b64decode(output["image/png"]))).convert("RGB")
    return np.nonzero(abs(np.int16(image) - ImageColor.getrgb(colour)).max(axis=2) < 30)[::-1]


@pytest.mark.parametrize("kind", [Workbench, ChartPanel])
def test_the_picture_follows_the_run(data, outputs, kind):
    run = wb.Run("mlp", data, batch_size=10, epochs=4)
    kind(run)._ipython_display_()
    assert "image/png" not in outputs[1]
    run.fit(steps=40, progress=False)
    halfway = pixels_of(outputs[-1], BLUE)[0].max()
    run.fit(progress=False)
    x, y = pixels_of(outputs[-1], BLUE)
    assert x.max() > halfway + 150
    is_loss = (x > 420) & (y > 56)  # the second chart, below its legend
    assert np.corrcoef(x[is_loss], y[is_loss])[0, 1] > 0.5
    assert len(outputs) <= 6
    assert (
        "model mlp, optimizer adam, learning rate 0.001, batch size 10" in outputs[-1]["text/plain"]
    )


def test_a_front_end_without_widgets_is_told_what_to_use_instead(outputs):
    (bench := Workbench())._ipython_display_()
    assert outputs[0]["application/vnd.jupyter.widget-view+json"]["model_id"] == bench.model_id
    assert "run.plot()" in outputs[0]["text/plain"]


def test_a_tab_without_points_leaves_the_runs_picture(data, outputs):
    bench = Workbench(wb.Run("mlp", data, epochs=2).fit(progress=False))
    bench._ipython_display_()
    for tab in ("Sweep", "Code"):
        Page(bench).press(tab)
        assert len(pixels_of(outputs[-1], BLUE)[0]) > 100


def test_compare_and_sweep_have_pictures_too(data, outputs):
    sweep = wb.sweep("mlp", data, {"lr": (1e-4, 0.1, "log")}, trials=2, epochs=2, progress=False)
    compare = ComparePanel(folder=sweep.dir)
    for shown in (SweepPanel(sweep), compare):
        shown._ipython_display_()
        assert len(pixels_of(outputs[-1], ORANGE)[0]) > 100
    linear = outputs[-1]
    Page(compare).fill(log_axis=True)
    wait_until(lambda: outputs[-1] != linear)
