import numpy as np
import pytest

import workbench as wb
from workbench.gluon import data

PAIRS = data.ArrayDataset(list(range(7)), list("abcdefg"))


def test_datasets_are_made_from_others():
    assert list(PAIRS.transform_first(str).take(2)) == [("0", "a"), ("1", "b")]
    assert list(PAIRS.filter(lambda pair: pair[0] > 4).transform(lambda n, s: s)) == ["f", "g"]
    shards = [[n for n, _ in PAIRS.shard(3, index)] for index in range(3)]
    assert shards == [[0, 1, 2], [3, 4], [5, 6]]
    assert list(PAIRS.sample(data.SequentialSampler(1, start=6))) == [(6, "g")]
    assert len(PAIRS.take(None)) == len(PAIRS.take(100)) == 7


@pytest.mark.parametrize(("lazy", "calls"), [(True, [1, 1]), (False, [1, 2, 3])])
def test_a_lazy_transform_is_called_at_each_reading(lazy, calls):
    seen = []
    changed = data.SimpleDataset([1, 2, 3]).transform_first(lambda n: seen.append(n) or -n, lazy)
    assert (changed[0], changed[0], seen) == (-1, -1, calls)


def test_a_loader_follows_its_sampler():
    def batches(*args, **kwargs):
        loader = data.DataLoader(range(10, 20), *args, **kwargs)
        found = [batch.tolist() for batch in loader]
        assert len(loader) == len(found)
        return found

    assert batches(2, False, [4, 0, 4]) == [[14, 10], [14]]
    assert batches(batch_sampler=[[1], [3, 2]], num_workers=2, pin_memory=True) == [[11], [13, 12]]
    (shuffled,) = batches(10, sampler=data.RandomSampler(10))
    assert sorted(shuffled) == list(range(10, 20))


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda: data.DataLoader(PAIRS), "needs a batch_size"),
        (lambda: data.DataLoader(PAIRS, 2, True, [0]), "leave out shuffle"),
        (lambda: data.DataLoader(PAIRS, 2, batch_sampler=[[0]]), "leave out batch_size"),
        (lambda: data.DataLoader(PAIRS, 2, last_batch="pad"), "last_batch='pad'"),
        (lambda: wb.Run("mlp", data.DataLoader(PAIRS, 2, sampler=[0])), "cannot follow"),
        (lambda: PAIRS.shard(2, 2), "index"),
    ],
)
def test_a_slip_is_named(slip, message):
    with pytest.raises((TypeError, ValueError), match=message):
        slip()


def test_threads_read_records_at_once():
    with wb.recordio.MXIndexedRecordIO("a.idx", "a.rec", "w") as file:
        for key in range(40):
            file.write_idx(100 - key, bytes([key]) * key)
    loader = data.DataLoader(data.RecordFileDataset("a.rec").transform(len), 3, num_workers=3)
    assert np.concatenate(list(loader)).tolist() == list(range(40))
