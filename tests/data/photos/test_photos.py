import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import workbench as wb
from support.photos import COLOURS, HEIC, photo, write_tree
from support.tables import SAMPLES
from workbench.data.dataset import fingerprint
from workbench.data.photos import files
from workbench.formats import images

RED = photo(COLOURS["red"])


def decoded(picture, name, shape=(3, 36, 48), **saving):
    Path("one/a").mkdir(parents=True)
    picture.save(f"one/a/{name}", **saving)
    return wb.datasets.load("one", shape=shape, val=0).train.arrays()[0][0].transpose(1, 2, 0)


def turned(picture):
    exif = Image.Exif()
    exif[0x0112] = 6
    return picture.transpose(Image.Transpose.ROTATE_90), {"exif": exif}


def sixteen_bits(picture):
    return Image.fromarray(np.asarray(picture.convert("L")).astype(np.uint16) * 257)


@pytest.mark.parametrize(
    ("name", "picture", "saving", "expected"),
    [
        ("a.JPG", RED, {}, RED),
        ("a.jpeg", *turned(RED), RED),
        ("a.jpg", RED.convert("CMYK"), {}, RED),
        ("a.png", RED.convert("L"), {}, RED.convert("L")),
        ("a.png", RED.convert("RGBA"), {}, RED),
        ("a.png", Image.new("RGBA", RED.size), {}, Image.new("L", RED.size, 255)),
        ("a.gif", RED.quantize(), {}, RED),
        ("a.png", sixteen_bits(RED), {}, RED.convert("L")),
        ("a.tiff", sixteen_bits(RED), {}, RED.convert("L")),
        ("a.webp", RED, {}, RED),
        ("no suffix", RED, {"format": "PNG"}, RED),
    ],
)
def test_each_kind_of_file_gives_what_a_viewer_shows(name, picture, saving, expected):
    pixels = decoded(picture, name, **saving).astype(int)
    assert abs(pixels - np.asarray(expected.convert("RGB"))).mean() < 4


def test_a_phones_photo_is_read_upright():
    pytest.importorskip("pi_heif")
    Path("one/a").mkdir(parents=True)
    shutil.copy(SAMPLES / "turned.heic", "one/a/IMG.HEIC")
    pixels = wb.datasets.load("one", val=0).train.arrays()[0][0].transpose(1, 2, 0)
    assert abs(pixels.astype(int) - np.asarray(RED)).mean() < 4


def test_large_photos_are_decoded_small_and_resized_before_the_crop(monkeypatch):
    sizes, as_stored = [], images.as_stored
    monkeypatch.setattr(images, "as_stored", lambda p, c: sizes.append(p.size) or as_stored(p, c))
    pixels = decoded(RED.resize((1920, 1440)), "a.jpg", (3, 36, 36)).astype(int)
    assert abs(pixels - np.asarray(RED)[:, 6:42]).mean() < 3
    assert sizes == [(240, 180)]


def test_of_a_long_thin_picture_only_the_middle_is_enlarged():
    strip = RED.resize((3000, 6))
    expected = np.asarray(strip.resize((18000, 36), Image.Resampling.BILINEAR))[:, 8976:9024]
    assert abs(decoded(strip, "a.png").astype(int) - expected).max() <= 1
    assert wb.datasets.load("one", val=0).train._x.uncropped(0).shape == (3, 64, 512)


def test_a_tree_with_strays_in_a_folder_or_a_zip_file():
    expected = fingerprint(wb.datasets.load(write_tree()))
    for stray in (".DS_Store", "red/._0.jpg", "red/Thumbs.db", "red/notes.txt"):
        Path("photos", stray).write_bytes(b"junk")
    data = wb.datasets.load("photos")
    assert (data.classes, data.shape, len(data.val)) == (["blue", "red"], (3, 64, 64), 4)
    assert (fingerprint(data), data.notes) == (
        expected,
        ("Files that are not photos: 1 (red/notes.txt).",),
    )
    assert (
        fingerprint(wb.datasets.load(shutil.make_archive("all", "zip", ".", "photos"))) == expected
    )


def test_small_grey_images_keep_their_size_and_numbered_folders_their_order(fashion):
    x, _ = fashion.train.arrays(slice(3))
    for name, image in zip(("2", "10", "11"), x, strict=True):
        Path("digits", name).mkdir(parents=True)
        Image.fromarray(image[0]).save(f"digits/{name}/0.png")
    data = wb.datasets.load("digits", val=0)
    assert data.classes == ["2", "10", "11"]
    np.testing.assert_array_equal(data.train.arrays()[0], x[data.train.labels])


def test_a_trees_own_splits_and_a_second_tree():
    write_tree("set/train"), write_tree("set/val", 2), write_tree("set/test", 1)
    shutil.rmtree("set/val/blue")
    with pytest.warns(UserWarning, match=r"outside the class folders that are used: 2 \(test/"):
        data = wb.datasets.load("set")
    assert (len(data.train), data.val.labels.tolist()) == (20, [1, 1])
    assert fingerprint(wb.datasets.load("set/train", val="set/val")) == fingerprint(data)


