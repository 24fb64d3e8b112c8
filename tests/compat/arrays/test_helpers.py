import os
from pathlib import Path

import numpy as np
import pytest

import workbench as mx
from support.mirror import mnist_mirror


def test_mnist_comes_in_mxnets_forms(tmp_path, monkeypatch):
    with mnist_mirror(tmp_path, monkeypatch):
        found, data = mx.test_utils.get_mnist(), mx.datasets.load("mnist")
        mx.test_utils.get_mnist_ubyte("unpacked")
    for name, split in {"train": data.train, "test": data.val}.items():
        pictures, labels = split.arrays()
        np.testing.assert_allclose(found[f"{name}_data"] * 255, pictures, rtol=1e-6)
        assert found[f"{name}_label"].tolist() == labels.tolist()
    assert len(mx.datasets.load("unpacked").train) == len(data.train)


def test_a_file_is_downloaded_once(tmp_path, monkeypatch):
    name = "t10k-labels-idx1-ubyte.gz"
    with mnist_mirror(tmp_path, monkeypatch) as (served, requests):
        url = f"{os.environ['WORKBENCH_DATA_MIRROR']}/mnist/{name}"
        paths = {mx.test_utils.download(url, dirname="data") for _ in range(2)}
    assert (paths, len(requests)) == ({str(Path("data", name))}, 1)
    assert Path("data", name).read_bytes() == (served / name).read_bytes()


def test_comparisons_take_both_kinds_of_array():
    a = mx.test_utils.rand_ndarray((2, 3))
    assert mx.test_utils.same(a, a.asnumpy())
    assert not mx.test_utils.almost_equal(a, a + 0.01)
    with pytest.raises(AssertionError, match="found differs from wanted"):
        mx.test_utils.assert_almost_equal(a, a + 0.01, names=("found", "wanted"))
