"""An LSTM layer whose cell is clipped, or whose hidden state is projected to fewer units.

The arrays are those of `recurrent`. With a projection, `unprojected` gets each step's hidden state
before it, and `d_projected` the gradient of that after it.
"""

from typing import NamedTuple

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.reference.recurrent import (
    Sweep,
    if_reached,
    lstm,
    lstm_back,
    parts,
    reach_at,
    write_parts,
)


class Limits(NamedTuple):
    low: float = -np.inf
    high: float = np.inf
    catches_nan: bool = False

    def __call__(self, cell: Array) -> Array:
        cell = np.where(np.isnan(cell), self.low, cell) if self.catches_nan else cell
        return cell.clip(self.low, self.high)


def forward(
    out: Array,
    unprojected: Array,
    projection: Array | None,
    limits: Limits,
    gates: Array,
    before: Array,
    memory: Array,
    weight: Array,
    bias: Array,
    lengths: Array | None,
    sweep: Sweep,
    *states: Array,
) -> None:
    hidden, cell = now = [state[sweep.layer] for state in states]
    size, reach = cell.shape[1], sweep.reach(lengths, out)
    out = sweep.own_columns(out, hidden.shape[1])
    unprojected, gates, before, memory = map(sweep.in_order, (unprojected, gates, before, memory))
    for t in range(len(gates)):
        before[t], memory[t], reached = hidden, cell, reach_at(reach, t)
        own = parts(gates[t], size)
        values, _, (_, new_cell) = lstm(own, parts(hidden @ weight.T + bias, size), hidden, cell)
        write_parts(own, values)
        new_cell = limits(new_cell)
        unprojected[t] = values[3] * np.tanh(new_cell)
        new = unprojected[t] if projection is None else unprojected[t] @ projection.T
        out[t] = if_reached(reached, new, 0)
        write_parts(now, [if_reached(reached, new, hidden), if_reached(reached, new_cell, cell)])


def gradient(
    d_gates: Array,
    d_projected: Array,
    d_out: Array,
    projection: Array | None,
    limits: Limits,
    gates: Array,
    before: Array,
    memory: Array,
    weight: Array,
    lengths: Array | None,
    sweep: Sweep,
    *d_states: Array,
) -> None:
    d_hidden, d_cell = (d_state[sweep.layer] for d_state in d_states)
    size, reach = d_cell.shape[1], sweep.reach(lengths, d_out)
    d_out = sweep.own_columns(d_out, d_hidden.shape[1])
    d_gates, d_projected, gates, memory = map(sweep.in_order, (d_gates, d_projected, gates, memory))
    for t in reversed(range(len(gates))):
        reached, values = reach_at(reach, t), parts(gates[t], size)
        enter, forget, candidate, leave = values
        unclipped = forget * memory[t] + enter * candidate
        squashed = np.tanh(clipped := limits(unclipped))
        d_projected[t] = if_reached(reached, d_hidden + d_out[t], 0)
        d_new = d_projected[t] if projection is None else d_projected[t] @ projection
        d_clipped = if_reached(reached, d_cell, 0) + d_new * leave * (1 - squashed * squashed)
        d_unclipped = np.where(clipped == unclipped, d_clipped, 0)
        d_values, (_, d_old) = lstm_back(values, before, memory[t], d_new * 0, d_unclipped)
        d_leave = d_new * squashed * leave * (1 - leave)
        write_parts(parts(d_gates[t], size), [*d_values[:3], d_leave])
        d_hidden[...] = if_reached(reached, d_gates[t] @ weight, d_hidden)
        d_cell[...] = if_reached(reached, d_old, d_cell)
