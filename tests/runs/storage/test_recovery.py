"""Kills, full disks, damaged files and divergence."""

import errno
import os
import random
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from support.runs import assert_identical, assert_same_params, wait_until, write_idx_folder
from workbench.runs.storage.events import EventLog

SETTINGS = {
    "batch_size": 12,
    "epochs": 30,
    "schedule": {"name": "factor", "step": 25, "factor": 0.8},
    "checkpoint_seconds": 0,
    "checkpoint_bytes": 0,
}
VICTIM = f"""
import os, sys, time, pathlib, workbench as wb
name, countdown = sys.argv[1], int(sys.argv[2])
owner = os if name == "fsync" else pathlib.Path
original = getattr(owner, name)

def hang_at_the_chosen_call(*args, **kwargs):
    global countdown
    countdown -= 1
    if countdown == 0:
        if name == "fsync":
            os.ftruncate(args[0], 100)  # as if killed halfway through the write
        print("now", flush=True)
        time.sleep(600)
    return original(*args, **kwargs)

setattr(owner, name, hang_at_the_chosen_call)
if os.path.exists("victim/run.json"):
    run = wb.Run.open("victim")
else:
    run = wb.Run("lenet", "idx", dir="victim", **{SETTINGS})
if countdown < 0:
    run.subscribe(lambda event: event.kind == "progress" and print("now", flush=True))
run.fit(progress=False)
"""


def kill(call, count, delay=0):
    command = [sys.executable, "-c", VICTIM, call, str(count)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        announcement = process.stdout.readline()
        time.sleep(delay)
        process.kill()
    assert announcement.strip() == b"now"


@pytest.mark.long
def test_a_run_killed_again_and_again_ends_bit_identical(tmp_path):
    expected = wb.Run("lenet", write_idx_folder(tmp_path / "idx"), **SETTINGS).fit()
    kill("replace", 2)  # while the folder is being made
    kill("replace", 4)  # before the first checkpoint is in place
    kill("fsync", 7)  # halfway through a checkpoint
    kill("unlink", 6)  # around pruning
    for delay in random.Random(0).sample(range(30), 6):
        kill("fsync", -1, delay / 1000)
    assert [info.state for info in wb.list_runs(".")] == ["interrupted"]
    run = wb.Run.open("victim")
    assert 0 < run.progress.step < run.progress.steps
    assert_identical(run.fit(), expected)
    steps = [event.step for event in run.events if event.kind == "progress"]
    assert steps == sorted(set(steps))
    assert not list(run.dir.rglob("*.partial"))


def test_every_checkpoint_continues_bit_identically(data):
    run = wb.Run("lenet", data, batch_size=64, epochs=2, checkpoint_seconds=0).fit()
    assert len(run.checkpoints) == 11  # the start, every step and both epochs
    for checkpoint in run.checkpoints:
        assert_identical(run.fork(checkpoint).fit(), run)


def no_space(*_, **__):
    raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("failing", [(os, "fsync"), (Path, "open")], ids=["checkpoint", "log too"])
def test_a_full_disk_loses_nothing_and_the_run_resumes(data, monkeypatch, failing):
    run = wb.Run("mlp", data, epochs=3, checkpoint_bytes=0)
    with monkeypatch.context() as disk:
        run.subscribe(
            lambda e: e.kind == "epoch" and e.epoch == 1 and disk.setattr(*failing, no_space)
        )
        with pytest.raises(wb.RunError, match="the disk is full"):
            run.fit()
        for attempt in (run.save, run.start):
            with pytest.raises(wb.RunError, match="the disk is full"):
                attempt()
    assert run.state == "failed"
    assert len(wb.Run.open(run.dir).history) == 1
    assert not list(run.dir.rglob("*.partial"))
    assert_identical(run.fit(), wb.Run("mlp", data, epochs=3).fit())
    assert [event.epoch for event in run.events if event.kind == "epoch"] == [1, 2, 3]


def test_events_that_a_full_disk_kept_from_the_log_follow_later(data, monkeypatch):
    run, append = wb.Run("mlp", data, epochs=3), EventLog.append
    with monkeypatch.context() as disk:
        disk.setattr(
            EventLog, "append", lambda log, e: no_space() if e.step > 2 else append(log, e)
        )
        with pytest.raises(wb.RunError, match="the disk is full"):
            run.fit()
    assert run.fit().events == wb.Run.open(run.dir).events
    assert "failed" in [event.values.get("state") for event in run.events]


def flip(content, position):
    return content[:position] + bytes([content[position] ^ 1]) + content[position + 1 :]


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[:-100],
        lambda content: flip(content, len(content) // 2),
        lambda content: flip(content, content.index(b"val_loss") + 14),
        lambda content: content.replace(b'"version":"2"', b'"version":"0"'),
    ],
    ids=["empty", "short", "a weight", "a metric", "the version"],
)
def test_a_damaged_checkpoint_is_reported_and_the_one_before_used(data, damage):
    run = wb.Run("mlp", data, epochs=2).fit()
    path = run.checkpoints[-1].path
    path.write_bytes(damage(path.read_bytes()))
    with pytest.warns(UserWarning, match=f"{path.name} is damaged.*using the one at step 2"):
        reopened = wb.Run.open(run.dir, data=data)
    assert (reopened.state, len(reopened.history)) == ("paused", 1)
    assert_identical(reopened.fit(), run)
    assert path.with_suffix(".damaged").exists()


