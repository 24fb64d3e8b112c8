"""Runs on a GPU: they follow the CPU's, repeat exactly, and move between devices."""

from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from support.runs import assert_identical, assert_same_params, blobs, scores
from support.tasks import CASES

NORMALIZING = {
    "name": "custom",
    "layers": ["conv 6 3", "batchnorm", "relu", "maxpool", "dropout 0.2", "conv 8 1", "avgpool"],
}
NETWORKS = {"mlp": "mlp", "lenet": "lenet", "normalizing": NORMALIZING}
GENTLE = {"optimizer": "sgd", "lr": 0.02, "momentum": 0.9, "wd": 1e-3}


@pytest.fixture(scope="module")
def images():
    return wb.datasets.load(blobs(125))


def new_run(model, data, device, **settings):
    usual = GENTLE if "optimizer" not in settings else {}
    return wb.Run(model, data, device=device, **usual | {"batch_size": 16, "epochs": 2} | settings)


def fitted(*args, **settings):
    return new_run(*args, **settings).fit(progress=False)


def assert_close(run, other):
    """Rounding differs between devices, and 14 steps magnify that."""
    for name, expected in other.params.items():
        np.testing.assert_allclose(run.params[name], expected, rtol=1e-4, atol=2e-5, err_msg=name)
    assert scores(run) == [pytest.approx(row, rel=1e-4) for row in scores(other)]


@pytest.mark.parametrize("model", NETWORKS.values(), ids=NETWORKS)
def test_training_follows_the_cpu(gpu, images, model):
    run, expected = (fitted(model, images, device) for device in (gpu, "cpu"))
    assert run.config["device"] == str(gpu)
    assert run.history[1]["train_loss"] < run.history[0]["train_loss"]
    assert_close(run, expected)
    x, _ = images.val.arrays()
    np.testing.assert_allclose(run.predict(x), expected.predict(x), atol=1e-4)


@pytest.mark.parametrize("task", CASES)
def test_every_task_follows_the_cpu(gpu, task):
    data = CASES[task].load(task)
    run, expected = (fitted(CASES[task].model, data, device, epochs=1) for device in (gpu, "cpu"))
    assert_close(run, expected)


@pytest.mark.usefixtures("no_fallback")
@pytest.mark.parametrize(
    ("task", "model"),
    [
        *((task, CASES[task].model) for task in ("language", "text", "segmentation")),
        ("language", {"name": "lstm", "layers": 2, "width": 8, "dropout": 0.1}),
        ("multiclass", {"name": "tabular", "hidden": [8], "members": 2}),
        (None, {"name": "vit", "patch": 4, "layers": 1, "heads": 2, "width": 8}),
    ],
    ids=["gpt", "lstm", "unet", "lstm-language", "tabular", "vit"],
)
def test_a_step_needs_no_array_code(gpu, images, task, model):
    data = CASES[task].load(task) if task else images
    runs = (new_run(model, data, device, clip_norm=0.5) for device in (gpu, "cpu"))
    assert_close(*(run.fit(steps=3, progress=False) for run in runs))


def test_a_network_that_samples_draws_as_on_the_cpu(gpu, images):
    F = wb.sym
    x = F.LayerNorm(F.Convolution(F.var("data"), kernel=5, num_filter=4, name="c"), name="norm")
    _, logarithms = F.random.multinomial(x.softmax(), get_prob=True)
    noise = F.random.normal_like(x, scale=0.1) + F.random.shuffle(F.random.uniform_like(x))
    parts = (x + noise).flatten(), logarithms / 10
    net = F.FullyConnected(F.concat(*parts), num_hidden=3, name="fc")
    assert_close(*(fitted(net, images, device) for device in (gpu, "cpu")))


@pytest.mark.parametrize(
    "settings",
    [
        {"metrics": ["f1", "roc_auc"], "class_weights": [1, 2, 0.5], "schedule": "cosine"},
        {
            "loader": {"rand_crop": True, "pad": 2, "mean": 100, "std": 60},
            "class_weights": "balanced",
        },
        {"sub_batches": 3, "frozen": ["conv1", "batchnorm2"], "clip_gradient": 0.1},
        {"clip_norm": 0.1},
    ],
    ids=lambda settings: next(iter(settings)),
)
def test_settings_act_as_on_the_cpu(gpu, images, settings):
    assert_close(*(fitted(NORMALIZING, images, device, **settings) for device in (gpu, "cpu")))


