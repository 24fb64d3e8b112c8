import copy
import logging
import pickle

import numpy as np
import pytest
from numpy.testing import assert_equal

import workbench as wb
from support.modules import MOMENTUM, X, Y, batches, network, ready, train_by_calls, values


@pytest.mark.parametrize("optimizer", ["sgd", "adam", "rmsprop"])
def test_fit_gives_the_bits_of_the_low_level_calls(optimizer):
    def trained(train):
        schedule = wb.lr_scheduler.FactorScheduler(2, 0.5)
        module = ready(optimizer, {"wd": 0.1, "lr_scheduler": schedule}, dropout=0.3)
        train(module)
        return values(module), module.get_outputs()[0].asnumpy()

    by_fit = trained(lambda module: module.fit(batches(), num_epoch=2))
    assert_equal(by_fit, trained(lambda module: train_by_calls(module, 2)))


def test_fit_is_one_plan_and_shares_the_optimizers_state_with_the_calls(monkeypatch):
    expected, mixed = ready(), ready()
    train_by_calls(expected, 3)
    train_by_calls(mixed)
    with monkeypatch.context() as patch:
        patch.delattr(wb.Executor, "forward")
        patch.delattr(wb.optimizer.Updater, "_update_all")
        mixed.fit(batches(), num_epoch=1)
    train_by_calls(mixed)
    assert_equal(values(mixed), values(expected))


def test_fit_calls_a_subclasss_own_update():
    class Frozen(wb.mod.Module):
        def update(self):
            for (gradient,) in self._exec_group.grad_arrays:
                gradient[:] = 0
            super().update()

    module = ready(kind=Frozen)
    before = values(module)["fc2_weight"]
    module.fit(batches(), num_epoch=1)
    assert_equal(values(module)["fc2_weight"], before)


def test_a_callback_can_change_the_rate():
    module, seen = ready(settings={}), []

    def halt(param):
        seen.append(values(module)["fc2_weight"])
        param.locals["self"]._optimizer.lr = 0.1 if param.nbatch == 1 else 0

    module.fit(batches(), batch_end_callback=halt, num_epoch=1)
    assert [np.array_equal(*seen[i : i + 2]) for i in range(3)] == [True, False, True]


def test_training_goes_on_from_a_checkpoint_as_if_it_had_never_stopped():
    whole = ready()
    saving = wb.callback.module_checkpoint(whole, "net", 2, save_optimizer_states=True)
    whole.fit(batches(), epoch_end_callback=saving, num_epoch=3)
    expected = values(whole)

    loaded = wb.mod.Module.load("net", 2, load_optimizer_states=True)
    loaded.fit(batches(), optimizer_params=MOMENTUM, begin_epoch=2, num_epoch=3)
    assert_equal(values(loaded), expected)

    whole.load_params("net-0002.params")  # into a module whose step is compiled already
    whole.load_optimizer_states("net-0002.states")
    whole.fit(batches(), num_epoch=1)
    assert_equal(values(whole), expected)


def test_a_copy_trains_by_itself():
    module = ready(logger=logging.getLogger(__name__))
    module.fit(batches(), num_epoch=1)
    twin, before = copy.deepcopy(module), values(module)
    twin.fit(batches(), num_epoch=1)
    assert_equal(values(module), before)
    module.fit(batches(), num_epoch=1)
    assert_equal(values(twin), values(module))


def test_a_shared_module_sees_what_the_other_learns():
    learning = ready()
    predicting = wb.mod.Module(network(), label_names=None)
    predicting.bind([("data", (1, 6))], for_training=False, shared_module=learning)
    learning.fit(batches(), num_epoch=1)
    assert_equal(values(predicting), values(learning))
    np.testing.assert_allclose(predicting.predict(X[:1]), learning.predict(batches(7))[:1], 1e-5)


def test_rebinding_keeps_what_was_learnt():
    module, expected = ready(), ready()
    train_by_calls(module)
    train_by_calls(expected)
    module.bind([("data", (3, 6))], for_training=False, force_rebind=True)
    assert_equal(values(module), values(expected))
    assert module.output_shapes == [("softmax_output", (3, 2))]


def test_batches_may_come_cut_for_the_devices():
    whole, cut = (ready(context=[wb.cpu(0), wb.cpu(1)]) for _ in range(2))
    whole.fit(batches(), num_epoch=1)
    halves = list(batches(5))

    class Pairs(list):
        def reset(self):
            pass

    cut.fit(Pairs(halves[i : i + 2] for i in range(0, 8, 2)), num_epoch=1)
    assert_equal(values(cut), values(whole))
    assert [part.context for part in cut.get_outputs(False)[0]] == [wb.cpu(0), wb.cpu(1)]


