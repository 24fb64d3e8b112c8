"""The objects that a loop trains with, each seen as a state that can be saved and put back."""

import random
from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import safetensors.numpy

from workbench.backend.arrays import Shape
from workbench.backend.randomness import shared_generator
from workbench.backend.transfers import write
from workbench.eager.ndarray import NDArray, unwrap
from workbench.gluon.block import Block
from workbench.gluon.trainer import Trainer
from workbench.graph.executor import Executor
from workbench.optim.optimizer import Optimizer
from workbench.optim.updater import Updater, arrays_in

State = dict[str, Any]
"""Copies of arrays, and numbers, text and collections of all these, by name."""

Slot = tuple[Any, Any]
"""A dict or a list, and the key of a rate in it."""


class Part(ABC):
    """`kind` names its class."""

    kind: str
    is_network = False

    @abstractmethod
    def state(self) -> State: ...

    @abstractmethod
    def restore(self, state: State) -> None: ...

    def shapes(self) -> Mapping[str, Shape | None]:
        """What a state must agree with. None, or a side of 0, is not known yet."""
        return {}

    def identities(self) -> Mapping[str, Hashable]:
        """Names with the same identity are one array."""
        return {}

    @property
    def has_values(self) -> bool:
        return True

    @property
    def rate(self) -> float | None:
        """The learning rate that is in force, if it has one."""
        return None

    def rate_slots(self) -> list[Slot]:
        """Every rate that must be scaled for `rate` to be, now and later."""
        return []

    @property
    def optimizer_kind(self) -> str:
        return "" if self.rate is None else self.kind

    def attach(self, watch: Any) -> None:  # noqa: B027 (few parts need it)
        """For an object that has a loop of its own, which is to report to `watch`."""


class BlockPart(Part):
    is_network = True

    def __init__(self, block: Block) -> None:
        self._block, self.kind = block, type(block).__name__

    def state(self) -> State:
        return {name: p._values() for name, p in self._block._by_path().items() if p._copies}

    def restore(self, state: State) -> None:
        self._block.load_dict(state, allow_missing=True)

    def shapes(self) -> Mapping[str, Shape | None]:
        return {name: parameter.shape for name, parameter in self._block._by_path().items()}

    def identities(self) -> Mapping[str, Hashable]:
        return self._block._by_path()

    @property
    def has_values(self) -> bool:
        return all(parameter._copies for parameter in self._block._by_path().values())


class ArraysPart(Part):
    """An executor's arrays, or one that a loop updates by hand."""

    is_network = True

    def __init__(self, source: Executor | NDArray) -> None:
        self.kind = type(source).__name__
        if isinstance(source, NDArray):
            self._arrays = {"values": source}
        else:  # an executor does not tell its inputs, but by custom they have these names
            bound = source.arg_dict | source.aux_dict
            self._arrays = {n: a for n, a in bound.items() if n != "data" and n[-5:] != "label"}

    def state(self) -> State:
        return {name: array.asnumpy() for name, array in self._arrays.items()}

    def restore(self, state: State) -> None:
        for name, array in self._arrays.items():
            write(unwrap(array), state[name])

    def shapes(self) -> Mapping[str, Shape | None]:
        return {name: array.shape for name, array in self._arrays.items()}


class UpdaterPart(Part):
    """One of our optimizers, with its state and its schedule."""

    def __init__(self, source: Trainer | Updater | Optimizer) -> None:
        self._parameters = list(source._indices) if isinstance(source, Trainer) else []
        if isinstance(source, Optimizer):
            source = _Follower.of(source)
        self._updater = source._updater if isinstance(source, Trainer) else source
        self.kind = type(self._updater.optimizer).__name__

    def state(self) -> State:
        return dict(safetensors.numpy.load(self._updater.get_states(dump_optimizer=True)))

    def restore(self, state: State) -> None:
        self._updater.set_states(safetensors.numpy.save(state))

    def shapes(self) -> Mapping[str, Shape | None]:
        return {f"parameter {index}": p.shape for index, p in enumerate(self._parameters)}

    @property
    def rate(self) -> float | None:
        return self._updater.optimizer.learning_rate

    def rate_slots(self) -> list[Slot]:
        optimizer = self._updater.optimizer
        schedule = vars(optimizer.lr_scheduler) if optimizer.lr_scheduler else {}
        of_schedule = [(schedule, name) for name in schedule if name.endswith("_lr")]
        groups = _GroupRates(optimizer)
        of_groups = [(groups, key) for key in optimizer._groups if groups[key] is not None]
        return [(vars(optimizer), "lr"), *of_schedule, *of_groups]


class GeneratorPart(Part):
    def __init__(self, generator: np.random.Generator) -> None:
        self._bits, self.kind = generator.bit_generator, type(generator).__name__

    def state(self) -> State:
        return {"bits": self._bits.state}

    def restore(self, state: State) -> None:
        self._bits.state = state["bits"]


class GlobalRandomness(Part):
    """What dropout and shuffling draw from, unless they are given a generator."""

    kind = "random"

    def state(self) -> State:
        ours = shared_generator().bit_generator.state
        return {"workbench": ours, "numpy": np.random.get_state(), "python": random.getstate()}

    def restore(self, state: State) -> None:
        shared_generator().bit_generator.state = state["workbench"]
        np.random.set_state(state["numpy"])
        random.setstate(state["python"])


class _GroupRates:
    """A group's rate is stored in a pair with its decay."""

    def __init__(self, optimizer: Optimizer) -> None:
        self._groups = optimizer._groups

    def __getitem__(self, key: Hashable) -> float | None:
        return self._groups[key][0]

    def __setitem__(self, key: Hashable, rate: float) -> None:
        self._groups[key] = rate, self._groups[key][1]


class _Follower(Updater):
    """A bare optimizer's state is kept by its caller, and shows only in the calls of `update`. So
    this takes that method's place, and notes the state or fills in what was loaded."""

    _has_loaded = False

    @classmethod
    def of(cls, optimizer: Optimizer) -> "_Follower":
        if not isinstance(follower := getattr(optimizer.update, "__self__", None), cls):
            vars(optimizer)["update"] = (follower := cls(optimizer)).update
        return follower

    def update(self, index: Hashable, weight: NDArray, grad: NDArray, state: Any) -> None:
        if self._has_loaded and index not in self.states:
            loaded = arrays_in(self._first_state(index, weight))
            for target, values in zip(arrays_in(state), loaded, strict=True):
                write(target, values)
        self.states[index] = state
        type(self.optimizer).update(self.optimizer, index, weight, grad, state)

    def set_states(self, states: bytes) -> None:
        super().set_states(states)
        self._has_loaded = True
