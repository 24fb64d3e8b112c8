"""Sets of photos as they are published."""

import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import workbench as wb
from support.notes import load, told

PETS = ["cat", "dog", "dog"] * 4


def save(number, path):
    """Its level tells its number."""
    if not isinstance(path, io.BytesIO):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", (4, 4), number).save(path, "PNG")


def labels(data, split):
    x, y = split.arrays()
    names = [data.classes[label] for label in y] if data.classes else y.tolist()
    return dict(zip(x[:, 0, 0, 0].tolist(), names, strict=True))


def assert_pets(data, training=range(12), held=()):
    assert labels(data, data.train) == {number: PETS[number] for number in training}
    assert (labels(data, data.val) if data.val else {}) == {number: PETS[number] for number in held}


@pytest.mark.parametrize(
    ("training", "held"),
    [
        ("training_set", "test_set"),
        ("training_set/training_set", "test_set/test_set"),
        ("seg_train/seg_train", "seg_test/seg_test"),
        ("Training Set", "Validation Set"),
        ("TrainData", "TESTSET"),
        ("data/train2017", "data/val2017"),
        ("train", "eval"),
    ],
)
def test_split_folders(training, held):
    for number, pet in enumerate(PETS):
        save(number, f"set/{training if number < 9 else held}/{pet}/{number}.png")
    data, said = load("set", val=None)
    assert_pets(data, range(9), range(9, 12))
    assert said == ""


def test_a_test_folder_without_labels_is_no_class():
    for number, pet in enumerate(PETS):
        save(number, f"set/{f'train/{pet}' if number < 9 else 'test/unknown'}/{number}.png")
    data, said = load("set")
    assert_pets(data, range(9))
    assert "outside the class folders that are used: 3 (test/unknown/" in said
    assert load("set", as_is=True)[0].classes == ["cat", "dog", "unknown"]


def test_a_class_with_the_word_train_stays_a_class():
    for number, name in enumerate(["train station", "harbour"] * 2):
        save(number, f"set/{name}/{number % 3}/{number}.png")
    assert load("set")[0].classes == ["harbour", "train station"]


@pytest.mark.parametrize(
    ("folders", "message"),
    [
        (["train", "test"], "['test', 'train']: they sound like splits"),
        (["tr/cat", "tr/dog", "te/cat", "te/dog"], "each has the folders ['cat', 'dog']"),
        (["asl_train/asl_train/a", "asl_train/asl_train/b", "asl_test"], "used: 5 (asl_test/"),
        (["train/cat", "train/dog", "val/Cat"], "have no training sample: 1 ('Cat')"),
    ],
)
def test_doubtful_folders(folders, message):
    for number, folder in enumerate(folders * 5):
        save(number, f"set/{folder}/{number}.png")
    assert message in load("set", val=None)[1]


def write_pets(folder="set/images"):
    for number in range(12):
        save(number, f"{folder}/{number}.png")
    return pd.DataFrame({"file": [f"{number}.png" for number in range(12)], "pet": PETS})


@pytest.mark.parametrize(
    "write",
    [
        lambda table: table.to_csv("set/labels.csv", index=False),
        lambda table: table[::-1].iloc[:, ::-1].to_csv("set/images/a.csv", index=False, sep=";"),
        lambda table: table.to_csv("set/labels.txt", index=False, header=False, sep=" "),
        lambda table: table.assign(file=range(12)).to_csv("set/trainLabels.csv", index=False),
        lambda table: table.assign(file="C:\\me\\Images\\" + table.file.str.upper()).to_excel(
            "set/a.xlsx", index=False
        ),
        lambda table: table[::-1].reset_index(drop=True).to_csv("set/labels.csv"),
        lambda table: table.assign(file=range(12))[::-1].reset_index(drop=True).to_csv("set/a.csv"),
        lambda table: table.to_json("set/metadata.jsonl", orient="records", lines=True),
    ],
)
def test_a_table_of_names_and_labels(write):
    write(write_pets())
    Path("set/README.txt").write_text("Twelve pets.", "utf-8")
    for source in "set", shutil.make_archive("all", "zip", "set"):
        data, said = load(source)
        assert_pets(data)
        assert said == ""


