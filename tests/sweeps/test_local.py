import _thread
import itertools
import json
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import workbench as wb
from support import tasks
from support.runs import blobs, contents, wait_until
from support.sweeps import assert_as_if_run_alone, outcomes
from support.tables import customers
from workbench.sweeps.search import Search

RATES = {"lr": (1e-5, 1e-2, "log")}


def sweep(data, space=RATES, model="mlp", **arguments):
    return wb.sweep(model, data, space, **{"epochs": 2, "progress": False} | arguments)


@pytest.mark.long
def test_a_grid_tries_each_point_once_and_each_trial_is_an_ordinary_run(data, capsys):
    space = {"lr": [1e-4, 1e-2], "batch_size": [16, 32, 64]}
    found = sweep(data, space, search="grid", prune=False, trials=50, progress=True)
    points = sorted(tuple(trial.settings.values()) for trial in found.trials)
    assert points == list(itertools.product(*space.values()))
    assert repr(found) == "<Sweep sweep-001: finished, 6 of 6 trials>"
    assert len(re.findall(r"trial \d  finished  val_accuracy", capsys.readouterr().out)) == 6
    for trial in found.trials:
        assert_as_if_run_alone(trial, "mlp", data, epochs=2)
        assert list(found.curves(trial.number).get("val_accuracy").y) == list(trial.scores)
    assert found.best.score == max(trial.score for trial in found.trials)
    assert found.table().index[0] == found.best.number
    assert {"lr", "batch_size"} < set(wb.Comparison(found.dir).table())
    assert len(found.best.open().fork(epochs=3).fit(progress=False).history) == 3
    assert outcomes(wb.Sweep.open(found.dir)) == outcomes(found)


def test_ranges_keep_their_type_and_dotted_names_reach_into_arguments(data):
    space = {"batch_size": (8, 64, "log"), "wd": (0, 1), "model.hidden": [(8,), (6, 4)]}
    space |= {"optimizer.beta1": (0.5, 0.6), "loader.shuffle": [False]}
    schedule = wb.lr_scheduler.FactorScheduler(5, 0.5)
    for trial in sweep(data, space, search="random", trials=4, schedule=schedule).trials:
        config, settings = trial.open().config, trial.settings
        assert 8 <= config["batch_size"] == settings["batch_size"] <= 64
        assert 0 < config["wd"] < 1
        assert config["model"]["hidden"] == settings["model.hidden"]
        assert config["optimizer_params"]["beta1"] == settings["optimizer.beta1"]
        assert (config["loader"]["shuffle"], config["schedule"]["factor"]) == (False, 0.5)


@pytest.mark.long
def test_tpe_homes_in_and_pruning_cuts_poor_trials_short(data):
    space = {"lr": (1e-9, 1e-3, "log")}
    found, at_random = (
        sweep(data, space, search=search, trials=16, epochs=3, metric="val_loss")
        for search in ("tpe", "random")
    )
    promising = [sum(t.settings["lr"] > 1e-5 for t in s.trials[5:]) for s in (found, at_random)]
    assert promising[0] >= 8 > promising[1]
    assert found.best.score == min(trial.score for trial in found.trials)
    pruned = [trial for trial in at_random.trials if trial.state == "pruned"]
    assert min(trial.number for trial in pruned) >= 5
    assert all(len(trial.scores) < 3 for trial in pruned)
    assert_as_if_run_alone(pruned[0], "mlp", data, epochs=3)


def test_a_diverging_trial_is_marked_and_the_rest_go_on(data):
    found = sweep(data, {"lr": [0.01, 1e30, 0.02]}, search="grid", optimizer="sgd")
    states = {trial.settings["lr"]: trial.state for trial in found.trials}
    assert states == {0.01: "finished", 1e30: "diverged", 0.02: "finished"}
    assert (found.state, found.table()["state"].iloc[-1]) == ("finished", "diverged")


