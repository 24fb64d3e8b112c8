"""`to_code` gives a script that ends bit-identical."""

import ast
import json
import math
from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from support.runs import assert_identical, assert_same_params, blobs, python, wait_until
from workbench.gluon import nn
from workbench.runs.reports.script import _literal


def replayed(run, **names):
    exec(run.to_code(), names)
    assert names["run"].dir != run.dir
    return names["run"]


@pytest.mark.long
def test_two_live_changes_and_a_fork_replay_in_a_new_process():
    parent = wb.Run(
        "mlp", "fashion-sample", optimizer="sgd", lr=0.1, schedule="cosine", batch_size=8, epochs=3
    )
    for change in ({"lr": 0.02, "momentum": 0.5}, {"frozen": ["fc0"], "wd": 1e-3}):
        step = parent.progress.step
        parent.start()
        wait_until(lambda step=step: parent.progress.step > step)
        parent.set(**change)
        parent.pause()
    assert all(event.epoch % 1 for event in parent.curves.changes)
    fork = parent.fit().fork(at=2, clip_gradient=0.01, epochs=4).fit()
    parent.delete()
    assert len(fork.curves.changes) == 3
    assert len(fork.to_code().splitlines()) < 30
    python(fork.to_code())
    assert_identical(wb.Run.open(wb.list_runs()[-1].dir), fork)
    assert wb.list_runs()[-1].dir != fork.dir


@pytest.mark.long_after(1)
@pytest.mark.parametrize("change", [{"frozen": ["fc0"]}, {"precision": "bfloat16"}], ids=str)
@pytest.mark.parametrize("is_reopened", [False, True])
@pytest.mark.filterwarnings("ignore:.*bfloat16")
def test_a_change_during_validation_leaves_that_epochs_scores_alone(fashion, change, is_reopened):
    run = wb.Run("mlp", fashion, batch_size=4, epochs=2)

    def after_the_last_batch(event):
        if not run.history:
            run.set(**change)
            if is_reopened:
                run.stop()

    run.subscribe(after_the_last_batch, every=run.progress.steps // 2)
    run.fit()
    if is_reopened:
        assert not run.history
        run = wb.Run.open(run.dir).fit()
    assert_identical(replayed(run), run)


@pytest.mark.long_after(2)
@pytest.mark.parametrize("name", ["mlp-score", "mlp-csv", "gluon-lenet", "lenet", "logistic"])
def test_a_recipe_replays_as_far_as_it_has_come(name):
    run = wb.Run.from_recipe(name, None if name == "logistic" else "fashion-sample").fit(steps=3)
    again = replayed(run)
    assert again.config == run.config
    assert_same_params(again.params, run.params)


def test_a_symbol_data_in_memory_and_recalibration(data):
    net = wb.zoo.custom(3, layers=["conv 4", "batchnorm", "relu", "dropout 0.2"])
    settings = {"groups": [{"params": "conv1", "lr": 0.01}], "metrics": ["f1"], "sub_batches": 2}
    run = wb.Run(net, data, epochs=2, **settings, loader={"pad": 1, "rand_crop": True})
    run.fit(steps=3).recalibrate_batchnorm("matconvnet", batch_size=50)
    assert "First define `data`" in run.fit().to_code()
    assert_identical(replayed(run, data=data), run)


def test_given_starting_values_outlast_pruning_and_the_parent(data):
    block = nn.HybridSequential()
    block.add(nn.Dense(3, in_units=256))
    block.initialize(wb.init.Normal(0.3))
    parent = wb.Run(block, data, epochs=3, checkpoint_bytes=0, patience=9).fit(steps=3)
    fork = parent.fork(lr=0.01).fit()
    parent.delete()
    assert_identical(replayed(fork, data=data), fork)


def test_an_untraced_block_and_own_optimizer_are_asked_for(data):
    class Eager(nn.Block):
        def __init__(self):
            super().__init__()
            self.dense = nn.Dense(3)

        def forward(self, x):
            return self.dense(x)

    @wb.optimizer.register
    class Mine(wb.optimizer.SGD):
        pass

    run = wb.Run(Eager(), data, optimizer="mine", epochs=1).fit()
    assert "First define `model`, as the block 'Eager'" in run.to_code()
    assert "First register the optimizer 'mine'" in run.to_code()
    assert_identical(replayed(run, data=data, model=Eager()), run)


def test_users_text_stays_text():
    sly = "a'\")\\ ; raise SystemExit #"
    rows = (f"{i % 7},{i},{i % 7 + i % 3}" for i in range(60))
    quoted = '"' + sly.replace('"', '""') + '"'
    Path("it's.csv").write_text("\n".join([f"x,id,{quoted}", *rows]), encoding="utf-8")
    data = wb.datasets.load("it's.csv", label=sly, drop=["id"], regression=True, val=0.3, seed=2)
    parent = wb.Run("mlp", data, epochs=2).fit(steps=1)
    parent.rename(f"{sly}\nraise SystemExit")
    fork = parent.fork(lr=0.1).fit()
    fork.rename(f"\r{sly}")
    assert_identical(replayed(fork), fork)


@pytest.mark.parametrize("key", ["first=marker, second", "a):\nmarker(b", "lambda", "ﬁrst", ""])
def test_a_key_in_someone_elses_manifest_stays_text(key):
    path = wb.Run("mlp", "moons", epochs=1).dir / "run.json"
    document = json.loads(path.read_bytes())
    document["data"]["origin"][key] = 1
    path.write_text(json.dumps(document), encoding="utf-8")
    loading = ast.parse(wb.Run.open(path.parent).to_code()).body[1].value
    assert loading.keywords[-1].arg is None
    assert ast.literal_eval(loading.keywords[-1].value) == {key: 1}


@pytest.mark.parametrize("name", ["coding: utf-7 +AAo-marker() #", "one-hot encoding=second"])
def test_a_name_cannot_choose_the_scripts_encoding(name):
    run = wb.Run("mlp", "moons", epochs=1)
    expected = ast.dump(ast.parse(run.to_code()))
    run.rename(name)
    assert ast.dump(ast.parse(run.to_code().encode())) == expected  # as bytes, like a file


def test_an_act_in_someone_elses_checkpoint_stays_text_or_is_refused(data):
    def opened_with(act):
        run = wb.Run("mlp", data)
        run._controller.position.acts.append({"step": 0, "seconds": 0} | act)
        run.save()
        return wb.Run.open(run.dir)

    with pytest.raises(wb.RunError, match=r"'delete\(\); print', which no run can do"):
        opened_with({"delete(); print": {}}).to_code()
    script = opened_with({"recalibrate_batchnorm": {"a=marker(), b": 1}}).to_code()
    assert "run.recalibrate_batchnorm(**{'a=marker(), b': 1})" in script.splitlines()


def test_a_literal_gives_its_value_back():
    value = {"a\n": [(1,), (), (-math.inf, 0.1)], "encoding: \\coding=": (None, True, "'\"")}
    assert eval(_literal(value), {}) == value


def test_a_run_that_has_not_begun_is_scripted_to_its_end():
    x, y = blobs()
    data = wb.datasets.load((x, y), val=(x, np.roll(y, 1)))
    run = wb.Run("mlp", data, epochs=40, patience=2)
    assert_identical(replayed(run, data=data), run.fit())
    assert run.state == "stopped"
