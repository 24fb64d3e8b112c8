"""A real scheduler on loopback, and worker processes that each have a folder of their own."""

import asyncio
import shutil
import threading
from pathlib import Path

import distributed
import psutil
import pytest

import workbench as wb
from support.photos import write_tree
from support.runs import wait_until
from support.sweeps import assert_as_if_run_alone, cluster
from workbench.backend.limits import usable_cpus
from workbench.cli import main

pytestmark = pytest.mark.long

RATES = {"lr": (1e-4, 1e-2, "log")}
ENDLESS = {"epochs": 100_000, "checkpoint_bytes": 0}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("workers")) as connected:
        yield connected


def test_twelve_trials_equal_local_runs_and_data_travels_once_per_worker(client, data):
    class Counted(wb.datasets.Dataset):
        def __setstate__(self, state):
            vars(self).update(state)
            with Path("arrivals").open("ab") as file:
                file.write(b"x")

    space = {"lr": [0.01, 0.03, 0.1, 1e30], "batch_size": [16, 32, 50]}
    how = {"optimizer": "sgd", "epochs": 3}
    found = wb.sweep(
        "lenet", Counted(**vars(data)), space, search="grid", prune=False, client=client, **how
    )
    assert len(found.trials) == 12
    for trial in found.trials:
        assert trial.state == ("diverged" if trial.settings["lr"] > 1 else "finished")
        assert trial.open().config["threads"] == max(1, usable_cpus() // 2)
        assert_as_if_run_alone(trial, "lenet", data, **how)
    assert {trial.worker for trial in found.trials} == set(client.nthreads())
    assert list(client.run(lambda: Path("arrivals").read_bytes()).values()) == [b"x", b"x"]
    assert not any(client.run(lambda: list(Path().rglob("run.json"))).values())
    plugins = client.run(lambda dask_worker: list(dask_worker.plugins))
    assert "workbench" not in str(plugins)


def test_curves_stream_back_and_a_stopped_sweep_goes_on(client, data):
    sweep = wb.Sweep("mlp", data, RATES, trials=2, batch_size=2, epochs=150, checkpoint_bytes=0)
    sweep.start(client=client)
    wait_until(lambda: [bool(trial.scores) for trial in sweep.trials] == [True, True])
    assert len(sweep.curves(1).get("train_loss").x)
    assert not sweep.trials[1].dir.exists()
    sweep.stop()
    assert [trial.state for trial in sweep.trials] == ["stopped", "stopped"]
    assert 0 < sweep.trials[0].open().progress.epoch < 150
    sweep.fit(client=client)
    states = [e.values["state"] for e in sweep.trials[0].open().events if e.kind == "state"]
    assert states == ["running", "stopped", "running", "finished"]
    assert_as_if_run_alone(sweep.best, "mlp", data, batch_size=2, epochs=150, checkpoint_bytes=0)


def test_poor_trials_are_pruned(client, data):
    space = {"lr": (1e-9, 1e-4, "log")}
    how = {"metric": "val_loss", "batch_size": 2, "epochs": 20}
    found = wb.sweep("mlp", data, space, search="random", trials=12, client=client, **how)
    assert {trial.state for trial in found.trials} == {"finished", "pruned"}


def test_a_workers_death_loses_no_trial(tmp_path, data):
    how = {"batch_size": 2, "epochs": 40, "checkpoint_bytes": 0}
    sweep = wb.Sweep("mlp", data, RATES, trials=6, prune=False, **how)
    with cluster(tmp_path) as client:
        pids = client.run(lambda: psutil.Process().pid)
        sweep.start(client=client)
        wait_until(lambda: len(sweep.trials) > 3 and sweep.trials[3].scores)
        victim, done = sweep.trials[3], [t for t in sweep.trials if t.state == "finished"]
        psutil.Process(pids[victim.worker]).kill()
        assert sweep.wait(240)
    assert (victim.state, sweep.state) == ("running", "finished")
    assert sweep.trials[3].worker != victim.worker
    assert done == [sweep.trials[trial.number] for trial in done] != []
    for trial in sweep.trials:
        assert (trial.state, len(trial.scores)) == ("finished", 40)
        assert_as_if_run_alone(trial, "mlp", data, **how)


def test_losing_the_client_fails_the_sweep_and_frees_the_worker(client, data):
    sweep = wb.Sweep("mlp", data, RATES, trials=1, **ENDLESS)
    with distributed.Client(client.scheduler.address, set_as_default=False) as own:
        sweep.start(client=own)
        wait_until(lambda: sweep.trials and sweep.trials[0].scores)
    assert sweep.wait(120)
    assert (sweep.state, sweep.trials[0].state) == ("failed", "stopped")
    assert "cluster" in str(sweep.error)
    wait_until(
        lambda: not any(client.run(lambda dask_worker: len(dask_worker.active_keys)).values())
    )


def test_a_client_that_closes_during_a_call_fails_the_sweep(client, data, monkeypatch):
    sweep, is_asked = wb.Sweep("mlp", data, RATES, trials=1), threading.Event()

    async def never_answer():
        is_asked.set()
        await asyncio.Event().wait()

    with distributed.Client(client.scheduler.address, set_as_default=False) as own:
        monkeypatch.setattr(own, "nthreads", lambda: own.sync(never_answer))
        sweep.start(client=own)
        assert is_asked.wait(60)
    assert sweep.wait(60)
    assert str(sweep.error) == "The connection to the cluster was lost"
    with pytest.raises(wb.RunError, match="connection to the cluster"):
        sweep.start(client=own)
    assert sweep.fit(client=client).state == "finished"


def test_losing_the_scheduler_fails_the_sweep(tmp_path, data):
    sweep = wb.Sweep("mlp", data, RATES, trials=1, **ENDLESS)
    with cluster(tmp_path) as client:
        sweep.start(client=client)
        wait_until(lambda: sweep.trials and sweep.trials[0].scores)
        client.cluster.close()
        assert sweep.wait(120)
    assert (sweep.state, sweep.trials[0].state) == ("failed", "stopped")
    assert "cluster" in str(sweep.error)


def test_an_asynchronous_client_is_refused(client, data):
    async def start():
        address = client.scheduler.address
        async with distributed.Client(address, asynchronous=True, set_as_default=False) as own:
            wb.Sweep("mlp", data, RATES, trials=1).start(client=own)

    with pytest.raises(ValueError, match="without asynchronous=True"):
        asyncio.run(start())


@pytest.mark.parametrize("source", ["photos", "records"])
def test_photos_travel_as_content(client, source):
    write_tree(Path("photos"))
    if source == "records":
        assert main(["pack", "photos", "records"]) == 0
        source = str(next(Path().rglob("*.rec")))
    sweep = wb.Sweep("mlp", wb.datasets.load(source, shape=(3, 16, 16)), RATES, trials=1, epochs=1)
    sweep.start(client=client)
    Path(source).rename("away")
    sweep.wait()
    Path("away").rename(source)
    assert len(wb.Run.open(sweep.best.dir).fit(2, progress=False).history) == 2
    assert_as_if_run_alone(sweep.trials[0], "mlp", sweep.trials[0].open().data, epochs=2)


def test_an_iterator_that_is_in_use_travels(client):
    assert main(["pack", str(write_tree()), "records"]) == 0
    batches = wb.io.ImageRecordIter(
        path_imgrec="records.rec", data_shape=(3, 16, 16), batch_size=4, rand_mirror=True
    )
    next(batches)
    found = wb.sweep("mlp", batches, RATES, trials=1, epochs=1, client=client)
    assert_as_if_run_alone(found.best, "mlp", batches, epochs=1)


def test_own_code_and_trained_files_travel(client, data):
    @wb.operator.register
    class Halve(wb.operator.Operator):
        def forward(self, x):
            return x / 2

        def backward(self, d_out, out, x):
            return d_out / 2

    class Eager(wb.gluon.nn.Block):
        def __init__(self):
            super().__init__()
            self.dense = wb.gluon.nn.Dense(3)

        def forward(self, x):
            return wb.nd.Halve(self.dense(x))

    deep = wb.sym.FullyConnected(wb.sym.var("data"), num_hidden=3)
    for _ in range(400):
        deep = wb.sym.relu(deep)
    for model in (Eager(), wb.sym.Halve(deep)):
        found = wb.sweep(model, data, RATES, trials=1, epochs=1, client=client)
        assert_as_if_run_alone(found.best, model, data, epochs=1)

    parent = wb.Run("mlp", data, epochs=1).fit(progress=False)
    tuning = wb.Sweep(parent.dir, data, {"lr": [0.0]}, trials=1, epochs=1)
    shutil.rmtree(parent.dir)
    assert tuning.fit(client=client).best.open().history[0]["val_loss"] == pytest.approx(
        parent.history[0]["val_loss"]
    )