def test_early_stopping_finishes_a_trial_and_failing_everywhere_is_an_error(data):
    (trial,) = sweep(data, {"lr": [0.0]}, search="grid", epochs=9, patience=1).trials
    assert (trial.state, len(trial.scores)) == ("finished", 2)
    with pytest.raises(wb.RunError, match=r"Every trial failed.*minimum score"):
        sweep(data, {"lr": [0.0]}, search="grid", min_score=1)


LONG = {"trials": 7, "epochs": 40, "batch_size": 8, "checkpoint_bytes": 0}


@pytest.fixture(scope="module")
def uninterrupted(data, tmp_path_factory):
    return outcomes(sweep(data, dir=tmp_path_factory.mktemp("sweep"), **LONG))


@pytest.mark.long
@pytest.mark.usefixtures("_interruptible")
def test_an_interrupt_stops_it_and_it_ends_as_if_none_had_come(data, uninterrupted):
    def interrupt():
        wait_until(lambda: len(stopped.trials) > 2 and stopped.trials[2].scores)
        with pytest.raises(wb.RunError, match="running elsewhere"):
            wb.Sweep.open("s").start()
        _thread.interrupt_main()

    stopped = wb.Sweep("mlp", data, RATES, dir="s", **LONG)
    threading.Thread(target=interrupt).start()
    assert stopped.fit(progress=False).state == "stopped"
    with pytest.raises(wb.RunError, match="given in memory"):
        wb.Sweep.open("s").fit()
    assert outcomes(stopped.fit(progress=False)) == uninterrupted


@pytest.mark.long
def test_a_killed_sweep_goes_on_when_it_is_called_again(data, uninterrupted):
    code = (
        "import workbench as wb; from support.runs import blobs;"
        f"wb.sweep('mlp', blobs(), {RATES}, dir='s', **{LONG})"
    )
    tests = str(Path(__file__).parents[1])
    process = subprocess.Popen(
        [sys.executable, "-c", f"import sys; sys.path += [{tests!r}];{code}"]
    )
    wait_until(lambda: list(Path("s").glob("trial-002/checkpoints/*epoch.safetensors")))
    process.kill()
    process.wait()
    assert wb.Sweep.open("s").state == "stopped"
    assert outcomes(sweep(data, dir="s", **LONG)) == uninterrupted


def test_sweeps_are_listed_and_open_without_their_data():
    assert wb.list_sweeps() == []
    customers().drop(columns=["customer_id", "remark", "visits"]).to_csv("t.csv", index=False)
    data = wb.datasets.load("t.csv", label="churn")
    first, second, damaged = (sweep(data, trials=1, epochs=1) for _ in range(3))
    (damaged.dir / "sweep.json").write_text("{", encoding="utf-8")
    wb.Run("mlp", data)
    assert wb.list_sweeps() == wb.list_sweeps(first.dir.parent) == [first.dir, second.dir]
    Path("t.csv").unlink()
    opened = wb.Sweep.open(first.dir)
    assert outcomes(opened.fit()) == outcomes(first)
    assert opened.best.open().history
    with pytest.raises(wb.RunError, match="cannot be loaded"):
        opened.fit(2)


def test_a_fork_of_a_trial_goes_beside_the_sweep(data):
    found = sweep(data, trials=1)
    fork = found.best.open().fork(at=1)
    (trial,), (listed,) = wb.list_runs(found.dir), wb.list_runs()
    assert (listed.dir, listed.parent_id) == (fork.dir, trial.id)
    assert wb.Comparison().origin(fork.dir).name == "sweep-001/trial-000"
    assert fork.fork().dir.parent == wb.Run.open(trial.dir).fork().dir.parent == found.dir.parent


def network(width=8):
    net = wb.gluon.nn.HybridSequential()
    net.add(wb.gluon.nn.Dense(width, activation="relu"), wb.gluon.nn.Dense(3))
    return net


