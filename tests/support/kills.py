"""Killing a process before each of its changes to the disk in turn."""

import io
import itertools
import os
import shutil
import signal
import sys
import traceback
import warnings
from pathlib import Path

_CHANGES = {os.write, os.fsync, os.replace, os.rename, os.link, os.unlink, os.mkdir, os.rmdir}
_FILE_METHODS = "write", "writelines", "flush"
_FILES = io.FileIO, io.BufferedWriter, io.BufferedRandom


def after_each_kill(action, folder, prepare=lambda: None):
    """For each write, sync, rename and removal that `action` makes: put `folder` back as it was,
    run `action(prepare())` in a child that is killed just before that call, and yield. The last
    time, the child gets through."""
    shutil.copytree(folder, pristine := Path(f"{folder}-pristine"))
    for point in itertools.count(1):
        shutil.rmtree(folder)
        shutil.copytree(pristine, folder)
        with warnings.catch_warnings(action="ignore"):
            if (child := os.fork()) == 0:
                _live_until(point, action, prepare)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL), f"the child failed by itself, with {status}"
        yield point
        if status == 0:
            print(f"{point - 1} kill points")
            return


def assert_old_then_new(states, old, new):
    """One moment decides: every kill before it leaves `old`, and every later one `new`."""
    assert old != new
    assert (states[0], states[-1]) == (old, new)
    commit = states.index(new)
    assert states == [old] * commit + [new] * (len(states) - commit)


def _live_until(point, action, prepare):
    calls = itertools.count(1)

    def watch(frame, event, function):
        if event == "c_call" and _changes_the_disk(function) and next(calls) == point:
            os.kill(os.getpid(), signal.SIGKILL)

    try:
        prepared = prepare()
        sys.setprofile(watch)  # it sees every call into C, however the code came to make it
        action(prepared)
        os._exit(0)
    except BaseException:
        sys.setprofile(None)
        traceback.print_exc()
    finally:
        os._exit(1)


def _changes_the_disk(function):
    if isinstance(getattr(function, "__self__", None), _FILES):
        return function.__name__ in _FILE_METHODS
    return function in _CHANGES