@pytest.mark.parametrize(
    "settings",
    [
        *({"loss": loss, "loader": {"standardize": "always"}} for loss in ("mse", "l2", "l1")),
        {"loss": "sigmoid_binary_cross_entropy"},
        {"loss": "softmax_cross_entropy", "threshold": 0.4},
        {"loss": "categorical_cross_entropy"},
    ],
    ids=lambda settings: settings["loss"],
)
def test_losses_are_scored_as_on_the_cpu(gpu, settings):
    x = np.random.default_rng(0).normal(size=(120, 5))
    data = x, 30 * x[:, :2] + 7 if "loader" in settings else x[:, 0] > 0
    model = wb.sym.FullyConnected(
        wb.sym.var("data"), num_hidden=2 - ("sigmoid" in settings["loss"])
    )
    model = wb.sym.softmax(model) if "categorical" in settings["loss"] else model
    assert_close(*(fitted(model, data, device, **settings) for device in (gpu, "cpu")))


@pytest.mark.parametrize("optimizer", wb.catalog("optimizer"))
def test_a_reopened_run_ends_with_the_same_bits(gpu, images, optimizer):
    settings = {"optimizer": optimizer, "metrics": ["f1"]}
    whole, halted = (new_run(NORMALIZING, images, gpu, **settings) for _ in range(2))
    for steps in (3, 7, 10):  # within an epoch, and at its end
        halted.fit(steps=steps, progress=False).stop()
        halted = wb.Run.open(halted.dir, data=images)
    assert_identical(halted.fit(progress=False), whole.fit(progress=False))


def test_a_users_optimizer_and_an_untraced_block(gpu, images):
    @wb.optimizer.register
    class SignOnAnyDevice(wb.optimizer.Optimizer):
        def create_state(self, index, weight):
            return wb.nd.zeros(weight.shape, weight.context)

        def update(self, index, weight, grad, state):
            state[:] = 0.5 * state + wb.nd.tanh(grad)
            weight -= 0.001 * state

    class Branching(wb.gluon.Block):
        def __init__(self):
            super().__init__()
            self.dense = wb.gluon.nn.Dense(3)

        def forward(self, x):
            return self.dense(x if x.sum().asscalar() > 0 else -x)

    runs = [fitted(Branching(), images, d, optimizer="SignOnAnyDevice") for d in (gpu, "cpu")]
    assert_close(*runs)
    assert new_run(Branching(), images, "auto").config["device"] == "cpu(0)"


def test_a_run_moves_between_devices_and_its_script_follows(gpu, images):
    data = wb.datasets.load("moons")
    settings = {"optimizer": "adam", "batch_size": 600, "epochs": 2}
    run = new_run("mlp", data, "cpu", **settings)
    for steps, device in ((4, gpu), (13, "cpu"), (16, gpu)):
        before = run.fit(steps=steps, progress=False).params
        run.set(device=device)
        assert_same_params(run.params, before)
    assert_close(run.fit(progress=False), fitted("mlp", data, "cpu", **settings))
    exec(run.to_code(), replay := {})
    assert_identical(replay["run"], run)


def test_two_devices_equal_two_sub_batches(gpus, images):
    run = new_run("lenet", images, gpus, batch_size=33)  # the last batch has one sample
    run.fit(steps=2, progress=False).stop()
    run = wb.Run.open(run.dir, data=images).fit(progress=False)
    assert_close(run, fitted("lenet", images, "cpu", batch_size=33, sub_batches=2))


def test_two_devices_average_their_statistics(gpus):
    x, y = blobs(32)
    settings = {"lr": 0, "epochs": 1, "loader": {"shuffle": False}, "batch_size": 32}
    whole, *halves = (
        fitted(NORMALIZING, wb.datasets.load((x[rows], y[rows]), val=0), device, **settings).params
        for rows, device in ((slice(32), gpus), (slice(16), "cpu"), (slice(16, 32), "cpu"))
    )
    names = [name for name in whole if "mean" in name or "var" in name]
    assert len(names) == 2
    for name in names:
        np.testing.assert_allclose(whole[name], (halves[0][name] + halves[1][name]) / 2, atol=1e-6)


