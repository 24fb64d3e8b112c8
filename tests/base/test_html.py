"""What a notebook shows for our objects."""

import base64
import io
import shutil
from xml.etree import ElementTree

import numpy as np
import pandas
from PIL import Image

import workbench as wb
from support.photos import write_tree

MARKUP = '<i>&"x"</i>'


def shown(value):
    root = ElementTree.fromstring(value._repr_html_())
    assert root.find(".//i") is None
    return root


def words(value):
    return "|".join(shown(value).itertext())


def images(value):
    return [
        (image.get("alt"), base64.b64decode(image.get("src").partition(",")[2]))
        for image in shown(value).iter("img")
    ]


def test_a_users_text_stays_text_from_the_table_to_the_model():
    frame = pandas.DataFrame({MARKUP: np.arange(40.0), "kind": [MARKUP, "plain"] * 20})
    data = wb.datasets.load(frame, label="kind")
    assert f"{MARKUP} (number)|kind (label)|0|{MARKUP}|1|plain" in words(data)
    run = wb.Run("mlp", data, epochs=1).fit(progress=False)
    run.rename(MARKUP)
    assert words(run).startswith(f"Run {MARKUP}| |finished, epoch 1 of 1|Model|mlp")
    assert f"accuracy {run.history[0]['val_accuracy']:.4g}" in words(run)
    assert f"Columns|{MARKUP}|Label|kind|Classes|{MARKUP}, plain" in words(wb.model.load(run.dir))


def test_a_watch_shows_its_curves():
    with wb.watch() as watch:
        assert not images(watch)
        watch.step(**{MARKUP: 1.0})
    ((description, svg),) = images(watch)
    assert description == f"Curves of {MARKUP}"
    assert MARKUP in ElementTree.fromstring(svg).itertext()


def test_a_run_is_shown_without_its_data(data):
    opened = wb.Run.open(wb.Run("mlp", data, epochs=1).fit(progress=False).dir)
    assert [description for description, _ in images(opened)] == ["Curves of accuracy, loss"]


def test_pictures_stand_above_their_classes():
    data = wb.datasets.load(folder := write_tree())
    found = [(name, np.mean(Image.open(io.BytesIO(png)), (0, 1))) for name, png in images(data)]
    assert {(name, int(colour.argmax())) for name, colour in found} == {("red", 0), ("blue", 2)}
    shutil.rmtree(folder)
    assert "Classes|blue, red" in words(data)


def test_a_deep_graph_shows_its_two_ends():
    net = wb.sym.Variable(MARKUP)
    for number in range(1000):
        net = wb.sym.FullyConnected(net, num_hidden=3, name=f"fc{number}")
    text = words(net)
    assert f"fc0|FullyConnected|num_hidden=3|{MARKUP}, fc0_weight, fc0_bias" in text
    assert "… 980 more|fc990|" in text
    assert len(text) < 2000


def test_a_summary_counts_the_parameters(data):
    summary = wb.summary({"name": "mlp", "hidden": [10]}, data)
    assert f"{257 * 10 + 11 * 3:,} parameters" in words(summary)


def test_a_sweep_shows_its_best_trial_first(data):
    space = {"lr": [1e-7, 0.001]}
    sweep = wb.sweep("mlp", data, space, search="grid", prune=False, epochs=3, progress=False)
    best = sweep.best
    assert f"|lr|{best.number}|finished|{best.score:.4g}|3|0.001|" in words(sweep)
