"""Programs written against a release keep working, and what it stored still opens."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from support import surface

HERE = Path(__file__).parent


def test_public_names_and_signatures_are_as_pinned():
    pinned, now = (
        set((HERE / "surface.txt").read_text(encoding="utf-8").splitlines()),
        surface.lines(),
    )
    assert sorted(pinned.difference(now)) == [], "Programs may rely on these"
    assert [line for line in now if line not in pinned] == [], "See tests/support/surface.py"


@pytest.fixture(params=sorted(HERE.glob("[0-9]*")), ids=lambda folder: folder.name)
def expected(request):
    """With a copy of that release's files in the working folder."""
    shutil.copytree(request.param, Path(), dirs_exist_ok=True)
    return json.loads(Path("expected.json").read_bytes())


def test_a_run_opens_whole_and_goes_on(expected):
    run = wb.Run.open("run")
    assert (run.name, run.state, run.progress.step) == ("the first release", "stopped", 8)
    assert (run.history, run.config["lr"]) == (expected["history"], 0.05)
    reasons = [checkpoint.reason for checkpoint in run.checkpoints]
    assert {"start", "change", "epoch", "recalibrated", "pause"} <= set(reasons)
    assert len(reasons) == len(list(Path("run/checkpoints").iterdir()))
    assert len(run.events) == Path("run/events.jsonl").read_bytes().count(b"\n")
    x = run.data.val.arrays()[0][:5]
    for model in (run, wb.model.load("export/net.safetensors")):
        np.testing.assert_allclose(model.predict(x), expected["predictions"], rtol=1e-5)

    # Another processor rounds differently; lost optimizer state or another order moves more.
    for row, then in zip(run.fit(progress=False).history, expected["continued"], strict=True):
        for name in ("train_loss", "val_loss"):
            assert row[name] == pytest.approx(then[name], rel=2e-3)
    assert len(run.fork(at=1).fit(progress=False).history) == 3


def test_a_sweep_opens_and_goes_on(expected):
    sweep = wb.Sweep.open("sweep")
    assert {"settings": sweep.best.settings, "score": sweep.best.score} == expected["sweep"]
    assert sweep.best.open().history[-1]["val_accuracy"] == sweep.best.score
    assert [trial.state for trial in sweep.fit(2, progress=False).trials] == ["finished"] * 2


def test_a_store_keeps_its_results_and_runs(expected):
    registry = {"unstarted": [expected["published"]], "line": [expected["result"]]}
    assert wb.jobs.registry(store="store") == registry
    block = wb.jobs.to_block(wb.jobs.get(expected["result"], store="store"))
    np.testing.assert_allclose(block[0].weight.data().asnumpy(), [[0.94, 0.88]], rtol=1e-6)
    assert wb.jobs.fetch(expected["published"], store="store").fit(1, progress=False).history


def test_a_trainers_states_load(expected):
    net = wb.gluon.nn.Dense(1, in_units=2, weight_initializer="zeros")
    net.initialize()
    trainer = wb.gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.1, "momentum": 0.5})
    trainer.load_states("trainer.states")
    with wb.autograd.record():
        loss = net(wb.nd.zeros((1, 2)))
    loss.backward()
    trainer.step(1)  # the weights have no gradient, so only the momentum moves them
    np.testing.assert_allclose(net.weight.data().asnumpy(), [[-0.05, -0.1]], rtol=1e-6)


@pytest.mark.parametrize(
    "expected",
    sorted(path.parent for path in HERE.glob("[0-9]*/watch")),
    ids=lambda folder: folder.name,
    indirect=True,
)
def test_a_watched_loop_opens_and_gives_its_values_back(expected):
    assert wb.Watch.open("watch").history == expected["watch"]["history"]
    net = wb.gluon.nn.Dense(1, in_units=2, weight_initializer="zeros")
    net.initialize()
    trainer = wb.gluon.Trainer(net.collect_params(), "sgd", {"momentum": 0.5})
    wb.watch(net, trainer, dir="watch").load(at=1)
    assert net.weight.data().tolist() == expected["watch"]["weight"]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["csv", "xlsx", "photos", "arrays"])
def test_a_run_reads_its_data_as_its_release_did(name):
    """These have a total, codes, an unsure encoding, a hidden sheet with merged cells, a skipped
    HEIC photo and channels last, all of which a new run reads otherwise."""
    shutil.copytree(HERE / "messy-data-0.1.0", Path(), dirs_exist_ok=True)
    arrays = np.arange(1920).reshape(10, 8, 8, 3).astype(np.uint8), np.arange(10) % 2
    data = arrays if name == "arrays" else None
    run = wb.Run.open(f"run-{name}", data=data).fit(progress=False)
    expected = json.loads(Path("expected.json").read_bytes())[name]
    assert run.history[-1]["train_loss"] == pytest.approx(expected, rel=1e-4)
    assert len(wb.Run.open(run.fork().dir, data=data).fit(2, progress=False).history) == 2
