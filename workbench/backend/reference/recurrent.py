"""One recurrent layer's pass through time, in one direction.

Only what depends on the step before is done here. What the inputs add to the gates, and the
gradients of all weights, are products over all steps at once, which the dense kernels do.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from workbench.backend.arrays import Array, library_of

States = tuple[Array, ...]
"""The hidden state of one step, and for an LSTM also the cell's."""


class Sweep(NamedTuple):
    mode: str
    layer: int  # its row in the states
    is_reversed: bool  # if so, it has the last columns of the output, and otherwise the first
    time_axis: int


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
    xp, step = library_of(out), _CELLS[sweep.mode].step
    now = tuple(state[sweep.layer] for state in states)
    arrays = _own_columns(out, weight, sweep), gates, before, memory
    for is_active, out_t, gates_t, before_t, memory_t in _steps(sweep, lengths, *arrays):
        before_t[...] = now[0]
        new = step(xp, gates_t, memory_t, now[0] @ weight.T + bias, *now)
        out_t[...] = _where(is_active, new[0], 0)
        now = tuple(_where(is_active, a, b) for a, b in zip(new, now, strict=True))
    for state, last in zip(states, now, strict=True):
        state[sweep.layer] = last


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
    xp, step_back = library_of(d_gates), _CELLS[sweep.mode].step_back
    d_now = tuple(d_state[sweep.layer] for d_state in d_states)
    arrays = _own_columns(d_out, weight, sweep), d_gates, d_recurrent, gates, before, memory
    for is_active, d_out_t, *at_t in reversed(_steps(sweep, lengths, *arrays)):
        arriving = (_where(is_active, d, 0) for d in (d_now[0] + d_out_t, *d_now[1:]))
        direct, *d_cell = step_back(xp, *at_t, *arriving)
        d_new = at_t[1] @ weight + direct, *d_cell
        d_now = tuple(_where(is_active, a, b) for a, b in zip(d_new, d_now, strict=True))
    for d_state, first in zip(d_states, d_now, strict=True):
        d_state[sweep.layer] = first


def _steps(sweep: Sweep, lengths: Array | None, *arrays: Array) -> list[tuple[Array, ...]]:
    """For each step in turn: which samples reach it, or None for all, and that step of `arrays`."""
    by_time = [array.swapaxes(0, sweep.time_axis) for array in arrays]
    return [
        (None if lengths is None else lengths[:, None] >= t + 1.0, *(a[t] for a in by_time))
        for t in range(len(by_time[0]))[:: -1 if sweep.is_reversed else 1]
    ]


def _own_columns(out: Array, weight: Array, sweep: Sweep) -> Array:
    size = weight.shape[1]
    return out[:, :, -size:] if sweep.is_reversed else out[:, :, :size]


def _where(is_active: Array | None, new: Array, otherwise: Array) -> Array:
    return new if is_active is None else library_of(new).where(is_active, new, otherwise)


# A step gets its row of the gates and of the memory, the hidden state's share of the gates, and the
# states. A step back gives the states' gradients, apart from what passes through that share.


def _plain(xp: Any, gates: Array, memory: Array, recurrent: Array, hidden: Array) -> States:
    gates[...] = xp.tanh(gates + recurrent)
    return (gates,)


def _plain_back(xp: Any, d_gates: Array, _: Array, gates: Array, *rest: Array) -> States:
    d_gates[...] = rest[-1] * (1 - gates * gates)
    return (0,)


def _rectified(xp: Any, gates: Array, memory: Array, recurrent: Array, hidden: Array) -> States:
    gates[...] = xp.maximum(gates + recurrent, 0)
    return (gates,)


def _rectified_back(xp: Any, d_gates: Array, _: Array, gates: Array, *rest: Array) -> States:
    d_gates[...] = rest[-1] * (gates > 0)
    return (0,)


def _lstm(xp: Any, gates: Array, memory: Array, recurrent: Array, *states: Array) -> States:
    sums, (enter, forget, candidate, leave) = gates + recurrent, _parts(gates, 4)
    gates[...] = _sigmoid(xp, sums)
    candidate[...] = xp.tanh(_parts(sums, 4)[2])
    memory[...] = states[1]
    cell = forget * memory + enter * candidate
    return leave * xp.tanh(cell), cell


def _lstm_back(xp: Any, d_gates: Array, _: Array, gates: Array, *rest: Array) -> States:
    _, old_cell, d_hidden, d_cell = rest
    enter, forget, candidate, leave = _parts(gates, 4)
    d_enter, d_forget, d_candidate, d_leave = _parts(d_gates, 4)
    squashed = xp.tanh(forget * old_cell + enter * candidate)
    d_cell = d_cell + d_hidden * leave * (1 - squashed * squashed)
    d_enter[...] = d_cell * candidate * enter * (1 - enter)
    d_forget[...] = d_cell * old_cell * forget * (1 - forget)
    d_candidate[...] = d_cell * enter * (1 - candidate * candidate)
    d_leave[...] = d_hidden * squashed * leave * (1 - leave)
    return 0, d_cell * forget


def _gru(xp: Any, gates: Array, memory: Array, recurrent: Array, hidden: Array) -> States:
    reset, update, candidate = _parts(gates, 3)
    to_reset, to_update, memory[...] = _parts(recurrent, 3)
    reset[...] = _sigmoid(xp, reset + to_reset)
    update[...] = _sigmoid(xp, update + to_update)
    candidate[...] = xp.tanh(candidate + reset * memory)
    return (candidate + update * (hidden - candidate),)


def _gru_back(xp: Any, d_gates: Array, d_recurrent: Array, gates: Array, *rest: Array) -> States:
    hidden, to_candidate, d_hidden = rest
    reset, update, candidate = _parts(gates, 3)
    d_reset, d_update, d_candidate = _parts(d_gates, 3)
    d_candidate[...] = d_hidden * (1 - update) * (1 - candidate * candidate)
    d_update[...] = d_hidden * (hidden - candidate) * update * (1 - update)
    d_reset[...] = d_candidate * to_candidate * reset * (1 - reset)
    d_recurrent[...] = d_gates
    _parts(d_recurrent, 3)[2][...] = d_candidate * reset
    return (d_hidden * update,)


def _sigmoid(xp: Any, x: Array) -> Array:
    return 1 / (1 + xp.exp(-x))


def _parts(gates: Array, count: int) -> list[Array]:
    size = gates.shape[1] // count
    return [gates[:, start : start + size] for start in range(0, count * size, size)]


class _Cell(NamedTuple):
    step: Callable[..., States]
    step_back: Callable[..., States]


_CELLS = {
    "rnn_tanh": _Cell(_plain, _plain_back),
    "rnn_relu": _Cell(_rectified, _rectified_back),
    "lstm": _Cell(_lstm, _lstm_back),
    "gru": _Cell(_gru, _gru_back),
}
