import numpy as np
import pandas as pd
import pytest

import workbench as wb
from support.notes import load
from support.photos import write_tree
from support.runs import assert_identical, blobs
from support.tasks import numbers
from workbench.gluon import nn


def unlabelled(source, **options):
    return load(source, task="reconstruction", **options)[0]


def test_pictures_come_back_in_their_own_shape_and_units():
    run = wb.Run("autoencoder", blobs(), lr=0.003, batch_size=16, epochs=3).fit()
    x = run.data.val.arrays()[0]
    errors, last = run.predict(x) - x, run.history[-1]
    assert errors.shape == (50, 1, 16, 16)
    assert last["val_mae"] == pytest.approx(abs(errors).mean(), rel=1e-5)
    assert last["val_loss"] == pytest.approx(np.square(errors / 255).mean(), rel=1e-4)
    assert run.baseline == pytest.approx(abs(x - run.data.train.labels.mean(0)).mean(), rel=1e-5)
    codes = run.inspect().codes()
    assert (codes.layer, codes.values.shape, codes.points.shape) == ("code", (50, 16), (50, 2))
    assert set(codes.labels) == {"0", "1", "2"}


def test_each_column_of_a_table_counts_alike():
    t = numbers(500)[:, 0]
    frame = pd.DataFrame({"grams": 5000 + 900 * t, "metres": 0.01 * t, "class": t > 0})
    frame.to_csv("sizes.csv", index=False)
    run = wb.Run("autoencoder", "sizes.csv", lr=0.003, batch_size=32).fit()
    errors = run.predict("sizes.csv") - frame.iloc[:, :2]
    assert (errors.std() < 0.1 * frame.iloc[:, :2].std()).all()
    assert run.evaluate("sizes.csv")["mae"] == pytest.approx(abs(errors).mean(axis=None), rel=1e-3)
    assert set(run.inspect().codes().labels) == {"True", "False"}
    assert wb.Run.open(run.dir).fit(11).state == "finished"


def test_photos_need_no_classes():
    data = unlabelled(write_tree() / "red", shape=(3, 8, 8))
    assert data.train.labels.shape == (10, 3, 8, 8)
    run = wb.Run("autoencoder", data, epochs=1, loader={"rand_mirror": True}).fit()
    assert run.predict("photos/blue").shape == (10, 3, 8, 8)
    assert run.evaluate("photos")["mae"] > 0


def test_targets_of_the_same_shape_are_learnt():
    clean = numbers(300)
    run = wb.Run(nn.Dense(6), unlabelled((clean, -clean)), lr=0.1, batch_size=16).fit()
    np.testing.assert_allclose(run.predict(clean), -clean, atol=0.05)
    with pytest.raises(ValueError, match="Give both the same way"):
        unlabelled((blobs()[0], blobs()[0] / 255))


def test_a_final_sigmoid_suits_bytes():
    net = nn.HybridSequential()
    net.add(nn.Dense(8), nn.Dense(256, "sigmoid"))
    with wb.cautions() as said:
        run = wb.Run(net, unlabelled(blobs()[0]), loss="binary_cross_entropy", epochs=1).fit()
    assert (said, run.predict(blobs()[0]).mean()) == ([], pytest.approx(120, abs=15))
    with pytest.raises(ValueError, match=r"gives shape \(8,\), but a sample has \(1, 16, 16\)"):
        wb.Run(nn.Dense(8), run.data)


class Sparse(wb.gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        self.encoder, self.decoder = nn.Dense(4), nn.Dense(6)

    def hybrid_forward(self, F, x):
        code = self.encoder(x)
        return self.decoder(code), code.reshape((0, 2, 2))


def traced(outputs, label):
    return (outputs[0] - label).square().mean(axis=1) + outputs[1].abs().sum(axis=(1, 2))


def untraced(outputs, label):
    assert outputs[1].shape[1:] == (2, 2)
    return traced(outputs, label)


@pytest.mark.parametrize("loss", [traced, untraced])
def test_a_loss_takes_several_outputs(loss):
    data = unlabelled(numbers(), val=0.25)
    run = wb.Run(Sparse(), data, loss=loss, lr=0.05, batch_size=16, epochs=4).fit()
    x, last = data.val.labels, run.history[-1]
    again, code = run.predict(x)
    wanted = np.square(again - x).mean(1) + abs(code).sum((1, 2))
    assert last["val_loss"] == pytest.approx(wanted.mean(), rel=1e-5)
    assert last["val_mae"] == pytest.approx(abs(again - x).mean(), rel=1e-5)
    assert abs(code).mean() < abs(run.predict(x, at=1)[1]).mean() / 2
    assert_identical(wb.Run.open(run.dir, data=data, loss=loss).fork(at=2).fit(), run)
    model = wb.model.load(run.pack("net", "onnx"))
    np.testing.assert_allclose(model.predict(x)[1], code, atol=1e-6)
    assert model.evaluate(data.val)["mae"] == pytest.approx(last["val_mae"], rel=1e-5)
    assert run.inspect().codes().values.shape == (30, 4)
    with pytest.raises(ValueError, match="unless its loss is a function that takes them all"):
        wb.Run(Sparse(), data)
