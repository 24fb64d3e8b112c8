import numpy as np
import pytest

import workbench as wb
from support.runs import assert_identical
from support.tasks import CASES, customers, numbers

FRAME = customers().assign(row=np.arange(400) + 0.5, shop=np.arange(400) // 10)
SOURCES = [
    ((FRAME[["row"]].to_numpy(), np.arange(400) % 2), {}),
    *(
        (
            FRAME[["row", "shop", "churn"]].assign(time=FRAME.row // 2)[
                ["row", "shop", "time", "churn"]
            ],
            how | {"types": {"row": "number"}},
        )
        for how in ({}, {"group_by": "shop"}, {"order_by": "time"})
    ),
]


def rows(split):
    return set(split.arrays()[0][:, 0].tolist())


@pytest.mark.parametrize(("source", "how"), SOURCES)
def test_it_is_set_aside_first_whatever_validates(source, how):
    data = wb.datasets.load(source, test=0.25, **how)
    assert sorted([*rows(data.train), *rows(data.val), *rows(data.test)]) == list(FRAME.row)
    assert (len(data.test), len(data.val)) == (100, 60)
    for val in (0, 0.5):
        assert rows(wb.datasets.load(source, test=0.25, val=val, **how).test) == rows(data.test)
    if "group_by" in how:
        assert not {n // 10 for n in rows(data.test)} & {
            n // 10 for n in rows(data.train) | rows(data.val)
        }
    if "order_by" in how:
        assert (
            max(rows(data.train))
            < min(rows(data.val))
            <= max(rows(data.val))
            < min(rows(data.test))
        )


def test_nothing_is_learnt_of_it():
    other = FRAME.copy()
    other.loc[300:, ["calls", "plan"]] = 1e6, "secret"
    with wb.cautions():
        runs = [
            wb.Run("auto", own, label="churn", order_by="row", test=0.25, epochs=2)
            for own in (FRAME, other)
        ]
    assert_identical(*(run.fit() for run in runs))


def test_it_may_be_a_file_and_comes_back_with_its_run():
    customers().to_csv("a.csv", index=False)
    customers(50, seed=1).to_csv("b.csv", index=False)
    run = wb.Run("mlp", "a.csv", test="b.csv", epochs=1).fit()
    data = wb.Run.open(run.dir).data
    assert "320 training, 80 validation, 50 test" in repr(data)
    assert run.evaluate(data.test) == run.evaluate(wb.datasets.load("b.csv", val=0))


@pytest.mark.parametrize("task", CASES)
def test_every_task_has_one(task):
    case = CASES[task]
    run = wb.Run(case.model, case.source, task=task, test=0.2, **case.options or {})
    assert run.evaluate(run.data.test)["loss"] == pytest.approx(
        run.inspect().mistakes("test").losses.mean(), rel=1e-4
    )


def test_it_must_leave_something():
    with pytest.raises(ValueError, match="test must be at least 0 and below 1"):
        wb.datasets.load((numbers(), np.arange(120) % 2), test=1)
