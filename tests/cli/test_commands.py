import json
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

import workbench as wb
from support.lab import serve
from support.runs import write_idx_folder
from workbench.cli import main
from workbench.cli.lab import FIRST_NOTEBOOK, place_notebooks

ROOT = Path(__file__).parents[2]


def test_train_passes_its_flags_on(tmp_path, capsys):
    write_idx_folder(tmp_path / "idx")
    flags = "--data idx --val 0.25 --hidden 7,5 --epochs 2 --batch-size 50 --device cpu --dir out"
    assert main(["train", *flags.split()]) == 0
    run = wb.Run.open("out")
    assert (run.params["w1"].shape, run.progress.step, len(run.data.val)) == ((5, 7), 6, 50)
    assert "epoch 2/2" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("--model mlp --epochs 1 --min-score 0.5", 0, ""),
        ("--model mlp --epochs 1 --min-score 0.99", 1, "below the minimum score of 0.99"),
        ("--recipe mlp-score --hidden 16 16 --epochs 1", 1, "below the minimum score of 0.9"),
        ("--model lenet --hidden 5", 2, "lenet has no setting 'hidden'"),
        ("--hidden 5,x", 2, "hidden must be whole numbers"),
        ("--recipe vgg", 2, "Unknown recipe 'vgg'"),
        ("--data nowhere", 2, "nowhere is no file or folder"),
        ("--device gpu", 2, "not available"),
    ],
)
def test_exit_status(capsys, flags, status, message):
    assert main(["train", *flags.split()]) == status
    assert message in capsys.readouterr().err


def test_lab_never_overwrites_a_notebook(tmp_path):
    path = place_notebooks(tmp_path / "class")
    assert "Workbench()" in path.read_text(encoding="utf-8")
    assert len(list(path.parent.iterdir())) == 14
    path.write_text("my work", encoding="utf-8")
    assert place_notebooks(tmp_path / "class").read_text(encoding="utf-8") == "my work"


def test_lab_asks_nothing_about_news_and_stores_no_setting(tmp_path):
    with serve(tmp_path / "class") as server:
        plugin = "@jupyterlab/apputils-extension:notification"
        found = json.loads(server.get(f"/lab/api/settings/{plugin}"))
    assert found["schema"]["properties"]["fetchNews"]["default"] == "false"
    assert not found["settings"]
    assert not list(tmp_path.glob("class-jupyter/config/**/*.json"))


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.long
def test_an_installed_package_trains_and_opens_the_lab(tmp_path, source):
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT)  # by way of the sdist
        requirement = next(tmp_path.glob("*.whl"))
    elif shutil.which("git") and (ROOT / ".git").exists():
        requirement = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this is not a git checkout")
    environment = tmp_path / "environment"
    venv.create(environment)
    paths = sysconfig.get_paths("venv", vars={"base": environment, "platbase": environment})
    python, command = Path(paths["scripts"], "python"), Path(paths["scripts"], "workbench")
    run(sys.executable, "-m", "pip", "--python", environment, "install", "--no-deps", requirement)
    # Borrow this environment's dependencies. Its editable install stays out, as that is a .pth.
    Path(paths["purelib"], "borrowed.pth").write_text(
        sysconfig.get_path("purelib"), encoding="utf-8"
    )

    check = "import workbench_widgets as w; w.Workbench(); print(w.__file__)"
    assert Path(run(python, "-c", check).strip()).is_relative_to(environment)
    assert "epoch 1/1" in run(command, "train", "--model", "mlp", "--epochs", "1")
    with serve(tmp_path / "class", [command]) as server:
        notebook = json.loads(server.get(f"/api/contents/{FIRST_NOTEBOOK}"))
        assert "Workbench()" in notebook["content"]["cells"][0]["source"]
    assert len(list((tmp_path / "class").glob("*.ipynb"))) == len(
        list(ROOT.glob("notebooks/[0-9]*"))
    )