def test_losing_every_checkpoint_is_an_error_not_a_fresh_start(data):
    run = wb.Run("mlp", data, epochs=1).fit()
    paths = [checkpoint.path for checkpoint in run.checkpoints]
    for path in paths:
        path.write_bytes(b"rubbish")
    with pytest.raises(wb.RunError, match="no earlier one is intact"):
        wb.Run.open(run.dir)
    for path in paths:
        path.unlink()
    with pytest.raises(wb.RunError, match="are missing"):
        wb.Run.open(run.dir)


def test_a_torn_log_line_costs_only_itself(data):
    run = wb.Run("mlp", data, epochs=1).fit()
    with (run.dir / "events.jsonl").open("ab") as log:
        log.write(b'{"kind": "progr\xff')
    wb.Run.open(run.dir, data=data).fit(epochs=2)
    assert wb.Run.open(run.dir).config["epochs"] == 2
    (run.dir / "events.jsonl").unlink()
    assert repr(wb.Run.open(run.dir)) == "<Run run-001: finished, epoch 2 of 2>"


def test_divergence_stops_the_run_at_its_last_good_state(data, caplog):
    @wb.lr_scheduler.register
    class Explode(wb.lr_scheduler.LRScheduler):
        def __call__(self, update):
            return 0.01 if update < 12 else 1e30

    settings = {"optimizer": "sgd", "batch_size": 20}
    good = wb.Run("mlp", data, epochs=1, **settings).fit()
    run = wb.Run("mlp", data, schedule=Explode(), **settings)
    with pytest.raises(
        wb.RunError, match=r"loss became NaN or infinite at step 1\d.*lower learning rate.*step 10"
    ):
        run.fit()
    for failed in (run, wb.Run.open(run.dir)):
        assert (failed.state, "NaN" in str(failed.error)) == ("failed", True)
        assert_identical(failed, good)
    run.start()
    wait_until(lambda: "NaN" in caplog.text)


def test_weights_that_overflow_in_the_last_step_are_not_saved():
    data = wb.datasets.load((np.full((4, 2), 1e6), [0, 1, 1, 1]), val=0)
    run = wb.Run("mlp", data, optimizer="sgd", lr=1e38, epochs=1)
    start = run.params
    with pytest.raises(wb.RunError, match=r"weights .* NaN or infinite"):
        run.fit()
    assert_same_params(run.params, start)
    assert [checkpoint.reason for checkpoint in run.checkpoints] == ["start"]
