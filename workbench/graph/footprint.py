"""How much memory a graph will need, found before any is taken."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.backend.arrays import Shape
from workbench.backend.devices import Device, cpu, free_memory
from workbench.graph.node import Value
from workbench.graph.passes import ForwardPass
from workbench.graph.trace import Trace
from workbench.ops.plan import Mode

_NEVER_CHECKED = 50e6  # bytes; asking the system would take longer than binding so little


@dataclass(frozen=True, eq=False)
class _Elsewhere:
    """An array that is no part of the plan's own memory."""

    shape: Shape
    dtype: np.dtype

    @property
    def size(self) -> int:
        return math.prod(self.shape)


def working_bytes(
    heads: Sequence[Value],
    shapes: Mapping[str, Shape],
    learned: Collection[str],
    dtype: Any,
    dtypes: Mapping[str, Any] | None = None,
) -> int:
    """For a training pass, not counting the variables and the gradients of the `learned` ones.
    Variables are of `dtype`, unless `dtypes` gives theirs."""
    own = dtypes or {}
    variables = {name: _Elsewhere(s, np.dtype(own.get(name, dtype))) for name, s in shapes.items()}
    trace = Trace(cpu(), dtype, Mode(is_train=True))
    forward = ForwardPass(trace, heads, variables)
    seeds = [
        None if head.is_loss else _Elsewhere(output.shape, output.dtype)
        for head, output in zip(heads, forward.outputs, strict=True)
    ]
    forward.backward({name: variables[name] for name in learned}, seeds)
    return trace.nbytes()


def require_memory(
    what: str, device: Device, fixed: float, per_batch: float, advice: Callable[[int], str]
) -> None:
    """Refuse what would get the process killed. `advice` gets the number of parts into which the
    batch must be cut."""
    if fixed + per_batch < _NEVER_CHECKED or fixed + per_batch <= (free := free_memory(device)):
        return
    where = f" on {device}" if device.device_type == "gpu" else ""
    problem = (
        f"{what} needs about {_words(fixed + per_batch)}, but only {_words(free)} is free{where}."
    )
    if fixed >= free:
        raise MemoryError(
            f"{problem} Its arrays alone take {_words(fixed)}: use a smaller network or input, "
            "or close other notebooks."
        )
    raise MemoryError(f"{problem} {advice(math.ceil(per_batch / (free - fixed)) + 1)}")


def _words(nbytes: float) -> str:
    return f"{nbytes / 1e9:,.1f} GB" if nbytes >= 1e9 else f"{nbytes / 1e6:.0f} MB"
