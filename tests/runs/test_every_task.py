"""All that a run can do, it can do for every task."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

import workbench as wb
from support.runs import assert_identical, assert_same_params
from support.tasks import CASES

SETTINGS = {"batch_size": 16, "lr": 0.01, "epochs": 3, "threads": 1}

_KILLED = """
import os, pickle, signal, sys
import workbench as wb
run = wb.Run.open("killed", data=pickle.loads(sys.stdin.buffer.read()))
run.subscribe(lambda event: event.step == int(sys.argv[1]) and os.kill(os.getpid(), 9), every=1)
run.fit()
"""


def test_no_task_is_left_out():
    assert set(CASES) == set(wb.catalog("task")) - {"custom"}


@pytest.mark.long_after(1)
@pytest.mark.parametrize("task", CASES)
def test_train_kill_resume_fork_export_and_predict(task):
    onnxruntime = pytest.importorskip("onnxruntime")
    case = CASES[task]
    data = case.load(task)
    run = wb.Run(case.model, data, **SETTINGS).fit()
    metric, (first, *_, last) = f"val_{run.main_metric}", run.history
    assert (run.task, run.state) == (task, "finished")
    assert last["train_loss"] < first["train_loss"]
    assert run.evaluate(data.val)[run.main_metric] == pytest.approx(last[metric])

    wb.Run(case.model, data, dir="killed", checkpoint_seconds=0, **SETTINGS)
    middle = str(run.progress.steps // 2 + 1)
    child = subprocess.run([sys.executable, "-c", _KILLED, middle], input=pickle.dumps(data))
    assert child.returncode == -9
    resumed = wb.Run.open("killed", data=case.source)
    assert 0 < resumed.progress.step < run.progress.steps
    assert_identical(resumed.fit(), run)

    assert_identical(run.fork(at=1).fit(), run)
    steered = run.fork(at=1, lr=0.003).fit()
    assert steered.history[-1]["train_loss"] != last["train_loss"]
    exec(steered.to_code(), replay := {"data": data})
    assert_same_params(replay["run"].params, steered.params)

    x = data.val.arrays()[0]
    predictions = run.predict(x)
    assert predictions.shape == (len(x), *case.shape)
    assert len(run.predict_table(x)) == len(x)
    for format in ("mxnet", "safetensors", "onnx"):
        model = wb.model.load(run.pack(format, format))
        np.testing.assert_allclose(model.predict(x), predictions, rtol=1e-4, atol=1e-4)
        assert model.evaluate(data.val)[run.main_metric] == pytest.approx(last[metric], rel=1e-4)

    with wb.cautions():
        whole = onnxruntime.InferenceSession(run.export("whole.onnx", preprocessing=True)[0])
    (raw,) = whole.get_inputs()
    dtype = np.int64 if data.vocabulary else np.float64 if task == "forecast" else np.float32
    answers, *_ = whole.run(
        None, {raw.name: (x[..., 0] if task == "forecast" else x).astype(dtype)}
    )
    np.testing.assert_allclose(answers, predictions, rtol=1e-4, atol=1e-3)
    if task == "forecast":
        return  # without its preprocessing, it would need standardized values

    session = onnxruntime.InferenceSession(run.export("net.onnx")[0])
    unit = 255 if x.dtype == np.uint8 else 1
    given = x.astype(np.int64) if data.vocabulary else x.astype(np.float32) / np.float32(unit)
    (outputs,) = session.run(None, {session.get_inputs()[0].name: given})
    wanted = predictions / (unit if task == "reconstruction" else 1)
    np.testing.assert_allclose(outputs, wanted, rtol=1e-4, atol=1e-5)


@pytest.mark.long
@pytest.mark.parametrize("task", CASES)
def test_sweep_inspect_and_train_on(task):
    case = CASES[task]
    data = case.load(task)
    sweep = wb.sweep(case.model, data, {"lr": [1e-6, 0.005]}, batch_size=16, epochs=3)
    run = sweep.best.open()
    is_loss = task in ("regression", "forecast", "reconstruction")
    name = "val_loss" if is_loss else f"val_{run.main_metric}"
    scores = [trial.open().history[-1][name] for trial in sweep.trials]
    assert run.history[-1][name] == (min if is_loss or task == "language" else max)(scores)

    mistakes = run.inspect().mistakes()
    assert mistakes.losses.shape == (len(data.val),)
    assert mistakes.losses.mean() == pytest.approx(run.history[-1]["val_loss"], rel=1e-5)
    assert list(mistakes.worst(3)["loss"]) == sorted(mistakes.losses)[::-1][:3]
    assert all(hint.kind != "diverging" for hint in run.hints())
    assert run.find_lr(steps=14).suggestion > 0

    tuned = wb.Run(run.pack("net", "safetensors"), data)
    assert tuned.transfer.new == []
    assert tuned.evaluate(data.val)["loss"] == pytest.approx(run.history[-1]["val_loss"], rel=1e-4)


@pytest.mark.long_after(1)
@pytest.mark.parametrize("task", CASES)
def test_auto_learns_and_compares(task):
    case = CASES[task]
    run = wb.Run("auto", case.source, task=task, epochs=4, **case.options or {}).fit()
    scores = run.inspect().scores()
    assert run.best.metrics["val_loss"] <= run.history[0]["val_loss"] != run.history[-1]["val_loss"]
    assert scores.loc["network", run.main_metric] == pytest.approx(
        run.best.metrics[f"val_{run.main_metric}"]
    )
    if task not in ("multilabel", "regression"):  # there, it is another answer or none
        assert scores[run.main_metric].iloc[-1] == pytest.approx(run.baseline, rel=0.02)
    if task != "language":
        assert len(run.fork(at=1, exclude=run.suspects(3)).fit().corrections_table()) == 3
