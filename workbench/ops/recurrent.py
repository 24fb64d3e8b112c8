"""Stacks of recurrent layers."""

import itertools
import math
from collections.abc import Callable, Mapping
from typing import Literal

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import movement, recurrent, varied_lstm
from workbench.ops.dense import FullyConnected
from workbench.ops.dropout import Dropout
from workbench.ops.operator import Backward, Role, defines
from workbench.ops.plan import Plan
from workbench.ops.recurrent_stack import GATES, Stack

Arrays = Mapping[str, Array]

_SETTINGS = """    state_size: The number of units in each layer and direction.
    num_layers: The number of layers.
    bidirectional: Whether each layer also reads backwards, which doubles its output's features.
    mode: "lstm", "gru", or a plain layer: "rnn_tanh" or "rnn_relu".
    p: The share of what passes between layers that training drops.
    state_outputs: Whether the last states are further outputs.
    use_sequence_length: Whether there is a `sequence_length`.
    projection_size: If given, an LSTM projects its hidden state to that many units.
    lstm_state_clip_min: The least value of an LSTM's cell. Give both limits or neither.
    lstm_state_clip_max: The greatest value of an LSTM's cell.
    lstm_state_clip_nan: Whether clipping also turns NaN into the least value.
"""
_STATES = """    state: The first hidden states, as (layers · directions, batch, units).
    state_cell: The first cells of an LSTM, likewise.
    sequence_length: Each sample's steps. Past them, its outputs are 0 and its states stay.
"""


@defines("Recurrent")
class Recurrent(Stack):
    __doc__ = f"""`RNN` with an input for each weight and bias, named as in Gluon: "l0_i2h_weight".

Args:
    data: The sequences.
{_STATES}{_SETTINGS}\
    layout: The order of the time (T), the batch (N) and the features (C) in the data and output.
    use_state: Whether the first states are inputs. Otherwise they are 0.
"""

    layout: Literal["TNC", "NTC"] = "TNC"
    use_state: bool = False
    projection_size: int | None = None
    lstm_state_clip_min: float | None = None
    lstm_state_clip_max: float | None = None
    lstm_state_clip_nan: bool = False

    def inputs(self) -> dict[str, Role]:
        data: dict[str, Role] = dict.fromkeys(["data", *self.states * self.use_state], "data")
        learned: dict[str, Role] = {
            name: "bias" if name.endswith("bias") else "weight" for name in self.array_shapes(0)
        }
        return data | self._lengths() | learned

    def shapes(self, data: Shape, *others: Shape) -> dict[str, Shape]:
        if len(data) != 3:
            sides = {"T": "steps", "N": "batch", "C": "features"}
            raise ValueError(f"it takes ({', '.join(sides[s] for s in self.layout)}), not {data}")
        batch = data[self.layout.index("N")]
        return {
            **self.array_shapes(data[2]),
            **{name: self.state_shape(batch, name) for name in self.states},
            "sequence_length": (batch,),
            "output": (*data[:2], len(self.directions) * self.width),
        }

    def apply(self, plan: Plan, *arrays: Array) -> Backward:
        count = len(self._output_names())
        out, *states = arrays[:count]
        given = dict(zip(self.inputs(), arrays[count:], strict=True))
        shapes = self.shapes(given["data"].shape)
        states = states or [plan.empty(shapes[name], out.dtype) for name in self.states]
        for state, name in zip(states, self.states, strict=True):
            _copy_or_zero(plan, state, given.get(name))
        x, ways_back = given["data"], []
        for layer in range(self.num_layers):
            x, undo_dropout = Dropout(p=self.p if layer else 0).applied(plan, x)
            y = out if layer == self.num_layers - 1 else plan.empty(out.shape, out.dtype)
            sweeps = [self._sweep(plan, y, x, given, states, layer, s) for s in self.directions]
            ways_back.append((x, sweeps, undo_dropout))
            x = y

        def backward(*gradients: Array) -> None:
            (d_y, *arriving), d = (
                gradients[:count],
                dict(zip(given, gradients[count:], strict=True)),
            )
            d_states = [
                plan.empty(shapes[n], out.dtype) if d.get(n) is None else d[n] for n in self.states
            ]
            for d_state, d_last in itertools.zip_longest(d_states, arriving):
                _copy_or_zero(plan, d_state, d_last)
            if d_y is None:
                _copy_or_zero(plan, d_y := plan.empty(out.shape, out.dtype), None)
            for layer, (x, sweeps, undo_dropout) in reversed(list(enumerate(ways_back))):
                d_x = plan.empty(x.shape, out.dtype) if layer else d["data"]
                sweeps[0](d_x, d_y, d, d_states)
                for sweep in sweeps[1:]:
                    term = None if d_x is None else plan.empty(x.shape, out.dtype)
                    sweep(term, d_y, d, d_states)
                    if term is not None:
                        plan.launch(movement.add_to, d_x, term)
                d_y = undo_dropout(d_x)
            if d.get("sequence_length") is not None:
                plan.launch(movement.fill, d["sequence_length"], 0.0)

        return backward

    def _sweep(
        self,
        plan: Plan,
        out: Array,
        x: Array,
        given: Arrays,
        states: list[Array],
        layer: int,
        side: str,
    ) -> Callable[[Array, Array, Arrays, list[Array]], None]:
        """Launch one layer in one direction, and give its way back."""
        i2h, h2h = (
            [f"{side}{layer}_{n}_weight", f"{side}{layer}_{n}_bias"] for n in ("i2h", "h2h")
        )
        row = layer * len(self.directions) + self.directions.index(side)
        sweep = recurrent.Sweep(self.mode, row, side == "r", self.layout.index("T"))
        dense = FullyConnected(num_hidden=GATES[self.mode] * self.state_size, flatten=False)
        gates, before, memory = (
            plan.empty((*x.shape[:2], width), out.dtype)
            for width in (dense.num_hidden, self.width, self.state_size)
        )
        through_inputs = dense.apply(plan, gates, x, *(given[name] for name in i2h))
        weight, bias = (given[name] for name in h2h)
        saved, how = (gates, before, memory, weight), (given.get("sequence_length"), sweep)
        h2r = f"{side}{layer}_h2r_weight"
        if self.is_varied:
            unprojected = plan.empty(memory.shape, out.dtype)
            variety = given.get(h2r), self.limits
            plan.launch(
                varied_lstm.forward, out, unprojected, *variety, *saved, bias, *how, *states
            )
        else:
            plan.launch(recurrent.forward, out, *saved, bias, *how, *states)

        def backward(d_x: Array, d_out: Array, d: Arrays, d_states: list[Array]) -> None:
            d_gates = plan.empty(gates.shape, out.dtype)
            d_recurrent = plan.empty(gates.shape, out.dtype) if self.mode == "gru" else d_gates
            known: tuple[Array, ...] = *saved, *how, *d_states
            if self.is_varied:
                d_projected = plan.empty(before.shape, out.dtype)
                plan.launch(varied_lstm.gradient, d_gates, d_projected, d_out, *variety, *known)
                dense.backward(plan, unprojected, None, d_projected, None, d.get(h2r))
            else:
                plan.launch(recurrent.gradient, d_gates, d_recurrent, d_out, *known)
            through_inputs(d_gates, d_x, *(d[name] for name in i2h))
            dense.backward(plan, before, weight, d_recurrent, None, *(d[name] for name in h2h))

        return backward


