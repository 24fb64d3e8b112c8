"""One recurrent layer's pass through time, in one direction.

Only what depends on the step before is done here. What the inputs add to the gates, and the
gradients of all weights, are products over all steps at once, which the dense kernels do.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from workbench.backend.arrays import Array, library_of
from workbench.backend.formula import sigmoid

Parts = Sequence[Array]
"""An array for each gate, or for each state: the hidden one, and for an LSTM also the cell's."""


class Sweep(NamedTuple):
    mode: str
    layer: int  # its row in the states
    is_reversed: bool  # if so, it has the last columns of the output, and otherwise the first
    time_axis: int

    def in_order(self, array: Array) -> Array:
        """A view whose first axis has the steps in the order in which they are taken."""
        return array.swapaxes(0, self.time_axis)[:: -1 if self.is_reversed else 1]

    def own_columns(self, out: Array, size: int) -> Array:
        return self.in_order(out[:, :, -size:] if self.is_reversed else out[:, :, :size])

    def reach(self, lengths: Array | None, out: Array) -> tuple[Array, ...]:
        """If there are `lengths`: those, and for each step the least that reaches it."""
        if lengths is None:
            return ()
        counts = library_of(out).arange(1, out.shape[self.time_axis] + 1, dtype=np.float32)
        return lengths[:, None], counts[:: -1 if self.is_reversed else 1, None, None]


def forward(
    out: Array,
    gates: Array,
    before: Array,
    memory: Array,
    weight: Array,
    bias: Array,
    lengths: Array | None,
    sweep: Sweep,
    *states: Array,
) -> None:
    """`gates` holds the inputs' share, and gets the gates' values. `before` gets the hidden state
    that enters each step, and `memory` what else the way back needs. The `states` go from the
    first to the last. Past its length, a sample keeps its states and gives zeros."""
    size, now, reach = weight.shape[1], [s[sweep.layer] for s in states], sweep.reach(lengths, out)
    out, gates = sweep.own_columns(out, size), sweep.in_order(gates)
    before, memory = sweep.in_order(before), sweep.in_order(memory)
    for t in range(len(gates)):
        shares = parts(gates[t], size), parts(now[0] @ weight.T + bias, size)
        step(sweep.mode, out[t], before[t], memory[t], *shares, now, now, reach_at(reach, t))


def gradient(
    d_gates: Array,
    d_recurrent: Array,
    d_out: Array,
    gates: Array,
    before: Array,
    memory: Array,
    weight: Array,
    lengths: Array | None,
    sweep: Sweep,
    *d_states: Array,
) -> None:
    """The gradients of the inputs' share of the gates and of the hidden state's, which only for a
    GRU are two arrays. `d_states` go from those of the last states to those of the first."""
    size, d_now, reach = (
        weight.shape[1],
        [d[sweep.layer] for d in d_states],
        sweep.reach(lengths, d_out),
    )
    d_gates, d_recurrent, gates = map(sweep.in_order, (d_gates, d_recurrent, gates))
    d_out, before, memory = sweep.own_columns(d_out, size), *map(sweep.in_order, (before, memory))
    for t in reversed(range(len(gates))):
        wide = parts(d_gates[t], size), parts(d_recurrent[t], size), parts(gates[t], size)
        step_back(sweep.mode, *wide, d_out[t], before[t], memory[t], d_now, reach_at(reach, t))
        d_now[0] += d_recurrent[t] @ weight


def step(
    mode: str,
    out: Array,
    before: Array,
    memory: Array,
    gates: Parts,
    recurrent: Parts,
    states: Parts,
    following: Parts,
    reach: Parts,
) -> None:
    """One step, element by element, from the hidden state's share of the gates."""
    before[...] = states[0]
    values, memory[...], new = _CELLS[mode].step(gates, recurrent, *states)
    write_parts(gates, values)
    out[...] = if_reached(reach, new[0], 0)
    write_parts(following, [if_reached(reach, *pair) for pair in zip(new, states, strict=True)])


