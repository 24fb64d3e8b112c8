"""Replacing several files together. `runs/test_kills.py` kills those who do."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.runs import contents
from support.windows import reading
from workbench.base import files
from workbench.base.files import (
    finish_writing,
    remove,
    write_atomically,
    write_together,
    writing_together,
)

OLD, NEW = {"a": b"old a", "b": b"old b"}, {"a": b"new a", "b": b"new b"}


@pytest.fixture
def folder():
    (folder := Path("out")).mkdir()
    write_together(folder, OLD)
    return folder


def held(folder):
    return {path.relative_to(folder).as_posix(): data for path, data in contents(folder).items()}


def commit_only(folder, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(files, "_carry_out", lambda *_: None)
        write_together(folder, NEW)
    return next(folder.glob(".*.committed"))


def test_an_error_leaves_the_old_files_and_nothing_else(folder):
    def write():
        with writing_together(folder, ["a", "b"]) as staging:
            (staging / "a").write_bytes(b"half")
            raise KeyError

    with pytest.raises(KeyError):
        write()
    assert held(folder) == OLD


def test_a_folder_is_never_replaced(folder):
    (folder / "c").mkdir()
    with pytest.raises(IsADirectoryError, match="c is a folder"):
        write_together(folder, NEW | {"c": b""})
    assert held(folder) == OLD


def test_files_are_removed_or_kept_aside_and_unchanged_ones_stay_in_place(folder):
    untouched = (folder / "b").stat()
    write_together(folder, {"a": None, "b": b"old b", "c": b"c"})
    assert (folder / "b").stat().st_ino == untouched.st_ino
    write_together(folder, {"b": b"new b", "c": None}, "kept")
    assert held(folder) == {"b": b"new b", "kept/b": b"old b", "kept/c": b"c"}


def test_a_write_that_was_cut_short_cannot_undo_a_later_one(folder, monkeypatch):
    commit_only(folder, monkeypatch)
    write_together(folder, {"b": b"newest b"})
    finish_writing(folder)
    assert held(folder) == NEW | {"b": b"newest b"}


def test_a_latecomer_to_a_finished_write_does_no_harm(folder, monkeypatch):
    stage = commit_only(folder, monkeypatch)
    finish_writing(folder, "other")
    assert stage.exists()
    finish_writing(folder, "a")
    files._swap_files(stage, list(NEW), None)
    assert held(folder) == NEW


def test_readers_that_help_a_living_writer_lose_no_file(folder):
    is_over = threading.Event()

    def read():
        while not is_over.is_set():
            finish_writing(folder)

    with ThreadPoolExecutor() as threads:
        readers = [threads.submit(read) for _ in range(3)]
        try:
            for number in range(40):
                write_together(folder, new := dict.fromkeys("abc", str(number).encode()))
                assert {name: (folder / name).read_bytes() for name in new} == new
        finally:
            is_over.set()
    assert [reader.exception() for reader in readers] == [None] * 3


@pytest.mark.parametrize(
    "plan",
    [{"names": ["../mine"], "keep_old_in": None}, {"names": ["a"], "keep_old_in": "../away"}],
)
def test_someone_elses_plan_reaches_nothing_outside_its_folder(folder, monkeypatch, plan):
    Path("mine").write_bytes(b"mine")
    (commit_only(folder, monkeypatch) / "plan.json").write_text(json.dumps(plan), "utf-8")
    before = contents(".")
    finish_writing(folder)
    assert contents(".") == before


@pytest.mark.parametrize(
    ("change", "left"),
    [
        (lambda folder: write_atomically(folder / "a", b"new a"), OLD | {"a": b"new a"}),
        (lambda folder: write_together(folder, NEW), NEW),
        (lambda folder: remove(folder / "a"), {"b": b"old b"}),
    ],
    ids=["alone", "together", "removed"],
)
def test_a_change_waits_until_a_reader_has_closed_the_file(folder, monkeypatch, change, left):
    with reading(folder / "a") as reader:
        monkeypatch.setattr("time.sleep", lambda seconds: reader.close())
        change(folder)
        assert reader.closed
    assert held(folder) == left


def test_a_file_that_stays_open_is_named_and_kept(folder, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    with reading(folder / "a"), pytest.raises(PermissionError, match=r"^out.a is open in some"):
        write_atomically(folder / "a", b"new a")
    assert held(folder) == OLD


def test_no_new_file_comes_while_a_latecomer_could_take_it_away(folder, monkeypatch):
    """Windows reports a folder as removed, and keeps it while someone else has it open."""
    rmdir, seen = Path.rmdir, []

    def late_rmdir(path):
        seen.append((folder / "a").exists())
        if len(seen) > 1:
            rmdir(path)

    monkeypatch.setattr(Path, "rmdir", late_rmdir)
    write_together(folder, NEW)
    assert (seen, held(folder)) == ([False, False], NEW)
