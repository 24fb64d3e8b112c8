"""Runs whose products are in bfloat16."""

import warnings

import pytest

import workbench as wb
from support.runs import assert_identical, assert_same_params

HAS_IT = "workbench.backend.cpu.native.target.HAS_BFLOAT16"

pytestmark = pytest.mark.filterwarnings("ignore:This processor cannot multiply bfloat16")


def new_run(data, **settings):
    return wb.Run("lenet", data, **{"precision": "bfloat16", "epochs": 2} | settings)


def test_it_learns_nearly_as_float32_does(data):
    coarse, fine = (
        new_run(data, precision=precision).fit().history[-1]["val_loss"]
        for precision in ("bfloat16", "float32")
    )
    assert coarse != fine
    assert coarse == pytest.approx(fine, rel=0.05)


def test_it_resumes_exactly(data):
    whole, halted = new_run(data).fit(), new_run(data, epochs=1).fit()
    resumed = wb.Run.open(halted.dir, data=data)
    assert resumed.config["precision"] == "bfloat16"
    resumed.set(epochs=2)
    assert_identical(resumed.fit(), whole)


def test_it_can_be_set_midway_and_replays_as_code(data):
    run, unchanged = (new_run(data, precision="float32") for _ in range(2))
    run.step()
    run.set(precision="bfloat16")
    assert run.fit().history[-1]["val_loss"] != unchanged.fit().history[-1]["val_loss"]
    for original in (run, new_run(data).fit()):
        exec(original.to_code(), replay := {"data": data})
        assert_same_params(replay["run"].params, original.params)


def test_another_precision_is_refused(data):
    with pytest.raises(ValueError, match="precision"):
        new_run(data, precision="float16")
    with pytest.raises(ValueError, match="precision"):
        new_run(data).set(precision="tf32")


def test_only_a_processor_without_the_instruction_warns(data, monkeypatch):
    monkeypatch.setattr(HAS_IT, False)
    with pytest.warns(UserWarning, match="gains no speed"):
        new_run(data)
    run = new_run(data, precision="float32")
    with pytest.warns(UserWarning, match="gains no speed"):
        run.set(precision="bfloat16")
    monkeypatch.setattr(HAS_IT, True)
    with warnings.catch_warnings(action="error"):
        new_run(data)


def test_a_block_that_cannot_be_traced_warns_that_it_stays_in_float32():
    class Eager(wb.gluon.Block):
        def __init__(self):
            super().__init__()
            self.dense = wb.gluon.nn.Dense(2)

        def forward(self, x):
            return self.dense(x)

    with pytest.warns(UserWarning, match="in float32 whatever the precision"):
        wb.Run(Eager(), "moons", precision="bfloat16")
