"""Curves, and the runs of a folder: comparing, naming, deleting and watching them."""

import csv
import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from support.runs import assert_identical, wait_until
from workbench.formats.spreadsheets import as_csv
from workbench.runs.storage.curves import Curves
from workbench.runs.storage.events import EventLog
from workbench.runs.storage.journal import Journal


def test_the_table_has_the_settings_that_differ(data):
    first = wb.Run("mlp", data, epochs=2).fit()
    wb.Run({"name": "mlp", "hidden": [8]}, data, epochs=2, batch_size=50)
    fork = first.fork(at=1, lr=0.01).fit()
    first.rename("  the\nfirst ")
    runs = wb.Comparison()
    table = runs.table()
    assert list(table.columns)[7:] == ["model.hidden", "lr", "batch_size", "forked_from"]
    assert table.name.tolist() == ["the first", "run-002", "run-003"]
    assert table.loc["run-003", ["lr", "val_loss", "forked_from"]].tolist() == [
        0.01,
        fork.history[-1]["val_loss"],
        "the first, step 2",
    ]
    assert runs.origin("run-003") == ("the first", first.dir, 2)
    assert runs.curves(fork.dir).get("train_loss", by="step", since=2).x.tolist() == [2, 4]

    first.delete()
    wb.Run("mlp", data, dir=first.dir)
    assert runs.refresh().origin(fork.dir) == ("run-001", None, 2)
    with pytest.raises(ValueError, match="has no run 'other'"):
        runs.curves("other")


def test_history_as_a_frame_and_as_csv(data, tmp_path):
    run = wb.Run("mlp", data, epochs=2).fit()
    run.rename('=cmd|"x", y')
    assert run.history_table().to_dict("records") == run.history
    text = run.history_csv("history.csv")
    assert (tmp_path / "history.csv").read_text(encoding="utf-8") == text
    rows = [{k: float(v) for k, v in row.items()} for row in csv.DictReader(io.StringIO(text))]
    assert rows == run.history
    everyone = csv.DictReader(io.StringIO(wb.Comparison().history_csv()))
    assert [row["run"] for row in everyone] == ['\'=cmd|"x", y'] * 2


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("-1+1", "'-1+1"),
        ("  =1+1", "'  =1+1"),
        ("\uff1d1+1", "'\uff1d1+1"),
        ("a\r=1+1", "a\r'=1+1"),
        ("a\rb", "a\rb"),
        ('a "b"\r\nc', 'a "b"\r\nc'),
        ("a;=1+1\t@x", "a;'=1+1\t'@x"),
        (["a;=1"], "['a;'=1']"),
        ("half \ud800", "half ?"),
        ("a-b; c=d", "a-b; c=d"),
    ],
)
def test_text_in_csv_stays_one_cell_and_no_formula(text, cell):
    frame = pd.DataFrame([[text, -1.5]], dtype=object)
    frame.columns = pd.Index([str(text), "b"], dtype=object)
    rows = csv.reader(io.StringIO(as_csv(frame, "out.csv"), newline=""))
    assert list(rows) == [[cell, "b"], [cell, "-1.5"]]


def test_someone_elses_name_is_one_line(data):
    run = wb.Run("mlp", data, epochs=1).fit()
    (run.dir / "name.json").write_text(json.dumps({"name": "\n=a\r\ud800"}), encoding="utf-8")
    assert wb.Comparison().history_csv("all.csv").split("\n")[1].startswith("'=a ?,1,")


def test_deleting_spares_other_files_and_other_writers(data):
    run = wb.Run("mlp", data, epochs=10_000)
    (run.dir / "notes.txt").touch()
    stale = wb.Run.open(run.dir, data=data)
    run.start()
    with pytest.raises(wb.RunError, match="another writer"):
        stale.delete()
    run.delete()
    assert run.wait(60)
    assert [path.name for path in run.dir.iterdir()] == ["notes.txt"]
    (run.dir / "notes.txt").unlink()
    successor = wb.Run("mlp", data, dir=run.dir)
    for action in (stale.step, stale.delete, stale.refresh, run.save):
        with pytest.raises(wb.RunError, match="no longer exists"):
            action()
    assert successor.events == wb.Run.open(run.dir).events == []


