import weakref

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from workbench.backend.memory import Pool


@given(st.lists(st.integers(0, 3000) | st.none(), max_size=60), st.randoms(use_true_random=False))
def test_lent_blocks_are_aligned_and_never_overlap(requests, random):
    pool, lent = Pool(np), {}
    pool.reserve(20_000)
    for mark, size in enumerate(requests):
        if size is not None:
            lent[mark] = block = pool.take(size, random.choice([np.float32, np.float64]))
            assert block.size == size
            assert size == 0 or block.ctypes.data % 64 == 0
            block[:] = mark
        elif lent:
            pool.give_back(lent.pop(random.choice(list(lent))))
        assert all((block == mark).all() for mark, block in lent.items())


def test_small_blocks_join_again_to_hold_a_large_one():
    pool = Pool(np)
    pool.reserve(50_000)
    blocks = [pool.take(1000, np.float32) for _ in range(10)]
    for block in blocks[::2] + blocks[1::2]:
        pool.give_back(block)
    assert np.shares_memory(pool.take(10_000, np.float32), blocks[5])


def test_a_pool_lets_go_of_the_idle_chunks_that_it_outgrows():
    pool = Pool(np)
    pool.give_back(block := pool.take(1000, np.float32))
    outgrown = weakref.ref(block.base)
    del block
    pool.reserve(50_000)
    assert outgrown() is None
    lent = pool.take(1000, np.float32)
    pool.reserve(100_000)
    pool.give_back(lent)
    assert np.shares_memory(pool.take(1000, np.float32), lent)
