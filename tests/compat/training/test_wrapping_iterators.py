import pytest

import workbench as wb


class Countdown(wb.io.DataIter):
    def __init__(self, start):
        super().__init__(1)
        self.start = self.left = start
        self.provide_data, self.provide_label = [("data", (1,))], []

    def reset(self):
        self.left = self.start

    def iter_next(self):
        self.left -= 1
        if self.start == 0:
            raise OSError("The disk is gone")
        return self.left > 0

    def getdata(self):
        return wb.nd.array([self.left])


def values(iterator):
    return [batch.data[0].asscalar() for batch in iterator]


def test_a_subclass_needs_only_iter_next_and_getdata():
    assert values(wb.io.ResizeIter(Countdown(3), 5)) == [2, 1, 2, 1, 2]


def test_prefetching_starts_over_from_within_an_epoch():
    iterator = wb.io.PrefetchingIter(Countdown(4), [{"data": "x"}])
    next(iterator)
    iterator.reset()
    assert (values(iterator), iterator.provide_data) == ([3, 2, 1], [("x", (1,))])


def test_faults_reach_the_loop():
    with pytest.raises(OSError, match="disk is gone"):
        values(wb.io.PrefetchingIter(Countdown(0)))
    with pytest.raises(ValueError, match="differ in their number"):
        values(wb.io.PrefetchingIter([Countdown(2), Countdown(3)]))
    with pytest.raises(ValueError, match="has no batch"):
        values(wb.io.ResizeIter(wb.io.ResizeIter(Countdown(1), 0), 1))
    with pytest.raises(TypeError, match="cannot train on a Countdown"):
        wb.Run("linear", Countdown(3))
