"""Cutting batches, and making them ahead of need."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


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
            pending.append(pool.submit(make, order))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
