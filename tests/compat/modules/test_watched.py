import threading

import numpy as np
import pytest
from numpy.testing import assert_equal

import workbench as wb
from support.modules import MOMENTUM, batches, network, ready, values
from support.runs import wait_until


def fit(module, **options):
    module.fit(batches(), batches(), ["acc", "ce"], optimizer_params=MOMENTUM, **options)


def test_fit_reports_each_steps_own_scores_and_each_epoch():
    module, points, running = wb.mod.Module(network()), [], []
    watch = wb.watch(module)
    watch.subscribe(lambda event: event.kind == "progress" and points.append(event.values))

    def note(param):
        running.append(param.eval_metric.get_global()[1][1])

    fit(module, num_epoch=2, batch_end_callback=[note, wb.callback.Speedometer(10, 2)])
    assert (watch.state, watch.progress.step, watch.lr) == ("finished", 8, 0.1)
    losses = [point["train_cross-entropy"] for point in points[:4]]
    assert np.cumsum(losses) / [1, 2, 3, 4] == pytest.approx(running[:4])
    assert watch.history[1]["train_cross-entropy"] == running[-1]
    assert watch.history[1]["val_accuracy"] == module.score(batches(), "acc")[0][1]


def test_a_checkpoint_goes_back_into_a_trained_module_and_into_a_new_one():
    module = ready()
    watch = wb.watch(module, dir="mine")
    fit(module, num_epoch=2)
    expected = values(module)
    for epoch in (1, 0):
        watch.load(at=epoch)
        fit(module, begin_epoch=epoch, num_epoch=2)
        assert_equal(values(module), expected)

    new = wb.mod.Module(network())
    wb.watch(new, dir="mine").load(at=1)
    fit(new, begin_epoch=1, num_epoch=2)
    assert_equal(values(new), expected)


def test_fit_is_paused_steered_and_stopped():
    module = wb.mod.Module(network())
    watch = wb.watch(module)
    watch.pause()
    loop = threading.Thread(target=fit, args=[module], kwargs={"num_epoch": 10**6}, daemon=True)
    loop.start()
    wait_until(lambda: watch.progress.step == 1)
    watch.set(lr=0)
    before = values(module)["fc2_weight"]
    velocity = module._updater.states[module._exec_group.param_names.index("fc2_weight")][
        0
    ].asnumpy()
    watch.step_once()
    wait_until(lambda: watch.progress.step == 2)
    watch.stop()
    loop.join()
    np.testing.assert_allclose(values(module)["fc2_weight"], before + 0.9 * velocity, 1e-5)
    assert (watch.state, watch.checkpoints[-1].step) == ("stopped", 2)


def test_an_error_in_fit_is_raised_and_recorded():
    module = ready()
    watch = wb.watch(module)
    with pytest.raises(ZeroDivisionError):
        fit(module, num_epoch=1, epoch_end_callback=lambda *_: 1 / 0)
    assert watch.state == "failed"


def test_a_row_of_modules_has_one_rate():
    first = wb.mod.Module(wb.sym.FullyConnected(wb.sym.var("data"), num_hidden=6), label_names=None)
    row = wb.mod.SequentialModule().add(first).add(wb.mod.Module(network()), take_labels=True)
    watch = wb.watch(row)
    row.fit(batches(), optimizer=wb.optimizer.SGD(rescale_grad=0.1), num_epoch=2)
    watch.set(lr=0.5)
    assert first._optimizer.lr == 0.5
    trained = values(row)
    watch.load(at=1)
    assert not any(np.array_equal(trained[n], a) for n, a in values(row).items() if "weight" in n)


def test_a_module_of_unknown_make_is_refused():
    with pytest.raises(TypeError, match="where a BaseModule keeps its parameters"):
        wb.watch(wb.mod.BaseModule())


def test_a_module_outlives_its_watch():
    module, expected = ready(), ready()
    wb.watch(module).delete()
    for each in (module, expected):
        fit(each, num_epoch=1)
    assert_equal(values(module), values(expected))