def test_states_are_set_by_hand_and_shared_among_the_devices():
    total = wb.sym.Variable("data") + wb.sym.Variable("total", shape=(0, 6))
    devices = [wb.cpu(0), wb.cpu(1)]
    module = wb.mod.Module(total, label_names=None, state_names=["total"], context=devices)
    module.bind([("data", X.shape)], for_training=False)
    module.init_params()
    module.set_states(value=1)
    module.set_states([module.predict(X)])
    assert_equal(module.get_states()[0].asnumpy(), X + 1)
    assert_equal(module.predict(X).asnumpy(), X + (X + 1))


def test_values_that_do_not_fit_change_nothing():
    module = ready()
    before = values(module)
    given = {"fc1_bias": wb.nd.ones(8), "fc2_bias": wb.nd.ones(3)}
    with pytest.raises(ValueError, match=r"fc2_bias has the shape \(2,\)"):
        module.set_params(given, {}, allow_missing=True)
    assert_equal(values(module), before)


def used_up():
    list(iterator := batches())
    return iterator


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: wb.mod.Module(network(), ["image"]), ValueError, "'image'.* it has: data, softm"),
        (lambda: wb.mod.Module(network()).init_params(), RuntimeError, "call bind first"),
        (lambda: ready().fit(batches()), TypeError, "needs num_epoch"),
        (lambda: ready().fit(used_up(), num_epoch=1), ValueError, "no batches left"),
        (lambda: ready().set_params({}, {}), RuntimeError, "no value for fc1_weight"),
        (lambda: ready().set_params({"w": X}, {}, True), ValueError, "has no 'w'"),
        (lambda: ready().predict(X[:, :5]), ValueError, "need fc1_weight of shape"),
        (lambda: ready().get_input_grads(), RuntimeError, "inputs_need_grad"),
        (lambda: ready(compression_params={"type": "2bit"}), NotImplementedError, "compress"),
        (lambda: wb.kv.create("dist_sync"), wb.base.MXNetError, "'dist_sync'.*Use 'local'"),
        (
            lambda: wb.mod.Module(network()).fit(batches(), kvstore="dist_async", num_epoch=1),
            NotImplementedError,
            "'dist_async' is distributed",
        ),
        (
            lambda: wb.mod.Module(network()).fit(
                wb.io.NDArrayIter(X, Y, 10, label_name="y"), num_epoch=1
            ),
            ValueError,
            "needs the label 'softmax_label'",
        ),
    ],
)
def test_a_mistake_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_the_log_has_mxnets_lines(caplog):
    caplog.set_level(logging.INFO)
    module, seen = ready(), []
    callbacks = [
        lambda param: seen.append(module.get_outputs()[0].asnumpy().argmax(1)),
        wb.callback.Speedometer(10, 2),
    ]
    saving = wb.callback.do_checkpoint("net")
    module.fit(batches(), batches(), "acc", saving, callbacks, num_epoch=1)
    are_right = np.concatenate(seen) == Y
    speed, training, _, saved, validation = caplog.messages[-5:]
    assert speed.startswith("Epoch[0] Batch [0-2]\tSpeed: ")
    assert speed.endswith(f" samples/sec\taccuracy={are_right[:30].mean():f}")
    assert training == f"Epoch[0] Train-accuracy={are_right.mean():f}"
    assert saved == 'Saved checkpoint to "net-0001.params"'
    assert validation == f"Epoch[0] Validation-accuracy={module.score(batches(), 'acc')[0][1]:f}"
    assert wb.model.load_checkpoint("net", 1)[1].keys() == module.get_params()[0].keys()


def test_a_monitor_sees_the_pass_and_does_not_disturb_it():
    plain = ready(dropout=0.3)
    plain.fit(batches(), num_epoch=1)
    watched, seen = ready(dropout=0.3), []
    monitor = wb.mon.Monitor(3, lambda a: seen.append(a.asnumpy()) or a.sum(), "softmax_output")
    watched.fit(batches(), monitor=monitor, num_epoch=1)
    assert_equal(values(watched), values(plain))
    assert len(seen) == 2
    np.testing.assert_allclose(seen[-1], plain.get_outputs()[0], 1e-5)


def test_feed_forward_trains_on_arrays_and_comes_back_from_files():
    wb.random.seed(0)
    model = wb.model.FeedForward.create(
        network(), X, Y, num_epoch=20, numpy_batch_size=10, eval_data=(X, Y), **MOMENTUM
    )
    assert model.score(batches()) > 0.9
    model.save("net")
    outputs, inputs, labels = model.predict(batches(7), return_data=True)
    assert_equal((inputs, labels), (X, Y))
    for other in (wb.model.FeedForward.load("net", 20), pickle.loads(pickle.dumps(model))):
        assert_equal(other.predict(batches(7)), outputs)


def test_a_prelus_slope_starts_as_in_mxnet():
    net = wb.sym.LeakyReLU(wb.sym.var("data"), act_type="prelu", name="act")
    module = wb.mod.Module(net, label_names=None)
    module.bind([("data", (1, 2))])
    module.init_params()
    assert values(module)["act_gamma"].tolist() == [0.25, 0.25]
