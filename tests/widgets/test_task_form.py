"""Setting up each task from the form alone."""

import shutil
from pathlib import Path

import pandas
import pytest
from PIL import Image

import workbench as wb
from support.tasks import PROSE, numbers, reviews, squares

VERSE = "Sing, muse, of wrath\nand of the ships\nthat sailed, at dawn\nfor Troy\n" * 20


def saved(name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    return Path(name)


def verse():
    Path("verse.txt").write_text(VERSE, encoding="utf-8")
    return "verse.txt"


def zipped_texts():
    for number, (text, label) in enumerate(zip(*reviews(40), strict=True)):
        saved(f"texts/{label}/{number}.txt").write_text(text, encoding="utf-8")
    return shutil.make_archive("texts", "zip", "texts")


def zipped_masks():
    for number, (image, mask) in enumerate(zip(*squares(20, 16), strict=True)):
        Image.fromarray(image.transpose(1, 2, 0)).save(saved(f"set/images/{number}.png"))
        Image.fromarray(mask).save(saved(f"set/masks/{number}.png"))
    return shutil.make_archive("set", "zip", "set")


def training(page):
    return page["Model"], page["Batch size"], page["Epochs"]


@pytest.mark.long
@pytest.mark.parametrize(
    ("write", "task", "model", "told"),
    [
        (verse, "language", "gpt", "Sing, muse, of wrath"),
        (zipped_texts, "text", "lstm", "text, as it is read"),
        (zipped_masks, "segmentation", "unet", "masks of 3 classes"),
    ],
)
def test_an_upload_is_enough(cell, write, task, model, told):
    page = cell(epochs=1)
    page["Data"] = "a file or folder"
    assert "Task" not in page.fields
    page.upload("Upload files: data", write())
    expected = "", f"auto: {model}", True
    assert (page.errors, page["Model"], told in page.part("wb-samples")) == expected
    assert ("Context" in page.fields) == (task != "segmentation")
    run = page.finish()
    assert (run.task, run.progress.epochs, page.parts("wb-difference")) == (task, 1, [])
    page = cell(wb.Run.open(run.dir)).unfold()
    assert (page.errors, page["Model"], told in page.part("wb-samples")) == expected


@pytest.mark.long
def test_the_training_follows_the_data_until_it_is_chosen(cell):
    page = cell(data="moons")
    page.finish()
    page["Data"] = "shakespeare"
    assert (training(page), page["Task"]) == (("gpt", "12", "2"), "auto: language")
    page["Context"] = "8"
    assert training(page) == ("gpt", "12", "1")
    page["Data"] = "moons"
    assert (training(page), page.parts("wb-difference")) == (("mlp", "128", "10"), [])
    page.fill(batch_size="128", data="shapes")
    assert training(page) == ("unet", "128", "10")


def test_a_run_from_a_cell_keeps_its_training(cell):
    page = cell(wb.Run("gpt", "shakespeare"))
    page.fill(learning_rate="0.01")
    assert training(page) == ("gpt", "128", "10")


def test_a_chosen_network_that_cannot_work_offers_one_that_can(cell):
    page = cell(model="mlp")
    page["Data"] = "shapes"
    assert "unet" in page.errors
    page.press("Use unet")
    assert (page.errors, page["Model"]) == ("", "unet")


@pytest.mark.long
def test_the_menu_has_the_tasks_that_the_data_can_serve(cell):
    page = cell()
    assert page.field("Task").options == ["auto: classes", "reconstruction"]
    page["Task"] = "reconstruction"
    assert (page["Model"], "to be reconstructed" in page.text) == ("autoencoder", True)
    page["Data"] = "shapes"
    page["Task"] = "multilabel"
    assert (page["Model"], "3 tags" in page.text) == ("lenet", True)
    assert "Tag Training Validation circle" in page.unfold().part("wb-classes")
    page = cell(data="moons")
    page["Model"] = "autoencoder"
    assert (page["Task"], page.errors) == ("reconstruction", "")


def test_tag_columns_are_ticked(cell):
    x = numbers()
    table = pandas.DataFrame({"a": x[:, 0], "b": x[:, 1], "red": x[:, 0] > 0, "big": x[:, 1] > 0})
    table.to_csv("things.csv", index=False)
    page = cell(data="things.csv", epochs=1)
    page["Task"] = "multilabel"
    page["Tag red"] = True
    run = page.finish()
    assert (run.tags, [column.name for column in run.columns]) == (["red", "big"], ["a", "b"])
    page = cell(wb.Run.open(run.dir))
    assert [page[f"Tag {name}"] for name in table] == [False, False, True, True]
    page["Task"] = "classes"
    assert (page.errors, page["Label"]) == ("", "auto: big")


def test_a_table_of_texts_gets_a_context(cell):
    page = cell(data=pandas.DataFrame(dict(zip(("review", "mood"), reviews(), strict=True))))
    page.fill(task="text", context="4", epochs="1")
    assert (page.finish().sample_shape, page["Model"]) == ((4,), "auto: lstm")
    page["Task"] = "classes"
    assert "Context" not in page.fields


def test_the_notebooks_texts_masks_and_bare_arrays_are_data(cell, variables):
    images, masks = squares()
    variables.update(prose=PROSE, pair=reviews(), images=images, masks=masks, word="no\ndata")
    page = cell(data=PROSE)
    assert (page["Data"], page["Model"]) == ("prose (notebook)", "auto: gpt")
    assert "word (notebook)" not in page.field("Data").options
    page["Data"] = "pair"
    assert page["Model"] == "auto: lstm"
    page.fill(data="images", task="reconstruction")
    assert (page["Model"], page.errors) == ("auto: autoencoder", "")
    page.fill(task="auto", labels="masks")
    assert (page["Model"], page.errors) == ("auto: unet", "")