def test_a_table_for_each_split_where_the_names_repeat():
    for split, numbers in ("train", range(9)), ("test", range(9, 12)):
        for place, number in enumerate(numbers):
            save(number, f"set/{split}/{place}.png")
        table = pd.DataFrame({"id": range(len(numbers)), "label": [PETS[n] for n in numbers]})
        table.to_csv(f"set/{split}.csv", index=False)
    table.assign(label="cat").to_csv("set/sample_submission.csv", index=False)
    assert_pets(load("set", val=None)[0], range(9), range(9, 12))
    table[["id"]].to_csv("set/test.csv", index=False)
    data, said = load("set")
    assert_pets(data, range(9))
    assert "photos without a label: 3 (test/0.png" in said


def test_numbers_name_photos_whose_names_have_leading_zeros():
    for number in range(12):
        save(number, f"set/images/{number:04}.png")
    table = pd.DataFrame({"id": range(12), "label": PETS})
    table.to_csv("set/labels.csv", index=False)
    assert_pets(load("set")[0])
    table.assign(rank=range(11, -1, -1)).to_csv("set/labels.csv", index=False)
    assert "any of 'id', 'rank' may name the photos" in load("set")[1]


def test_a_column_of_splits_and_a_choice_of_labels():
    table = write_pets().assign(part=["train"] * 9 + ["valid"] * 3, kg=np.arange(12) / 2)
    table.to_csv("set/labels.csv", index=False)
    assert_pets(load("set", label="pet", val=None)[0], range(9), range(9, 12))
    data, said = load("set", val=None)
    assert labels(data, data.val) == {9: 4.5, 10: 5, 11: 5.5}
    assert "'kg' is taken, of 'pet', 'kg'" in said


def test_a_run_on_such_a_folder_reopens_and_predicts():
    write_pets().assign(pet=[3, 8] * 6).to_csv("set/labels.csv", index=False)
    run = wb.Run("mlp", wb.datasets.load("set", label="pet"), epochs=1)
    run = wb.Run.open(run.dir).fit(progress=False)
    assert set(run.predict_table("set/images").label) <= {3, 8}
    assert told(run.evaluate, "set")[1] == ""


def test_rows_and_photos_that_have_no_partner_are_named():
    table = write_pets()
    table.loc[11, "file"], table.loc[10, "pet"] = "gone.png", None
    table.to_csv("set/labels.csv", index=False)
    data, said = load("set")
    assert_pets(data, range(10))
    assert "labels.csv: Left out rows whose photo is not there: 1 (row 13, 'gone.png')" in said
    assert "photos without a label: 2 (images/10.png; images/11.png)" in said


def test_tables_that_cannot_give_the_labels():
    table = write_pets()
    pd.concat([table, table[:1].assign(pet="dog")]).to_csv("set/labels.csv", index=False)
    with pytest.raises(ValueError, match=r"labels\.csv: row 14 gives images/0\.png a second label"):
        load("set")
    table.assign(file="x" + table.file).to_csv("set/labels.csv", index=False)
    assert "labels.csv: none of its columns has the names of the photos" in load("set")[1]
    with pytest.raises(ValueError, match=r"it names photos\. To learn from those, give the folder"):
        load("set/labels.csv")


def test_class_folders_come_before_a_table_that_says_otherwise():
    for number in range(12):
        save(number, f"set/part {number % 2}/{number}.png")
    pd.DataFrame({"file": range(12), "pet": PETS}).to_csv("set/labels.csv", index=False)
    data, said = load("set")
    assert (data.classes, "labels.csv: it lists these photos" in said) == (
        ["part 0", "part 1"],
        True,
    )
    assert_pets(load("set", label="pet")[0])


def write_records(labels, bare=()):
    with wb.recordio.MXIndexedRecordIO("set.idx", "set.rec", "w") as file:
        for key, label in enumerate(labels):
            save(key, content := io.BytesIO())
            header = wb.recordio.IRHeader(0, label, key, 0)
            file.write_idx(
                key, wb.recordio.pack(header, b"" if key in bare else content.getvalue())
            )


@pytest.mark.parametrize("name", ["set.rec", "set.idx"])
def test_records_of_faces(name):
    write_records([[5, 6], 0, 0, 1, 1, [1, 3]], bare=(0, 5))
    data, said = load(name)
    assert labels(data, data.train) == {1: "0", 2: "0", 3: "1", 4: "1"}
    assert "records without an image: 2 (record 0; record 5)" in said


def test_labels_beyond_float32():
    numbers = [20_000_000 + number for number in range(4)]
    write_records(numbers)
    assert "float32, which rounds" in load("set.rec")[1]
    Path("set.lst").write_text(
        "".join(f"{key}\t{n}\ta.png\n" for key, n in enumerate(numbers)), "utf-8"
    )
    assert load("set.lst")[0].classes == list(map(str, numbers))
