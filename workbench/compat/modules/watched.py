"""A module as a part of `wb.watch`."""

from collections.abc import Iterator, Mapping
from typing import Any

import safetensors.numpy

from workbench.backend.arrays import Shape
from workbench.compat.modules.base import BaseModule
from workbench.compat.modules.bucketing import BucketingModule
from workbench.compat.modules.in_python import PythonModule
from workbench.compat.modules.module import Module
from workbench.compat.modules.sequential import SequentialModule
from workbench.compat.modules.weights import labelled, unlabelled
from workbench.eager.creation import array
from workbench.watching.parts import Part, Slot, State, UpdaterPart
from workbench.watching.subject import part_for


@part_for.register(BaseModule)
class ModulePart(Part):
    """A network that brings its own optimizer. Both may be yet to come, as `fit` makes them."""

    is_network = True

    def __init__(self, module: BaseModule) -> None:
        self._module, self.kind = module, type(module).__name__
        self._members = list(_members(module))

    def attach(self, watch: Any) -> None:
        self._module._watch = watch

    def state(self) -> State:
        state: State = {}
        for place, member in enumerate(self._members):
            if member.params_initialized:
                state |= {n: a.asnumpy() for n, a in labelled(*member.get_params()).items()}
            states = (
                member._updater.get_states(True) if member._updating else member._waiting_states
            )
            arrays = safetensors.numpy.load(states) if states else {}
            state |= {f"optimizer{place}:{key}": values for key, values in arrays.items()}
        return state

    def restore(self, state: State) -> None:
        for place, member in enumerate(self._members):
            prefix = f"optimizer{place}:"
            own = {k.removeprefix(prefix): a for k, a in state.items() if k.startswith(prefix)}
            member._take_states(safetensors.numpy.save(own) if own else None)
            if state:
                args, auxs = (
                    {name: array(values, dtype=values.dtype) for name, values in arrays.items()}
                    for arrays in unlabelled(state)
                )
                member._take_values(args, auxs)

    def shapes(self) -> Mapping[str, Shape | None]:
        shapes: dict[str, Shape | None] = {}
        for member in self._members:
            held = member._arg_params | member._aux_params
            for name in (*member._variables.params, *member._variables.statistics):
                shapes[name] = held[name].shape if name in held else None
        return shapes

    @property
    def has_values(self) -> bool:
        return all(member.params_initialized for member in self._members)

    @property
    def rate(self) -> float | None:
        return next((part.rate for part in self._optimizers()), None)

    def rate_slots(self) -> list[Slot]:
        """Members may share an optimizer or a schedule, which must be scaled only once."""
        slots = (slot for part in self._optimizers() for slot in part.rate_slots())
        return list({(id(holder), key): (holder, key) for holder, key in slots}.values())

    @property
    def optimizer_kind(self) -> str:
        return next((part.kind for part in self._optimizers()), "")

    def _optimizers(self) -> list[UpdaterPart]:
        return [UpdaterPart(member._updater) for member in self._members if member._updating]


def _members(module: BaseModule) -> Iterator[Module]:
    """Those that hold its parameters."""
    match module:
        case Module():
            yield module
        case BucketingModule():
            yield module._default
        case SequentialModule():
            for member in module._modules:
                yield from _members(member)
        case _ if not isinstance(module, PythonModule):
            raise TypeError(
                f"wb.watch cannot tell where a {type(module).__name__} keeps its parameters. Give "
                "it the Module within, and call watch.step yourself."
            )
