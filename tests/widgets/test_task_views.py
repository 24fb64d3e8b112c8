"""Mistakes, Predict and the charts, for each task."""

from pathlib import Path

import numpy as np
import pandas
import pytest
from PIL import Image

import workbench as wb
from support.panels import tour
from support.tasks import CASES, PROSE, numbers, reviews, squares
from workbench.gluon import HybridBlock, nn
from workbench_widgets.charts import masks

HOSTILE = "<b>two  spaces</b>\nand a line"


def trained(task, **settings):
    settings = {"model": CASES[task].model, "epochs": 2, "batch_size": 16} | settings
    return wb.Run(data=CASES[task].load(task), **settings).fit()


def on_tab(page, title):
    page.press(title)
    assert not page.errors
    return page


def write_photos(images, folder="photos"):
    Path(folder).mkdir()
    for number, image in enumerate(images):
        Image.fromarray(image.transpose(1, 2, 0)).save(f"{folder}/{number}.png")


class Variational(HybridBlock):
    def __init__(self, size):
        super().__init__()
        self.mean, self.spread, self.decoder = nn.Dense(2), nn.Dense(2), nn.Dense(size)

    def hybrid_forward(self, F, x):
        mean = self.mean(x)
        return self.decoder(mean), mean, self.spread(x)


def bound(outputs, label):
    again, mean, spread = outputs
    prior = (mean.square() + spread.exp() - spread).mean(axis=1)
    return (again - label.flatten()).square().mean(axis=1) + prior / 100


def variational():
    data = wb.datasets.load(squares()[0], task="reconstruction")
    return wb.Run(Variational(3 * 12 * 12), data, loss=bound, epochs=2, lr=0.01).fit()


@pytest.mark.long_after(1)
@pytest.mark.parametrize("task", [*CASES, "variational"])
def test_no_tab_fails_before_or_after_reopening(cell, variables, task):
    run = variational() if task == "variational" else trained(task)
    variables["data"] = run.data
    for shown in (run, wb.Run.open(run.dir)):
        page = cell(shown)
        if shown is not run:
            page.press("Try again")
        assert sum("run-001 at epoch 2" in tree.text for tree in tour(page)) > 2
        page.press("Predict")
        if "Text" in page.fields:
            page["Text"] = "a good film"
        if task == "forecast":  # it takes many rows, so none can be typed
            pandas.DataFrame({"value": CASES[task].source}).to_csv("series.csv", index=False)
            page["File to predict"] = "series.csv"
        page.press(*(b for b in page.buttons if b.startswith(("Predict this", "Write"))))
        assert (page.errors, "Answered by run-001 at epoch 2" in page.text) == ("", True)
        assert not page.parts("wb-difference")


@pytest.mark.parametrize(
    ("task", "title", "guess"),
    [
        ("multilabel", "F1", "giving every tag"),
        ("reconstruction", "Mean absolute error", "giving the mean sample"),
        ("segmentation", "IoU", "guessing the commonest class"),
        ("language", "Perplexity", "going by how common"),
        ("text", "Accuracy", "guessing the commonest class"),
    ],
)
def test_the_main_metric_leads_and_has_the_baseline(cell, task, title, guess):
    page = cell(run := trained(task))

    def notes():
        charts = (e.attributes["figure"] for e in page.parts("wb-plot"))
        return [(n["text"], n["y"]) for chart in charts for n in chart["layout"]["annotations"]]

    ((text, height),) = notes()
    assert (page["Chart"], text.startswith(guess), height) == (title, True, run.baseline)
    page["Chart"] = page.field("Chart").options[1]
    assert notes() == []
    header, row = on_tab(page, "Runs").rows
    (place,) = (i for i, own in enumerate(header) if title.lower() in own.lower())
    shown = float(row[place].removesuffix("%")) / (100 if row[place].endswith("%") else 1)
    assert shown == pytest.approx(run.history[-1][f"val_{run.main_metric}"], rel=0.01)


