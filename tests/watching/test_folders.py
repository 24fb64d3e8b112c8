"""A watched loop beside ordinary runs, and whatever may go wrong with it."""

import errno
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from support.kills import after_each_kill, assert_old_then_new
from support.loops import Gluon, X, Y
from support.runs import python
from workbench.cli import main


@pytest.fixture
def finished():
    loop = Gluon()
    with loop.watched(dir="runs/mine") as watch:
        loop.train(watch, 2)
        watch.step(samples=np.eye(3))
    return watch


def test_it_is_listed_and_compared_with_runs(finished, data, capsys):
    wb.Run("mlp", data, epochs=1).fit(progress=False)
    finished.set(lr=0.5)
    listed = [(i.name, i.model, i.state, i.is_watched, i.config["lr"]) for i in wb.list_runs()]
    assert listed == [
        ("mine", "HybridSequential", "finished", True, 0.5),
        ("run-001", "mlp", "finished", False, 0.001),
    ]
    comparison = wb.Comparison()
    assert comparison.table().loc["mine", "val_loss"] == finished.history[-1]["val_loss"]
    assert list(comparison.history_table()["run"]) == ["mine", "mine", "run-001"]
    assert comparison.curves("mine").get("train_loss").x.tolist() == [n / 4 for n in range(1, 9)]
    assert main(["runs"]) == 0
    assert capsys.readouterr().out == f"{comparison}\n"


def test_it_is_reopened_to_be_read_renamed_and_deleted(finished):
    opened = wb.Watch.open("runs/mine")
    for name in ("state", "history", "checkpoints", "events", "pictures", "progress"):
        assert getattr(opened, name) == getattr(finished, name), name
    for command in (opened.load, opened.step, opened.pause):
        with pytest.raises(wb.RunError, match=r"opened to be read.*wb.watch\(net"):
            command()
    opened.rename("ours")
    assert finished.name == "ours"
    opened.delete()
    assert not list(Path("runs").iterdir())
    with pytest.raises(wb.RunError, match="no longer exists"):
        finished.step()


def test_each_kind_of_folder_says_what_it_is(finished, data):
    for opening in (wb.Run.open, wb.model.load):
        with pytest.raises(wb.RunError, match=r"a loop that wb.watch watched.*wb.Watch.open"):
            opening("runs/mine")
    run = wb.Run("mlp", data)
    for opening in (wb.Watch.open, lambda dir: wb.watch(dir=dir)):
        with pytest.raises(FileExistsError, match="holds a Run"):
            opening(run.dir)


def test_a_newer_format_is_refused(finished):
    path = finished.dir / "run.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"version": 99}))
    with pytest.raises(wb.RunError, match="upgrade"):
        wb.Watch.open(finished.dir)


def test_a_row_that_the_log_has_lost_is_found_again(finished):
    log = finished.dir / "events.jsonl"
    log.write_bytes(log.read_bytes().replace(b'"kind": "epoch"', b"?"))
    assert wb.Watch.open(finished.dir).history == finished.history


def test_running_the_cell_again_keeps_the_earlier_loop_beside_the_new():
    first, second = Gluon(), Gluon()
    earlier = first.train(first.watched(dir="runs/mine"), 2)
    earlier.step(loss=first.update(X, Y))  # and then it is interrupted
    watch = second.watched(dir="runs/mine")
    with pytest.warns(UserWarning, match="now in mine-001 beside it"):
        second.train(watch, 1)
    assert (len(watch.history), watch.curves.get("val_loss").x.tolist()) == (1, [1])
    assert [(i.name, i.state) for i in wb.list_runs()] == [
        ("mine-001", "stopped"),
        ("mine", "running"),
    ]
    (third := Gluon()).watched(dir="runs/mine-001").load()
    assert third.values() == first.values()


def test_a_watch_that_logged_nothing_is_not_kept():
    wb.watch(wb.nd.zeros(1), dir="runs/mine")
    (watch := wb.watch(weight := wb.nd.ones(1), dir="runs/mine")).step()
    watch.load(at=0)
    assert (weight.asscalar(), len(wb.list_runs())) == (1, 1)


@pytest.mark.parametrize(
    ("error", "state", "message"),
    [
        (ZeroDivisionError("oh"), "failed", "The loop failed: ZeroDivisionError('oh')"),
        (KeyboardInterrupt(), "stopped", "The loop was interrupted."),
    ],
)
def test_an_error_in_the_block_is_recorded_and_raised(error, state, message):
    def train():
        with watch:
            watch.step(loss=loop.update(X, Y))
            raise error

    watch = (loop := Gluon()).watched()
    with pytest.raises(type(error)):
        train()
    opened = wb.Watch.open(watch.dir)
    assert (opened.state, opened.message, opened.checkpoints[-1].step) == (state, message, 1)


