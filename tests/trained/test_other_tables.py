"""Starting from a table model: a choice about the data is obeyed or refused."""

import pytest

import workbench as wb
from support.models import assert_close
from support.notes import told
from support.runs import assert_identical
from support.tables import customers

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def model():
    return wb.model.load(wb.Run("mlp", customers(), epochs=1).fit().dir)


def test_a_model_names_its_columns_and_its_label(model, data):
    assert (model.columns, model.label) == (
        ["joined", "spend", "visits", "city", "member"],
        "churn",
    )
    other = wb.model.load(wb.Run("mlp", data).pack("net", "safetensors"))
    assert (other.columns, other.label) == (None, None)


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({"drop": ["City"]}, "needs columns that are left out: 'city'"),
        ({"drop": [2]}, "left out: 'spend'"),
        ({"group_by": "city"}, "left out: 'city'"),
        ({"label": "member"}, "'member' as an input, so it cannot be the label"),
        ({"types": {"visits": "category"}}, "'visits' as a number, not a category"),
        ({"types": {"remark": "category"}}, "does not take the column 'remark'"),
    ],
)
def test_what_the_weights_rule_out_is_refused(model, choice, message):
    data = wb.datasets.load(customers(seed=1), **choice)
    for given in (data, wb.datasets.load(data, val=0.5)):
        with pytest.raises(ValueError, match=message):
            wb.Run(model, given)
    with pytest.raises(ValueError, match=message):
        wb.summary("mlp", data, params=model)


def test_missing_columns_are_named(model):
    with pytest.raises(ValueError, match="lacks: 'city'"):
        wb.Run(model, customers().drop(columns="city"))
    with pytest.raises(wb.datasets.TableError, match="predicts 'churn'"):
        wb.Run(model, customers().drop(columns="churn"))


def test_another_label_is_obeyed_with_a_new_head(model):
    frame = customers(seed=1)
    frame["later"] = frame.churn.to_numpy()[::-1]
    frame.to_csv("later.csv", index=False)
    run, warned = told(wb.Run, model, wb.datasets.load("later.csv", label="later"), epochs=2)
    assert "The label is 'later', where the model's was 'churn'" in warned
    assert "Left out the column 'churn'" in warned
    assert (run.data.columns["later"], run.data.columns["churn"]) == ("label", "left out")
    assert run.transfer.new
    tuned = wb.model.load(run.fit().dir)
    assert (tuned.label, tuned.columns) == ("later", model.columns)
    assert run.evaluate("later.csv") == run.evaluate(frame.drop(columns="churn"))
    assert_identical(wb.Run.open(run.dir).fork(1).fit(), run)


def test_labels_beside_the_table_and_a_guess_that_gives_way(model):
    frame = customers(seed=1).assign(visits=None)
    run, warned = told(wb.Run, model, (frame.drop(columns="churn"), frame.churn))
    assert "'visits' counts as a number" in warned
    assert "Left out the column 'visits'" not in warned
    assert wb.model.load(run.dir).label == "churn"
    assert_close(run.predict(frame), model.predict(frame))
