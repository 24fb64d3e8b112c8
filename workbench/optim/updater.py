"""An optimizer together with its state."""

import json
import re
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from workbench.backend.arrays import Array
from workbench.backend.transfers import to_host, write
from workbench.eager.attributes import Arrays, freeze, thaw
from workbench.eager.ndarray import NDArray, unwrap
from workbench.optim.optimizer import Optimizer
from workbench.optim.schedules import SCHEDULES, LRScheduler

FORMAT_VERSION = 2  # version 1 has no settings
_PICKLED = re.compile(rb"\x80[\x02-\x05].{6}(?!{)", re.DOTALL)  # safetensors has a brace there
_RECORD = "record"


class _Settings(NamedTuple):
    """The attributes of an optimizer and of its schedule."""

    optimizer: dict[str, Any]
    schedule_class: str | None
    schedule: dict[str, Any]


class Updater:
    """Keeps an optimizer's state: call it as `updater(index, grad, weight)`.

    Args:
        optimizer: The optimizer to apply.
    """

    def __init__(self, optimizer: Optimizer) -> None:
        self.optimizer = optimizer
        self.states: dict[Hashable, Any] = {}
        self._waiting: dict[Hashable, list[np.ndarray]] = {}  # loaded, but not yet met its weight

    def __call__(self, index: Any, grad: Any, weight: Any) -> None:
        """Update a weight in place, or a list of them.

        Args:
            index: What tells this weight from the others, such as a number or its name.
            grad: Its gradient.
            weight: Its values.
        """
        if isinstance(weight, list | tuple):
            self._update_all(list(zip(index, grad, weight, strict=True)))
        else:
            self._update_all([(index, grad, weight)])

    def _update_all(self, calls: Sequence[tuple[Hashable, NDArray, NDArray]]) -> None:
        """Like a call for each, but quicker."""
        for index, _, weight in calls:
            if index not in self.states:
                self.states[index] = self._first_state(index, weight)
        if calls:
            self.optimizer._update_all([(i, w, grad, self.states[i]) for i, grad, w in calls])

    def get_states(self, dump_optimizer: bool = False) -> bytes:
        """The state and the update counts, as a safetensors file.

        Args:
            dump_optimizer: Whether to add the optimizer's settings as they now stand, such as its
                rate and its schedule.
        """
        held = self._waiting | {key: list(arrays_in(state)) for key, state in self.states.items()}
        counts = self.optimizer._index_update_count
        tensors: Arrays = {}
        record = {
            "version": FORMAT_VERSION,
            "optimizer": type(self.optimizer).__name__,
            "weights": [(key, counts.get(key, 0), len(arrays)) for key, arrays in held.items()],
            "settings": _settings(self.optimizer, tensors) if dump_optimizer else None,
        }
        tensors |= {
            f"{position}:{slot}": np.ascontiguousarray(to_host(array))
            for position, arrays in enumerate(held.values())
            for slot, array in enumerate(arrays)
        }
        tensors[_RECORD] = np.frombuffer(json.dumps(record).encode(), np.uint8)
        return safetensors.numpy.save(tensors)

    def set_states(self, states: bytes) -> None:
        """Go on from a saved state, with any settings that it holds.

        Args:
            states: What `get_states` gave.
        """
        if _PICKLED.match(states):
            raise ValueError(
                "These optimizer states are a pickle, as MXNet writes them, which is unsafe to "
                "read. Load only the parameters, and let the optimizer start anew."
            )
        try:
            tensors = safetensors.numpy.load(states)
            record = json.loads(tensors[_RECORD].tobytes())
            is_newer, saved_by = record["version"] > FORMAT_VERSION, record["optimizer"]
            settings = None if is_newer else _read_settings(record.get("settings"), tensors)
            counts = {key: int(count) for key, count, _ in record["weights"]}
            waiting = {
                key: [tensors[f"{position}:{slot}"] for slot in range(slots)]
                for position, (key, _, slots) in enumerate(record["weights"])
            }
        except (SafetensorError, AttributeError, KeyError, TypeError, ValueError) as error:
            raise ValueError(
                f"These are no optimizer states, or they are damaged: {error}"
            ) from None
        if is_newer:
            raise ValueError("These states have a newer format; upgrade the workbench to read them")
        if saved_by != (own := type(self.optimizer).__name__):
            raise ValueError(f"These are the states of {saved_by}, but the optimizer is {own}")
        if settings:
            _restore(self.optimizer, settings)
        else:
            self.optimizer._index_update_count = counts
            self.optimizer.num_update = max([self.optimizer.begin_num_update, *counts.values()])
        self.states, self._waiting = {}, waiting

    def _first_state(self, index: Hashable, weight: NDArray) -> Any:
        """A fresh one, with the values that were loaded for it, if any."""
        state = self.optimizer.create_state_multi_precision(index, weight)
        if index in self._waiting:
            _fill(list(arrays_in(state)), self._waiting[index], index)
            del self._waiting[index]
        return state


def get_updater(optimizer: Optimizer) -> Updater:
    """A function `(index, grad, weight)` that applies `optimizer` and keeps its state.

    Args:
        optimizer: The optimizer to apply.
    """
    return Updater(optimizer)


def arrays_in(state: Any) -> Iterator[Array]:
    """The arrays in what `create_state` returned."""
    if isinstance(state, tuple | list):
        for part in state:
            yield from arrays_in(part)
    elif isinstance(state, NDArray | np.ndarray):
        yield unwrap(state)
    elif state is not None:
        raise TypeError(
            f"A checkpoint cannot hold optimizer state of type {type(state).__name__}; "
            "create_state must return None, an NDArray or a tuple of them"
        )


def _settings(optimizer: Optimizer, tensors: Arrays) -> dict[str, Any]:
    schedule = optimizer.lr_scheduler
    return {
        "optimizer": freeze(optimizer, tensors),
        "schedule_class": schedule and type(schedule).__name__,
        "schedule": freeze(schedule, tensors) if schedule else {},
    }


def _read_settings(stored: dict[str, Any] | None, tensors: Arrays) -> _Settings | None:
    if stored is None:
        return None
    optimizer, schedule = (thaw(stored[part], tensors) for part in ("optimizer", "schedule"))
    return _Settings(optimizer, stored["schedule_class"], schedule)


def _restore(optimizer: Optimizer, settings: _Settings) -> None:
    if settings.schedule_class is not None:
        schedule = _schedule_of_class(settings.schedule_class, optimizer.lr_scheduler)
        vars(schedule).update(settings.schedule)
        optimizer.lr_scheduler = schedule
    vars(optimizer).update({k: v for k, v in settings.optimizer.items() if k != "param_dict"})


def _schedule_of_class(name: str, own: LRScheduler | None) -> LRScheduler:
    """The optimizer's `own` if it is one, and else a blank one. A file never names code to run."""
    if own is not None and type(own).__name__ == name:
        return own
    for kind in map(SCHEDULES.__getitem__, SCHEDULES):
        if isinstance(kind, type) and issubclass(kind, LRScheduler) and kind.__name__ == name:
            return kind.__new__(kind)
    raise ValueError(f"These states follow a {name}; give the optimizer one as its lr_scheduler")


def _fill(targets: list[Array], sources: list[np.ndarray], index: Hashable) -> None:
    needed, saved = ([array.shape for array in arrays] for arrays in (targets, sources))
    if needed != saved:
        raise ValueError(f"The loaded state of weight {index!r} has shapes {saved}, not {needed}")
    for target, source in zip(targets, sources, strict=True):
        write(target, source)
