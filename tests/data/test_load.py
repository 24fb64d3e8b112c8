import struct

import numpy as np
import pytest

import workbench as wb
from support.runs import blobs, write_idx_folder
from workbench.data.dataset import fingerprint
from workbench.formats.idx import encode_idx

X = np.arange(12.0).reshape(6, 2)


def test_the_bundled_sample(fashion):
    (x, y), (_, val_y) = fashion.train.arrays(), fashion.val.arrays()
    assert (x.shape, x.dtype, fashion.classes[-1]) == ((10_000, 1, 28, 28), np.uint8, "Ankle boot")
    assert (set(np.bincount(y)), set(np.bincount(val_y))) == ({1000}, {200})


def test_the_default_split_is_stratified_seeded_and_loses_nothing():
    source = np.arange(100.0), np.repeat([0, 1], [90, 10])
    data = wb.datasets.load(source)
    assert np.bincount(data.val.arrays()[1]).tolist() == [18, 2]
    assert sorted(np.append(data.train.arrays()[0], data.val.arrays()[0])) == list(range(100))
    assert fingerprint(data) == fingerprint(wb.datasets.load(source))
    assert fingerprint(data) != fingerprint(wb.datasets.load(source, seed=1))


def test_val_overrides_a_sources_own_split(fashion):
    assert wb.datasets.load("fashion-sample", val=0).val is None
    assert len(wb.datasets.load(fashion, val=0.1).train) == 9000


def test_a_second_source_maps_classes_by_name():
    data = wb.datasets.load((X, list("bcabca")), val=(X[:2], ["c", "b"]))
    assert (data.classes, data.val.arrays()[1].tolist()) == (["a", "b", "c"], [2, 1])


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ([1, 3] * 3, ["0", "1", "2", "3"]),
        ([-1.0, 1.0] * 3, ["-1", "1"]),
        ([2020, 7] * 3, ["7", "2020"]),
    ],
)
def test_small_whole_labels_are_class_numbers_and_others_are_names(labels, classes):
    assert wb.datasets.load((X, labels), val=0).classes == classes


def test_later_edits_to_the_arrays_do_not_reach_the_dataset():
    x, y = blobs()
    data = wb.datasets.load((x, y), val=0)
    x[:] = 0
    assert data.train.arrays()[0].any()


@pytest.mark.parametrize(
    ("source", "val", "message"),
    [
        ((X, [0, 1]), None, "6 samples but 2 labels"),
        ((X, [0.5, np.nan] * 3), None, "finite, but row 1 has nan"),
        ((X, np.eye(6)), None, "one-hot"),
        ((X, ["a", None] * 3), None, "missing"),
        ((np.where(X == 5, np.nan, X), [0] * 6), None, "Sample 2 holds NaN"),
        ((X[:0], []), None, "no samples"),
        ((X, [0, 1] * 3), 1.5, "val must be at least 0 and below 1"),
        ((X, range(6)), 0.2, "too few"),
        ((X, list("ababab")), (X[:1], ["z"]), "class 'z' is not one of"),
        ((X, [0, 1] * 3), (X.T, [0, 1]), r"must have shape \(2,\)"),
        ((X, [0, 1] * 3), (X.astype(np.uint8), [0, 1] * 3), "scaled alike"),
        ("fashion", None, "fashion-sample, fashion-mnist, mnist"),
    ],
)
def test_bad_data_is_explained(source, val, message):
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        wb.datasets.load(source, val=val)


def test_folders_load_however_they_were_unpacked(tmp_path):
    expected = fingerprint(wb.datasets.load(write_idx_folder(tmp_path / "plain")))
    folder = write_idx_folder(tmp_path / "données", compress=True)
    assert fingerprint(wb.datasets.load(folder)) == expected
    write_idx_folder(folder)
    for stray in (".DS_Store", "._train-images-idx3-ubyte", "images.txt"):
        (folder / stray).touch()
    assert fingerprint(wb.datasets.load(str(folder))) == expected
    for path in list((tmp_path / "plain").iterdir()):
        path.rename(
            path.with_name("EMNIST-" + path.name.replace("t10k", "Test").replace("-idx", ".idx"))
        )
    assert fingerprint(wb.datasets.load(tmp_path / "plain")) == expected


def test_a_folder_whose_splits_would_be_scaled_differently_is_refused(tmp_path):
    floats = struct.pack(">HBB3I", 0, 0x0D, 3, 50, 16, 16) + bytes(4 * 50 * 16 * 16)
    (write_idx_folder(tmp_path) / "t10k-images-idx3-ubyte").write_bytes(floats)
    with pytest.raises(ValueError, match="uint8 but the validation samples float32"):
        wb.datasets.load(tmp_path)


def test_broken_folders_are_explained(tmp_path):
    labels = write_idx_folder(tmp_path) / "t10k-labels-idx1-ubyte"
    labels.write_bytes(encode_idx(np.zeros(49, np.uint8)))
    with pytest.raises(ValueError, match=r"t10k-labels-idx1-ubyte has shape \(49,\)"):
        wb.datasets.load(tmp_path)
    labels.unlink()
    with pytest.raises(FileNotFoundError, match="no IDX label file to go with t10k-images"):
        wb.datasets.load(tmp_path)
    (tmp_path / "more-images-idx3-ubyte").touch()
    with pytest.raises(ValueError, match="several image files"):
        wb.datasets.load(tmp_path)


def test_fractions_mean_regression_unless_told_otherwise():
    data = wb.datasets.load((X, np.arange(6) / 2), val=(X[:2], [7, 8]))
    assert (data.task, data.classes) == ("regression", [])
    assert data.val.arrays()[1].tolist() == [7, 8]
    assert wb.datasets.load((X, [0, 1] * 3), val=0).task == "binary"
    rows = wb.datasets.load((X, np.eye(6)), regression=True, val=0.5)
    assert rows.train.arrays()[1].shape == (3, 6)
    with pytest.raises(ValueError, match=r"whole numbers or text, but row 1 has 0\.5"):
        wb.datasets.load((X, np.arange(6) / 2), regression=False)
    with pytest.raises(ValueError, match="Regression needs a number"):
        wb.datasets.load((X, list("abcdef")), regression=True)
    with pytest.raises(ValueError, match="is for multiclass tasks"):
        wb.datasets.load("fashion-sample", regression=True)
