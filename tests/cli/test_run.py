"""`workbench run`, in processes of its own."""

import subprocess
import sys
from pathlib import Path

import pytest

from workbench.cli import main

SCRIPT = """
import multiprocessing, subprocess, sys
import numpy as np
import mxnet as mx, neighbour, workbench
from mxnet.gluon.block import Block
from mxnet.module.base_module import BaseModule

def total():
    print(mx.nd.ones(3).sum().asscalar(), flush=True)

if __name__ == "__main__":
    assert mx is workbench and Block is mx.gluon.Block and BaseModule is mx.mod.BaseModule
    try:
        import mxnet.nothing
    except ImportError as error:
        print(error)
    print(sys.argv[1:], np.fromstring(b"a", np.uint8).astype(np.float), flush=True)
    child = multiprocessing.get_context("spawn").Process(target=total)
    child.start()
    child.join()
    subprocess.run([sys.executable, "-c", "import sys; print('stand_in' in str(sys.path))"])
    sys.exit(7)
"""


def run(source, *arguments):
    Path("old").mkdir()
    Path("old/neighbour.py").touch()
    Path("old/script.py").write_text(source, encoding="utf-8")
    command = [sys.executable, "-m", "workbench", "run", "old/script.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.long
def test_mxnet_is_the_workbench_in_the_script_and_its_workers():
    done = run(SCRIPT, "--help", "-x", "1")
    assert done.stdout.splitlines() == [
        "The workbench, which stands for mxnet here, has no mxnet.nothing",
        "['--help', '-x', '1'] [97.]",
        "3.0",
        "False",
    ], done.stderr
    assert done.returncode == 7


def test_an_error_shows_the_scripts_own_traceback():
    done = run("def fail():\n    raise ValueError('mine')\nfail()")
    assert done.returncode == 1
    assert done.stderr.splitlines()[:2] == [
        "Traceback (most recent call last):",
        '  File "old/script.py", line 3, in <module>',
    ]
    assert done.stderr.endswith("ValueError: mine\n")


def test_a_missing_script_is_named(capsys):
    assert main(["run", "nowhere.py"]) == 2
    assert "nowhere.py does not exist" in capsys.readouterr().err
