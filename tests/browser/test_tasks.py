"""Each task's Mistakes and Predict, in one kernel."""

import re

import pandas
from PIL import Image
from playwright.sync_api import expect

import workbench as wb
from support.tasks import reviews

SMALL_GPT = """
from workbench_widgets import Workbench

Workbench(model={"name": "gpt", "layers": 1, "width": 32}, data="verse.txt", lr=0.01, epochs=3)
"""


def look(notebook, name, part, text):
    expect(notebook.page.locator(f".wb-page {part}").first).to_be_visible()
    expect(notebook.page.locator(".wb-page")).to_contain_text(text)
    expect(notebook.panel.get_by_role("alert")).to_have_count(0)
    notebook.photograph(name)


def train(notebook, model, name):
    expect(notebook.field("Model")).to_have_value(model)
    notebook.open_tab("Curves")
    notebook.panel.get_by_role("button", name="Start").first.click()
    expect(notebook.field("Run")).to_have_value(re.compile(name))
    notebook.wait_for_state("Finished")
    notebook.photograph(f"{name}-Curves")
    notebook.open_tab("Mistakes")


def test_each_task_is_set_up_trained_and_shown(notebook, server):
    shapes, files = wb.datasets.load("shapes"), server.folder
    Image.fromarray(shapes.val.arrays([5])[0][0].transpose(1, 2, 0)).save(files / "mine.png")
    texts, moods = reviews(400)
    table = {"review": [f"{text},\nall in all" for text in texts], "mood": moods[:-9] + moods[:9]}
    pandas.DataFrame(table).to_csv(files / "reviews.csv", index=False)
    plays = wb.datasets.load("shakespeare")
    verse = plays.vocabulary.decode(plays.train.arrays()[0][:900].ravel())
    (files / "verse.txt").write_text(verse, encoding="utf-8")

    notebook.fill(epochs="2", task="reconstruction")
    train(notebook, "autoencoder", "run-001")
    notebook.wait_for_chart("charts[0]._fullData.length === 10")
    look(notebook, "reconstruction-Mistakes", ".wb-compared img", "Typical samples")
    notebook.open_tab("Predict")
    notebook.button("Predict this one").click()
    look(notebook, "reconstruction-Predict", ".wb-lone img", "input, output")

    notebook.fill(data="shapes", epochs="1")
    train(notebook, "unet", "run-002")
    look(notebook, "masks-Mistakes", ".wb-compared img", "triangle IoU")
    notebook.open_tab("Predict")
    notebook.upload("Upload files: to predict", files / "mine.png")
    look(notebook, "masks-Predict", ".wb-lone img", "of the pixels")
    notebook.button("Put the file aside").click()

    notebook.fill(task="multilabel")
    train(notebook, "lenet", "run-003")
    look(notebook, "tags-Mistakes", ".wb-missed", "a missed or a wrong tag")
    notebook.open_tab("Predict")
    notebook.button("Predict this one").click()
    look(notebook, "tags-Predict", ".wb-answer .wb-bar", "Tags: ")

    notebook.fill(data="a file or folder")
    notebook.upload("Upload files: data", files / "reviews.csv")
    notebook.fill(task="multilabel")
    expect(notebook.field("Tag mood")).to_be_visible()
    notebook.photograph("tags-form")
    notebook.fill(task="text")
    train(notebook, "auto: lstm", "run-004")
    look(notebook, "texts-Mistakes", "td .wb-passage", "all in all")
    notebook.open_tab("Predict")
    notebook.field("Text").fill("the plot was lovely")
    notebook.button("Predict this text").click()
    look(notebook, "texts-Predict", ".wb-answer .wb-bar", "Answer: ")

    notebook.run_cell(0, SMALL_GPT)
    expect(notebook.field("Task")).to_have_value("auto: language")
    train(notebook, "gpt", "run-005")
    look(notebook, "language-Mistakes", ".wb-passage > span", "What run-005 writes")
    notebook.open_tab("Predict")
    notebook.field("Prompt").press_sequentially("MENENIUS:\nI  say")
    notebook.button("Write").click()
    look(notebook, "language-Predict", ".wb-passage", "After the prompt")
    assert notebook.page.locator(".wb-page .wb-passage > b").inner_text() == "MENENIUS:\nI  say"
    notebook.field("Prompt").fill("Ω")
    notebook.button("Write").click()
    expect(notebook.panel.get_by_role("alert")).to_contain_text("never saw the character 'Ω'")
    notebook.open_tab("Runs")
    look(notebook, "tasks-Runs", ".wb-plot", "Validation perplexity")
