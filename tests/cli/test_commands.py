import json

import pytest

import workbench as wb
from support.lab import serve
from support.runs import write_idx_folder
from workbench.cli import main
from workbench.cli.lab import place_notebooks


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


@pytest.mark.long
def test_lab_asks_nothing_about_news_and_stores_no_setting(tmp_path):
    with serve(tmp_path / "class") as server:
        plugin = "@jupyterlab/apputils-extension:notification"
        found = json.loads(server.get(f"/lab/api/settings/{plugin}"))
    assert found["schema"]["properties"]["fetchNews"]["default"] == "false"
    assert not found["settings"]
    assert not list(tmp_path.glob("class-jupyter/config/**/*.json"))
