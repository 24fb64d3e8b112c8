import numpy as np
import pytest

import workbench as wb
from support.runs import blobs, write_idx_folder


def epoch(iterator):
    rows = " ".join("".join(str(int(v)) for v in b.label[0].asnumpy()) for b in iterator)
    iterator.reset()
    return rows


@pytest.mark.parametrize(
    ("handle", "epochs"),
    [
        ("pad", ["012 340"] * 3),
        ("discard", ["012"] * 3),
        ("roll_over", ["012", "340 123", "401 234"]),
    ],
)
def test_last_batch(handle, epochs):
    iterator = wb.io.NDArrayIter(np.zeros((5, 2)), np.arange(5), 3, last_batch_handle=handle)
    assert [epoch(iterator) for _ in epochs] == epochs


def test_padding_is_reported():
    iterator = wb.io.NDArrayIter({"x": np.zeros((5, 2))}, batch_size=3)
    assert (iterator.provide_data, [b.pad for b in iterator]) == ([("x", (3, 2))], [0, 1])


def test_each_epoch_is_a_fresh_full_shuffle():
    wb.random.seed(0)
    iterator = wb.io.NDArrayIter(np.zeros(10), np.arange(10), 10, shuffle=True)
    first, second = epoch(iterator), epoch(iterator)
    assert first != second
    assert sorted(first) == sorted(second) == list("0123456789")


def test_unequal_lengths_are_named():
    with pytest.raises(ValueError, match="'data': 3, 'softmax_label': 2"):
        wb.io.NDArrayIter(np.zeros(3), np.zeros(2))


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_mnist_iter(tmp_path, suffix):
    write_idx_folder(tmp_path, compress=bool(suffix))
    files = f"train-images-idx3-ubyte{suffix}", f"train-labels-idx1-ubyte{suffix}"
    batches = list(wb.io.MNISTIter(*files, shuffle=False))
    assert [batch.pad for batch in batches] == [0, 56]
    np.testing.assert_array_equal(batches[0].data[0], blobs(200)[0][:128, None] / 256)
    shuffled = wb.io.MNISTIter(*files, flat=True)
    assert shuffled.provide_data == [("data", (128, 256))]
    assert epoch(shuffled) != epoch(shuffled)