def test_tags_are_counted_and_told_apart(cell):
    page = on_tab(cell(run := trained("multilabel")), "Mistakes")
    x, y = run.data.val.arrays()
    has, given = y > 0, run.predict(x) > 0.5
    counts = zip(has.sum(0), (has & ~given).sum(0), (~has & given).sum(0), strict=True)
    assert [row[1:4] for row in page.rows[1:5]] == [list(map(str, own)) for own in counts]
    worst, (first, *_) = run.inspect().mistakes().losses.argmax(), page.parts("wb-tags")
    told = {e.attributes["title"] for e in first.all() if "title" in e.attributes}
    words = {(True, False): "missed", (False, True): "wrong", (True, True): "right"}
    pairs = enumerate(zip(has[worst], given[worst], strict=True))
    assert told == {f"{words[pair]}: {tag}" for tag, pair in pairs if any(pair)}

    page.press("Predict", "Predict this row")
    assert f"Tags: {'; '.join(map(str, np.flatnonzero(given[0]))) or 'none'}" in page.text
    chances = {str(tag): f"{p:.1%}" for tag, p in enumerate(run.predict(x[:1])[0])}
    assert {row[0]: row[1] for row in page.rows[1:]} == chances
    np.savetxt("rows.csv", x[:3], delimiter=",")
    page["File to predict"] = "rows.csv"
    assert [row[0] for row in page.rows[1:]] == [
        "; ".join(map(str, np.flatnonzero(own))) or "none" for own in given[:3]
    ]


@pytest.mark.parametrize("make", [lambda: trained("reconstruction"), variational])
def test_an_output_is_drawn_on_its_inputs_scale(cell, make):
    page = on_tab(cell(run := make()), "Mistakes")
    found = run.inspect().mistakes()
    worst = found.losses.argmax()
    wanted = [found.labels[worst], found.predictions[worst].clip(0, 255)]
    assert wanted[1].max() > 10
    assert next(iter(page.pictures)).startswith(f"input: Sample {worst}: off by")
    write_photos(wanted[:1])
    shown = list(page.pictures.values())[:2]
    page.press("Predict")
    page.upload("Upload files: to predict", "photos/0.png")
    for pixels in (shown, list(page.pictures.values())):
        np.testing.assert_allclose(np.moveaxis(pixels, 3, 1), wanted, atol=1.01)


