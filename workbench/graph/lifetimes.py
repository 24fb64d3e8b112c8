"""When each buffer is needed, and which may take over the memory of another."""

from collections.abc import Iterator, Sequence
from typing import Any

from workbench.backend.reference import formulas, movement
from workbench.backend.reference.fused import IN_PLACE
from workbench.graph.calls import Buffer, Call

Lifetime = tuple[Call, list[Buffer], list[Buffer]]
"""A call, the buffers that it is the first to use, and those that it is the last to use."""


def lifetimes(calls: Sequence[Call]) -> list[Lifetime]:
    calls = list(_in_place(calls))
    first, last = _first_and_last_uses(calls)
    result: list[Lifetime] = [(call, [], []) for call in calls]
    for buffer, position in first.items():
        result[position][1].append(buffer)
    for buffer, position in last.items():
        result[position][2].append(buffer)
    return result


def _first_and_last_uses(calls: Sequence[Call]) -> tuple[dict[Buffer, int], dict[Buffer, int]]:
    """A buffer that crosses phases has no last use, since a later phase may be run again."""
    last = {buffer: i for i, call in enumerate(calls) for buffer in call.buffers()}
    first = {buffer: i for i in reversed(range(len(calls))) for buffer in calls[i].buffers()}
    return first, {b: i for b, i in last.items() if calls[i].phase == calls[first[b]].phase}


def _in_place(calls: Sequence[Call]) -> Iterator[Call]:
    """Let a new result overwrite an input that nothing needs later. A copy then does nothing."""
    first, last = _first_and_last_uses(calls)
    homes: dict[Buffer, Buffer] = {}
    for position, call in enumerate(calls):
        free = [buffer for buffer in dict.fromkeys(call.buffers()) if last.get(buffer) == position]
        for out in (results := _overwriting(call)):
            if isinstance(out, Buffer) and first[out] == position:
                alike = (b for b in free if (b.shape, b.dtype) == (out.shape, out.dtype))
                if source := next((b for b in alike if not any(b is r for r in results)), None):
                    homes[out] = homes.get(source, source)
                    free.remove(source)
        call = call.using(homes)
        if call.kernel is not movement.copy or call.args[0] is not call.args[1]:
            yield call


def _overwriting(call: Call) -> tuple[Any, ...]:
    """The results that may take the place of an input."""
    if call.kernel is formulas.evaluate:
        return formulas.results_among(call.args)
    return call.args[:1] if call.kernel in IN_PLACE else ()