def step_back(
    mode: str,
    d_gates: Parts,
    d_recurrent: Parts,
    gates: Parts,
    d_out: Array,
    before: Array,
    memory: Array,
    d_states: Parts,
    reach: Parts,
) -> None:
    """`d_states` then lack only what passes through the hidden state's share of the gates."""
    arriving = (if_reached(reach, d, 0) for d in (d_states[0] + d_out, *d_states[1:]))
    values, d_new = _CELLS[mode].step_back(gates, before, memory, *arriving)
    write_parts(d_gates, values)
    if mode == "gru":
        write_parts(d_recurrent, (*values[:2], values[2] * gates[0]))
    write_parts(d_states, [if_reached(reach, *pair) for pair in zip(d_new, d_states, strict=True)])


def parts(gates: Array, size: int) -> list[Array]:
    return [gates[..., start : start + size] for start in range(0, gates.shape[-1], size)]


def reach_at(reach: Parts, t: int) -> Parts:
    return (reach[0], reach[1][t]) if reach else ()


def write_parts(targets: Parts, values: Parts) -> None:
    for target, value in zip(targets, values, strict=True):
        target[...] = value


def if_reached(reach: Parts, new: Array, otherwise: Array) -> Array:
    return np.where(reach[0] >= reach[1], new, otherwise) if reach else new


# A step gives the gates' values, what goes into the memory, and the new states. A step back gives
# the gradients of the gates' sums and of the states.


def _plain(gates: Parts, recurrent: Parts, hidden: Array) -> Any:
    value = np.tanh(gates[0] + recurrent[0])
    return [value], 0, [value]


def _plain_back(gates: Parts, before: Array, memory: Array, d_hidden: Array) -> Any:
    return [d_hidden * (1 - gates[0] * gates[0])], [np.zeros_like(d_hidden)]


def _rectified(gates: Parts, recurrent: Parts, hidden: Array) -> Any:
    value = np.maximum(gates[0] + recurrent[0], 0)
    return [value], 0, [value]


def _rectified_back(gates: Parts, before: Array, memory: Array, d_hidden: Array) -> Any:
    return [d_hidden * (gates[0] > 0)], [np.zeros_like(d_hidden)]


def lstm(gates: Parts, recurrent: Parts, hidden: Array, cell: Array) -> Any:
    sums = [gate + share for gate, share in zip(gates, recurrent, strict=True)]
    values = sigmoid(sums[0]), sigmoid(sums[1]), np.tanh(sums[2]), sigmoid(sums[3])
    enter, forget, candidate, leave = values
    new_cell = forget * cell + enter * candidate
    return values, cell, [leave * np.tanh(new_cell), new_cell]


def lstm_back(gates: Parts, before: Array, old_cell: Array, d_hidden: Array, d_cell: Array) -> Any:
    enter, forget, candidate, leave = gates
    squashed = np.tanh(forget * old_cell + enter * candidate)
    d_cell = d_cell + d_hidden * leave * (1 - squashed * squashed)
    d_gates = [
        d_cell * candidate * enter * (1 - enter),
        d_cell * old_cell * forget * (1 - forget),
        d_cell * enter * (1 - candidate * candidate),
        d_hidden * squashed * leave * (1 - leave),
    ]
    return d_gates, [np.zeros_like(d_hidden), d_cell * forget]


def _gru(gates: Parts, recurrent: Parts, hidden: Array) -> Any:
    reset, update = sigmoid(gates[0] + recurrent[0]), sigmoid(gates[1] + recurrent[1])
    candidate = np.tanh(gates[2] + reset * recurrent[2])
    return [reset, update, candidate], recurrent[2], [candidate + update * (hidden - candidate)]


def _gru_back(gates: Parts, hidden: Array, to_candidate: Array, d_hidden: Array) -> Any:
    reset, update, candidate = gates
    d_candidate = d_hidden * (1 - update) * (1 - candidate * candidate)
    d_update = d_hidden * (hidden - candidate) * update * (1 - update)
    d_reset = d_candidate * to_candidate * reset * (1 - reset)
    return [d_reset, d_update, d_candidate], [d_hidden * update]


class _Cell(NamedTuple):
    step: Callable[..., Any]
    step_back: Callable[..., Any]


_CELLS = {
    "rnn_tanh": _Cell(_plain, _plain_back),
    "rnn_relu": _Cell(_rectified, _rectified_back),
    "lstm": _Cell(lstm, lstm_back),
    "gru": _Cell(_gru, _gru_back),
}
