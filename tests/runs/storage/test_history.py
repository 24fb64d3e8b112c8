"""The history and the changes are stored once, and outlive damage and the first format."""

import json
import math
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from support.kills import after_each_kill
from support.runs import assert_identical, contents, scores

X = np.random.default_rng(0).normal(size=(64, 4)).astype(np.float32)
DATA = X, (X[:, 0] > 0).astype(int)
RELEASED = Path(__file__).parents[2] / "released/0.1.0/run"


def tiny(**settings):
    return wb.Run({"name": "mlp", "hidden": [2]}, DATA, threads=1, **settings)


def more_epochs(count):
    return tiny(epochs=count, patience=count).fit(progress=False)


def more_changes(count):
    run = tiny()
    for number in range(count):
        run.set(lr=0.01 + number / 1000)
    return run


def more_changes_and_steps(count):
    run = tiny(epochs=count)
    for number in range(count):
        run.set(lr=0.01 + number / 1000)
        run.step()
    return run


def cost_of(work, count):
    """Bytes on disk, and calls of functions, which unlike seconds are the same on any machine."""
    calls = 0

    def note(*_):
        nonlocal calls
        calls += 1

    sys.setprofile(note)
    try:
        run = work(count)
    finally:
        sys.setprofile(None)
    return np.array([sum(map(len, contents(run.dir).values())), calls])


@pytest.mark.long
@pytest.mark.parametrize("work", [more_epochs, more_changes, more_changes_and_steps])
def test_ten_times_the_work_costs_ten_times_as_much(work):
    work(2)
    assert (cost_of(work, 200) <= 10.5 * cost_of(work, 20)).all()


def steered(**settings):
    run = tiny(epochs=5, **settings).fit(steps=1, progress=False)
    run.set(lr=0.05, schedule="cosine")
    run.fit(steps=3, progress=False).set(lr=0.02)
    return run.fit(progress=False)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_bytes(path.read_bytes()[:300]),
        lambda path: path.write_bytes(path.read_bytes().replace(b"0.", b"1.")),
    ],
    ids=["lost", "torn", "other numbers"],
)
def test_the_checkpoints_mend_a_damaged_history(damage):
    run = steered()
    code = run.to_code()
    damage(run.dir / "history.jsonl")
    reopened = wb.Run.open(run.dir, data=DATA)
    assert (reopened.history, reopened.to_code()) == (run.history, code)
    reopened.fit(6, progress=False)
    for checkpoint in reopened.checkpoints[:-1]:
        checkpoint.path.unlink()
    assert wb.Run.open(run.dir).history == reopened.history


def test_what_is_lost_for_good_is_told_and_training_goes_on_alike():
    run = steered(checkpoint_bytes=0)
    whole = run.fork(epochs=7).fit(progress=False)
    (run.dir / "history.jsonl").unlink()
    with pytest.warns(UserWarning, match="history.jsonl is damaged, and lacks"):
        reopened = wb.Run.open(run.dir, data=DATA)
    assert [row["epoch"] for row in reopened.history] == [1, 2, 3, 4, 5]
    assert math.isnan(reopened.history[1]["val_loss"])
    with pytest.raises(wb.RunError, match="changes is missing"):
        reopened.to_code()
    assert scores(reopened.fit(7, progress=False))[4:] == scores(whole)[4:]


def test_each_checkpoint_has_the_history_of_its_own_moment():
    model = {"name": "custom", "layers": ["dense 4", "batchnorm"]}
    run = wb.Run(model, DATA, epochs=2).fit(progress=False)
    before = run.history
    run.recalibrate_batchnorm()
    after = run.history
    assert before != after
    assert run.fit(3, progress=False).fork(at=2).history == before
    assert wb.Run.open(run.dir).history[:2] == after


def test_a_folder_of_version_1_is_read_without_a_write():
    shutil.copytree(RELEASED, "run")
    before = contents("run")
    run = wb.Run.open("run")
    assert (len(run.history), run.config["lr"]) == (1, 0.05)
    assert "run.recalibrate_batchnorm(" in run.to_code()
    assert run.fork(dir="fork").history == run.history
    assert {path: held for path, held in contents("run").items() if held} == before


@pytest.mark.long
@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_folder_of_version_1_goes_on_wherever_it_is_killed():
    for name in ("out", "undisturbed"):
        shutil.copytree(RELEASED, f"{name}/run")
    old = contents("out/run/checkpoints")
    whole = wb.Run.open("undisturbed/run").fit(progress=False)

    def go_on(run):
        run.fit(steps=12, progress=False)

    for _ in after_each_kill(go_on, "out", lambda: wb.Run.open("out/run")):
        run = wb.Run.open("out/run").fit(progress=False)
        assert_identical(run, whole)
        assert old.items() <= contents("out/run/checkpoints").items()
        for checkpoint in run.checkpoints[:-1]:
            checkpoint.path.unlink()
        assert wb.Run.open("out/run").to_code() == whole.to_code()
    lines = Path("undisturbed/run/history.jsonl").read_bytes().splitlines()
    assert [json.loads(line)["list"] for line in lines].count("history") == 3
