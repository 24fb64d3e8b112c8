"""The settings of a stack of recurrent layers, and the shapes that follow from them."""

import itertools
from dataclasses import dataclass, fields
from typing import Any, Literal

from workbench.backend.arrays import Shape
from workbench.backend.reference.varied_lstm import Limits
from workbench.base.settings import check_range
from workbench.ops.operator import Operator, Role

GATES = {"rnn_relu": 1, "rnn_tanh": 1, "lstm": 4, "gru": 3}

_MOST_LAYERS = 1000  # a graph file must not ask for endless inputs


class _Variety(Operator):
    """Settings that each operator declares by itself, so that they come last."""

    projection_size: int | None
    lstm_state_clip_min: float | None
    lstm_state_clip_max: float | None
    lstm_state_clip_nan: bool


@dataclass(frozen=True, kw_only=True)
class Stack(_Variety):
    _implied = "state", "state_cell", "sequence_length"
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
        check_range("projection_size", self.projection_size, at_least=1)
        low, high = self.lstm_state_clip_min, self.lstm_state_clip_max
        if (low is None) != (high is None) or (low or 0) > (high or 0):
            raise ValueError(
                f"lstm_state_clip_min and lstm_state_clip_max must be a range, not {low} to {high}"
            )
        if self.is_varied and self.mode != "lstm":
            raise ValueError(f"projection_size and state clipping are for an LSTM, not {self.mode}")

    @property
    def is_varied(self) -> bool:
        return self.projection_size is not None or self.lstm_state_clip_min is not None

    @property
    def limits(self) -> Limits:
        low, high = self.lstm_state_clip_min, self.lstm_state_clip_max
        return (
            Limits() if low is None or high is None else Limits(low, high, self.lstm_state_clip_nan)
        )

    @property
    def width(self) -> int:
        """Of the hidden state."""
        return self.projection_size or self.state_size

    @property
    def directions(self) -> str:
        """The letters that the names of a layer's arrays start with."""
        return "lr" if self.bidirectional else "l"

    @property
    def states(self) -> tuple[str, ...]:
        return ("state", "state_cell") if self.mode == "lstm" else ("state",)

    def state_shape(self, batch: int, state: str = "state") -> Shape:
        units = self.width if state == "state" else self.state_size
        return self.num_layers * len(self.directions), batch, units

    def array_shapes(self, features: int) -> dict[str, Shape]:
        """Of the weights and then the biases, in the order in which MXNet packs them."""
        rows, weights, biases = GATES[self.mode] * self.state_size, dict[str, Shape](), list[str]()
        for layer, side in itertools.product(range(self.num_layers), self.directions):
            name, arriving = f"{side}{layer}", len(self.directions) * self.width
            weights[f"{name}_i2h_weight"] = rows, arriving if layer else features
            weights[f"{name}_h2h_weight"] = rows, self.width
            if self.projection_size:
                weights[f"{name}_h2r_weight"] = self.width, self.state_size
            biases += f"{name}_i2h_bias", f"{name}_h2h_bias"
        return weights | dict.fromkeys(biases, (rows,))

    def shared_attributes(self) -> dict[str, Any]:
        """Those that `RNN` and `Recurrent` both have."""
        names = [*(field.name for field in fields(Stack)), *_Variety.__annotations__]
        return {name: getattr(self, name) for name in names}

    def _output_names(self) -> tuple[str, ...]:
        return ("output", *self.states) if self.state_outputs else ("output",)

    def _lengths(self) -> dict[str, Role]:
        return {"sequence_length": "data"} if self.use_sequence_length else {}
