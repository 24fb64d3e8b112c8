"""Sequences, noise, enlarged images and smoothed labels, from training to export."""

import numpy as np
import pytest

import workbench as wb
from support.models import assert_close, run_onnx
from support.runs import assert_identical, blobs
from workbench.gluon import nn


def signals():
    """(N, C, W), where the class is the channel that has a spike somewhere."""
    generator, y = np.random.default_rng(0), np.arange(240) % 3
    x = generator.normal(size=(240, 3, 20))
    x[np.arange(240), y, generator.integers(0, 20, 240)] += 8
    return x.astype(np.float32), y


def in_a_row(*layers):
    net = nn.HybridSequential()
    net.add(*layers)
    return net


def sequence_net(kernel=3):
    return in_a_row(
        *(nn.BatchNorm(), nn.Conv1D(8, kernel), nn.ReLU(), nn.MaxPool1D()),
        *(nn.Conv1DTranspose(8, 2, 2), nn.LayerNorm(axis=1, center=False), nn.GELU()),
        *(nn.AvgPool1D(), nn.GlobalMaxPool1D(), nn.Dense(3)),
    )


class Untraced(nn.Block):
    def __init__(self, body):
        super().__init__()
        self.body = body

    def forward(self, x):
        return self.body(x)


class Variational(nn.HybridBlock):
    def __init__(self):
        super().__init__()
        self.mean, self.spread, self.scores = nn.Dense(4), nn.Dense(4), nn.Dense(3)

    def hybrid_forward(self, F, x):
        mean = self.mean(x)
        code = mean + F.exp(self.spread(x)) * F.random.normal_like(mean)
        return self.scores(code + F.random.uniform_like(code, -0.1, 0.1))


def assert_exports(run, x):
    """ONNX takes any number of samples, and each format reads back."""
    for format in ("onnx", "safetensors", "mxnet"):
        path = run.export(format, format=format)[0]
        assert_close(wb.model.load(path).predict(x[:5]), run.predict(x[:5]))
    for count in (1, 5):
        assert_close(run_onnx("onnx.onnx", x=x[:count, None])[0], run.predict(x[:count]))


@pytest.mark.parametrize("wrap", [lambda net: net, Untraced], ids=["traced", "untraced"])
def test_a_network_for_sequences_takes_them_as_they_were_given(wrap):
    x, y = signals()
    run = wb.Run(wrap(sequence_net()), (x, y), epochs=8, lr=0.02, batch_size=24).fit()
    assert (run.predict(x).argmax(axis=1) == y).mean() > 0.9
    assert {a.shape for name, a in run.params.items() if name.endswith("0.gamma")} == {(3,)}
    assert not any(a.any() for name, a in run.params.items() if name.endswith("5.beta"))
    reopened = wb.Run.open(run.dir, model=wrap(sequence_net()))
    np.testing.assert_array_equal(reopened.predict(x), run.predict(x))
    with pytest.raises(
        ValueError, match=r"Convolution .*width of at least 21, but gets \(\d, 3, 20"
    ):
        wb.Run(wrap(sequence_net(kernel=21)), (x, y))


def test_a_network_for_sequences_exports():
    x, y = signals()
    assert_exports(wb.Run(sequence_net(), (x, y), epochs=1).fit(), x)


def test_one_field_may_be_a_sequence_and_another_an_image():
    wave, photo = wb.sym.var("wave"), wb.sym.var("photo")
    parts = [wb.sym.Convolution(wave, kernel=3, num_filter=2)]
    parts.append(wb.sym.Convolution(photo, kernel=(3, 3), num_filter=2))
    net = wb.sym.FullyConnected(wb.sym.concat(*(part.flatten() for part in parts)), num_hidden=3)
    x, y = signals()
    run = wb.Run(net, wb.datasets.load({"photo": x, "wave": x, "y": y}, label="y"), epochs=1).fit()
    assert run.predict({"photo": x[:2], "wave": x[:2]}).shape == (2, 3)


def test_a_network_that_enlarges_images_learns_and_exports():
    x, y = blobs()
    x = np.float32(x / 255)
    net = in_a_row(
        *(nn.Conv2D(4, 4, 4), nn.InstanceNorm(), nn.Tanh(), nn.UpSampling2D()),
        *(nn.Conv2DTranspose(4, 3, 2, 1, 1), nn.GroupNorm(2), nn.Sigmoid(), nn.Dense(3)),
    )
    run = wb.Run(net, (x, y), epochs=6, lr=0.003, batch_size=25).fit()
    assert run.history[-1]["val_accuracy"] > 0.9
    assert_exports(run, x)


def test_fine_tuning_resizes_a_head_that_is_a_transposed_convolution():
    x, y = signals()
    net = in_a_row(nn.Conv1D(4, 3), nn.Conv1DTranspose(3, 2), nn.GlobalMaxPool1D())
    path, _ = wb.Run(net, (x, y)).export("net.safetensors")
    run = wb.Run(wb.model.load(path), (x, y % 2), epochs=1).fit()
    assert (run.transfer.new, run.predict(x).shape) == (["1.weight", "1.bias"], (240, 2))


def test_a_block_that_samples_is_traced_and_resumes_exactly():
    x, y = signals()
    data = wb.datasets.load((x[:, :, 0], y))
    whole, parted = (wb.Run(Variational(), data, epochs=3, batch_size=32) for _ in range(2))
    for _ in range(10):
        parted.step()
    parted.stop()
    assert_identical(wb.Run.open(parted.dir, data=data).fit(), whole.fit())

    same = np.zeros((300 * 32, 3), np.float32)  # more batches than one call takes
    drawn = whole.predict(same)
    assert len(np.unique(drawn, axis=0)) == len(same)
    (exported,) = run_onnx(whole.export("net", format="onnx")[0], x=same)
    np.testing.assert_allclose(exported.mean(axis=0), drawn.mean(axis=0), atol=0.02)
    np.testing.assert_allclose(exported.std(axis=0), drawn.std(axis=0), rtol=0.1)


def test_a_hybridized_block_draws_anew_and_differentiates_through_its_noise():
    class Noisy(nn.HybridBlock):
        def hybrid_forward(self, F, x):
            return x * F.random.normal_like(x)

    net, x = Noisy(), wb.nd.ones((4, 3))
    net.hybridize()
    x.attach_grad()
    with wb.autograd.record():
        first, second = net(x), net(x)
    first.backward()
    np.testing.assert_array_equal(x.grad, first)
    assert (first != second).min()


@pytest.mark.parametrize("ending", ["scores", "softmax", "SoftmaxOutput"])
def test_a_run_smooths_labels(ending):
    net = wb.sym.FullyConnected(wb.sym.var("data"), num_hidden=3, name="fc")
    net = net if ending == "scores" else getattr(wb.sym, ending)(net)
    y = np.arange(300) % 3
    x, loss = np.eye(3)[y], {"name": "softmax_cross_entropy", "label_smoothing": 0.3}
    run = wb.Run(net, (x, y), loss=loss, epochs=12, lr=0.1, batch_size=15).fit()
    targets = 0.7 * np.eye(3) + 0.1
    np.testing.assert_allclose(run.predict(np.eye(3)), targets, atol=1e-3)
    entropy = -targets[0] @ np.log(targets[0])
    assert run.history[-1]["val_loss"] == pytest.approx(entropy, abs=1e-3)
    assert wb.Run.open(run.dir).config["loss"] == loss


def test_smoothing_is_a_share():
    with pytest.raises(ValueError, match="label_smoothing must be at least 0 and at most 1"):
        wb.Run("mlp", "moons", loss={"name": "cross_entropy", "label_smoothing": 10})
