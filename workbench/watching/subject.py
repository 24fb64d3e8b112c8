"""All that a loop trains with: its networks and optimizers, saved, loaded and steered as one."""

import functools
import json
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from workbench.eager.attributes import Arrays, decode, encode
from workbench.eager.ndarray import NDArray
from workbench.gluon.block import Block
from workbench.gluon.trainer import Trainer
from workbench.graph.executor import Executor
from workbench.optim.optimizer import Optimizer
from workbench.optim.updater import Updater
from workbench.watching import parts, pytorch
from workbench.watching.parts import Part, State

_RECORD, _NESTED = "record", "nested:"
_OF_PYTORCH = pytorch.ModulePart, pytorch.OptimizerPart, pytorch.TensorPart
_WANTED = {
    "network": "a Gluon block, a Module, an executor, a PyTorch module or an array of weights",
    "optimizer": "a Trainer, an optimizer, an updater, a NumPy Generator or what has a state_dict",
}


class Subject:
    """A part is called "network" or "optimizer", and among several "network.NAME" and so on."""

    def __init__(self, networks: Any, optimizers: Any) -> None:
        self._networks = _named("network", networks)
        self._optimizers = _named("optimizer", optimizers)
        given = self._optimizers | self._networks  # optimizers may still refuse a state, so first
        self._parts = given | ({"random": parts.GlobalRandomness()} if given else {})
        if any(isinstance(part, _OF_PYTORCH) for part in given.values()):
            self._parts["random.torch"] = pytorch.TorchRandomness()
        self._before_zero: tuple[float, list[float]] | None = None

    @property
    def model(self) -> str:
        return ", ".join(dict.fromkeys(p.kind for p in self._networks.values())) or "own loop"

    @property
    def optimizer(self) -> str:
        kinds = (part.optimizer_kind.lower() for part in self._parts.values())
        return ", ".join(filter(None, dict.fromkeys(kinds)))

    @property
    def has_values(self) -> bool:
        """A network may wait for its first batch to learn its shapes."""
        return all(part.has_values for part in self._networks.values())

    @property
    def rate(self) -> float | None:
        """That of the first optimizer."""
        return next((r for p in self._parts.values() if (r := p.rate) is not None), None)

    def attach(self, watch: Any) -> None:
        for part in self._parts.values():
            part.attach(watch)

    def set_rate(self, new: float) -> None:
        """Scale every rate by one factor. Their ratios outlast a time at 0."""
        if (old := self.rate) is None:
            raise ValueError("This watch has no learning rate: wb.watch was given no optimizer")
        slots = [slot for part in self._parts.values() for slot in part.rate_slots()]
        rates = [float(holder[key]) for holder, key in slots]
        if not any(rates):
            old, rates = self._before_zero or (1.0, [1.0] * len(slots))
        elif not old:
            raise ValueError("The rate is 0 at this step, so no factor leads to another. Try later")
        for (holder, key), rate in zip(slots, rates, strict=True):
            holder[key] *= 0  # PyTorch may keep a rate in a tensor, which must stay the same one
            holder[key] += new * (rate / old)
        self._before_zero = None if new else (old, rates)

    def snapshot(self) -> Arrays:
        """Arrays are named "PART:NAME". All else is JSON, in the bytes of "record"."""
        arrays: Arrays = {}
        nested: Arrays = {}
        record = {}
        for name, part in self._parts.items():
            try:
                state = part.state()
                own = {key: a for key, a in state.items() if isinstance(a, np.ndarray)}
                rest = encode({key: state[key] for key in state if key not in own}, nested)
                for array in (a for a in own.values() if a.dtype.kind not in "biuf"):
                    raise TypeError(f"An array of {array.dtype} cannot be stored")
            except TypeError as error:
                raise TypeError(f"No checkpoint can hold the {_told(name)}: {error}") from None
            arrays |= {f"{name}:{key}": np.asarray(a, order="C") for key, a in own.items()}
            facts = {"kind": part.kind, "shapes": part.shapes(), "arrays": list(own)}
            record[name] = facts | {"rest": rest}
        arrays |= {_NESTED + key: array for key, array in nested.items()}
        return arrays | {_RECORD: np.frombuffer(json.dumps(record).encode(), np.uint8)}

    def restore(self, arrays: Arrays) -> None:
        """All of it, or on a ValueError nothing. Parts that only the snapshot has are left out."""
        record = json.loads(arrays[_RECORD].tobytes())
        nested = {k.removeprefix(_NESTED): a for k, a in arrays.items() if k.startswith(_NESTED)}
        states: dict[str, State] = {}
        for name, part in self._parts.items():
            if (stored := record.get(name)) is None:
                held = [_told(other) for other in record if not other.startswith("random")]
                raise ValueError(f"it has no {_told(name)}, but {', '.join(held) or 'nothing'}")
            if name in self._optimizers and stored["kind"] != part.kind:
                raise ValueError(f"its {_told(name)} is {stored['kind']}, not {part.kind}")
            own = {key: arrays[f"{name}:{key}"] for key in stored["arrays"]}
            _check_shapes(_told(name), stored["shapes"], part.shapes())
            _check_ties(_told(name), own, part.identities())
            states[name] = own | decode(stored["rest"], nested)
        self._restore_all(states)
        self._before_zero = None

    def _restore_all(self, states: Mapping[str, State]) -> None:
        earlier: list[tuple[Part, State]] = []
        for name, part in self._parts.items():
            earlier.append((part, part.state()))
            try:
                part.restore(states[name])
            except BaseException as error:
                for changed, state in earlier:
                    changed.restore(state)
                if isinstance(error, Exception):
                    raise ValueError(f"the {_told(name)} refused it: {error}") from error
                raise