def test_photos_that_cannot_be_read_are_named_and_skipped_only_on_request():
    write_tree()
    Path("photos/red/IMG.HEIC").write_bytes(HEIC)
    Path("photos/red/3.jpg").write_bytes(Path("photos/red/3.jpg").read_bytes()[:-60])
    both = r"2 \(.*3\.jpg: it is no intact image .*IMG\.HEIC: it is .* HEIC"
    with pytest.raises(ValueError, match=f"Of 21 photos, some cannot be read: {both}"):
        wb.datasets.load("photos")
    with pytest.warns(UserWarning, match=f"Left out photos that cannot be read: {both}"):
        assert len(wb.datasets.load("photos", skip_damaged=True, val=0).train) == 19


@pytest.mark.parametrize(("room", "decodings"), [(1e9, 20), (5 * 3 * 8 * 8, 20 + 2 * 15)])
def test_photos_are_decoded_once_as_far_as_the_cache_reaches(monkeypatch, room, decodings):
    for i in range(20):
        Path("photos", str(i % 2)).mkdir(parents=True, exist_ok=True)
        photo(COLOURS["red"], i, (20, 20)).save(f"photos/{i % 2}/{i}.png")
    calls, as_shown = [], images.as_shown
    monkeypatch.setattr(images, "as_shown", lambda *given: calls.append(1) or as_shown(*given))
    monkeypatch.setattr(files, "_MOST_CACHED_BYTES", room)
    wb.Run("mlp", wb.datasets.load("photos", shape=(3, 8, 8), val=0), epochs=2).fit()
    assert len(calls) == decodings


def test_arrays_can_be_brought_to_another_size(fashion):
    x = wb.datasets.load(fashion, shape=(3, 56, 56)).val.arrays([0])[0]
    assert (
        abs(x[0, 2].reshape(28, 2, 28, 2).mean((1, 3)) - fashion.val.arrays()[0][0, 0]).mean() < 9
    )


def test_packed_records_hold_the_same_photos():
    write_tree(suffix=".png")
    turned(RED)[0].save("photos/red/turned.jpg", **turned(RED)[1])
    packed = wb.recordio.pack_folder("photos", "out/set", val=0.2)
    assert list(packed.counts.values()) == [17, 4]
    lines = [line.split("\t") for line in Path("out/set.lst").read_text("utf-8").splitlines()]
    with wb.recordio.MXIndexedRecordIO("out/set.idx", "out/set.rec", "r") as reader:
        for key, label, name in lines:
            header, content = wb.recordio.unpack(reader.read_idx(int(key)))
            assert header.label == float(label) == name.startswith("red")
            assert (content == Path("photos", name).read_bytes()) == name.endswith(".png")
    data = wb.datasets.load("out/set.rec", val="out/set-val.rec")
    assert (data.classes, data.shape, len(data.val)) == (["blue", "red"], (3, 64, 64), 4)
    assert fingerprint(wb.datasets.load("out/set.lst", val="out/set-val.idx")) == fingerprint(data)
    wb.recordio.pack_folder("photos", "small", resize=20)
    assert {min(s[1:]) for s in wb.datasets.load("small.rec").train._x.album.sampled_shapes} == {20}
    with pytest.warns(UserWarning, match="set-val.rec is from an earlier packing"):
        wb.recordio.pack_folder("photos", "out/set")


def test_packing_writes_nothing_if_a_photo_is_damaged():
    (write_tree() / "red/x.jpg").touch()
    with pytest.raises(ValueError, match=r"x\.jpg"):
        wb.recordio.pack_folder("photos", "out/set")
    assert not list(Path("out").iterdir())
    assert "x.jpg" in wb.recordio.pack_folder("photos", "out/set", skip_damaged=True).notes[0]


@pytest.mark.parametrize(
    ("names", "listing", "width"),
    [
        (["data_batch_1", "data_batch_2", "test_batch"], "batches.meta.txt", 1),
        (["train", "test"], "fine_label_names.txt", 2),
    ],
)
def test_cifar(tmp_path, names, listing, width):
    records = np.random.default_rng(0).integers(0, 256, (len(names), 4, width + 3072), np.uint8)
    records[..., :width] %= 3
    for name, content in zip(names, records, strict=True):
        Path(f"{name}.bin").write_bytes(content.tobytes())
    Path(listing).write_text("ant\nbee\ncat\n\n", "utf-8")
    data = wb.datasets.load(tmp_path)
    assert (data.classes, len(data.train)) == (["ant", "bee", "cat"], 4 * len(names) - 4)
    assert data.val.arrays()[0].tobytes() == records[-1, :, width:].tobytes()
    assert data.val.labels.tolist() == records[-1, :, width - 1].tolist()
    Path(f"{names[0]}.bin").write_bytes(records[0].tobytes()[:-9])
    with pytest.raises(ValueError, match=f"{names[0]}.bin is no intact CIFAR file"):
        wb.datasets.load(tmp_path)
