import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import workbench as wb
from support.notes import load
from support.tasks import squares
from workbench.data.photos.augmentation import Augmentation
from workbench.gluon import nn

X, Y = squares(20)
UNET = {"name": "unet", "width": 8, "depth": 1}
COLOURS = np.array([(0, 0, 0), (0, 128, 0), (255, 0, 0)], np.uint8)


def segmented(source, **options):
    return load(source, task="segmentation", **options)


def with_palette(mask):
    picture = Image.fromarray(mask).convert("P")
    picture.putpalette(COLOURS[::-1].tobytes())
    return picture


def write(photo="set/images/{:02}.png", mask="set/masks/{:02}.png", picture=Image.fromarray):
    for number, (x, y) in enumerate(zip(X, Y, strict=True)):
        for name, own in ((photo, Image.fromarray(x.transpose(1, 2, 0))), (mask, picture(y))):
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            own.save(name.format(number))
    return "set"


SOURCES = {
    "channels last": lambda: (X.transpose(0, 2, 3, 1), Y[..., None]),
    "floats": lambda: (X, Y[:, None].astype(float)),
    "lists": lambda: (list(X), list(Y)),
    "fields": lambda: {"photo": X, "label": Y},
    "npz": lambda: np.savez("set.npz", x=X, y=Y) or "set.npz",
    "folders": write,
    "a pair of folders": lambda: write("set/a/{:02}.png", "set/b/{:02}.png") and ("set/a", "set/b"),
    "side by side": lambda: write("set/{:02}.png", "set/{:02}_Mask.PNG"),
    "prefixes": lambda: write("set/Photos/img_{:02}.bmp", "set/Ground Truth/mask_{:02}.tif"),
    "zip": lambda: shutil.make_archive("set", "zip", ".", write()),
    "palette": lambda: write(picture=with_palette),
    "grey as colours": lambda: write(picture=lambda y: Image.fromarray(y).convert("RGB")),
    "colours": lambda: write(picture=lambda y: Image.fromarray(COLOURS[y])),
    "coloured arrays": lambda: (X, COLOURS[Y]),
}


@pytest.mark.parametrize("kind", SOURCES)
def test_every_source_gives_the_same_masks(kind):
    data = segmented(SOURCES[kind]())[0]
    names = ["#000000", "#008000", "#ff0000"] if kind.startswith("colour") else ["0", "1", "2"]
    assert data.classes == names
    for found, wanted in zip(data.train.arrays(), (X, Y), strict=True):
        np.testing.assert_array_equal(found, wanted)


def test_folders_of_splits_and_lone_files():
    write("set/train/images/{:02}.png", "set/train/masks/{:02}.png")
    write("set/val/images/{:02}.png", "set/val/masks/{:02}.png")
    Path("set/val/masks/07.png").unlink()
    data, said = segmented("set", val=None)
    assert (len(data.train), len(data.val)) == (20, 19)
    assert "photos without a mask: 1 (val/images/07.png)" in said


def test_a_mask_is_resized_and_cropped_with_its_photo():
    wide = np.repeat(np.repeat(Y, 4, axis=1), 6, axis=2)
    for source in ((np.stack([wide * 100] * 3, axis=1), wide), write()):
        x, y = segmented(source, shape=(3, 24, 24))[0].train.arrays()
        assert y.shape == (20, 24, 24)
        assert ((x.max(axis=1) > (150 if source == "set" else 50)) == (y > 0)).mean() > 0.98


def test_augmentation_moves_the_mask_too():
    split, rows = segmented((X, Y))[0].train, np.arange(20)
    batch = split._batch(rows, Augmentation(True, True, 3), np.random.default_rng(0), True)
    assert (batch.labels != Y).any()
    np.testing.assert_array_equal(batch._x.max(axis=1) == 255, batch.labels > 0)


def test_scores_are_those_of_the_pixels():
    x, y = squares(200, side=13)
    loader = {"rand_mirror": True, "rand_crop": True, "pad": 2}
    run = wb.Run(UNET, (x, y), lr=0.02, batch_size=16, epochs=8, loader=loader).fit()
    x, y = run.data.val.arrays()
    answers, last = run.predict(x).argmax(1), run.history[-1]
    each = [((answers == c) & (y == c)).sum() / ((answers == c) | (y == c)).sum() for c in range(3)]
    assert last["val_iou"] == pytest.approx(np.mean(each))
    assert last["val_iou"] > 0.9
    assert run.baseline == pytest.approx((y == 0).mean() / 3)
    chosen = np.take_along_axis(run.predict(x), y[:, None].astype(int), axis=1)
    assert last["val_loss"] == pytest.approx(-np.log(chosen).mean(), rel=1e-4)
    assert list(run.inspect().mistakes().per_class()["iou"]) == pytest.approx(each)
    assert run.best.metrics["val_iou"] == max(row["val_iou"] for row in run.history)


