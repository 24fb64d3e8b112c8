"""Each turn is a new process with an empty kernel cache. A mode names a commit to run instead."""

import compileall
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from contest import Contest, answer

HERE = Path(__file__).resolve().parent

contest = Contest()
for commit in contest.modes:
    tree = tempfile.mkdtemp(dir=contest.folder)
    archive = subprocess.check_output(["git", "archive", commit, "workbench"], cwd=HERE.parents[1])
    subprocess.run(["tar", "-x", "-C", tree], input=archive, check=True)
    compileall.compile_dir(tree, quiet=2)  # as installing would
    os.environ["PYTHONPATH"] = tree
for _ in sys.stdin:
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"WORKBENCH_CACHE_DIR": f"{folder}/cache", "NUMBA_CACHE_DIR": ""}
        command = [sys.executable, HERE / "first_point.py", contest.network, f"{folder}/run"]
        answered = subprocess.check_output(command, stdin=subprocess.DEVNULL, text=True)
    print(
        answered, end="", flush=True
    )  # only now, so that its end takes nothing from the next turn
answer(memory=None)
