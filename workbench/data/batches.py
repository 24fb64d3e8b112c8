"""Cutting batches, and making them ahead of need."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

T = TypeVar("T")
R = TypeVar("R")

Progress = Callable[[str, int, int], None]
"""Told a file's name, the bytes received, and the bytes in all (0 if unknown); or "photos", and
how many of how many have been read."""


def even_sizes(total: int, parts: int) -> list[int]:
    """Sizes that differ by at most 1, the larger first. None is 0, so there may be fewer."""
    size, extra = divmod(total, parts)
    return [size + (part < extra) for part in range(min(parts, total))]


def made_ahead(make: Callable[[T], R], orders: Iterable[T], threads: int) -> Iterator[R]:
    """`map(make, orders)`, with each of `threads` threads working one result ahead."""
    if not threads:
        yield from map(make, orders)
        return
    with ThreadPoolExecutor(threads, "workbench-data") as pool:
        pending: deque[Future[R]] = deque()
        for order in orders:
            pending.append(_started(pool, make, order))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def row_ranges(count: int, size: int) -> Iterator[np.ndarray]:
    return (np.arange(start, min(start + size, count)) for start in range(0, count, size))


def _started(pool: ThreadPoolExecutor, make: Callable[[T], R], order: T) -> Future[R]:
    try:
        return pool.submit(make, order)
    except RuntimeError:  # Python is leaving, and a run in the background has yet to be paused
        done: Future[R] = Future()
        done.set_result(make(order))
        return done
