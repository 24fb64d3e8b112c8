from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from golden.compat.images import PIXELS
from golden.scripts import png


def test_augmenters_follow_the_seed_and_leave_their_input_alone():
    options = dict.fromkeys(["brightness", "contrast", "saturation", "hue", "pca_noise"], 0.3)
    steps = wb.image.CreateAugmenter((3, 5, 5), 0, True, True, True, True, True, **options)
    image = wb.nd.array(PIXELS)

    def augmented(seed):
        wb.random.seed(seed)
        return wb.image.SequentialAug(steps)(image).asnumpy().tobytes()

    assert augmented(1) == augmented(1) != augmented(2)
    for step in steps:
        step(image)
    np.testing.assert_array_equal(image, PIXELS)


def test_random_crops_reach_every_place():
    wb.random.seed(0)
    boxes = {wb.image.random_crop(wb.nd.array(PIXELS), (10, 8))[1] for _ in range(60)}
    assert boxes == {(x, y, 10, 8) for x in range(3) for y in range(2)}


def test_records_hold_images_with_blue_first():
    record = wb.recordio.pack_img((0, 1, 2, 0), PIXELS, 9, ".png")
    np.testing.assert_array_equal(wb.recordio.unpack_img(record)[1], PIXELS)
    decoded = wb.image.imdecode(wb.recordio.unpack(record)[1])
    np.testing.assert_array_equal(decoded, PIXELS[..., ::-1])
    grey = wb.recordio.pack_img((0, 1, 2, 0), np.full((8, 8), 90))
    assert wb.recordio.unpack_img(grey)[1].tolist() == [[90] * 8] * 8
    assert wb.recordio.unpack_img(grey, 1)[1].shape == (8, 8, 3)


def test_a_list_from_windows_is_read():
    Path("a").mkdir()
    Path("a/é 1.png").write_bytes(png(PIXELS))
    Path("x.lst").write_text("0\t3\ta\\é 1.png\r\n\r\n", encoding="utf-16", newline="")
    batch = wb.image.ImageIter(1, (3, 9, 12), path_imglist="x.lst").next()
    np.testing.assert_array_equal(batch.data[0].asnumpy()[0], PIXELS.transpose(2, 0, 1))
    assert batch.label[0].asscalar() == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"imglist": [[0, "bad.png"]]}, r"bad\.png: it is in none of the formats"),
        ({"imglist": [[0, "good.png"]], "aug_list": []}, r"good\.png: .* leave it \(3, 9, 12\)"),
        ({"imglist": [[0, 1, "good.png"]]}, "2 labels, but label_width is 1"),
        ({"imglist": [[np.nan, "good.png"]]}, "not finite"),
        ({"aug_list": [], "rand_crop": True}, "aug_list replaces settings such as rand_crop"),
        ({}, "Give path_imgrec, path_imglist or imglist"),
    ],
)
def test_what_an_iterator_cannot_read_is_named(options, message):
    Path("good.png").write_bytes(png(PIXELS))
    Path("bad.png").write_bytes(b"text")
    with pytest.raises(ValueError, match=message):
        wb.image.ImageIter(1, (3, 4, 4), **options).next()


def test_unreadable_files_raise_mxnets_error():
    Path("empty.jpg").touch()
    for name in ("absent.jpg", "empty.jpg"):
        with pytest.raises(wb.base.MXNetError, match=name):
            wb.image.imread(name)
