"""Stacks of recurrent layers."""

import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import movement, recurrent
from workbench.base.settings import check_range
from workbench.ops.dense import FullyConnected
from workbench.ops.dropout import Dropout
from workbench.ops.operator import Backward, Operator, Role, defines
from workbench.ops.plan import Plan

Arrays = Mapping[str, Array]

GATES = {"rnn_relu": 1, "rnn_tanh": 1, "lstm": 4, "gru": 3}

_MOST_LAYERS = 1000  # a graph file must not ask for endless inputs


@dataclass(frozen=True, kw_only=True)
class _Stack(Operator):
    _selectors = ("sequence_length",)

    state_size: int
    num_layers: int
    bidirectional: bool = False
    mode: Literal["rnn_relu", "rnn_tanh", "lstm", "gru"]
    p: float = 0.0
    state_outputs: bool = False
    use_sequence_length: bool = False

    def __post_init__(self) -> None:
        check_range("state_size", self.state_size, at_least=1)
        check_range("num_layers", self.num_layers, at_least=1, at_most=_MOST_LAYERS)
        check_range("p", self.p, at_least=0, below=1)

    @property
    def directions(self) -> str:
        """The letters that the names of a layer's arrays start with."""
        return "lr" if self.bidirectional else "l"

    @property
    def states(self) -> tuple[str, ...]:
        return ("state", "state_cell") if self.mode == "lstm" else ("state",)

    def state_shape(self, batch: int) -> Shape:
        return self.num_layers * len(self.directions), batch, self.state_size

    def array_shapes(self, features: int) -> dict[str, Shape]:
        """Of the weights and then the biases, in the order in which MXNet packs them."""
        size, rows = self.state_size, GATES[self.mode] * self.state_size
        columns = {}
        for layer, side in itertools.product(range(self.num_layers), self.directions):
            columns[f"{side}{layer}_i2h"] = len(self.directions) * size if layer else features
            columns[f"{side}{layer}_h2h"] = size
        weights: dict[str, Shape] = {f"{name}_weight": (rows, n) for name, n in columns.items()}
        return weights | {f"{name}_bias": (rows,) for name in columns}

    def shared_attributes(self) -> dict[str, Any]:
        """Those that `RNN` and `Recurrent` both have."""
        return {field.name: getattr(self, field.name) for field in fields(_Stack)}

    def _output_names(self) -> tuple[str, ...]:
        return ("output", *self.states) if self.state_outputs else ("output",)

    def _lengths(self) -> dict[str, Role]:
        return {"sequence_length": "data"} if self.use_sequence_length else {}


@defines("Recurrent")
class Recurrent(_Stack):
    """`RNN` with an input for each weight and bias, named as in Gluon: "l0_i2h_weight".

    `layout` orders the time (T), the batch (N) and the features (C) of the data and the output.
    The states start at zero, unless `use_state` makes inputs of them.
    """

    layout: Literal["TNC", "NTC"] = "TNC"
    use_state: bool = False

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
            **dict.fromkeys(self.states, self.state_shape(batch)),
            "sequence_length": (batch,),
            "output": (*data[:2], len(self.directions) * self.state_size),
        }

    def apply(self, plan: Plan, *arrays: Array) -> Backward:
        count = len(self._output_names())
        out, *states = arrays[:count]
        given = dict(zip(self.inputs(), arrays[count:], strict=True))
        like = self.shapes(given["data"].shape)["state"], out.dtype
        states = states or [plan.empty(*like) for _ in self.states]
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
            d_states = [plan.empty(*like) if d.get(n) is None else d[n] for n in self.states]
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
            for width in (dense.num_hidden, self.state_size, self.state_size)
        )
        through_inputs = dense.apply(plan, gates, x, *(given[name] for name in i2h))
        weight, bias = (given[name] for name in h2h)
        saved, how = (gates, before, memory, weight), (given.get("sequence_length"), sweep)
        plan.launch(recurrent.forward, out, *saved, bias, *how, *states)

        def backward(d_x: Array, d_out: Array, d: Arrays, d_states: list[Array]) -> None:
            d_gates = plan.empty(gates.shape, out.dtype)
            d_recurrent = plan.empty(gates.shape, out.dtype) if self.mode == "gru" else d_gates
            plan.launch(recurrent.gradient, d_gates, d_recurrent, d_out, *saved, *how, *d_states)
            through_inputs(d_gates, d_x, *(d[name] for name in i2h))
            dense.backward(plan, before, weight, d_recurrent, None, *(d[name] for name in h2h))

        return backward


@defines("RNN")
class RNN(_Stack):
    """`num_layers` recurrent layers of the kind `mode`, over data of (steps, batch, features).

    `parameters` is one vector of all weights and then all biases. `state`, and for an LSTM
    `state_cell`, are (layers · directions, batch, state_size); `state_outputs` adds their last
    values to the outputs. Training drops a share `p` of what passes between layers.
    `use_sequence_length` adds an input with each sample's steps: past them, its outputs are 0 and
    its states stay as they are.
    """

    projection_size: int | None = None
    lstm_state_clip_min: float | None = None
    lstm_state_clip_max: float | None = None
    lstm_state_clip_nan: Literal[False] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("projection_size", "lstm_state_clip_min", "lstm_state_clip_max"):
            if getattr(self, name) is not None:
                raise ValueError(f"{name} is not supported")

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
