"""Downloads that tell of their progress, and can be cancelled."""

import contextlib
import queue
import re
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote, urlsplit

from workbench.formats.limits import MOST_UNPACKED_BYTES

T = TypeVar("T")

Progress = Callable[[str, int, int | None], object]
"""Told a file's name, the bytes received, and the bytes in all if that is known."""

Report = Callable[[int, int | None], None]

CHUNK_BYTES = 1 << 14

_PULSE_SECONDS, _REPORT_SECONDS, _CLEANUP_SECONDS, _TIMEOUT_SECONDS = 0.2, 0.05, 0.5, 30


class _Cancelled(BaseException):
    """No Exception, so that a client does not take it for a reason to try again."""


def watched(what: str, fetch: Callable[[Report], T], progress: Progress | None) -> T:
    """The result of `fetch`, which reports its bytes to the function that it is given.

    It runs on a thread of its own, so that `progress` is called on this one even while the line
    is silent. If that raises, so does this, at once; `fetch` ends at its next report.
    """
    if progress is None:
        return fetch(lambda done, total: None)
    result: Future[T] = Future()
    reports: queue.SimpleQueue[tuple[int, int | None] | None] = queue.SimpleQueue()
    is_heard, is_over, due = threading.Semaphore(0), threading.Event(), 0.0

    def report(done: int, total: int | None) -> None:
        nonlocal due
        if not is_over.is_set() and (time.monotonic() >= due or done == total):
            reports.put((done, total))
            is_heard.acquire()
            due = time.monotonic() + _REPORT_SECONDS * bool(done)
        if is_over.is_set():
            raise _Cancelled

    def work() -> None:
        try:
            result.set_result(fetch(report))
        except BaseException as error:
            result.set_exception(error)
        reports.put(None)

    worker = threading.Thread(target=work, name=f"fetching {what}", daemon=True)
    state: tuple[int, int | None] | None = 0, None
    worker.start()
    try:
        while True:
            try:
                state, is_awaited = reports.get(timeout=_PULSE_SECONDS), True
            except queue.Empty:
                is_awaited = False
            if state is None:
                return result.result()
            progress(what, *state)
            if is_awaited:
                is_heard.release()
    finally:
        is_over.set()
        is_heard.release()
        worker.join(_CLEANUP_SECONDS)


def is_url(source: object) -> bool:
    return isinstance(source, str) and source.lower().startswith(("http://", "https://"))


@contextlib.contextmanager
def downloaded(url: str, progress: Progress | None) -> Iterator[Path]:
    """A temporary file. Nothing is cached, since what a URL holds may change."""
    name = re.sub(r"[^\w.-]", "_", unquote(urlsplit(url).path.rpartition("/")[2]))[-60:]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder, name.strip(".") or "model")
        watched(path.name, lambda report: _stream(url, path, report), progress)
        yield path


def _stream(url: str, path: Path, report: Report) -> None:
    import requests

    plain = {"Accept-Encoding": "identity"}
    try:
        with requests.get(url, headers=plain, stream=True, timeout=_TIMEOUT_SECONDS) as response:
            response.raise_for_status()
            length = response.headers.get("Content-Length", "")
            is_known = length.isdecimal() and "Content-Encoding" not in response.headers
            done, total = 0, int(length) if is_known else None
            report(done, total)
            with path.open("wb") as file:
                for chunk in response.iter_content(CHUNK_BYTES):
                    done += file.write(chunk)
                    if max(done, total or 0) > MOST_UNPACKED_BYTES:
                        raise OSError(f"it is larger than {MOST_UNPACKED_BYTES >> 30} GiB")
                    report(done, total)
        if total is None:
            report(done, done)
        elif done != total:
            raise OSError(f"only {done:,} of {total:,} bytes arrived")
    except OSError as error:  # as all those of requests are
        raise OSError(f"Could not download {url}: {error}") from None
