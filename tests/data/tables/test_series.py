"""Forecasts from windows of a series."""

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from support.notes import told
from support.tasks import waves


def sales(count=60):
    """Each value tells its own row."""
    return pd.DataFrame(
        {"day": pd.date_range("2024-01-01", periods=count), "units": np.arange(count) + 0.5}
    )


def load(source, **options):
    return wb.datasets.load(source, **{"task": "forecast", "context": 4} | options)


def test_a_window_holds_the_past_and_its_targets_what_follows():
    data = load(sales(), horizon=2, test=0.2)
    for split in (data.train, data.val, data.test):
        x, y = split.arrays()
        np.testing.assert_array_equal(np.c_[x[:, :, 0], y], x[:, :1, 0] + np.arange(6))
    assert data.train.labels.min() == 4.5
    assert data.train.labels.max() < data.val.labels.min()
    assert data.val.labels.max() < data.test.labels.min()
    assert data.test.labels.max() == 59.5


def test_every_spelling_gives_the_same_windows():
    frame = sales()
    frame.to_csv("a.csv", index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
    wanted = load(frame).train.arrays()
    for source in (frame[::-1], frame.sample(frac=1), frame.set_index("day").units, "a.csv"):
        for found, own in zip(load(source).train.arrays(), wanted, strict=True):
            np.testing.assert_array_equal(found, own)
    for source in (frame.units.to_numpy(), list(frame.units), frame[["units"]]):
        np.testing.assert_array_equal(load(source).train.arrays()[0], wanted[0][..., :1])


def test_several_series_never_share_a_window():
    frame = pd.concat(
        [sales().assign(shop=1), sales().assign(shop=2, units=lambda f: f.units + 1000)]
    )
    frame = frame.sort_values("day")
    data = load(frame, label="units", group_by="shop")
    for x, y in (data.train.arrays(), data.val.arrays()):
        np.testing.assert_array_equal(y - x[:, 0, 0], 4)
        assert np.mean(y > 1000) == 0.5
    with pytest.raises(
        ValueError, match=r"an earlier row has too. If there are several series, give group_by"
    ):
        load(frame, label="units")


def test_gaps_are_told_and_never_become_targets():
    frame = sales().drop(index=30)
    frame.loc[10, "units"] = np.nan
    data, warned = told(load, frame, val=0)
    x, y = data.train.arrays()
    assert "They get the value before them" in warned
    assert "1 steps are longer than the usual one" in warned
    assert np.isfinite(y).all()
    assert [8.5, 9.5, 9.5, 11.5] in x[:, :, 0].tolist()


def test_it_beats_the_last_value_beyond_all_that_it_has_seen():
    series = waves(400)
    run = wb.Run("auto", series, task="forecast", test=0.15).fit(progress=False)
    scores = run.inspect().scores("test").mae
    assert scores["network"] < 0.5 * scores["last value"]
    assert scores["last value"] == pytest.approx(
        abs(np.diff(series)[-len(run.data.test) :]).mean(), rel=1e-4
    )
    assert run.predict(series[:-1])[-1] == pytest.approx(series[-1], abs=0.7)


@pytest.mark.parametrize("loss", [None, lambda output, label: (output.reshape(-1) - label).abs()])
def test_untrained_it_repeats_the_last_value(loss):
    run = wb.Run("forecaster", waves() + 50, loss=loss)
    np.testing.assert_allclose(run.predict(waves() + 50).ravel()[-9:], waves()[-9:] + 50, rtol=1e-5)


def test_each_row_gets_the_forecast_that_was_made_at_it():
    run = wb.Run("forecaster", load(sales(), horizon=2))
    answers = run.predict_table(sales()[::-1], with_inputs=True)
    assert list(answers.columns) == ["day", "units", "units +1", "units +2", "problem"]
    np.testing.assert_allclose(answers["units +2"][:-3], answers.units[:-3], rtol=1e-5)
    assert answers["units +1"][-3:].isna().all()
    with pytest.raises(ValueError, match="needs the last 4 rows"):
        run.predict(sales(3))


def test_a_reopened_run_and_a_new_one_from_it_read_alike():
    sales().to_csv("a.csv", index=False)
    run = wb.Run("forecaster", "a.csv", context=5, horizon=2, epochs=1).fit()
    assert (
        wb.Run.open(run.dir).fit(2).data.shape
        == wb.Run(run.dir, sales(90)).data.shape
        == run.data.shape
    )
    assert wb.model.load(run.dir).evaluate(sales(20))["samples"] == 20 - 5 - 1


@pytest.mark.parametrize(
    ("source", "options", "problem"),
    [
        (sales(4), {}, "4 rows is too short for a context of 4"),
        (sales(6), {}, "too few windows"),
        (sales().assign(paid=sales().day), {}, "dates in 'day', 'paid', so give order_by"),
        (sales()[["day"]], {}, "no numbers to forecast"),
        (sales().assign(kind="a"), {"label": "kind"}, "not a number"),
        (sales(), {"task": None, "context": None, "horizon": 2}, 'give task="forecast"'),
        ((np.zeros((9, 2)), np.zeros(9)), {}, "from one table"),
    ],
)
def test_refusals(source, options, problem):
    with pytest.raises(ValueError, match=problem):
        load(source, **options)


def test_years_put_the_rows_in_order():
    frame = pd.DataFrame({"year": np.arange(1901, 2021), "yield": waves(120)})
    forwards, backwards = (wb.datasets.load(own, task="forecast") for own in (frame, frame[::-1]))
    np.testing.assert_array_equal(backwards.val.labels, forwards.val.labels)
    assert backwards.val.labels.ravel()[-1] == np.float32(frame["yield"].iloc[-1])