@pytest.mark.parametrize("channels", [1, 2])
def test_the_head_learns_as_the_same_loss_written_out(channels):
    fields = {"photo": X, "label": (Y > 0) * 255, "trust": np.linspace(0, 2, 20)}
    data, losses = segmented(fields, weight="trust")[0], wb.gluon.loss
    assert data.classes == ["0", "255"]
    written = losses.SigmoidBCELoss() if channels == 1 else losses.SoftmaxCELoss(axis=1)
    usual, own = (
        wb.Run(nn.Conv2D(channels, 1), data, loss=loss, optimizer="sgd", lr=0.5, epochs=3).fit()
        for loss in (None, lambda output, label: written(output, label))
    )
    assert usual.predict(X).shape == (20, 2, 12, 12)
    for name in ("train_loss", "train_iou"):
        assert usual.history[-1][name] == pytest.approx(own.history[-1][name], rel=1e-4)


class Probabilities(nn.Conv2D):
    def hybrid_forward(self, F, x, **arrays):
        return super().hybrid_forward(F, x, **arrays).softmax(axis=1)


def test_label_smoothing_finds_the_axis_of_the_classes():
    loss = {"name": "softmax_cross_entropy", "label_smoothing": 0.3}
    run = wb.Run(nn.Conv2D(3, 1), segmented((X, Y))[0], loss=loss, sub_batches=2, epochs=1).fit()
    logs = np.log(run.predict(X))
    wanted = 0.7 * np.take_along_axis(logs, Y[:, None], axis=1).mean() + 0.3 * logs.mean()
    assert run.evaluate(run.data.train)["loss"] == pytest.approx(-wanted, rel=1e-5)
    twin = wb.Run(Probabilities(3, 1), run.data, loss=loss, sub_batches=2, epochs=1).fit()
    np.testing.assert_allclose(twin.predict(X), run.predict(X), atol=1e-5)


def test_a_mask_of_another_size_is_named():
    with pytest.raises(
        ValueError, match=r"mask has shape \(12, 10\), but each image \(3, 12, 12\)"
    ):
        segmented((X, Y[..., :10]))
    with pytest.raises(ValueError, match=r"Mask 19 has shape \(6, 12\)"):
        segmented((X, [*Y[:-1], Y[-1, :6]]))
    write()
    Image.new("L", (12, 9)).save("set/masks/03.png")
    with pytest.raises(ValueError, match=r"03.png is 12×9 pixels, but its photo .*03.png is 12×12"):
        segmented("set")


def test_other_faults_are_named():
    with pytest.raises(ValueError, match=r"mask 0 has 0\.5"):
        segmented((X, Y / 2))
    with pytest.raises(ValueError, match="use argmax"):
        segmented((X, np.eye(3)[Y].transpose(0, 3, 1, 2)))
    with pytest.raises(ValueError, match="has no masks"):
        segmented((X, Y[:, 0, 0]))
    with pytest.raises(ValueError, match="needs photos and their masks"):
        segmented(write("set/a/{}.png", "set/b/{}.png"))
    assert "255 counts as a class" in segmented((X, np.where(Y == 2, 255, Y)))[1]
    data = segmented((X, Y))[0]
    with pytest.raises(ValueError, match=r'gives \(3,\). The network "unet"'):
        wb.Run("mlp", data)
    with pytest.raises(ValueError, match="class_weights needs one class for each sample"):
        wb.Run(UNET, data, class_weights="balanced")
    with pytest.raises(ValueError, match="must give one value a sample"):
        wb.Run(UNET, data, loss=lambda output, label: output.square())


def test_a_damaged_mask_can_be_skipped():
    Path(write(), "masks/03.png").write_bytes(b"\x89PNG")
    with pytest.raises(ValueError, match=r"cannot be read: 1 .*03.png"):
        segmented("set")
    assert len(segmented("set", skip_damaged=True)[0].train) == 19
