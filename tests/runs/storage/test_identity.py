"""A run knows its folder by its id, and leaves alone whichever run has taken its place."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from support.runs import assert_identical, assert_same_params, blobs, contents, wait_until
from workbench.runs.storage import checkpoints
from workbench.runs.storage.bundle import files_of, update
from workbench.runs.storage.folder import RunFolder

GONE = "no longer exists, and another has taken its place"


def cell(data, model="mlp", **settings):
    """What a notebook's cell does, each time that it is run."""
    shutil.rmtree("run", ignore_errors=True)
    return wb.Run(model, data, **{"epochs": 3, "batch_size": 50, "dir": "run"} | settings)


@pytest.mark.parametrize("steps", [6, None], ids=["paused, with its lock", "finished"])
def test_a_replaced_run_refuses_all_that_needs_its_folder_and_keeps_the_rest(data, steps):
    old, x = cell(data, checkpoint_bytes=0).fit(steps=steps), blobs(5)[0]
    old.rename("old")
    params, predictions, history, script = old.params, old.predict(x), old.history, old.to_code()
    checkpoint = old.checkpoints[-1]
    new = cell(data, "lenet", seed=1).fit(steps=steps)
    new.rename("new")
    before = contents(".")
    for action in (
        *(old.save, old.delete, old.refresh, old.fork, old.recover, old.recalibrate_batchnorm),
        *((old.start, old.step, old.stop) if steps else ()),
        lambda: old.fit(5),
        lambda: old.set(lr=0.5),
        lambda: old.set(epochs=9),
        lambda: old.rename("other"),
        lambda: old.predict(x, at=1),
        lambda: old.inspect(at="best"),
        lambda: old.export("net", "mxnet", at=checkpoint),
        lambda: wb.jobs.publish(old),
    ):
        with pytest.raises(wb.RunError, match=GONE):
            action()
    assert contents(".") == before
    assert (old.name, old.checkpoints, old.best) == ("old", [], None)
    assert (old.history, old.to_code()) == (history, script)
    assert_same_params(old.params, params)
    np.testing.assert_array_equal(old.predict(x), predictions)
    assert_same_params(wb.model.load(old.export("net", "mxnet")[0]).params, params)
    with pytest.raises(ValueError, match="that is another run's"):
        new.predict(x, at=checkpoint)
    assert new.fit().state == "finished"


@pytest.mark.parametrize("then", [lambda run: None, wb.Run.pause, wb.Run.stop])
def test_a_run_that_is_replaced_while_it_trains_fails_and_keeps_its_values(data, then):
    old, before = cell(data), {}

    def replace(event):
        cell(data, seed=1).fit(1)
        before.update(contents("run"))
        then(old)

    old.subscribe(replace, every=6)
    with pytest.raises(wb.RunError, match=GONE):
        old.fit()
    assert contents("run") == before
    assert_identical(old, wb.Run("mlp", data, batch_size=50).fit(steps=6))


def test_a_folder_that_is_replaced_during_a_save_gets_no_checkpoint(data, monkeypatch):
    old, crc = cell(data).fit(steps=1), checkpoints._crc

    def replace_meanwhile(*arguments):
        cell(data, seed=1)
        return crc(*arguments)

    monkeypatch.setattr(checkpoints, "_crc", replace_meanwhile)
    with pytest.raises(wb.RunError, match=GONE):
        old.save()
    assert not Path("run/checkpoints").exists()


def test_a_lock_file_that_outlasts_its_paused_run_keeps_no_new_run_out(data):
    old = cell(data).fit(steps=1)
    for path in contents("run").keys() - {Path("run/writer.lock")}:  # as rmtree does on Windows
        path.unlink()
    Path("run/checkpoints").rmdir()
    assert wb.Run("mlp", data, epochs=1, dir="run").fit().state == "finished"
    with pytest.raises(wb.RunError, match=GONE):
        old.save()


@pytest.mark.skipif(os.name == "nt", reason="Windows moves no folder while a run has it locked")
def test_a_background_run_does_not_bring_its_moved_folder_back(data):
    run = cell(data, epochs=100_000)
    run.start()
    wait_until(lambda: run.best)
    run.dir.rename("moved")
    assert run.wait(60)
    assert "no longer exists. If it was moved" in str(run.error)
    assert not run.dir.exists()
    assert wb.Run.open("moved").history


def test_a_script_does_not_point_at_another_runs_graph(data):
    old = cell(data, wb.zoo.mlp(3))
    cell(data, wb.zoo.lenet(3))
    with pytest.raises(wb.RunError, match=GONE):
        old.to_code()


@pytest.mark.skipif(os.name == "nt", reason="Windows removes no lock file that is held")
def test_a_run_whose_lock_file_is_removed_locks_again(data):
    run, refusals = cell(data), []

    def intrude(event):
        if event.step == 2:
            (run.dir / "writer.lock").unlink()
        else:
            with pytest.raises(wb.RunError, match="another writer") as refusal:
                wb.Run.open(run.dir).save()
            refusals.append(refusal)

    run.subscribe(intrude, every=2)
    assert len(run.fit(steps=5).events) == len(wb.Run.open(run.dir).events)
    assert len(refusals) == 1


def test_a_run_goes_on_from_an_earlier_copy_that_was_put_back(data):
    run, comparison = cell(data).fit(1), wb.Comparison(".")
    shutil.copytree("run", "backups/run")
    run.fit(3)
    assert len(comparison.refresh().history_table()) == 3
    shutil.rmtree("run")
    shutil.copytree("backups/run", "run")
    assert len(comparison.refresh().history_table()) == 1
    assert_identical(run.fit(4), wb.Run("mlp", data, batch_size=50, epochs=4).fit())
    assert run.events == wb.Run.open("run").events


def test_a_run_stays_in_its_folder_when_the_working_folder_changes(data):
    run = cell(data)
    Path("elsewhere").mkdir()
    os.chdir("elsewhere")
    cell(data, seed=1)
    before = contents(".")
    assert run.fit().fork().dir.parent == run.dir.parent
    assert contents(".") == before


def test_a_workers_files_update_only_their_own_run(data):
    files = dict(files_of(RunFolder(cell(data).fit().dir)))
    before = contents(cell(data, seed=1).fit(1).dir)
    with pytest.raises(wb.RunError, match="holds another run"):
        update(RunFolder("run"), files)
    assert contents(Path("run").resolve()) == before


def test_a_run_that_only_lost_its_manifest_is_not_cleared_away(data):
    (cell(data).fit(1).dir / "run.json").unlink()
    before = contents("run")
    with pytest.raises(FileExistsError, match="not empty"):
        wb.Run("mlp", data, dir="run")
    assert contents("run") == before