def test_what_was_in_memory_is_given_again(data):
    dir = sweep(data, model=network(), trials=1).dir
    assert wb.Sweep.open(dir).arguments["model"] == "(in memory)"
    for given, words in [
        ({}, "model and data were given in memory"),
        ({"model": network()}, "Sweep.open(dir, data=...)"),
        ({"model": network(), "data": blobs(seed=1)}, "The data differs"),
        ({"model": network(9), "data": data}, "The model differs"),
        ({"model": "mlp", "data": data}, "The model differs"),
    ]:
        with pytest.raises(wb.RunError, match=re.escape(words)):
            wb.Sweep.open(dir, **given).fit(2)
    again = wb.Sweep.open(dir, data=data, model=network())
    assert again.best.open().fork(epochs=3).fit(progress=False).state == "finished"
    assert outcomes(again.fit(2, progress=False)) == outcomes(
        sweep(data, model=network(), trials=2)
    )


def test_a_frame_and_an_iterator_are_read_again_as_they_were(data):
    frame = customers().drop(columns=["customer_id", "remark", "visits"])
    iterator = wb.io.NDArrayIter(*data.train.arrays(), batch_size=20)
    for first, again in [(wb.datasets.load(frame, label="churn", val=0.3), frame), (iterator,) * 2]:
        opened = wb.Sweep.open(sweep(first, trials=1).dir, data=again)
        assert outcomes(opened.fit(2, progress=False)) == outcomes(sweep(first, trials=2))


@pytest.mark.parametrize("name", ["model", "params"])
def test_a_trained_model_is_found_again_by_its_path(name, monkeypatch):
    wb.Run("mlp", "moons", epochs=1).fit(progress=False).export("out/net", "safetensors")
    dir = sweep("moons", trials=1, epochs=1, **{name: "out/net.safetensors"}).dir
    monkeypatch.chdir("runs")
    assert wb.Sweep.open(dir).fit(2, progress=False).trials[1].state == "finished"
    Path("../out").rename("moved")
    with pytest.raises(wb.RunError, match=f"{name} cannot be loaded"):
        wb.Sweep.open(dir).fit(3)
    moved = wb.Sweep.open(dir, **{name: "moved/net.safetensors"})
    assert moved.fit(3, progress=False).trials[2].state == "finished"


def test_a_sweep_tells_how_it_was_made(data):
    how = {"search": "random", "prune": False, "metric": "val_loss"}
    made = wb.Sweep({"name": "mlp", "hidden": (4,)}, data, RATES, epochs=3, lr=0.1, **how)
    for one in (made, wb.Sweep.open(made.dir)):
        one.arguments["model"].clear()
        assert one.arguments == {"model": {"name": "mlp", "hidden": [4]}, "epochs": 3}
        assert (one.search, one.prune, one.goal) == ("random", False, "min")


def test_a_reopened_sweep_finds_its_data_and_takes_more_trials():
    first = sweep("positive-sum", trials=2, model="logistic")
    more = wb.Sweep.open(first.dir).fit(3, progress=False)
    assert outcomes(more) == outcomes(sweep("positive-sum", trials=3, model="logistic"))
    with pytest.raises(ValueError, match="has begun 3"):
        more.fit(2)


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"epochs": 3}, "epochs"),
        ({"data": blobs(seed=1)}, "data"),
        ({"space": {"wd": [0]}}, "space"),
    ],
)
def test_another_sweep_may_not_take_its_folder(data, change, name):
    sweep(data, trials=1, dir="s")
    with pytest.raises(FileExistsError, match=f"whose {name} differs"):
        sweep(**{"data": data, "dir": "s"} | change)


def test_a_sweep_leaves_alone_another_that_took_its_folder(data):
    old = sweep(data, trials=1, dir="s")
    shutil.rmtree("s")
    with pytest.raises(wb.RunError, match="no longer exists"):
        old.fit(2)
    assert not Path("s").exists()
    sweep(data, trials=1, dir="s")
    before = contents("s")
    for action in (lambda: old.fit(2), old.best.open, lambda: old.curves(0)):
        with pytest.raises(wb.RunError, match="another has taken its place"):
            action()
    assert contents("s") == before
    assert len(old.table()) == 1


