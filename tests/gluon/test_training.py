from itertools import pairwise

import numpy as np
import pytest

import workbench as wb
from golden.scripts import random
from workbench import autograd, gluon, nd
from workbench.gluon import nn

X, Y = random(0, 7, 4), np.arange(7) % 3


def network(devices=None):
    wb.random.seed(0)
    net = nn.HybridSequential()
    net.add(nn.Dense(5, "tanh"), nn.Dense(3))
    net.initialize(wb.init.Xavier(), devices)
    return net


def backward(net, devices, rows=slice(None)):
    parts = (gluon.utils.split_and_load(a[rows], devices, even_split=False) for a in (X, Y))
    with autograd.record():
        losses = [gluon.loss.SoftmaxCELoss()(net(x), y) for x, y in zip(*parts, strict=True)]
    autograd.backward(losses)


def weights(net, device=None):
    return np.concatenate([p.data(device).asnumpy().ravel() for p in net.collect_params().values()])


@pytest.mark.parametrize("is_hybrid", [False, True])
@pytest.mark.parametrize(
    ("count", "cuts"), [(2, [0, 7]), (3, [0, 7]), (1, [0, 2, 7]), (2, [0, 6, 7]), (9, [0, 7])]
)
def test_devices_and_sub_batches_give_the_step_of_one_batch(count, cuts, is_hybrid):
    ends = []
    for devices, edges in (([wb.cpu()], [0, 7]), ([wb.cpu(i) for i in range(count)], cuts)):
        net = network(devices)
        net.hybridize(is_hybrid)
        net.collect_params().setattr("grad_req", "add" if len(edges) > 2 else "write")
        trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 1, "momentum": 0.5})
        for _ in range(3):
            for start, end in pairwise(edges):
                backward(net, devices, slice(start, end))
            trainer.step(7)
            if len(edges) > 2:
                net.collect_params().zero_grad()
        ends.append(weights(net, devices[-1]))
    np.testing.assert_allclose(*ends, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("name", wb.catalog("optimizer"))
def test_saved_states_carry_the_optimizer_and_its_schedule(name):
    def train(net, steps, states=None):
        schedule = wb.lr_scheduler.OneCycleScheduler(8)
        trainer = gluon.Trainer(net.collect_params(), name, {"lr_scheduler": schedule})
        if states:
            trainer.load_states(states)
        for _ in range(steps):
            backward(net, [wb.cpu()])
            trainer.step(7)
        trainer.save_states("states")
        return net

    whole, resumed = train(network(), 8), train(train(network(), 3), 5, "states")
    np.testing.assert_array_equal(weights(resumed), weights(whole))


def test_saved_states_carry_groups_and_a_late_start():
    def trainer(group, settings):
        net = network()
        groups = [{"params": net[0].collect_params(), **group}, net[1].collect_params()]
        return net, gluon.Trainer(groups, "adam", settings)

    schedule = wb.lr_scheduler.CosineScheduler(20, base_lr=0.1)
    saving = trainer({"lr": 0.5, "wd": 0.1}, {"lr_scheduler": schedule, "begin_num_update": 10})
    saving[1].save_states("states")
    loading = trainer({}, {})
    loading[1].load_states("states")
    assert loading[1].learning_rate == pytest.approx(0.05)
    for net, own in (saving, loading):
        wb.random.seed(0)
        backward(net, [wb.cpu()])
        own.step(7)
    np.testing.assert_array_equal(weights(loading[0]), weights(saving[0]))


def test_a_users_own_schedule_must_be_given_again():
    class Falling(wb.lr_scheduler.LRScheduler):
        def __call__(self, num_update):
            return self.base_lr / (1 + num_update)

    def trainer(**settings):
        return gluon.Trainer(network().collect_params(), "sgd", settings)

    trainer(lr_scheduler=Falling(0.3)).save_states("states")
    plain, scheduled = trainer(learning_rate=0.1), trainer(lr_scheduler=Falling())
    with pytest.raises(ValueError, match="follow a Falling; give the optimizer one"):
        plain.load_states("states")
    scheduled.load_states("states")
    assert (plain.learning_rate, scheduled.learning_rate) == (0.1, 0.3)


def test_an_updater_saves_settings_only_when_asked():
    saving = wb.optimizer.get_updater(wb.optimizer.SGD(learning_rate=0.3))
    for is_asked, rate in ((False, 0.1), (True, 0.3)):
        loading = wb.optimizer.get_updater(wb.optimizer.SGD(learning_rate=0.1))
        loading.set_states(saving.get_states(dump_optimizer=is_asked))
        assert loading.optimizer.learning_rate == rate


def test_a_step_that_cannot_be_right_changes_nothing(tmp_path):
    net = network()
    trainer = gluon.Trainer(net.collect_params(), "adam")
    with autograd.record():
        net[0](nd.array(X)).backward()
    before = net[0].weight.data().asnumpy()
    with pytest.raises(RuntimeError, match=f"reached {net[1].weight.name}.*ignore_stale_grad"):
        trainer.step(7)
    np.testing.assert_array_equal(net[0].weight.data(), before)
    trainer.step(7, ignore_stale_grad=True)
    assert (net[0].weight.data().asnumpy() != before).all()

    trainer.save_states("adam")
    (tmp_path / "cut").write_bytes((tmp_path / "adam").read_bytes()[:-9])
    for name, message in {
        "adam": "states of Adam, but the optimizer is SGD",
        "cut": "damaged",
    }.items():
        with pytest.raises(ValueError, match=f"{name}: .*{message}"):
            gluon.Trainer(net.collect_params(), "sgd").load_states(name)
    with pytest.raises(ValueError, match="7 samples do not split evenly into 2"):
        gluon.utils.split_and_load(X, [wb.cpu(0), wb.cpu(1)])


def test_losses_that_mxnet_lacks():
    p, labels = nd.array([[0.5, 0.25, 0.25], [0.1, 0.8, 0.1]]), nd.array([2, 1])
    expected = -np.log([0.25, 0.8])
    for value in (
        gluon.loss.NLLLoss()(p.log(), labels),
        gluon.loss.CategoricalCrossEntropyLoss()(p, labels),
        gluon.loss.CategoricalCrossEntropyLoss(sparse_label=False)(p, labels.one_hot(3)),
        gluon.loss.SoftmaxCELoss()(p.log(), labels, nd.array([2, 4])) / [2, 4],
    ):
        np.testing.assert_allclose(value, expected, rtol=1e-6)
    np.testing.assert_allclose(gluon.loss.MSELoss("sum")(p, 0 * p), [0.375, 0.66], rtol=1e-6)
    np.testing.assert_allclose(gluon.loss.MSELoss()(p, 0 * p), [0.125, 0.22], rtol=1e-6)
    assert gluon.loss.SigmoidBCELoss()(
        nd.array([200, -200]), nd.array([0, 0])
    ).asnumpy().tolist() == [200, 0]


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize(
    ("last_batch", "expected"),
    [(None, "012 34 012 34"), ("discard", "012 012"), ("rollover", "012 340 123")],
)
def test_data_loader_last_batches(last_batch, expected, workers):
    dataset = gluon.data.ArrayDataset(nd.array(X[:5]), np.arange(5, dtype=np.int32))
    loader = gluon.data.DataLoader(dataset, 3, last_batch=last_batch, num_workers=workers)
    batches = [*loader, *loader]
    assert " ".join("".join(map(str, y.asnumpy())) for _, y in batches) == expected
    for x, y in batches:
        np.testing.assert_array_equal(x, X[y.asnumpy()])


def test_the_logistic_program_by_hand():
    wb.random.seed(0)
    x = nd.normal(0, 1, shape=(1100, 10))
    y = x.sum(axis=1) > 0
    train, val = (
        gluon.data.DataLoader(
            gluon.data.ArrayDataset(x[rows], y[rows]), batch_size=10, shuffle=True
        )
        for rows in (slice(1000), slice(1000, None))
    )
    net = nn.HybridSequential()
    net.add(*(nn.Dense(10, activation="relu") for _ in range(3)), nn.Dense(1))
    net.initialize(wb.init.Xavier())
    criterion = gluon.loss.SigmoidBinaryCrossEntropyLoss()
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.1})
    for _ in range(10):
        for data, label in train:
            with autograd.record():
                loss = criterion(net(data), label)
            loss.backward()
            trainer.step(10)
    accuracy, f1 = wb.metric.Accuracy(), wb.metric.F1(average="micro")
    for data, label in val:
        p = net(data).sigmoid().reshape(-1)
        accuracy.update(label, nd.ceil(p - 0.5))
        f1.update(label, nd.stack(1 - p, p, axis=1))
    assert min(accuracy.get()[1], f1.get()[1]) >= 0.9


