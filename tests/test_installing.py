"""What a user installs: on each platform, from a wheel, from a git URL, and with `lab.py`."""

import importlib.util
import json
import os
import subprocess
import sys
import venv
from pathlib import Path
from unittest import mock

import pytest

from support.lab import serve
from support.runs import contents
from workbench.cli.lab import FIRST_NOTEBOOK

ROOT = Path(__file__).parents[1]
UV = sys.executable, "-m", "uv", "--no-python-downloads", "pip"

# As in docs/installing.md, with the newest Python of each.
PLATFORMS = {
    "x86_64-manylinux_2_28": "3.15",
    "aarch64-manylinux_2_28": "3.15",
    "x86_64-pc-windows-msvc": "3.15",
    "aarch64-apple-darwin": "3.15",
    "x86_64-apple-darwin": "3.13",
}


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture
def script():
    spec = importlib.util.spec_from_file_location("environment", ROOT / "scripts/environment.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def spoil(folder):
    """Make its Python 3.9, as far as anything that it runs can tell."""
    (packages,) = folder.glob("[Ll]ib/**/site-packages")
    (packages / "old.pth").write_text("import sys; sys.version_info = (3, 9, 6)", encoding="utf-8")


def test_an_environment_is_kept_unless_its_python_is_too_old_or_gone(script, tmp_path):
    script.ROOT, folder = tmp_path.resolve(), tmp_path / ".venv"
    script.create(folder)
    for change, is_kept in [
        (lambda: None, True),
        (lambda: spoil(folder), False),
        (lambda: [path.unlink() for path in folder.glob("*/python*") if path.is_file()], False),
    ]:
        (folder / ".installed").touch()
        change()
        script.create(folder)
        assert (script.is_usable(folder), (folder / ".installed").exists()) == (True, is_kept)


def test_an_old_environment_outside_the_checkout_is_refused_and_left_alone(script, tmp_path):
    script.ROOT, folder = tmp_path / "checkout", tmp_path / "mine"
    script.create(folder)
    spoil(folder)
    with pytest.raises(SystemExit, match="mine will not do"):
        script.create(folder)
    assert list(folder.rglob("old.pth"))


@pytest.mark.parametrize(
    ("version", "platform", "message"),
    [((3, 9), "linux", r"needs 3\.11 or later"), ((3, 14), "darwin", "on an Intel Mac")],
)
def test_a_python_that_will_not_do_builds_nothing(script, tmp_path, version, platform, message):
    script.sys = mock.Mock(version_info=version, platform=platform, exit=sys.exit)
    script.os = mock.Mock(uname=lambda: mock.Mock(machine="x86_64"))
    with pytest.raises(SystemExit, match=message):
        script.install(tmp_path / ".venv")
    assert not (tmp_path / ".venv").exists()


@pytest.mark.long
@pytest.mark.parametrize(
    ("platform", "version"),
    [(name, version) for name, newest in PLATFORMS.items() for version in ("3.11", newest)],
)
def test_no_dependency_needs_a_compiler(platform, version):
    """pip takes the newest release even if it has no wheel, so those are what must have one."""
    resolve = *UV, "compile", "--python-platform", platform, "--python-version", version
    newest = run(*resolve, ROOT / "pyproject.toml")
    assert "llvmlite==" in run(*resolve, "--only-binary", ":all:", "-", input=newest)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", folder, ROOT)  # by way of the sdist
    return next(folder.glob("*.whl"))


@pytest.mark.long
@pytest.mark.timeout(1800)
def test_the_wheel_with_no_extra_trains_opens_the_lab_and_passes_the_notebooks(
    wheel, script, tmp_path, monkeypatch
):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    venv.create(environment := tmp_path / "environment", symlinks=os.name != "nt")
    python, command = (script.program(environment, name) for name in ("python", "workbench"))
    run(*UV, "install", "--python", python, wheel)

    check = "import workbench_widgets as w; print(w.__file__)"
    assert Path(run(python, "-c", check).strip()).is_relative_to(environment)
    assert "epoch 1/1" in run(command, "train", "--model", "mlp", "--epochs", "1")
    with serve(tmp_path / "class", [command]) as server:
        first = json.loads(server.get(f"/api/contents/{FIRST_NOTEBOOK}"))
        assert "Workbench()" in first["content"]["cells"][0]["source"]
    notebooks = sorted((tmp_path / "class").glob("*.ipynb"))
    assert [path.name for path in notebooks] == sorted(
        path.name for path in ROOT.glob("notebooks/[0-9]*")
    )
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))  # no kernel of the user's
    run(script.program(environment, "jupyter-execute"), *notebooks)


@pytest.mark.long
@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_a_git_url_installs_what_the_wheel_does(wheel, tmp_path):
    """So the notebooks need not run twice. What is not yet committed goes into both."""
    run("git", "init", "--bare", repository := tmp_path / "workbench.git")
    git = "git", "--git-dir", repository, "--work-tree", ROOT
    run(*git, "add", "--all")
    run(*git, "-c", "user.name=Test", "-c", "user.email=test@example.org", "commit", "-m", "All")

    def installed(requirement, folder):
        pip = sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile"
        run(*pip, "--target", folder, requirement)
        files = {path.relative_to(folder): content for path, content in contents(folder).items()}
        return {p: c for p, c in files.items() if p.name not in ("RECORD", "direct_url.json")}

    from_git = installed(f"git+{repository.as_uri()}", tmp_path / "git")
    from_wheel = installed(wheel, tmp_path / "wheel")
    assert Path("workbench/cli/notebooks", FIRST_NOTEBOOK) in from_git
    assert [p for p in from_git | from_wheel if from_git.get(p) != from_wheel.get(p)] == []
