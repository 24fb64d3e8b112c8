"""Trials on a Dask cluster: the worker's side, and what is sent there."""

import contextlib
import io
import pickle
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import cloudpickle
import distributed

from workbench.backend.limits import usable_cpus
from workbench.base.registry import register_again, users_entries
from workbench.graph.compose import load_json
from workbench.graph.symbol import Symbol
from workbench.runs.storage.bundle import files_of, unpack
from workbench.runs.storage.events import Event, encode_event
from workbench.runs.storage.folder import MANIFEST, RunFolder
from workbench.sweeps.attempt import Outcome, attempt
from workbench.sweeps.space import with_settings

_REPORT_SECONDS = 0.25


class Luggage(distributed.WorkerPlugin):  # type: ignore[misc]
    """The data, the model, and what the user has registered. As a plugin it reaches each worker
    once, also one that joins later; scattered data would be lost with its last holder."""

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        self.arguments: Mapping[str, Any] = {}
        self._packed, self._entries = _pickled(arguments), []
        # An entry that cannot travel may well be unused. If not, its trial says that it is unknown.
        for entry in users_entries():
            with contextlib.suppress(Exception):
                self._entries.append(_pickled(entry))

    def setup(self, worker: Any) -> None:
        for entry in self._entries:
            with contextlib.suppress(Exception):
                register_again(*pickle.loads(entry))
        self.arguments, self._packed = pickle.loads(self._packed), b""


@dataclass(frozen=True)
class Order:
    """`files` are those of a run that goes on, and `hosts` has each worker's."""

    plugin: str
    topic: str
    key: str
    number: int
    settings: Mapping[str, Any]
    files: Mapping[str, bytes]
    hosts: list[str | None]


def carry_out(order: Order) -> tuple[Outcome, dict[str, bytes]]:
    worker = distributed.get_worker()
    arguments = with_settings(worker.plugins[order.plugin].arguments, order.settings)
    if arguments.get("threads") is None:
        neighbours = max(1, order.hosts.count(urlsplit(worker.address).hostname))
        arguments["threads"] = max(1, min(worker.state.nthreads, usable_cpus() // neighbours))
    with tempfile.TemporaryDirectory(dir=worker.local_directory) as place:
        dir = Path(place) / "trial"
        if order.files:
            unpack(order.files, order.files.__getitem__, dir)
        outcome = attempt(arguments, dir, _Reporter(worker, order))
        return outcome, dict(files_of(RunFolder(dir))) if (dir / MANIFEST).exists() else {}


class _Reporter:
    """Sends a run's events to the client in batches, and learns whether it may go on."""

    def __init__(self, worker: Any, order: Order) -> None:
        self._worker, self._order = worker, order
        self._stop = distributed.Event(order.key, distributed.get_client())
        self._unsent: list[bytes] = []
        self._sent_at = 0.0

    def __call__(self, event: Event) -> bool:
        self._unsent.append(encode_event(event))
        if event.kind != "epoch" and time.monotonic() - self._sent_at < _REPORT_SECONDS:
            return True
        events, self._unsent, self._sent_at = self._unsent, [], time.monotonic()
        worker, order = self._worker, self._order
        message = {"number": order.number, "address": worker.address, "events": events}
        worker.log_event(order.topic, message)
        # Dask cannot interrupt a task, even one whose client has gone.
        is_wanted = getattr(worker.state.tasks.get(order.key), "state", "cancelled") != "cancelled"
        return is_wanted and not self._stop.is_set()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Symbol):  # node by node, a deep one would overflow the stack
            return load_json, (value.tojson(),)
        return super().reducer_override(value)


def _pickled(value: Any) -> bytes:
    _Pickler(buffer := io.BytesIO()).dump(value)
    return buffer.getvalue()
