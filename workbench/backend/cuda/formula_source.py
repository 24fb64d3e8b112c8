"""Writes the CUDA kernel `evaluate` for a formula.

Sides, strides and numbers are its arguments, so one source serves all arrays with as many axes.
In it, `a0` is the first array, `n0` the first number and `v0` the value of the first step.
"""

import functools
from collections.abc import Collection, Iterable, Iterator

from workbench.backend.cuda.program import source_of
from workbench.backend.formula import NUMBER, READ, REDUCTIONS, Formula


@functools.cache
def by_element(formula: Formula, arrays: int, axes: int) -> str:
    """A thread reads all that an element needs before it writes, so a result may be an input."""
    places = [f"a{k}[walk.offset({k}, i)]" for k in range(arrays)]
    steps = _computing(formula, formula.results, places)
    stores = (f"{places[k]} = v{result};" for k, result in enumerate(formula.results))
    return _kernel(formula, arrays, axes, [], _block("EACH(i, count)", [*steps, *stores]))


@functools.cache
def by_row(formula: Formula, varies: tuple[bool, ...], axes: int) -> str:
    """Each sum or maximum takes a loop of its own, which computes again what it needs. The last
    loop writes the results. `varies` tells of each array whether it does along a row."""
    arrays = len(varies)
    places = [f"a{k}[i * along.strides[{k}]]" if varies[k] else f"*a{k}" for k in range(arrays)]
    body = ["const Row row = own_row(count, along.side);"]
    body += [f"a{k} += walk.offset({k}, row.number);" for k in range(arrays)]
    # What a row's threads share is read before they first meet, as one of them may overwrite it.
    known = {
        position
        for position, (function, operands) in enumerate(formula.steps)
        if function == READ and not varies[operands[0]]
    }
    body += _computing(formula, known, places)
    for position, (function, operands) in enumerate(formula.steps):
        if function in REDUCTIONS:
            term = [*_computing(formula, operands, places, known), f"return v{operands[0]};"]
            body += _block(f"const float v{position} = np::{function}(row, [&](int i)", term, ");")
            known.add(position)
    last = _computing(formula, formula.results, places, known)
    for k, result in enumerate(formula.results):
        last.append(f"{'' if varies[k] else 'if (i == 0) '}{places[k]} = v{result};")
    body += _block("ALONG(i, row)", last)
    return _kernel(formula, arrays, axes, [f"Axis<{arrays}> along"], body)


def _computing(
    formula: Formula, wanted: Iterable[int], places: list[str], known: Collection[int] = ()
) -> list[str]:
    """The statements for the `wanted` steps, and for those behind them that are not `known`."""
    needed, lines = set(wanted), []
    for position, (function, operands) in reversed(list(enumerate(formula.steps))):
        if position not in needed or position in known:
            continue
        if function == READ:
            value = places[operands[0]]
        elif function == NUMBER:
            value = f"n{operands[0]}"
        else:
            value = f"np::{function}({', '.join(f'v{operand}' for operand in operands)})"
            needed.update(operands)
        lines.append(f"const float v{position} = {value};")
    return lines[::-1]


def _kernel(
    formula: Formula, arrays: int, axes: int, further: list[str], body: Iterable[str]
) -> str:
    numbers = sum(step.function == NUMBER for step in formula.steps)
    parameters = [
        *("int count", f"Walk<{arrays}, {axes}> walk", *further),
        *(f"float* a{k}" for k in range(arrays)),
        *(f"float n{k}" for k in range(numbers)),
    ]
    kernel = _block(f"KERNEL evaluate({', '.join(parameters)})", body)
    return "\n".join([source_of("formulas.cuh"), *kernel, ""])


def _block(head: str, body: Iterable[str], tail: str = "") -> Iterator[str]:
    yield head + " {"
    yield from (f"  {line}" for line in body)
    yield "}" + tail
