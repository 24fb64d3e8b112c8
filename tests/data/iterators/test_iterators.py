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


def test_samples_may_lie_along_another_axis():
    steps = np.arange(12).reshape(3, 4)
    iterator = wb.io.NDArrayIter(steps, steps, 2, layout="TN")
    (desc,) = iterator.provide_data
    assert (desc.shape, desc.layout) == ((3, 2), "TN")
    assert [b.data[0].asnumpy().tolist() for b in iterator][1] == steps[:, 2:].tolist()


def test_a_source_on_disk_is_read_a_batch_at_a_time():
    class OnDisk:
        """As strict as an h5py dataset."""

        shape, read_direct = (5,), None

        def __len__(self):
            return 5

        def __getitem__(self, rows):
            assert len(rows) <= 3
            assert (np.diff(rows) > 0).all()
            return rows

    iterator = wb.io.NDArrayIter(np.zeros(5), OnDisk(), 3, shuffle=True)
    order = "".join(map(str, iterator.idx))
    assert epoch(iterator) == f"{order[:3]} {order[3:]}{order[0]}"


def test_its_arrays_are_on_show_in_the_epochs_order():
    iterator = wb.io.NDArrayIter(np.zeros(9), np.arange(9), 9, shuffle=True)
    ((name, labels),) = iterator.label
    assert name == "softmax_label"
    np.testing.assert_array_equal(labels, next(iterator).label[0])
