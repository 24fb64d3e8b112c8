"""Trials on a Dask cluster: the client's side."""

import contextlib
import platform
import queue
import time
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import distributed

from workbench.runs.errors import RunError
from workbench.runs.storage.bundle import files_of, unpack, update
from workbench.runs.storage.events import decode_event
from workbench.runs.storage.folder import MANIFEST, RunFolder
from workbench.sweeps.attempt import Outcome
from workbench.sweeps.connection import ask, connected
from workbench.sweeps.folder import SweepFolder
from workbench.sweeps.pools import Listener, Pool
from workbench.sweeps.remote import Luggage, Order, carry_out
from workbench.sweeps.trial import Record

_POLL_SECONDS = 0.1
_GRACE_SECONDS = 60  # for a trial to stop, and to send its checkpoints


@dataclass
class _Task:
    future: Any
    stop: Any
    dir: Path
    worker: str | None
    has_begun: bool = False
    stopped_at: float | None = None


class Cluster(Pool):
    """One trial for each worker. Dask itself runs that of a dead worker again, on another."""

    def __init__(
        self, client: Any, folder: SweepFolder, arguments: Mapping[str, Any], listener: Listener
    ) -> None:
        if not isinstance(client, distributed.Client):
            raise TypeError(f"client must be a dask.distributed.Client, not {client!r}")
        if client.asynchronous:
            raise ValueError("A sweep needs a client that was made without asynchronous=True")
        self._client, self._folder, self._listener = client, folder, listener
        self._name = f"workbench-sweep-{uuid.uuid4().hex}"
        # A killed client leaves its plugin behind. Under this name, going on replaces it.
        place = f"{platform.node()}/{folder.path}"
        self._plugin = f"workbench-{uuid.uuid5(uuid.NAMESPACE_URL, place)}"
        self._tasks: dict[int, _Task] = {}
        self._inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        luggage = Luggage(arguments)
        try:
            ask(client, lambda: client.register_plugin(luggage, name=self._plugin))
        except ModuleNotFoundError as error:
            raise RunError(f"The workers lack a package that the sweep needs: {error}") from None
        client.subscribe_topic(self._name, lambda logged: self._inbox.put(logged[1]))

    def has_room(self) -> bool:
        """With no worker yet, a waiting trial makes an adaptive cluster start one."""
        return len(self._tasks) < max(1, len(self._workers()))

    def submit(self, record: Record, dir: Path) -> None:
        workers, key = self._workers(), f"{self._name}-{record.number}"
        busy = {task.worker for task in self._tasks.values()}
        worker = next((address for address in workers if address not in busy), None)
        files = dict(files_of(RunFolder(dir))) if (dir / MANIFEST).exists() else {}
        hosts = [urlsplit(address).hostname for address in workers]
        order = Order(self._plugin, self._name, key, record.number, record.settings, files, hosts)
        place = {"workers": [worker], "allow_other_workers": True} if worker else {}
        with connected(self._client):
            future = self._client.submit(carry_out, order, key=key, **place)
            future.add_done_callback(lambda _: self._inbox.put(None))
        self._tasks[record.number] = _Task(
            future, distributed.Event(key, self._client), dir, worker
        )

    def work(self) -> None:
        with contextlib.suppress(queue.Empty):
            self._pass_on(self._inbox.get(timeout=_POLL_SECONDS))
            while True:
                self._pass_on(self._inbox.get_nowait())
        for number, task in list(self._tasks.items()):
            if task.future.done():
                self._end(number, self._collect(task))
            elif not self._listener.wants(number):
                self._stop(number, task)

    def close(self) -> None:
        client = self._client
        with contextlib.suppress(Exception):  # the cluster may be gone
            ask(client, lambda: client.cancel([task.future for task in self._tasks.values()]))
            client.unsubscribe_topic(self._name)
            ask(client, lambda: client.unregister_worker_plugin(self._plugin))

    def _workers(self) -> list[str]:
        return sorted(ask(self._client, self._client.nthreads))

    def _pass_on(self, message: Any) -> None:
        if message and (task := self._tasks.get(message["number"])):
            task.worker, task.has_begun = message["address"], True
            for event in filter(None, map(decode_event, message["events"])):
                self._listener.hear(message["number"], event, task.worker)

    def _stop(self, number: int, task: _Task) -> None:
        if task.stopped_at is None:
            task.stopped_at = time.monotonic()
            ask(self._client, task.stop.set)
        is_overdue = time.monotonic() - task.stopped_at > _GRACE_SECONDS
        if is_overdue or not task.has_begun or not self._workers():
            ask(self._client, task.future.cancel)
            self._end(number, Outcome("stopped"))

    def _collect(self, task: _Task) -> Outcome:
        try:
            outcome, files = ask(self._client, task.future.result)
        except distributed.KilledWorker:
            return Outcome("failed", "Each worker that tried it died; it may need too much memory.")
        except distributed.CancelledError:
            raise RunError("The cluster cancelled a trial, or its connection was lost") from None
        self._folder.check()
        if files and (task.dir / MANIFEST).exists():
            update(RunFolder(task.dir), files)
        elif files:
            unpack(files, files.__getitem__, task.dir)
        return Outcome(*outcome)

    def _end(self, number: int, outcome: Outcome) -> None:
        task = self._tasks.pop(number)
        self._listener.end(number, outcome)
        if task.stopped_at is not None:
            ask(self._client, task.stop.clear)  # or the scheduler would keep it
