"""A process that is killed at any write, sync or rename leaves the old state or the new one."""

import functools
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from support.kills import after_each_kill, assert_old_then_new
from support.photos import write_tree
from support.runs import scores
from workbench.gluon import nn

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")

X = np.random.default_rng(0).normal(size=(40, 4)).astype(np.float32)
Y = (X[:, 0] > 0).astype(int)


def new_run(dir, classes=("no", "yes"), activation="relu", **settings):
    net = wb.sym.FullyConnected(wb.sym.var("data"), num_hidden=3, name="fc1")
    net = wb.sym.Activation(net, act_type=activation, name="act")
    net = wb.sym.FullyConnected(net, num_hidden=2, name="fc2")
    settings = {"lr": 0.1, "batch_size": 16, "epochs": 2, "threads": 1} | settings
    return wb.Run(net, (X, np.array(classes)[Y]), dir=dir, **settings)


def reopen(dir="out/run"):
    return wb.Run.open(dir, data=(X, np.array(["no", "yes"])[Y]))


def values(params):
    return {name: array.tobytes() for name, array in params.items()}


def state_of(dir="out/run"):
    """None if there is no run. All the ways to look at it must agree."""
    root = Path(dir).parent
    try:
        run = wb.Run.open(dir)
    except FileNotFoundError:
        assert Path(dir).resolve() not in [info.dir for info in wb.list_runs(root)]
        return None
    comparison = wb.Comparison(root)
    assert [dict(event.values) for event in run.events if event.kind == "epoch"] == run.history
    assert (
        comparison.history_table().drop(columns="run", errors="ignore").equals(run.history_table())
    )
    for curves in (run.curves, comparison.curves(run.dir)):
        assert list(curves.get("val_loss").y) == [row["val_loss"] for row in run.history]
    assert [info.config for info in (*comparison.runs, *wb.list_runs(root))] == [run.config] * 2
    changes = [dict(event.values) for event in run.curves.changes]
    return run.progress.step, run.config, scores(run), changes, values(run.params)


@pytest.fixture(autouse=True)
def _out():
    Path("out").mkdir()


@pytest.mark.long
def test_a_fork():
    start = new_run("start", seed=3).params
    parent = new_run("parent", params=start).fit(progress=False)

    def fork(run, dir="out/run"):
        return run.fork(at=1, lr=0.003, epochs=5, dir=dir)

    states = []
    for _ in after_each_kill(fork, "out", lambda: reopen("parent")):
        states.append(state_of())
        if states[-1] is None:
            fork(parent)  # what is left is not in the way
        assert state_of()[1]["lr"] == 0.003
        assert [c.reason for c in reopen().checkpoints] == ["start", "epoch", "change"]
    assert_old_then_new(states, None, state_of())


