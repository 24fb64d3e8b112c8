"""Numbers and pictures."""

import io

import numpy as np
import pytest
from PIL import Image

import workbench as wb


def pixels(picture):
    return np.asarray(Image.open(io.BytesIO(picture.png)))


@pytest.mark.parametrize(
    "value",
    [
        *(2, 2.0, np.float32(2), np.int8(2), np.array(2.0), [1, 3], np.array([[1.0], [3.0]])),
        *(wb.nd.array([2]), wb.nd.array([1, 3]), np.array([[0, 2], [2, 4]])),
        np.full(10**5, 2, np.float16),
    ],
    ids=lambda value: f"{type(value).__name__}{np.shape(value)}",
)
def test_a_batch_counts_as_its_mean(value):
    (watch := wb.watch()).step(loss=value)
    watch.epoch(val_loss=value)
    assert watch.history == [{"epoch": 1, "train_loss": 2, "val_loss": 2}]


def test_a_row_has_the_means_of_its_own_steps():
    watch = wb.watch()
    for step in range(1, 201):
        watch.step(loss=step, train_size=1, rare=None if step % 50 else step)
        if step % 100 == 0:
            watch.epoch(fid=1 / step)
    assert watch.history == [
        {"epoch": 1, "train_loss": 50.5, "train_size": 1, "train_rare": 75, "fid": 0.01},
        {"epoch": 2, "train_loss": 150.5, "train_size": 1, "train_rare": 175, "fid": 0.005},
    ]
    assert np.array(watch.curves.get("fid")).tolist() == [[1, 2], [0.01, 0.005]]
    steps, losses = watch.curves.get("train_loss", by="step")
    assert losses.tolist() == ((np.r_[0, steps[:-1]] + 1 + steps) / 2).tolist()
    np.testing.assert_allclose(watch.curves.get("train_loss", by="epoch").x, steps / 100)


@pytest.mark.parametrize(
    ("values", "error", "cause"),
    [
        ({"loss": "low"}, TypeError, "loss must be a number, .* not 'low'"),
        ({"loss": {"a": 1}}, TypeError, "loss must be a number"),
        ({"maps": np.zeros((2, 16, 8, 8))}, ValueError, r"maps has the shape \(2, 16, 8, 8\)"),
        ({"a\nb": 1}, ValueError, "must be printable"),
        ({f"n{i}": 1 for i in range(201)}, ValueError, "n200 is one too many"),
        ({f"p{i}": np.eye(2) for i in range(13)}, ValueError, "p12 is one picture too many"),
    ],
)
def test_what_cannot_be_logged_is_named(values, error, cause):
    with pytest.raises(error, match=cause):
        wb.watch().step(**values)


@pytest.mark.parametrize(
    ("shape", "drawn"),
    [
        ((5, 6), (5, 6)),
        ((1, 5, 6), (5, 6)),
        ((5, 6, 1), (5, 6)),
        ((3, 5, 6), (5, 6, 3)),
        ((5, 6, 4), (5, 6, 3)),
        ((2, 5, 6), (5, 13)),
        ((9, 1, 5, 6), (17, 20)),
        ((7, 5, 6, 3), (17, 20, 3)),
        ((500, 3, 5, 6), (47, 55, 3)),
        ((3000, 1500), (500, 250)),
    ],
)
def test_pictures_come_in_any_usual_layout(shape, drawn):
    images = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    (watch := wb.watch()).step(samples=images)
    shown = pixels(watch.pictures["samples"])
    assert (shown.shape, shown.flat[0]) == (drawn, images.flat[0])


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        ((0.2, 0.4), [51, 102]),
        ((-0.6, 0.6), [51, 204]),
        ((3, 7), [0, 255]),
        ((np.nan, 1), [0, 255]),
    ],
)
def test_usual_ranges_keep_their_brightness(values, levels):
    (watch := wb.watch()).step(samples=wb.nd.array([values, values]))
    assert pixels(watch.pictures["samples"])[0].tolist() == levels


def test_only_the_latest_picture_is_kept_as_it_was_logged():
    watch, image = wb.watch(), np.zeros((4, 4), np.uint8)
    for level in range(1, 201):
        image[:] = level
        watch.step(**{"../a b": image})
    image[:] = 0
    watch.finish()
    (picture,) = (pictures := wb.Watch.open(watch.dir).pictures).values()
    assert (list(pictures), picture.step, pixels(picture)[0, 0]) == (["../a b"], 200, 200)
    assert (
        len(list(watch.dir.parent.rglob("*.png"))) == len(list(watch.dir.glob("pictures/*"))) == 1
    )