def test_the_lenet_program_by_hand(outside_data):
    wb.random.seed(0)
    mnist, devices = wb.datasets.load(outside_data / "mnist"), [wb.cpu(0), wb.cpu(1)]
    net = nn.HybridSequential()
    for filters in (20, 50):
        net.add(nn.Conv2D(filters, kernel_size=5, activation="tanh"), nn.MaxPool2D(2, 2))
    net.add(nn.Flatten(), nn.Dense(500, activation="tanh"), nn.Dense(10))
    net.initialize(wb.init.Xavier(magnitude=2.24), ctx=devices)
    net.hybridize()
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.02})
    criterion, (x, y) = gluon.loss.SoftmaxCrossEntropyLoss(), mnist.train.arrays()
    batches = wb.io.NDArrayIter(x / np.float32(255), y, 128, shuffle=True)
    for _ in range(2):
        batches.reset()
        for batch in batches:
            data = gluon.utils.split_and_load(batch.data[0], ctx_list=devices, batch_axis=0)
            label = gluon.utils.split_and_load(batch.label[0], ctx_list=devices, batch_axis=0)
            with autograd.record():
                for part, answers in zip(data, label, strict=True):
                    criterion(net(part), answers).backward()
            trainer.step(batch.data[0].shape[0])
    accuracy, (x, y) = wb.metric.Accuracy(), mnist.val.arrays()
    for batch in wb.io.NDArrayIter(x / 255, y, 100):
        accuracy.update(batch.label, [net(batch.data[0])])
    assert accuracy.get()[1] >= 0.93


def test_clipping_scales_gradients_in_place_and_says_when_it_cannot():
    clip, x = wb.gluon.utils.clip_global_norm, wb.nd.ones(2)
    x.attach_grad()
    with wb.autograd.record():
        (x * [3e30, 4e30]).backward()  # whose squares overflow
        assert clip([x.grad], 10, check_isfinite=False).item() == pytest.approx(5e30)
    assert x.grad.tolist() == pytest.approx([6, 8])
    with pytest.warns(UserWarning, match="The norm of the arrays is nan"):
        clip([x.grad, x * np.nan], 1)


def test_the_third_argument_of_a_loss_is_lined_up_with_the_samples_by_any_name():
    class Weighted(wb.gluon.loss.Loss):
        def hybrid_forward(self, F, pred, label, trust):
            return (pred * trust).sum(axis=1)

    ones = wb.nd.ones((2, 2))
    assert Weighted()(ones, ones, wb.nd.array([1, 0])).tolist() == [2, 0]