def test_recalibration_on_either_device(gpu, images):
    runs = [fitted(NORMALIZING, images, device, epochs=1) for device in (gpu, "cpu", "cpu")]
    before = runs[0].params
    for run, device in zip(runs, (None, gpu, None), strict=True):
        run.recalibrate_batchnorm(device=device)
    assert any((runs[0].params[name] != before[name]).any() for name in before)
    assert_close(runs[0], runs[2])
    assert_close(runs[1], runs[2])


def test_divergence_names_its_step_and_can_be_recovered(gpu):
    x = np.random.default_rng(0).normal(size=(2000, 4))
    messages = []
    for device in ("cpu", gpu):
        run = new_run("mlp", (x, x[:, 0] > 0), device, lr=1e7, wd=1)
        with pytest.raises(wb.RunError, match="NaN or infinite at step") as error:
            run.fit(progress=False)
        messages.append(str(error.value))
    assert messages[0] == messages[1]
    assert run.recover().fit(progress=False).state == "finished"


def test_inspection_in_the_background_changes_nothing(gpu, images):
    run, undisturbed = (new_run(NORMALIZING, images, gpu) for _ in range(2))
    run.start()
    copy, (x, _) = run.inspect(), images.val.arrays([0])
    assert copy.mistakes().confusion.sum() == len(images.val)
    assert copy.filters().shape == (6, 1, 3, 3)
    assert copy.feature_maps(x)["relu3"].min() == 0
    assert run.find_lr(steps=14).suggestion > 0
    run.wait()
    assert_identical(run, undisturbed.fit(progress=False))
    assert all(Path(path).exists() for path in run.export("net", "safetensors"))


def test_layer_sizes_match_the_cpus(machine, images):
    runs = (new_run(NORMALIZING, images, device).inspect() for device in (wb.gpu(), "cpu"))
    found, expected = ([copy.layers().iloc[:, 3:], copy.units()["dead"]] for copy in runs)
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4)


def test_tf32_is_recorded_and_rounds_differently(machine, images):
    coarse, exact = (fitted("mlp", images, "gpu", tf32=tf32) for tf32 in (True, False))
    assert wb.Run.open(coarse.dir).config["tf32"] is True
    assert 1e-6 < abs(coarse.history[1]["train_loss"] / exact.history[1]["train_loss"] - 1) < 0.02


def test_tags_from_a_data_loader_follow_the_cpu(gpu):
    x = np.random.default_rng(0).normal(size=(40, 4)).astype(np.float32)

    class Tagged(wb.gluon.data.Dataset):
        def __len__(self):
            return len(x)

        def __getitem__(self, row):
            sample = x[row] + wb.nd.random.normal(shape=4).asnumpy()
            return sample, sample[:2] > 0

    net = wb.sym.LogisticRegressionOutput(wb.sym.FullyConnected(wb.sym.var("data"), num_hidden=2))
    loader = wb.gluon.data.DataLoader(Tagged(), 16)
    assert_close(fitted(net, loader, gpu), fitted(net, loader, "cpu"))


class TwoInputs(wb.gluon.HybridBlock):
    def __init__(self, outputs):
        super().__init__()
        self.kinds, self.decide = wb.gluon.nn.Embedding(5, 2), wb.gluon.nn.Dense(outputs)

    def hybrid_forward(self, F, image, kind):
        return self.decide(F.concat(image.flatten(), self.kinds(kind).flatten(), dim=1))


@pytest.mark.parametrize(
    ("outputs", "settings"),
    [
        (3, {"class_weights": [1, 2, 0.5]}),
        (3, {"loader": {"rand_mirror": True}, "sub_batches": 2}),
        (1, {"loss": "l1"}),
        (3, {"loss": lambda output, label: -output.log_softmax().pick(label)}),
        (1, {"loss": lambda output, label: (output[:, 0] - label).abs()}),
    ],
    ids=["class weights", "staged", "targets", "function", "untraceable"],
)
def test_fields_weights_and_loss_functions_act_as_on_the_cpu(gpu, outputs, settings):
    x, y = blobs(125)
    fields = {"image": x, "kind": np.arange(125) % 5, "y": y, "w": np.linspace(0.5, 1.5, 125)}
    data = wb.datasets.load(fields, weight="w", regression=outputs == 1)
    runs = [fitted(TwoInputs(outputs), data, d, lr=1e-3, **settings) for d in (gpu, "cpu")]
    assert_close(*runs)
    np.testing.assert_allclose(runs[0].predict(fields), runs[1].predict(fields), atol=1e-4)
