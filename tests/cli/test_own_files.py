from pathlib import Path

import pytest

import workbench as wb
from support.models import assert_close, run_onnx
from support.photos import HEIC, write_tree
from support.tables import FORMS, customers
from support.tasks import PROSE
from workbench.cli import main


@pytest.fixture
def command(capsys):
    def call(line, status=0):
        assert main(line.split()) == status
        captured = capsys.readouterr()
        return captured.err if status else captured.out

    return call


def test_a_table_trains_and_is_scored(command):
    FORMS["german excel"](customers())
    flags = "--label city --drop 1 --type visits category --order-by spend --epochs 1 --dir run"
    assert "Left out the column 'customer_id'" in command(f"train --data a.csv {flags}")
    run = wb.Run.open("run")
    assert (run.config["model"]["name"], run.classes[0]) == ("tabular", "Köln")
    assert (run.data.columns["joined"], run.data.columns["visits"]) == ("left out", "category")
    assert "samples 120" in command("evaluate run --data a.csv")
    assert "no column 'town'" in command("train --data a.csv --label town", 2)


def test_from_photos_to_records_to_a_checkpoint_and_on(command):
    (write_tree() / "red/a.heic").write_bytes(HEIC)
    assert "HEIC" in command("pack photos set --resize 20 --val 0.2", 2)
    printed = command("pack photos set --resize 20 --val 0.2 --skip-damaged")
    assert "cannot be read: 1" in printed
    inputs = "--shape 3,16,16 --mean 120,110,100 --scale 1/60"
    sources = "--data set.rec --val set-val.rec"
    command(f"train --model lenet {sources} {inputs} --rand-crop --epochs 2 --dir run")
    run = wb.Run.open("run")
    command("convert run old/net --format mxnet")
    Path("old/net-info.json").unlink()

    asked = command("evaluate old/net --data set-val.rec", 2)
    assert "--shape" in asked
    assert "--mean" in asked
    scores = dict(
        map(str.split, command(f"evaluate old/net --data set-val.rec {inputs}").splitlines())
    )
    assert float(scores["logloss"]) == pytest.approx(run.history[-1]["val_logloss"], rel=1e-3)

    assert "input's shape" in command("convert old/net net.onnx", 2)
    assert "--classes" in command(f"convert old/net-0000.params net.onnx {inputs}")
    x = run.data.val.arrays()[0]
    assert_close(run_onnx("net.onnx", x=(x - [[[120]], [[110]], [[100]]]) / 60)[0], run.predict(x))
    command(f"convert old/net new.safetensors {inputs} --classes set.classes.txt")
    assert wb.model.load("new").classes == ["blue", "red"]

    tuning = "--data photos --skip-damaged --new-head --frozen loaded --epochs 1 --dir tuned"
    assert "New: fc2_w, fc2_b." in command(f"train --model new.safetensors {tuning}")
    assert wb.Run.open("tuned").data.shape == (3, 16, 16)


@pytest.mark.long
def test_each_task_finds_its_network(command):
    Path("plays.txt").write_text(PROSE, encoding="utf-8")
    Path("fruit.csv").write_text("size,red,ripe\n" + "1.5,1,0\n2.5,1,1\n" * 20, encoding="utf-8")
    for name, network, task, arguments in (
        ("a", "gpt", "language", "--data plays.txt --task language --context 8"),
        ("b", "lstm", "language", "--data plays.txt --model lstm --context 8"),
        ("c", "autoencoder", "reconstruction", "--data moons --model autoencoder"),
        ("d", "tabular", "multilabel", "--data fruit.csv --tags red ripe"),
    ):
        command(f"train --epochs 1 --dir {name} {arguments}")
        run = wb.Run.open(name)
        assert (run.config["model"]["name"], run.task) == (network, task)
    assert command("evaluate a --data plays.txt").startswith("perplexity ")
