"""Binder's build and start, step by step, without Docker."""

import json
import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
TRAIN = (
    "import workbench as wb; from workbench.backend.cpu.native import target;"
    "kinds, run = [], wb.Run({!r}, 'mnist-sample', epochs=1);"
    "run.subscribe(lambda event: kinds.append(event.kind));"
    "run.fit(steps=2, progress=False).stop();"
    "print(target.NAME == 'x86-64-v3', 'compiling' in kinds)"
)

pytestmark = [
    pytest.mark.long,
    pytest.mark.skipif(
        platform.platform()[:5] != "Linux" or platform.machine() != "x86_64",
        reason="Binder is x86-64 Linux",
    ),
]


def test_the_lab_asks_nothing_about_news():
    code = "from jupyterlab_server.settings_utils import _get_overrides as get; print(get('.'))"
    found = subprocess.check_output([ROOT / "binder/start", sys.executable, "-c", code], text=True)
    assert "'fetchNews': 'false'" in found


def test_the_image_needs_no_compiling_unless_the_host_is_too_old(tmp_path):
    places = {"WORKBENCH_CACHE_DIR": "cache", "JUPYTERLAB_WORKSPACES_DIR": "workspaces"}
    environment = os.environ | {name: str(tmp_path / place) for name, place in places.items()}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def started(model, **more):
        command = [ROOT / "binder/start", "python", "-c", TRAIN.format(model)]
        return subprocess.check_output(command, env=environment | more, text=True).strip()

    subprocess.check_call([ROOT / "binder/postBuild"], cwd=ROOT, env=environment)
    (workspace,) = (tmp_path / "workspaces").iterdir()
    opened = json.loads(workspace.read_bytes())["data"]["layout-restorer:data"]["main"]["current"]
    assert (ROOT / opened.removeprefix("notebook:")).is_file()
    assert started("lenet") == started("convnet") == "True False"
    assert started("mlp", GLIBC_TUNABLES="glibc.cpu.hwcaps=-AVX2") == "False True"
