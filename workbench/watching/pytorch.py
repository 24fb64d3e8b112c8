"""PyTorch's objects as parts. They are known by their methods, and PyTorch is never imported:
whoever has one of them has loaded it."""

import sys
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np

from workbench.backend.arrays import Shape
from workbench.watching.parts import Part, Slot, State
from workbench.watching.values import as_numpy, is_tensor

_GROUP_RATES = "lr", "initial_lr", "max_lr", "min_lr"
_SCHEDULER_RATES = "base_lrs", "max_lrs", "min_lrs", "_last_lr"


def torch_part(source: Any) -> Part | None:
    """None if it is nothing of PyTorch's."""
    if is_tensor(source):
        return TensorPart(source)
    if not (hasattr(source, "state_dict") and hasattr(source, "load_state_dict")):
        return None
    if hasattr(source, "named_parameters"):
        return ModulePart(source)
    return OptimizerPart(source) if hasattr(source, "param_groups") else StateDictPart(source)


class StateDictPart(Part):
    """Whatever has a `state_dict`, such as a scheduler or a gradient scaler."""

    def __init__(self, source: Any) -> None:
        self._source, self.kind = source, type(source).__name__

    def state(self) -> State:
        return dict(_mapped(self._source.state_dict(), _copied))

    def restore(self, state: State) -> None:
        self._source.load_state_dict(_mapped(state, _as_tensor))

    def rate_slots(self) -> list[Slot]:
        return _scheduler_slots(self._source)


class ModulePart(StateDictPart):
    """Its parameters and buffers. Loading copies into them, so ties and dtypes stay."""

    is_network = True

    def state(self) -> State:
        held = self._source.state_dict()
        return {name: _mapped(v, _copied) for name, v in held.items() if not _is_lazy(v)}

    def restore(self, state: State) -> None:
        held = self._source.state_dict()  # it also carries the versions of the layers
        held.update(_mapped(state, _as_tensor))
        self._source.load_state_dict(held)

    def shapes(self) -> Mapping[str, Shape | None]:
        return {name: _shape_of(value) for name, value in self._source.state_dict().items()}

    def identities(self) -> Mapping[str, Hashable]:
        return {n: id(p) for n, p in self._source.named_parameters(remove_duplicate=False)}

    @property
    def has_values(self) -> bool:
        return not any(map(_is_lazy, self._source.parameters()))


class OptimizerPart(StateDictPart):
    def shapes(self) -> Mapping[str, Shape | None]:
        held = (tensor for group in self._source.param_groups for tensor in group["params"])
        return {f"parameter {index}": _shape_of(tensor) for index, tensor in enumerate(held)}

    @property
    def rate(self) -> float | None:
        rate = self._source.param_groups[0].get("lr")
        return None if rate is None else float(rate)

    def rate_slots(self) -> list[Slot]:
        groups = self._source.param_groups
        return [(g, name) for g in groups for name in _GROUP_RATES if g.get(name) is not None]


class TensorPart(Part):
    """One that a loop updates by hand."""

    is_network = True

    def __init__(self, tensor: Any) -> None:
        self._tensor, self.kind = tensor, type(tensor).__name__

    def state(self) -> State:
        return {"values": _copied(self._tensor)}

    def restore(self, state: State) -> None:
        self._tensor.detach().copy_(_as_tensor(state["values"]))

    def shapes(self) -> Mapping[str, Shape | None]:
        return {"values": _shape_of(self._tensor)}


class TorchRandomness(Part):
    """PyTorch's default generators."""

    kind = "random"

    def state(self) -> State:
        torch = sys.modules["torch"]
        of_gpus = torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else []
        return {"cpu": _copied(torch.get_rng_state()), "gpus": _mapped(of_gpus, _copied)}

    def restore(self, state: State) -> None:
        torch = sys.modules["torch"]
        torch.set_rng_state(_as_tensor(state["cpu"]))
        torch.cuda.set_rng_state_all(
            _mapped(state["gpus"][: torch.cuda.device_count()], _as_tensor)
        )


def _scheduler_slots(scheduler: Any) -> list[Slot]:
    held = getattr(scheduler, "__dict__", {})
    slots: list[Slot] = [(held, "eta_min")] if "eta_min" in held else []
    for name in held.keys() & _SCHEDULER_RATES:
        held[name] = list(held[name])  # schedulers in a sequence may share one list
        slots += [(held[name], index) for index in range(len(held[name]))]
    return slots + [
        slot for inner in held.get("_schedulers", ()) for slot in _scheduler_slots(inner)
    ]


def _is_lazy(value: Any) -> bool:
    return hasattr(value, "materialize")


def _shape_of(value: Any) -> Shape | None:
    return tuple(value.shape) if is_tensor(value) and not _is_lazy(value) else None


def _copied(value: Any) -> Any:
    return as_numpy(value).copy() if is_tensor(value) else value


def _as_tensor(value: Any) -> Any:
    is_tensors = isinstance(value, np.ndarray) and "torch" in sys.modules
    return sys.modules["torch"].from_numpy(value.copy()) if is_tensors else value


def _mapped(tree: Any, change: Callable[[Any], Any]) -> Any:
    """With `change` applied to whatever is no collection."""
    if isinstance(tree, Mapping):
        mapped = {key: _mapped(value, change) for key, value in tree.items()}
        return Counter(mapped) if isinstance(tree, Counter) else mapped
    if isinstance(tree, list | tuple):
        items = [_mapped(item, change) for item in tree]
        return items if isinstance(tree, list) else tuple(items)
    return change(tree)
