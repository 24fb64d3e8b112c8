"""Calls to a Dask cluster that end when the connection does."""

import asyncio
import concurrent.futures
import contextlib
from collections.abc import Awaitable, Callable, Iterator
from typing import Any, TypeVar

from distributed.comm import CommClosedError

from workbench.runs.errors import RunError

T = TypeVar("T")

_POLL_SECONDS = 0.1
_LOST = "The connection to the cluster was lost"


@contextlib.contextmanager
def connected(client: Any) -> Iterator[None]:
    """Dask fails in many ways on a client that is closing. They all mean the same."""
    try:
        yield
    except (CommClosedError, asyncio.CancelledError):
        raise RunError(_LOST) from None
    except Exception:
        if client.status != "running":
            raise RunError(_LOST) from None
        raise


def ask(client: Any, call: Callable[[], Awaitable[T]]) -> T:
    """Dask's blocking calls can wait for ever if the client closes meanwhile. On the client's own
    event loop the same calls are awaitable, so they are made there, and watched from here."""
    answer: concurrent.futures.Future[T] = concurrent.futures.Future()

    async def on_its_loop() -> None:
        try:
            answer.set_result(await call())
        except (Exception, asyncio.CancelledError) as error:
            answer.set_exception(error)

    with connected(client):
        client.loop.add_callback(on_its_loop)
        while client.status == "running" and not answer.done():
            concurrent.futures.wait([answer], _POLL_SECONDS)
        return answer.result(timeout=0)