def test_a_denoiser_shows_its_target_too(cell):
    clean = squares()[0]
    run = wb.Run("autoencoder", wb.datasets.load((clean // 2, clean), task="reconstruction"))
    assert "From left to right: input, target, output." in on_tab(cell(run), "Mistakes").text


def test_rows_are_compared_by_name_and_codes_coloured_by_label(cell):
    towns, labels = ["Ely", "Rye"] * 60, np.arange(120) % 12
    table = pandas.DataFrame({"size": 100 + numbers()[:, 0], "town": towns, "label": labels})
    page = on_tab(cell(run := wb.Run("autoencoder", table, epochs=1).fit()), "Mistakes")
    found, codes = run.inspect().mistakes(), run.inspect().codes()
    worst, (header, given, back, *_) = found.losses.argmax(), page.rows
    assert header[2:] == ["size", "town: Ely", "town: Rye"]
    shown = np.array([given[2:], back[2:]], float)
    np.testing.assert_allclose(shown, [found.labels[worst], found.predictions[worst]], rtol=0.01)
    (chart,) = page.charts
    name, (x, _) = next(iter(chart.items()))
    assert x == codes.points[np.array(codes.labels) == name, 0].tolist()
    assert (len(chart), sum(len(x) for x, _ in chart.values())) == (10, 24)
    page.press("Predict")
    page["size to predict from"], page["town to predict from"] = "101", "Rye"
    page.press("Predict this row")
    assert page.rows[1][1:] == ["input", "101", "0", "1"]


def test_long_rows_are_charts(cell):
    waves = np.sin(np.arange(50) * numbers()[:, :1]).astype(np.float32)
    page = on_tab(cell(run := wb.Run("autoencoder", waves)), "Mistakes")
    found = run.inspect().mistakes()
    assert page.charts[0]["output"][1] == found.predictions[found.losses.argmax()].tolist()


def test_overlays_show_each_pixels_class(cell):
    model = CASES["segmentation"].model | {"width": 8}  # four filters often miss a whole class
    page = on_tab(cell(run := trained("segmentation", model=model, lr=0.03, epochs=25)), "Mistakes")
    found = run.inspect().mistakes()
    worst, (_, true, predicted, *_) = found.losses.argmax(), page.pictures.values()

    def is_coloured(pixels):
        return np.ptp(pixels, axis=2) > 0

    assert found.answers[worst].any()
    np.testing.assert_array_equal(is_coloured(true), found.labels[worst] > 0)
    np.testing.assert_array_equal(is_coloured(predicted), found.answers[worst] > 0)
    assert f"mean IoU is {run.history[-1]['val_iou']:.1%}" in page.text
    assert [row[-1] for row in page.rows] == ["IoU", *(f"{s:.0%}" for s in found.per_class().iou)]

    page.press("Predict", "Predict this one")
    assert [alt.partition(":")[0] for alt in page.pictures] == [
        "image",
        "true mask",
        "predicted mask",
    ]
    write_photos(x := run.data.val.arrays([0, 1])[0])
    Path("photos/torn.png").write_bytes(b"torn")
    page["File to predict"] = "photos"
    mask = run.predict(x).argmax(axis=1)[1]
    np.testing.assert_array_equal(is_coloured(page.pictures["predicted mask: 1.png"]), mask > 0)
    assert (len(page.pictures), "torn.png: It cannot be read" in page.text) == (4, True)


def test_every_class_has_its_own_colour():
    assert len(set(masks.colours(list(map(str, range(256)))))) == 256
    assert masks.colours(["#000000", "#00ff00"]) == [None, "#00ff00"]


def test_samples_follow_the_training_with_one_seed(cell):
    run = wb.Run(CASES["language"].model, CASES["language"].load("language"), lr=0.02, batch_size=8)
    page = on_tab(cell(run), "Mistakes")
    (first,) = (text for text in page.passages if len(text) == 160)
    run.fit(epochs=2)
    page.settle()
    *written, last = (text for text in page.passages if len(text) == 160)
    assert written[0] == first != last == run.generate("", 160, 0.8, 0)
    assert f"perplexity is {run.history[-1]['val_perplexity']:.3g}" in page.text
    worst = run.inspect().mistakes().worst(1).text.item()
    assert page.passages[len(written) + 1].replace("↵", "")[:-1] == worst


def test_a_prompt_is_continued_or_refused(cell):
    page = on_tab(cell(run := trained("language")), "Predict")
    assert "File to predict" not in page.fields
    page["Prompt"], page["Length of the text"] = PROSE[40:60], "30"
    page.press("Write")
    before = page.passages
    page.press("Write")
    assert before != page.passages
    page["Seed of the text"], page["Temperature of the text"] = "7", "0,5"
    page.press("Write")
    assert page.passages == [run.generate(PROSE[40:60], 30, 0.5, 7)]
    assert page.rows[1][1] == f"{run.predict(PROSE[40:60]).max():.1%}"
    for label, text, told in [
        ("Prompt", "the  Ω", "never saw the character 'Ω'"),
        ("Temperature of the text", "warm", "“Temperature” must be a number"),
        ("Length of the text", "1,000,000", "2,000 at most"),
    ]:
        page[label] = text
        page.press("Write")
        assert told in page.errors


def test_texts_keep_their_spaces_and_are_never_paths(cell):
    texts, labels = reviews()
    data = wb.datasets.load(([f"{text} {HOSTILE}" for text in texts], labels), task="text")
    page = on_tab(cell(run := wb.Run(CASES["text"].model, data, epochs=1).fit()), "Mistakes")
    assert page.passages == run.inspect().mistakes().worst(24).text.tolist()
    page.press("Predict", "Predict this text")
    assert page.errors == "Type a text first."
    page["Text"] = "good.csv"
    page.press("Predict this text")
    assert page.rows[1][1] == f"{run.predict(['good.csv']).max():.1%}"
    pandas.DataFrame({"text": [f"bad film {HOSTILE} too", "good"]}).to_csv("more.csv", index=False)
    page["File to predict"] = "more.csv"
    assert page.passages == [f"bad film {HOSTILE} too"]
