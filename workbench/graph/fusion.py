"""Joins neighbouring kernel calls, so that what passes between them need not be stored."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from workbench.backend.formula import Traced, Tracer, Untraceable, trace
from workbench.backend.reference import activation, elementwise, formulas, movement
from workbench.backend.reference.fused import ADDING, RECTIFIED
from workbench.graph.calls import Buffer, Call

_MOST_STEPS = 96  # of one formula, which should keep its values in registers
_MOVING = movement.copy, movement.fill


def fused(calls: Sequence[Call]) -> list[Call]:
    calls = list(map(_reading_only_what_it_needs, _with_endings(calls)))
    uses = Counter(buffer for call in calls for buffer in call.buffers())
    return [call for chain in _chains(calls) for call in _as_formula(chain, uses)]


def _chains(calls: Sequence[Call]) -> Iterator[list[Call]]:
    """Runs of elementwise calls whose results have one shape. Any other call is alone."""
    chain, steps, kind = list[Call](), 0, None
    for call in calls:
        traced = _elementwise(call)
        steps += len(traced.formula.steps) if traced else 0
        if chain and (
            not traced or kind != (call.phase, call.args[0].shape) or steps > _MOST_STEPS
        ):
            yield chain
            chain, steps = [], len(traced.formula.steps) if traced else 0
        chain.append(call)
        # An array from outside may share its memory with another, so nothing follows a write to it.
        is_open = traced and isinstance(call.args[0], Buffer)
        kind = (call.phase, call.args[0].shape) if is_open else None
    yield chain


def _elementwise(call: Call) -> Traced | None:
    if call.kernel not in formulas.TRACEABLE:
        return None
    try:
        traced = trace(call.kernel, *call.args)
    except Untraceable:
        return None
    return traced if traced.axis is None and len(traced.formula.results) == 1 else None


def _reading_only_what_it_needs(call: Call) -> Call:
    """An operator's gradient is handed all of its arrays, which would keep them from fusing."""
    if call.kernel is not elementwise.apply:
        return call
    try:
        needed = trace(call.kernel, *call.args).arrays
    except Untraceable:
        return call
    unread = (buffer for buffer in call.buffers() if not any(buffer is a for a in needed))
    return call.using({b: np.broadcast_to(np.float32(0), b.shape) for b in unread})


def _as_formula(chain: list[Call], uses: Counter[Buffer]) -> list[Call]:
    if all(call.kernel in _MOVING for call in chain) or not _elementwise(chain[0]):
        return chain
    tracer, own = Tracer(), Counter(buffer for call in chain for buffer in call.buffers())
    for call in chain:
        tracer.call(call.kernel, *call.args)
    *how, arrays = tracer.traced(unwanted=[b for b, count in own.items() if count == uses[b]])
    return [Call(formulas.evaluate, (*how, *arrays), chain[0].phase)] if arrays else []


def _with_endings(calls: Sequence[Call]) -> list[Call]:
    """Fold a ReLU, or the adding up of a gradient, into the call before it."""
    uses = Counter(buffer for call in calls for buffer in call.buffers())
    result: list[Call] = []
    for call in calls:
        passed = call.args[1] if len(call.args) > 1 else None
        is_private = isinstance(passed, Buffer) and uses[passed] == 2
        if is_private and result and (joined := _joined(result[-1], call)):
            result[-1] = joined
        else:
            result.append(call)
    return result


def _joined(first: Call, second: Call) -> Call | None:
    if first.phase != second.phase or not first.args or first.args[0] is not second.args[1]:
        return None
    if second.kernel is activation.forward and second.args[2] == "relu":
        kernel = RECTIFIED.get(first.kernel)
    else:
        kernel = ADDING.get(first.kernel) if second.kernel is movement.add_to else None
    return kernel and Call(kernel, (second.args[0], *first.args[1:]), first.phase)
