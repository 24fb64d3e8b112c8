"""Encodings, codes, months, large offsets and pandas's own types."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from support.notes import load, samples, told
from workbench.formats.text import read_names


def write(columns, name="t.csv", encoding="utf-8"):
    pd.DataFrame(columns).to_csv(name, index=False, encoding=encoding)
    return name


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1251", ["доставлен", "зелёный чай", "отменён"]),
        ("cp1250", ["Gdańsk", "Poznań", "Łódź"]),
        ("gbk", ["上海", "北京", "没有苹果"]),
        ("ascii", ["+AGE-", "~{ab~}", "~~"]),
    ],
)
def test_the_encoding_is_found_and_shown(encoding, names):
    data, _ = load(write({"x": [0.5, 1, 2] * 20, "y": names * 20}, encoding=encoding))
    assert data.classes == names
    assert data.notes[0].startswith("The encoding is ")


def test_an_unsure_encoding_is_a_warning_wherever_the_odd_letter_stands():
    columns = {"x": 0.5, "y": ["Bern", "Basel"] * 30_000 + ["Zürich"] * 2}
    assert "Check the encoding" in load(write(columns, encoding="cp1252"))[1]
    for name, how in (("t.csv", {"encoding": "cp1252"}), (write(columns, "u.csv"), {})):
        data, said = load(name, **how)
        assert (data.classes[-1], said) == ("Zürich", "")


def test_an_unsure_encoding_is_named_where_it_may_have_caused_an_error():
    write({"£": [1, 2], "y": ["a", "b"]}, encoding="cp1252")
    with pytest.raises(wb.datasets.TableError, match=r"no column 'x'.*Check the encoding"):
        load("t.csv", label="x")


def test_a_small_file_to_predict_for_may_have_the_training_tables_encoding():
    table = {"cost": ["£1", "£2"] * 10, "y": ["a", "b"] * 10}
    run = wb.Run("mlp", load(write(table, encoding="cp1252"), encoding="cp1252")[0])
    for encoding in "cp1252", "utf-8", "utf-16":
        answer, said = told(run.predict, write({"cost": ["£2"], "z": 0}, "one.csv", encoding))
        assert (answer.tolist(), said) == (run.predict({"cost": [2]}).tolist(), "")


def test_codes_keep_their_zeros():
    codes = ["007", "07", "7", "12"] * 10
    data, said = load(
        write({"zip": ["02134", "10001"] * 20, "hour": ["08", "17"] * 20, "y": codes})
    )
    assert [label for _, label in samples(data)] == codes
    assert data.columns == {"zip": "category", "hour": "number", "y": "label"}
    assert "'02134' is taken for a category" in said
    assert "'007' and '07' count as different" in said
    assert load("t.csv", types={"zip": "number"})[0].columns["zip"] == "number"


def test_many_codes_are_classes_and_match_after_a_spreadsheet_has_dropped_their_zeros():
    codes = [f"{7 * i:04}" for i in range(30)] * 3
    data, _ = load(write({"zip": ["02134", "10001", "00501"] * 30, "y": codes}))
    assert data.classes == codes[:30]
    run = wb.Run("mlp", data)
    assert set(run.predict_table("t.csv").label) <= set(codes)
    assert told(run.evaluate, pd.read_csv("t.csv")) == (run.evaluate("t.csv"), "")


@pytest.mark.parametrize(
    "spelling", ["%Y-%m", "%Y/%m", "%m/%Y", "%b %Y", "%B %Y", "%b-%y", "%YM%m", "%Y-%b"]
)
def test_months_are_dates(spelling):
    months = pd.date_range("2019-01", periods=30, freq="MS")
    expected = samples(load(write({"month": months, "y": list("ab") * 15}))[0])
    assert (
        samples(load(write({"month": months.strftime(spelling), "y": list("ab") * 15}))[0])
        == expected
    )


@pytest.mark.parametrize("step", ["M", "Q", "D"])
def test_periods_are_dates(step):
    frame = pd.DataFrame(
        {"when": pd.period_range("2019-01-01", periods=30, freq=step), "y": list("ab") * 15}
    )
    expected = samples(load(frame.assign(when=frame.when.dt.start_time))[0])
    frame.to_parquet("t.parquet")
    assert [samples(load(source)[0]) for source in (frame, write(frame), "t.parquet")] == [
        expected
    ] * 3


def test_a_spreadsheets_serial_days_are_questioned():
    for first, is_told in (45_000, True), (35_000, False):
        said = load(write({"day": first + 30 * np.arange(40), "y": list("ab") * 20}))[1]
        assert ("may be a spreadsheet's date" in said) == is_told


def test_seasons_are_no_months():
    seasons = ["2009-10", "2010-11", "2011-12", "2012-13"] * 6
    assert load(write({"season": seasons, "y": list("ab") * 12}))[0].columns["season"] == "category"


def test_intervals_are_categories_and_classes():
    bands = pd.cut(np.arange(1, 61), [0, 18, 40, 65])
    frame = pd.DataFrame({"band": bands, "y": bands[::-1]})
    expected = samples(load(frame.astype(str))[0])
    assert samples(load(frame)[0]) == samples(load((frame[["band"]], frame.y))[0]) == expected


@pytest.mark.parametrize("kind", ["number", "date"])
def test_a_large_offset_hides_no_difference(kind):
    seconds = np.random.default_rng(0).uniform(0, 60, 400).round(2)
    moments = 1_700_000_000 + seconds
    frame = pd.DataFrame({"at": pd.to_datetime(moments, unit="s") if kind == "date" else moments})
    run = wb.Run("logistic", frame.assign(y=seconds > 30), lr=0.1).fit(progress=False)
    run.export("net", "safetensors")
    for model in wb.Run.open(run.dir), wb.model.load("net.safetensors"):
        assert np.mean(model.predict_table(frame).label == (seconds > 30)) > 0.95
    if kind == "number":
        np.testing.assert_array_equal(run.predict(frame.to_numpy()), run.predict(frame))
    assert run.evaluate(run.data.val.arrays()) == run.evaluate(run.data.val)


def test_durations_count_alike_in_any_unit():
    frame = pd.DataFrame({"wait": np.arange(20).astype("timedelta64[s]") % np.timedelta64(7, "s")})
    run = wb.Run("mlp", frame.assign(y=list("ab") * 10))
    np.testing.assert_array_equal(run.predict(frame.astype("timedelta64[ns]")), run.predict(frame))


def test_a_number_names_a_column_only_where_it_is_no_position():
    frame = pd.DataFrame([[0.5, 1.5, 2.5], [3.5, 4.5, 5.5]], columns=[2, 1, 2023])
    for label, values, is_told in (
        (2023, [2.5, 5.5], False),
        (1, [1.5, 4.5], False),
        (2, [2.5, 5.5], True),
    ):
        data, said = load(frame, label=label)
        assert (data.train.labels.tolist(), "a number is a position" in said) == (values, is_told)


def test_class_names_in_an_unsure_encoding_are_a_warning():
    Path("classes.txt").write_bytes("café\nthé\n".encode("cp1252"))
    assert "classes.txt: Check the encoding" in told(read_names, Path("classes.txt"))[1]
