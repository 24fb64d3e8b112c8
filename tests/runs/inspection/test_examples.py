import numpy as np
import pandas
import pytest

import workbench as wb
from support.tasks import CASES, numbers


@pytest.mark.parametrize("task", CASES)
def test_examples_agree_with_mistakes(task):
    run = wb.Run(CASES[task].model, CASES[task].load(task), epochs=1).fit()
    copy, (x, _) = run.inspect(), run.data.val.arrays()
    found, some = copy.mistakes(), copy.examples(x, 3)
    assert run.pictures == run.data.pictures == found.pictures
    assert some.names == [0, 1, 2]
    np.testing.assert_array_equal(some.inputs, x[:3])
    np.testing.assert_allclose(some.predictions, found.predictions[:3], rtol=1e-4, atol=1e-4)
    assert some.answers.shape == found.answers[:3].shape
    main = f"val_{run.main_metric}"
    assert wb.Comparison().table()[main].tolist() == [run.history[-1][main]]


@pytest.mark.filterwarnings("ignore:Missing cells")
def test_a_tables_features_have_names():
    days = pandas.date_range("2024-01-01", periods=120)
    table = pandas.DataFrame({"size": numbers()[:, 0], "town": ["Ely", "Rye"] * 60, "day": days})
    table.loc[:29, "size"] = np.nan
    run = wb.Run("autoencoder", table)
    names = [name for column in run.columns for name in column.features]
    row = dict(zip(names, run.inspect().examples(table[1:2]).inputs[0], strict=True))
    assert (row["size: missing"], row["town: Ely"], row["town: Rye"]) == (1, 0, 1)
    assert row["day: sine of week"] == pytest.approx(np.sin(2 * np.pi * row["day"] / 7), abs=1e-4)
