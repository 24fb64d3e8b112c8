"""Run folders, locks, checkpoints and forks."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import workbench as wb
from support.runs import (
    assert_identical,
    assert_same_params,
    blobs,
    contents,
    python,
    write_idx_folder,
)


def test_each_run_claims_a_fresh_folder(data):
    with ThreadPoolExecutor(4) as threads:
        runs = list(threads.map(lambda _: wb.Run("mlp", data), range(8)))
    assert sorted(run.dir.name for run in runs) == [f"run-00{n}" for n in range(1, 9)]
    assert {(info.model, info.state) for info in wb.list_runs()} == {("mlp", "ready")}


def test_an_occupied_folder_is_refused_and_untouched(data, tmp_path):
    wb.Run("mlp", data, dir="mine")
    before = contents(tmp_path)
    for folder in ("mine", "."):
        with pytest.raises(FileExistsError, match=r"Run\.open"):
            wb.Run("mlp", data, dir=folder)
    with pytest.raises(FileNotFoundError, match="not a run folder"):
        wb.Run.open("absent")
    assert contents(tmp_path) == before


def test_a_moved_folder_opens_and_predicts_without_data_or_writing(tmp_path):
    source = write_idx_folder(tmp_path / "idx")
    run, x = wb.Run("lenet", source, epochs=1).fit(), blobs(5)[0]
    shutil.rmtree(source)
    before = contents(shutil.move(run.dir, "elsewhere é"))
    moved = wb.Run.open("elsewhere é")
    assert (moved.state, moved.config, moved.events) == ("finished", run.config, run.events)
    assert_identical(moved, run)
    np.testing.assert_array_equal(moved.predict(x), run.predict(x))
    assert contents("elsewhere é") == before
    with pytest.raises(wb.RunError, match=r"cannot be loaded(.|\n)*data=\.\.\."):
        moved.fit(epochs=2)
    assert (
        wb.Run.open("elsewhere é", data=write_idx_folder(tmp_path / "new")).fit(2).state
        == "finished"
    )


def test_data_from_memory_is_asked_for_and_checked():
    run = wb.Run("mlp", wb.datasets.load(blobs(), val=0.3), epochs=1).fit()
    with pytest.raises(wb.RunError, match=r"in memory.*data=\.\.\."):
        wb.Run.open(run.dir).fit(epochs=2)
    x, y = blobs()
    assert len(wb.Run.open(run.dir, data=(x, y)).fit(epochs=2).history) == 2
    x[0, 0, 0] += 1
    with pytest.raises(wb.RunError, match="has changed"):
        wb.Run.open(run.dir, data=(x, y))


def test_changed_files_are_refused(tmp_path):
    run = wb.Run("mlp", write_idx_folder(tmp_path / "idx"), epochs=1).fit()
    write_idx_folder(tmp_path / "idx", seed=5)
    before = contents(run.dir)
    with pytest.raises(wb.RunError, match="training data in idx has changed"):
        wb.Run.open(run.dir).fit(epochs=2)
    assert contents(run.dir) == before


def test_a_second_writer_is_refused_until_the_first_stops(data):
    first = wb.Run("mlp", data, epochs=3, dir="shared")
    first.step()
    second = wb.Run.open("shared", data=data)
    for write in (second.fit, second.start, second.save):
        with pytest.raises(wb.RunError, match="another writer"):
            write()
    other_process = """
import workbench as wb
try: wb.Run.open("shared").save()
except wb.RunError as error: print(error)
"""
    assert "another writer" in python(other_process)
    assert wb.list_runs(".")[0].state == "paused"
    first.fit(epochs=2)
    assert_identical(second.fit(epochs=3), wb.Run("mlp", data, epochs=3).fit())
    assert [event.epoch for event in second.events if event.kind == "epoch"] == [1, 2, 3]


def test_the_budget_spares_the_best_the_newest_and_the_saved():
    x, y = blobs()
    misleading = wb.datasets.load((x, y), val=(x, (y + 1) % 3))  # so the best epoch is an early one
    run = wb.Run("mlp", misleading, epochs=6, checkpoint_bytes=0, checkpoint_seconds=0)
    run.step()
    saved = run.save()
    best = max(run.fit().history, key=lambda row: (row["val_accuracy"], -row["val_loss"]))
    assert best["epoch"] < 6
    assert [(c.reason, c.epoch) for c in run.checkpoints] == [
        ("saved", 0.5),
        ("epoch", best["epoch"]),
        ("epoch", 6),
    ]
    assert run.best.metrics == best
    assert sorted(saved.path.parent.iterdir()) == [c.path for c in run.checkpoints]


def test_timer_checkpoints_are_pruned_before_epochs(data):
    run = wb.Run(
        "mlp", data, epochs=3, batch_size=50, checkpoint_seconds=0, checkpoint_bytes=2_200_000
    ).fit()
    assert [c.reason for c in run.checkpoints] == ["epoch", "epoch", "timer", "epoch"]
    assert sum(c.nbytes for c in run.checkpoints) <= 2_200_000


def test_a_fork_goes_on_exactly_and_leaves_its_parent_alone(data):
    parent = wb.Run("mlp", data, epochs=3).fit()
    before = contents(parent.dir)
    same, slower = parent.fork(at=1), parent.fork(at=1, lr=0)
    assert (same.state, len(same.history)) == ("paused", 1)
    start = slower.params
    assert_same_params(slower.fit().params, start)
    assert_identical(same.fit(), parent)
    assert contents(parent.dir) == before
    with pytest.raises(ValueError, match=r"no checkpoint at 7.*\[0, 1, 2, 3\]"):
        parent.fork(at=7)
    with pytest.raises(ValueError, match="cannot change batch_size"):
        parent.fork(batch_size=3)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text[:50], "run.json is damaged"),
        (lambda text: text.replace('"epochs": 10', '"epochs": "many"'), "epochs must be"),
        (lambda text: text.replace('"name": "mlp",', ""), "lacks a name"),
        (lambda text: json.dumps(json.loads(text) | {"version": 99}), "version 99; upgrade"),
    ],
)
def test_a_bad_manifest_is_explained(data, edit, message):
    path = wb.Run("mlp", data).dir / "run.json"
    path.write_text(edit(path.read_text(encoding="utf-8")), encoding="utf-8")
    with pytest.raises(wb.RunError, match=message):
        wb.Run.open(path.parent)
    assert wb.list_runs() == []


def test_a_listed_fork_knows_its_parent_whatever_becomes_of_that(data):
    parent = wb.Run("mlp", data, epochs=2).fit(progress=False)
    step = parent.fork(at=1).progress.step
    first, second = wb.list_runs()
    assert (first.parent_id, first.parent_step) == (None, None)
    assert (second.parent_id, second.parent_step) == (first.id, step)
    assert first.id != second.id
    parent.rename("other")
    assert [info.id for info in wb.list_runs()] == [first.id, second.id]
    parent.delete()
    assert wb.list_runs() == [second]


def test_a_new_run_takes_no_name_that_another_was_given(data):
    wb.Run("mlp", data).rename("run-002")
    assert wb.Run("mlp", data).name == "run-003"