def _named(role: str, given: Any) -> dict[str, Part]:
    if given is None:
        return {}
    if not isinstance(given, dict | list | tuple):
        return {role: _part(role, given)}
    members = given.items() if isinstance(given, dict) else enumerate(given)
    return {f"{role}.{name}": _part(role, member) for name, member in members}


@functools.singledispatch
def part_for(source: Any) -> Part | None:
    """The part that stands for an object. A package above this one registers its own kinds."""
    return None if isinstance(source, type) else pytorch.torch_part(source)


part_for.register(Block, parts.BlockPart)
part_for.register(Executor | NDArray, parts.ArraysPart)
part_for.register(Trainer | Updater | Optimizer, parts.UpdaterPart)
part_for.register(np.random.Generator, parts.GeneratorPart)


def _part(role: str, source: Any) -> Part:
    if (part := part_for(source)) is None or part.is_network != (role == "network"):
        raise TypeError(
            f"wb.watch takes as its {role} {_WANTED[role]}, or a list or dict of those; "
            f"not {type(source).__name__}"
        )
    return part


def _told(name: str) -> str:
    return name.replace(".", " ", 1)


def _some(names: Sequence[str]) -> str:
    return names[0] + f" and {len(names) - 1:,} more" * (len(names) > 1)


def _check_shapes(
    part: str, stored: Mapping[str, Sequence[int] | None], own: Mapping[str, Sequence[int] | None]
) -> None:
    if lacking := [name for name in own if name not in stored]:
        raise ValueError(f"its {part} lacks {_some(lacking)}")
    if extra := [name for name in stored if name not in own]:
        raise ValueError(f"its {part} has {_some(extra)}, which this one lacks")
    for name, shape in own.items():
        if shape is None or (theirs := stored[name]) is None:
            continue
        sides = zip(shape, theirs, strict=False)
        if len(shape) != len(theirs) or any(a and b and a != b for a, b in sides):
            raise ValueError(
                f"{name} of its {part} has the shape {tuple(theirs)}, not {tuple(shape)}"
            )


def _check_ties(part: str, stored: Arrays, identities: Mapping[str, Hashable]) -> None:
    firsts: dict[Hashable, str] = {}
    for name in (name for name in identities if name in stored):
        first = firsts.setdefault(identities[name], name)
        if first != name and not np.array_equal(stored[first], stored[name]):
            raise ValueError(f"{first} and {name} of its {part} differ, but here they are tied")
