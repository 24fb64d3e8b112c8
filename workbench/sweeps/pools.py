"""Where trials train."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Protocol

from workbench.runs.storage.events import Event
from workbench.runs.training.driver import prompt_handovers
from workbench.sweeps.attempt import Outcome, attempt
from workbench.sweeps.space import with_settings
from workbench.sweeps.trial import Record


class Listener(Protocol):
    """Whoever hands out the trials. A pool calls it only from within its own methods."""

    def hear(self, number: int, event: Event, worker: str | None) -> None: ...
    def wants(self, number: int) -> bool: ...
    def end(self, number: int, outcome: Outcome) -> None: ...


class Pool(ABC):
    @abstractmethod
    def has_room(self) -> bool: ...

    @abstractmethod
    def submit(self, record: Record, dir: Path) -> None: ...

    @abstractmethod
    def work(self) -> None:
        """Let the trials that were submitted get on."""

    @abstractmethod
    def close(self) -> None: ...


class ThisProcess(Pool):
    """One trial at a time, on all cores."""

    def __init__(self, arguments: Mapping[str, Any], listener: Listener) -> None:
        self._arguments, self._listener = arguments, listener
        self._waiting: Callable[[], None] | None = None

    def has_room(self) -> bool:
        return self._waiting is None

    def submit(self, record: Record, dir: Path) -> None:
        def goes_on(event: Event) -> bool:
            self._listener.hear(record.number, event, None)
            return self._listener.wants(record.number)

        def train() -> None:
            arguments = with_settings(self._arguments, record.settings)
            self._listener.end(record.number, attempt(arguments, dir, goes_on))

        self._waiting = train

    def work(self) -> None:
        train, self._waiting = self._waiting, None
        if train:
            with prompt_handovers():
                train()

    def close(self) -> None:
        self._waiting = None
