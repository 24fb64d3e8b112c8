"""Joins a kernel call with the next, where only that one reads its result."""

from collections import Counter
from collections.abc import Sequence

from workbench.backend.reference import activation, movement
from workbench.backend.reference.fused import ADDING, RECTIFIED
from workbench.graph.calls import Buffer, Call


def fused(calls: Sequence[Call]) -> list[Call]:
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
