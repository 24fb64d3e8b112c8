"""The record of what was computed from what, and the walk back along it."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.devices import device_of, using
from workbench.backend.launching import overwrite
from workbench.base.errors import MXNetError
from workbench.base.notes import warn
from workbench.ops.operator import Operator

Pull = Callable[[list[Array | None]], Sequence[Array | None]]
"""From the gradients of a step's outputs to its inputs', which are only read. None is zeros."""

_clock = itertools.count()


@dataclass(eq=False)
class Leaf:
    """An array that wants its gradient."""

    gradient: Array  # None where nobody will look at it
    adds: bool = False
    is_fresh: bool = False  # a backward pass has reached it since its gradient was last used


@dataclass(eq=False, slots=True)
class Step:
    """One recorded operator, or a whole hybridized block."""

    sources: Sequence["Source | None"]
    pull: Pull | None
    outputs: int = 1
    operator: Operator | None = None
    inputs: Sequence[Array] = ()  # the operator's, for derivatives of its gradient
    time: int = field(default_factory=_clock.__next__)  # when it was recorded, or else freed


class Output(NamedTuple):
    step: Step
    position: int


Source = Leaf | Output


def propagate(seeds: Sequence[tuple[Source, Array]], retain: bool) -> None:
    """Give every leaf behind `seeds` its gradient. Unless `retain`, the steps are then freed."""
    with np.errstate(all="ignore"):
        for leaf, gradient in gradients_from(seeds, retain).items():
            if isinstance(leaf, Leaf) and leaf.gradient is not None:
                overwrite(leaf.gradient, _sum(leaf.gradient, gradient) if leaf.adds else gradient)
                leaf.is_fresh = True


def gradients_from(
    seeds: Sequence[tuple[Source, Any]],
    retain: bool,
    way_back: Callable[[Step], Pull] | None = None,
) -> dict[Source, Any]:
    """The gradient at each leaf behind `seeds`. `way_back` may replace each step's own."""
    steps = _steps_behind([source for source, _ in seeds])
    sums: dict[Any, Array] = {}
    now = next(_clock)
    for source, seed in seeds:
        sums[source] = _sum(sums[source], seed) if source in sums else seed
    for step, own in steps:
        # A plain tuple is equal to an `Output`, and quicker to make.
        count, pull = len(sums), own if way_back is None else way_back(step)
        arriving = [sums.pop((step, position), None) for position in range(step.outputs)]
        if len(sums) < count:
            for origin, term in zip(step.sources, pull(arriving), strict=True):
                if origin is not None and term is not None:
                    sums[origin] = _sum(sums[origin], term) if origin in sums else term
        if not retain:
            step.pull, step.sources, step.inputs, step.time = None, (), (), now
    return sums


def _sum(first: Array, second: Array) -> Array:
    if type(second) is np.ndarray:
        return first + second
    with using(device_of(second)):
        return first + second


def _steps_behind(heads: list[Source]) -> list[tuple[Step, Pull]]:
    """Latest first, so that each step comes after all that use it."""
    found: dict[Step, Pull] = {}
    waiting: list[tuple[Sequence[Source | None], int]] = [(heads, -1)]
    while waiting:
        sources, used_at = waiting.pop()
        for source in sources:
            if type(source) is Output and (step := source.step) not in found:
                if step.pull is None:
                    _meet_freed(was_used_later=used_at > step.time)
                else:
                    found[step] = step.pull
                    waiting.append((step.sources, step.time))
    return sorted(found.items(), key=lambda entry: -entry[0].time)


def _meet_freed(was_used_later: bool) -> None:
    """MXNet's programs carry a recurrent state from batch to batch without detaching it."""
    freed = "An earlier backward has freed this part of the record"
    if not was_used_later:
        raise MXNetError(f"{freed}; give that one retain_graph=True")
    warn(
        f"{freed}, so an array from there counts as a constant. If you mean that, call its "
        "detach(). Otherwise give that backward retain_graph=True."
    )