@pytest.mark.long
def test_a_run_in_another_process_can_be_watched():
    watcher, heard = wb.Run("mlp", "moons", epochs=3), []
    watcher.subscribe(heard.append)
    code = f"""
import workbench as wb
run = wb.Run.open({str(watcher.dir)!r}).fit(steps=60)
input()
run.set(lr=0.01, epochs=4)
run.fit()
"""
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE) as writer:
        wait_until(lambda: watcher.refresh() and watcher.progress.step == 60)
        assert (len(watcher.history), wb.Comparison().runs[0].epoch) == (1, 60 / 47)
        writer.stdin.write(b"\n")
        writer.stdin.flush()
        wait_until(lambda: not watcher.refresh())
    assert (watcher.state, watcher.config["lr"], len(watcher.history)) == ("finished", 0.01, 4)
    assert heard == watcher.events == wb.Run.open(watcher.dir).events
    assert_identical(watcher, wb.Run.open(watcher.dir))


def test_a_line_that_is_being_written_is_read_once_it_is_whole(tmp_path):
    writer, reader = EventLog(tmp_path / "log"), EventLog(tmp_path / "copy")
    writer.append(*(events := [wb.Event("progress", n, n, {"lr": 1.0}) for n in range(3)]))
    content, read = (tmp_path / "log").read_bytes(), []
    for end in range(len(content) + 1):
        (tmp_path / "copy").write_bytes(content[:end])
        read += reader.read_more()
    assert read == events


def test_a_long_curve_stays_small_and_keeps_its_spikes():
    curves = Curves(journal := Journal())
    for step in range(100_000):
        value = {31_337: 99, 77_777: -99, 5: float("nan")}.get(step, step % 7)
        journal.timeline.append(wb.Event("progress", step, step / 10, {"train_loss": value}))
        if step % 997 == 0:
            curves.get("train_loss")
    x, y = curves.get("train_loss", by="step")
    assert len(x) <= 401
    assert (np.diff(x) > 0).all()
    assert {(31_337, 99), (77_777, -99), (99_999, 99_999 % 7)} <= set(zip(x, y, strict=True))
    np.testing.assert_array_equal(Curves(journal).get("train_loss", by="step").x, x)
    np.testing.assert_allclose(curves.get("train_loss", smoothing=0.9).y, 3, atol=0.05)


def test_curves_by_time_and_smoothed(data):
    run = wb.Run("mlp", data, batch_size=20, epochs=2).fit()
    seconds, raw = run.curves.get("train_loss", by="time")
    assert (np.diff(seconds) > 0).all()
    assert 0 < seconds[-1] <= run.progress.seconds
    smooth = run.curves.get("train_loss", smoothing=0.5).y
    np.testing.assert_allclose(smooth[:2], [raw[0], (0.5 * raw[0] + raw[1]) / 1.5])
    assert run.curves.get("val_loss").y.tolist() == [row["val_loss"] for row in run.history]
    assert len(run.curves.get("val_loss", probes=True).y) > 2
    assert {"lr", "val_accuracy", "train_loss"} <= set(run.curves.names)


def test_a_point_whose_value_is_no_number_is_skipped(data):
    run = wb.Run("mlp", data, epochs=2).fit(progress=False)
    log = run.dir / "events.jsonl"
    text = log.read_text(encoding="utf-8")
    log.write_text(text.replace('"train_loss": ', '"train_loss": "?", "x": ', 1), encoding="utf-8")
    whole, found = (r.curves.get("train_loss").y for r in (run, wb.Run.open(run.dir)))
    assert found.tolist() == whole[1:].tolist()
