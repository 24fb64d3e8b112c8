import numpy as np
import pytest
from PIL import Image

import workbench as wb
from support.photos import COLOURS, photo, write_tree
from support.runs import assert_identical
from support.tasks import squares

ALL = {"random_resized_crop": True, "max_rotate_angle": 20, "rand_mirror": True, "mixup": 0.4}
ALL |= dict.fromkeys(("brightness", "contrast", "saturation"), 0.3)


def changed(x, **loader):
    data = wb.datasets.load((x, np.arange(len(x)) % 2), val=0)
    return wb.datasets.augmented(data, loader, len(x))[0]


def ramps(count=200, side=32):
    """The two channels hold each pixel's row and column."""
    return np.tile(np.mgrid[:side, :side].astype(np.float32) + 0.5, (count, 1, 1, 1))


def test_a_resized_crop_stays_within_the_image_and_its_limits():
    x = changed(ramps(), random_resized_crop=True, min_random_area=0.25)
    height, width = x[:, 0, 24, 16] - x[:, 0, 8, 16], x[:, 1, 16, 24] - x[:, 1, 16, 8]
    areas = height * width / 16**2
    assert 0.249 < areas.min() < 0.3 < 0.85 < areas.max() < 1.001
    assert 0.749 < (height / width).min() < 0.8 < 1.25 < (height / width).max() < 1.334
    assert x.min() >= 0.5  # no black border


def test_rotation_turns_about_the_middle_within_its_angle():
    x = changed(ramps(), max_rotate_angle=30)
    down, across = (x[:, :, 16, 24] - x[:, :, 16, 8]).T
    angles = np.degrees(np.arctan2(down, across))
    assert -30.01 < angles.min() < -25 < 25 < angles.max() < 30.01
    np.testing.assert_allclose(np.hypot(down, across), 16, atol=1e-3)
    np.testing.assert_allclose(x[:, :, 15:17, 15:17].mean(axis=(2, 3)), 16, atol=1e-3)


def test_each_colour_setting_keeps_what_the_others_change():
    x = np.tile(
        np.random.default_rng(0).uniform(1, 2, (1, 3, 8, 8)).astype(np.float32), (100, 1, 1, 1)
    )

    def grey(images):
        return np.einsum("nchw,c->nhw", images, [0.299, 0.587, 0.114])

    factors = changed(x, brightness=0.2) / x
    assert (
        np.ptp(factors, axis=(1, 2, 3)).max()
        < 1e-5
        < 0.8
        < factors.min()
        < 0.85
        < 1.15
        < factors.max()
        < 1.2
    )
    contrasted, saturated = changed(x, contrast=0.5), changed(x, saturation=0.5)
    np.testing.assert_allclose(grey(contrasted).mean(axis=(1, 2)), grey(x).mean(), rtol=1e-5)
    np.testing.assert_allclose(grey(saturated), grey(x), rtol=1e-5)
    assert (
        np.ptp(contrasted.std(axis=(1, 2, 3)))
        > 0.2
        < np.ptp(saturated.std(axis=1).mean(axis=(1, 2))) + 0.1
    )


def test_with_mixup_a_label_is_as_likely_as_its_share_of_the_image():
    """That is what mixing the labels would teach."""
    y = np.arange(40_000) % 2
    shares = changed(y.reshape(-1, 1, 1, 1).astype(np.float32), mixup=0.7).ravel()
    for low in np.arange(0.1, 0.9, 0.2):
        is_near = (shares > low) & (shares < low + 0.2)
        assert y[is_near].mean() == pytest.approx(shares[is_near].mean(), abs=0.03)


def test_masks_move_with_their_images_and_keep_their_classes():
    data = wb.datasets.load(squares(side=24), task="segmentation")
    x, masks = wb.datasets.augmented(data, ALL | {"mixup": 0, "brightness": 0, "contrast": 0}, 40)
    assert set(np.unique(masks)) == {0, 1, 2}
    assert np.mean((x.max(axis=1) > 140) == (masks > 0)) > 0.99 > np.mean(masks == 0)


def test_a_run_on_photos_resumes_exactly():
    settings = {
        "model": "lenet",
        "data": write_tree(),
        "shape": (3, 24, 24),
        "loader": ALL,
        "batch_size": 4,
        "epochs": 2,
    }
    run = wb.Run(**settings).fit()
    assert_identical(run.fork(at=1).fit(), run)
    assert (
        run.history[0]["train_loss"]
        != wb.Run(**settings | {"loader": None}).fit(1).history[0]["train_loss"]
    )


@pytest.mark.parametrize(
    ("loader", "problem"),
    [
        ({"mixup": 0.2}, "mixup needs images"),
        ({"brightness": 2}, "brightness must be"),
        (ALL | {"rand_crop": True}, "not both"),
    ],
)
def test_refusals(loader, problem):
    with pytest.raises(ValueError, match=problem):
        wb.Run("mlp", "moons", loader=loader)


def test_pillows_images_count_as_their_files_do():
    run = wb.Run("lenet", write_tree(suffix=".png"), epochs=1).fit()
    sideways, exif = photo(COLOURS["red"], size=(90, 40)), Image.Exif()
    exif[0x0112] = 6
    sideways.save("0.png", exif=exif)
    photo(COLOURS["blue"]).convert("P").save("1.png")
    Image.new("RGBA", (30, 30), (9, 9, 9, 0)).save("2.png")
    names = [f"{number}.png" for number in range(3)]
    with Image.open(names[0]) as a, Image.open(names[1]) as b, Image.open(names[2]) as c:
        np.testing.assert_array_equal(run.predict([a, b, c]), run.predict(names))
        assert list(run.predict_table(a).name) == names[:1]
        assert wb.datasets.load(([a, b, c] * 2, [0, 1] * 3), val=0).shape == (3, 64, 64)
        with pytest.raises(ValueError, match="These are photos"):
            wb.Run("mlp", "moons").predict(a)