def test_a_running_sweep_fails_when_another_takes_its_folder(data, monkeypatch):
    running, before = wb.Sweep("mlp", data, RATES, epochs=3, dir="s"), {}

    def replace_the_folder(*_):
        if not before:
            shutil.rmtree("s")
            wb.Sweep("mlp", data, RATES, epochs=3, dir="s")
            before.update(contents("s"))

    monkeypatch.setattr(Search, "report", replace_the_folder)
    with pytest.raises(wb.RunError, match="another has taken its place"):
        running.fit(progress=False)
    assert contents("s") == before


def test_an_error_while_hearing_of_a_trial_fails_the_sweep_which_can_go_on(data, monkeypatch):
    broken, errors = wb.Sweep("mlp", data, RATES, epochs=2, trials=2), [KeyError("a bug")]
    report = Search.report

    def fail_once(*arguments):
        if errors:
            raise errors.pop()
        return report(*arguments)

    monkeypatch.setattr(Search, "report", fail_once)
    with pytest.raises(wb.RunError, match="a bug"):
        broken.fit(progress=False)
    assert outcomes(broken.fit(progress=False)) == outcomes(sweep(data, trials=2))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"space": {}}, "space must be a dict"),
        ({"space": {"rate": [1]}}, "space['rate']: a sweep cannot vary it"),
        ({"space": {"lr": 0.1}}, "give a list of values"),
        ({"space": {"lr": (0.1, 0.2, 0.3)}}, "give a list of values"),
        ({"space": {"lr": []}}, "at least one value"),
        ({"space": {"lr": [1, 1]}}, "lists 1 twice"),
        ({"space": {"lr": (1, 0.1)}}, "high end must be above 1"),
        ({"space": {"lr": (0, 1, "log")}}, "log range must be above 0"),
        ({"space": {"batch_size": [8, 0]}}, "With batch_size=0: batch_size must be at least 1"),
        ({"space": {"momentum": (0, 0.9)}}, "adam has no setting 'momentum'"),
        ({"space": {"model.depth": [1]}}, "no setting 'depth'"),
        ({"search": "grid"}, "lr is a range"),
        ({"search": "bayes"}, "search='bayes' is not supported"),
        ({"metric": "accuracy"}, "they have: val_loss, val_accuracy"),
        ({"trials": 0}, "trials must be at least 1"),
        ({"epoch": 3}, "Run has no setting 'epoch'"),
    ],
)
def test_bad_arguments_are_refused_before_any_trial(data, arguments, words):
    with pytest.raises(ValueError, match=re.escape(words)):
        sweep(data, **arguments)
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("change", "words"),
    [({"version": 3}, "upgrade"), ({"trials": [{}]}, "no 'scores'"), ({"plan": {}}, "no 'space'")],
)
def test_a_damaged_or_newer_file_is_named(data, change, words):
    path = wb.Sweep("mlp", data, RATES).dir / "sweep.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | change), encoding="utf-8")
    with pytest.raises(wb.RunError, match=f"sweep.json cannot be read: .*{words}"):
        wb.Sweep.open(path.parent)


def test_a_missing_dask_gives_the_install_line(data, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "workbench.sweeps.cluster", raising=False)
    with pytest.raises(ModuleNotFoundError, match=re.escape('pip install "dask[distributed]"')):
        sweep(data, client=object())


@pytest.mark.long
def test_trials_of_auto_are_scored_by_the_epoch_that_they_answer_with():
    frame = tasks.customers().rename(columns={"churn": "left"})[["left", "calls", "age"]]
    frame["left"] = frame.left.mask(frame.index % 3 == 0, "yes")  # which it can only learn by heart
    space = {"lr": [0.01, 0.1]}
    found = wb.sweep("auto", frame, space, search="grid", prune=False, epochs=30, label="left")
    last = []
    for trial in wb.Sweep.open(found.dir, data=frame).trials:
        history = trial.open().history
        assert trial.score == min(history, key=lambda row: row["val_loss"])["val_accuracy"]
        last.append(history[-1]["val_accuracy"])
    assert last != [trial.score for trial in found.trials]
