"""An optimizer together with its state."""

import json
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from workbench.backend.arrays import Array
from workbench.backend.transfers import to_host, write
from workbench.eager.ndarray import NDArray, unwrap
from workbench.optim.optimizer import Optimizer

FORMAT_VERSION = 1
_RECORD = "record"


class Updater:
    """Keeps an optimizer's state: call it as `updater(index, grad, weight)`."""

    def __init__(self, optimizer: Optimizer) -> None:
        self.optimizer = optimizer
        self.states: dict[Hashable, Any] = {}
        self._waiting: dict[Hashable, list[np.ndarray]] = {}  # loaded, but not yet met its weight

    def __call__(self, index: Hashable, grad: NDArray, weight: NDArray) -> None:
        if index not in self.states:
            state = self.optimizer.create_state(index, weight)
            if index in self._waiting:
                _fill(list(arrays_in(state)), self._waiting[index], index)
                del self._waiting[index]
            self.states[index] = state
        self.optimizer.update(index, weight, grad, self.states[index])

    def get_states(self) -> bytes:
        """The state and the update counts, as a safetensors file. Settings are not included."""
        held = self._waiting | {key: list(arrays_in(state)) for key, state in self.states.items()}
        counts = self.optimizer._index_update_count
        record = {
            "version": FORMAT_VERSION,
            "optimizer": type(self.optimizer).__name__,
            "weights": [(key, counts.get(key, 0), len(arrays)) for key, arrays in held.items()],
        }
        tensors = {
            f"{position}:{slot}": np.ascontiguousarray(to_host(array))
            for position, arrays in enumerate(held.values())
            for slot, array in enumerate(arrays)
        }
        tensors[_RECORD] = np.frombuffer(json.dumps(record).encode(), np.uint8)
        return safetensors.numpy.save(tensors)

    def set_states(self, states: bytes) -> None:
        """Go on from what `get_states` gave."""
        try:
            tensors = safetensors.numpy.load(states)
            record = json.loads(tensors[_RECORD].tobytes())
            is_newer, saved_by = record["version"] > FORMAT_VERSION, record["optimizer"]
            counts = {key: int(count) for key, count, _ in record["weights"]}
            waiting = {
                key: [tensors[f"{position}:{slot}"] for slot in range(slots)]
                for position, (key, _, slots) in enumerate(record["weights"])
            }
        except (SafetensorError, KeyError, TypeError, ValueError) as error:
            raise ValueError(
                f"These are no optimizer states, or they are damaged: {error}"
            ) from None
        if is_newer:
            raise ValueError("These states have a newer format; upgrade the workbench to read them")
        if saved_by != (own := type(self.optimizer).__name__):
            raise ValueError(f"These are the states of {saved_by}, but the optimizer is {own}")
        self.states, self._waiting = {}, waiting
        self.optimizer._index_update_count = counts
        self.optimizer.num_update = max(counts.values(), default=0)


def get_updater(optimizer: Optimizer) -> Updater:
    """A function `(index, grad, weight)` that applies `optimizer` and keeps its state."""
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


def _fill(targets: list[Array], sources: list[np.ndarray], index: Hashable) -> None:
    needed, saved = ([array.shape for array in arrays] for arrays in (targets, sources))
    if needed != saved:
        raise ValueError(f"The loaded state of weight {index!r} has shapes {saved}, not {needed}")
    for target, source in zip(targets, sources, strict=True):
        write(target, source)