@pytest.mark.long_after(1)
@pytest.mark.parametrize(
    ("settings", "ending"),
    [
        ({"epochs": 3}, "paused"),
        ({"checkpoint_bytes": 0}, "finished"),
        ({"lr": 0, "epochs": 3, "patience": 1}, "stopped"),
        ({"lr": 0, "min_score": 1}, "failed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_epochs_end(settings, ending):
    new_run("out/run", **settings).fit(steps=3, progress=False).stop()
    old, states = state_of(), []
    shutil.copytree("out", "undisturbed")
    reopen("undisturbed/run").step()
    new = state_of("undisturbed/run")
    for _ in after_each_kill(wb.Run.step, "out", reopen):
        states.append(state_of())
        run = reopen()
        if len(run.history) == 2:
            assert run.state == ending
            assert ending in ("paused", wb.list_runs("out")[0].state)
        else:
            run.step()
        assert state_of() == new
        run.save()  # the next writer completes the log, once
        lines = (run.dir / "events.jsonl").read_text(encoding="utf-8")
        assert lines.count('"kind": "epoch"') == 2
        run.stop()
    assert_old_then_new(states, old, new)
    assert (old[0], new[0]) == (3, 4)


def test_a_watcher_hears_of_an_epoch_once_though_its_writer_died_before_logging_it():
    run = new_run("out/run", epochs=3).fit(steps=2, progress=False)
    run.stop()
    log = run.dir / "events.jsonl"
    log.write_bytes(log.read_bytes().rpartition(b'{"kind": "epoch"')[0])
    watcher = reopen()
    writer = reopen().fit(progress=False)
    watcher.refresh()
    assert [event.epoch for event in watcher.events if event.kind == "epoch"] == [1, 2, 3]
    assert watcher.events == writer.events


@pytest.mark.long
def test_a_change_of_settings():
    new_run("out/run").fit(progress=False)
    old = state_of()
    kills = after_each_kill(lambda run: run.set(lr=0.5, epochs=7), "out", reopen)
    assert_old_then_new([state_of() for _ in kills], old, new := state_of())
    assert (new[1]["lr"], new[1]["epochs"]) == (0.5, 7)


@pytest.mark.long
@pytest.mark.parametrize("how", ["made", "fetched"])
def test_a_new_run(how):
    first = new_run("first").fit(progress=False)
    makers = {
        "made": functools.partial(new_run, "out/run", params=first.params),
        "fetched": functools.partial(wb.jobs.fetch, wb.jobs.publish(first), "out/run"),
    }
    states = []
    for _ in after_each_kill(lambda _: makers[how](), "out"):
        states.append(state_of())
        run = wb.Run.open("out/run") if states[-1] else makers[how]()
        assert values(run.params) == values(first.params)
    assert_old_then_new(states, None, state_of())


@pytest.mark.long
def test_a_deletion():
    new_run("out/run").fit(progress=False).rename("doomed")
    old, states = state_of(), []
    for _ in after_each_kill(wb.Run.delete, "out", reopen):
        states.append(state_of())
        if states[-1] is None:
            successor = new_run("out/run")
            assert (successor.name, successor.events, successor.checkpoints) == ("run", [], [])
    assert_old_then_new(states, old, None)


def visible_files():
    paths = (path for path in Path("out").rglob("*") if path.is_file())
    return {str(p): p.read_bytes() for p in paths if not any(n[0] == "." for n in p.parts)}


def assert_replaced_together(write, read):
    """`read` is a reader of ours. Before it has come, other programs see no mixture either."""
    old, old_answer, seen, answers, states = visible_files(), read(), [], [], []
    for _ in after_each_kill(lambda _: write(), "out"):
        seen.append(visible_files())
        answers.append(read())
        states.append(visible_files())
    assert_old_then_new(states, old, new := visible_files())
    assert answers == [old_answer if state == old else read() for state in states]
    for files in seen:
        own = {name: content for name, content in files.items() if "replaced" not in name}
        assert own.items() <= old.items() or own.items() <= new.items()


@pytest.mark.long
@pytest.mark.filterwarnings("ignore:.*hold different values")
@pytest.mark.parametrize(
    ("before", "format"),
    [
        ("mxnet", "mxnet"),
        ("safetensors", "safetensors"),
        ("onnx", "onnx"),
        ("mxnet", "safetensors"),
        ("safetensors", "mxnet"),
        (None, "mxnet"),
    ],
)
def test_an_export(before, format):
    new = new_run("new", seed=1)
    new.export("elsewhere", format)  # so that each child need not import onnx
    if before:
        new_run("old", ("cat", "dog"), "tanh").export("out/net", before)

    def read():
        try:
            model = wb.model.load("out/net")
        except FileNotFoundError:
            return None
        return model.classes, model.symbol.tojson(), values(model.params)

    assert_replaced_together(lambda: new.export("out/net", format), read)
    assert format == "onnx" or read() == (new.classes, new.symbol.tojson(), values(new.params))


@pytest.mark.long
def test_a_blocks_export():
    old, new = (nn.Dense(2, in_units=4, activation=kind, prefix="a_") for kind in ("relu", "tanh"))
    for block in (old, new):
        block.initialize()
        block(wb.nd.array(X))
    old.export("out/net")

    def read():
        symbol, arrays, _ = wb.model.load_checkpoint("out/net", 0)
        return symbol.tojson(), arrays["a_weight"].asnumpy().tobytes()

    assert_replaced_together(lambda: new.export("out/net"), read)
    assert read()[1] == new.weight.data().asnumpy().tobytes()


@pytest.mark.long
def test_packing_photos():
    pack = functools.partial(wb.recordio.pack_folder, write_tree(), "out/set", val=0.25)
    pack(seed=1)

    def read():
        data = wb.datasets.load("out/set.idx", val="out/set-val.lst")
        return data.train.labels.tolist(), data.val.labels.tolist()

    assert_replaced_together(lambda: pack(seed=2), read)