def test_an_error_before_the_first_step_is_recorded():
    with pytest.raises(ZeroDivisionError), Gluon().watched() as watch:
        watch.step(loss=1 / 0)
    assert [info.state for info in wb.list_runs(watch.dir.parent)] == ["failed"]
    assert "ZeroDivisionError" in wb.Watch.open(watch.dir).message


def test_a_program_that_ends_unfinished_is_saved():
    python("import workbench as wb; w = wb.watch(wb.nd.ones(1), dir='mine'); w.step(loss=3)")
    opened = wb.Watch.open("mine")
    assert (opened.state, opened.checkpoints[-1].metrics) == ("stopped", {"train_loss": 3})


def test_nan_is_told_once_and_pushes_no_good_checkpoint_out():
    loop = Gluon()
    watch = loop.train(loop.watched(checkpoint_bytes=0), 2)
    values = loop.values()
    with np.errstate(invalid="ignore"), wb.cautions() as told:
        loop.update(X * np.nan, Y)
        loop.train(watch, 2)
    assert len(told) == 2
    assert "train_loss has become NaN" in told[0]
    assert "NaN or infinite at step 12, so it is not saved" in watch.message
    assert len(wb.Watch.open(watch.dir).history) == 4
    with pytest.raises(wb.RunError, match="NaN"):
        watch.save()
    assert watch.load().epoch == 2
    assert (loop.values(), watch.message) == (values, "")


def test_a_full_disk_does_not_end_the_loop(monkeypatch):
    def refuse(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    loop = Gluon()
    watch = loop.train(loop.watched(), 1)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", refuse)
        with pytest.warns(UserWarning, match="No space left"):
            loop.train(watch, 1)
        with pytest.raises(wb.RunError, match="No space left"):
            watch.save()
    watch.finish()
    assert wb.Watch.open(watch.dir).history == watch.history
    assert [c.step for c in watch.checkpoints] == [4, 8]


def test_nor_does_a_folder_that_is_gone():
    loop = Gluon()
    watch = loop.train(loop.watched(), 1)
    shutil.rmtree(watch.dir)
    with pytest.warns(UserWarning, match="is gone"):
        loop.train(watch, 1).finish()
    assert (len(watch.history), watch.dir.exists()) == (2, False)


@pytest.mark.long
def test_another_process_may_read_and_load_but_not_write():
    (watch := wb.watch(wb.nd.ones(1), dir="mine")).epoch(val_loss=1)
    code = """
import workbench as wb
print(wb.Watch.open("mine").state)
wb.watch(weight := wb.nd.zeros(1), dir="mine").load()
print(weight.asscalar())
try:
    wb.watch(dir="mine").step()
except wb.RunError as error:
    print(error)
"""
    state, value, error = python(code).splitlines()
    assert (state, value, "is locked" in error) == ("running", "1.0", True)
    watch.finish()


@pytest.mark.long
def test_a_kill_leaves_an_epoch_whole_or_not_at_all():
    weight = wb.nd.ones(1)
    with wb.watch(weight, dir="runs/mine") as watch:
        watch.epoch(val_loss=1)

    def prepare():
        (watch := wb.watch(weight, dir="runs/mine", checkpoint_bytes=0)).load()
        weight[:] = 2
        watch.step(loss=2)
        return watch

    states = []
    for _ in after_each_kill(lambda w: w.epoch(val_loss=0.5, p=np.eye(2)), Path("runs"), prepare):
        assert wb.Watch.open("runs/mine").state == "interrupted"
        (watch := wb.watch(weight, dir="runs/mine")).load()
        states.append((len(watch.history), weight.asscalar()))
        watch.epoch(val_loss=3)
        watch.finish()
        assert wb.Watch.open("runs/mine").history == watch.history
    assert_old_then_new(states, (1, 1), (2, 2))


@pytest.mark.long
@pytest.mark.filterwarnings("ignore:.*held an earlier loop")
def test_a_kill_while_making_way_loses_nothing(finished):
    history = finished.history
    for _ in after_each_kill(wb.Watch.step, Path("runs"), lambda: wb.watch(dir="runs/mine")):
        wb.watch(dir="runs/mine").finish()
        assert [wb.Watch.open(info.dir).history for info in wb.list_runs()].count(history) == 1
