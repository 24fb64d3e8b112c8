"""Files that a model is asked about are read as its training data was, and answered row by row."""

import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from support.models import assert_close
from support.notes import told
from support.photos import write_tree
from support.tables import customers

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def run_and_model(source, **options):
    run = wb.Run("mlp", wb.datasets.load(source, **options), epochs=1).fit()
    return wb.Run.open(run.dir), wb.model.load(run.pack(".", "safetensors"))


def write_book(name, **sheets):
    with pd.ExcelWriter(name) as writer:
        for title, frame in sheets.items():
            frame.to_excel(writer, sheet_name=title, index=False)
    return name


def rows_of(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def test_the_sheet_of_training_is_read_where_there_is_one():
    first, second = customers(30, 1), customers(60, 2)
    book = write_book("book.xlsx", old=first, new=second)
    for model in run_and_model(book, sheet="new"):
        assert_close(model.predict(book), model.predict(second))
        assert model.evaluate(book) == pytest.approx(model.evaluate(second))
        assert len(model.predict_table(book, sheet="old", header=None)) == 30
        assert len(model.predict(write_book("other.xlsx", only=first))) == 30
        with pytest.raises(ValueError, match="no sheet 'none'"):
            model.predict(book, sheet="none")
        with pytest.raises(TypeError, match="'shet' is no option"):
            model.predict(book, shet="old")


@pytest.mark.parametrize("trained", [None, True])
def test_an_unclear_date(trained):
    frame = customers()
    frame.to_csv("train.csv", index=False)
    frame[:1].assign(joined="03/04/2023").to_csv("ask.csv", index=False)
    april, march = (frame[:1].assign(joined=day) for day in ("2023-04-03", "2023-03-04"))
    for model in run_and_model("train.csv", day_first=trained):
        assert_close(model.predict("ask.csv", day_first=False), model.predict(march))
        if trained:
            assert_close(model.predict("ask.csv"), model.predict(april))
        else:
            with pytest.raises(wb.datasets.TableError, match="day_first"):
                model.predict("ask.csv")


def test_choices_of_training_give_way_to_a_file_that_is_written_otherwise():
    frame = customers()[["spend", "city", "churn"]]
    how = {"decimal": ",", "encoding": "cp850"}
    frame.to_csv("train.csv", index=False, sep="~", **how)
    frame.to_csv("plain.csv", index=False)
    for model in run_and_model("train.csv", separator="~", header=True, **how):
        for file in ("train.csv", "plain.csv"):
            assert_close(model.predict(file), model.predict(frame))
    for model in run_and_model("plain.csv"):
        assert_close(model.predict("train.csv", separator="~", **how), model.predict(frame))


def test_no_header_and_as_is_last():
    Path("train.csv").write_text("a,u,yes\nb,v,no\n" * 20, encoding="utf-8")
    Path("ask.csv").write_text("a,u\nb,v\n", encoding="utf-8")
    Path("named.csv").write_text("column 0,column 1\na,u\nb,v\n", encoding="utf-8")
    for model in run_and_model("train.csv", header=False):
        assert len(model.predict("ask.csv")) == len(model.predict("named.csv")) == 2
    frame = pd.DataFrame({"shop": [*"ab" * 10, "Total"], "size": [*range(20), 190], "y": 1.5})
    frame.to_csv("sums.csv", index=False)
    resplit = wb.datasets.load("sums.csv", as_is=True, val=0)
    for model in run_and_model(resplit, val=0.3):
        assert len(model.predict("sums.csv")) == 21
        assert len(model.predict("sums.csv", as_is=False)) == 20


def test_a_damaged_photo_keeps_its_row():
    root = write_tree()
    strict, _ = run_and_model(root)
    (root / "blue" / "1.jpg").write_bytes(b"no photo")
    for model in run_and_model(root, skip_damaged=True):
        table, warned = told(model.predict_table, root, with_inputs=True)
        assert "1.jpg" in warned
        assert list(table) == ["file", "label", "P(blue)", "P(red)", "problem"]
        assert list(table.file[:2]) == ["blue/0.jpg", "blue/1.jpg"]
        assert table.problem[1].startswith("It cannot be read: ")
        assert list(table.label.isna()) == list(table.problem != "") == [i == 1 for i in range(20)]
        answers = model.predict(root)
        assert np.isnan(answers[1]).all()
        assert_close(np.delete(answers, 1, 0), model.predict(root, skip_damaged=True))
    with pytest.raises(ValueError, match="cannot be read"):
        strict.predict_csv(root)
    rows = rows_of(strict.predict_csv(root / "blue", skip_damaged=True))
    assert (len(rows), rows[2][:4]) == (11, ["1.jpg", "", "", ""])


def test_the_csv_has_every_row_with_its_own_text():
    run, _ = run_and_model(customers())
    frame = customers(250, 1).astype(str).rename(columns={"churn": "label"}).fillna("")
    frame["customer_id"] = [f"{number:020d}" for number in range(250)]
    frame.loc[0, ["spend", "remark"]] = "-1.50", "=1+1"
    frame.to_csv("ask.csv", index=False)
    table = run.predict_table("ask.csv", with_inputs=True, at=0)
    assert table.attrs["answers"] == ["predicted label", "P(gone)", "P(stayed)"]
    assert table[list(frame)].to_numpy().tolist() == frame.to_numpy().tolist()

    text = run.predict_csv("ask.csv", "answers.csv", at=0)
    assert Path("answers.csv").read_bytes() == text.encode()
    header, *rows = rows_of(text)
    frame.loc[0, "remark"] = "'=1+1"
    assert header == list(table)
    assert [row[:-3] for row in rows] == frame.to_numpy().tolist()
    assert (np.float32([row[-2:] for row in rows]) == run.predict("ask.csv", at=0)).all()
    assert max(len(row[-1]) for row in rows) < 15


def test_inputs_that_are_in_memory(data):
    run, model = run_and_model(customers(), label="spend")
    frame = customers(9).set_index("customer_id").assign(joined=pd.NaT)
    table = model.predict_table(frame, with_inputs=True)
    pd.testing.assert_frame_equal(table.drop(columns="prediction"), frame)
    header, first, *_ = rows_of(run.predict_csv(frame))
    assert (header, first[:2]) == (["customer_id", *table], [str(frame.index[0]), ""])
    header, *rows = rows_of(wb.Run("mlp", data).predict_csv(data.val.arrays()[0]))
    assert (header[:2], len(rows)) == (["name", "label"], 50)
