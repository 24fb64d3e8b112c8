from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from support.notes import load
from support.photos import photo
from support.tasks import numbers, squares

X = numbers(400)
ROWS = X[:, :3] > 0
NAMES = ["big", "red", "ripe"]
LISTS = [[name for name, has in zip(NAMES, row, strict=True) if has] for row in ROWS]
FRAME = pd.DataFrame(X, columns=list("abcdef"))


def tagged(source, **options):
    return load(source, task="multilabel", **options)


def saved(frame, **options):
    frame.to_csv("fruit.csv", index=False, **options)
    return "fruit.csv"


SPELLINGS = {
    "lists": lambda: ((X, LISTS), {}),
    "sets": lambda: ((X, pd.Series(map(set, LISTS))), {}),
    "frames": lambda: ((FRAME, pd.DataFrame(ROWS, columns=NAMES)), {}),
    "cells": lambda: (saved(FRAME.assign(tags=list(map("; ".join, LISTS)))), {}),
    "commas": lambda: (saved(FRAME.assign(kind=list(map(",".join, LISTS)))), {"label": "kind"}),
    "written lists": lambda: (saved(FRAME.assign(tags=LISTS), sep=";"), {}),
    "columns": lambda: (saved(FRAME.join(pd.DataFrame(ROWS, columns=NAMES))), {"label": NAMES}),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_rows(spelling):
    source, options = SPELLINGS[spelling]()
    data, said = tagged(source, **options)
    assert (data.tags, data.classes, said) == (NAMES, [], "")
    np.testing.assert_array_equal(data.train.labels, ROWS)
    np.testing.assert_allclose(data.train.arrays()[0], X, rtol=1e-6)


@pytest.mark.parametrize("spelling", ["cells", "columns"])
def test_a_table_trains_reopens_and_is_evaluated(spelling):
    source, options = SPELLINGS[spelling]()
    run = wb.Run("mlp", wb.datasets.load(source, task="multilabel", **options), lr=0.01).fit()
    assert run.history[-1]["val_f1"] > 0.9 > run.baseline > 0.6
    assert wb.Run.open(run.dir).fit(11).state == "finished"
    answers = run.predict(source) > 0.5
    scores = run.evaluate(source)
    assert scores["accuracy"] == pytest.approx((answers == ROWS).mean())
    assert scores["f1"] == pytest.approx(2 * (answers & ROWS).sum() / (answers.sum() + ROWS.sum()))
    table = run.predict_table(FRAME.iloc[:1] * 0 + [3, -3, 3, 0, 0, 0])
    assert list(table.columns[1:]) == ["label", "P(big)", "P(red)", "P(ripe)"]
    assert table["label"][0] == "big; ripe"


def test_more_data_is_matched_by_the_names_of_its_tags():
    run = wb.Run("mlp", tagged((X, LISTS))[0], lr=0.01, threshold=0.7).fit()
    lacks_big = ~ROWS[:, 0]
    some = X[lacks_big], [own for own in LISTS if "big" not in own]
    right = (run.predict(some[0]) > 0.7) == ROWS[lacks_big]
    assert run.evaluate(some)["accuracy"] == pytest.approx(right.mean())
    with pytest.raises(ValueError, match="The tag 'rotten' is not one of"):
        run.evaluate((X[:2], [["red"], ["rotten"]]))
    mistakes = run.inspect().mistakes()
    assert list(mistakes.per_class()["samples"]) == list(ROWS.sum(0))
    assert all("red" in label for label in mistakes.worst(label="red")["label"])


def test_masks_give_the_classes_that_occur():
    data = tagged(wb.datasets.load(squares(), task="segmentation", val=0))[0]
    assert (data.tags, data.train.labels[:2].tolist()) == (["1", "2"], [[1, 0], [0, 1]])


def test_photos_take_their_tags_from_a_table():
    Path("photos").mkdir()
    for number in range(6):
        photo((number * 40, 0, 0)).save(f"photos/{number}.png")
    cells = ["a|b", "a", "b"] * 2
    rows = "".join(f"{number}.png,{cell}\n" for number, cell in enumerate(cells))
    Path("photos/labels.csv").write_text(f"file,label\n{rows}", encoding="utf-8")
    assert tagged("photos")[0].train.labels.tolist() == [[1, 1], [1, 0], [0, 1]] * 2


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (ROWS * 2, "must be 0 or 1, but row 0 has 2"),
        (np.arange(400), r"or a list of tags, but the labels have shape \(400,\)"),
        (ROWS[:9], "400 samples but 9 labels"),
        (ROWS * 0, "No training sample has any tag"),
    ],
)
def test_bad_labels(labels, message):
    with pytest.raises(ValueError, match=message):
        tagged((X, labels))


def test_blank_cells_do_not_hide_the_separator():
    Path("fruit.csv").write_text("size;tags\n" + "1,5;red|ripe\n2,5;\n" * 6, encoding="utf-8")
    x, y = tagged("fruit.csv")[0].train.arrays()
    assert (x[:2].tolist(), y[:2].tolist()) == ([[1.5], [2.5]], [[1, 1], [0, 0]])


def test_doubts_and_misfits():
    assert "'Red' and 'red' count as different" in tagged((X, ["red; big", "Red"] * 200))[1]
    assert "just one tag" in tagged((X, ["red ripe", "big"] * 200))[1]
    with pytest.raises(ValueError, match="row 2 has 'maybe' in column 'red'"):
        tagged(saved(FRAME.assign(big=1, red="maybe")), label=["big", "red"])
    with pytest.raises(ValueError, match="mse is for regression, but arrays has tags"):
        wb.Run("mlp", tagged((X, ROWS))[0], loss="mse")
    with pytest.raises(ValueError, match='task="multilabel"'):
        wb.datasets.load((X, ROWS))