@defines("RNN")
class RNN(Stack):
    __doc__ = f"""`num_layers` recurrent layers of the kind `mode`.

Args:
    data: The sequences, as (steps, batch, features).
    parameters: One vector of all weights and then all biases.
{_STATES}{_SETTINGS}"""

    projection_size: int | None = None
    lstm_state_clip_min: float | None = None
    lstm_state_clip_max: float | None = None
    lstm_state_clip_nan: bool = False

    def inputs(self) -> dict[str, Role]:
        states: dict[str, Role] = dict.fromkeys(self.states, "data")
        return {"data": "data", "parameters": "weight", **states, **self._lengths()}

    def shapes(self, data: Shape, *others: Shape) -> dict[str, Shape]:
        shapes = self.unpacked().shapes(data)
        return shapes | {"parameters": (sum(map(math.prod, self.array_shapes(data[2]).values())),)}

    def unpacked(self) -> Recurrent:
        return Recurrent(**self.shared_attributes(), use_state=True)

    def apply(self, plan: Plan, *arrays: Array) -> Backward:
        count = len(self._output_names())
        data, packed, *others = arrays[count:]
        parts = [plan.empty(s, packed.dtype) for s in self.array_shapes(data.shape[2]).values()]
        starts = [0, *itertools.accumulate(part.size for part in parts[:-1])]
        for part, start in zip(parts, starts, strict=True):
            flat = plan.empty((part.size,), part.dtype)
            plan.launch(movement.extract, flat, packed, 0, start)
            plan.launch(movement.copy, part, flat)
        way_back = self.unpacked().apply(plan, *arrays[:count], data, *others, *parts)

        def backward(*gradients: Array) -> None:
            d_data, d_packed, *d_others = gradients[count:]
            d_parts = [None if d_packed is None else plan.empty(p.shape, p.dtype) for p in parts]
            way_back(*gradients[:count], d_data, *d_others, *d_parts)
            for d_part, start in zip(d_parts, starts, strict=True):
                if d_part is not None:
                    flat = plan.empty((d_part.size,), d_part.dtype)
                    plan.launch(movement.copy, flat, d_part)
                    plan.launch(movement.place, d_packed, flat, 0, start)

        return backward


def _copy_or_zero(plan: Plan, out: Array, source: Array | None) -> None:
    if source is None:
        plan.launch(movement.fill, out, 0.0)
    else:
        plan.launch(movement.copy, out, source)
