"""The plain cell, the LSTM and the GRU."""

from collections.abc import Sequence
from typing import Any

from workbench import sym
from workbench.compat.modules.rnn.base import BaseRNNCell, RNNParams
from workbench.compat.training.initializers import LSTMBias
from workbench.graph.symbol import Symbol


class GatedCell(BaseRNNCell):
    """Each step projects its input ("i2h") and the first state ("h2h") to all gates at once."""

    _gates: tuple[str, ...]
    _states = 1
    _activation: Any = "tanh"

    def __init__(
        self, num_hidden: int, prefix: str, params: RNNParams | None, **initializers: Any
    ) -> None:
        super().__init__(prefix, params)
        self._num_hidden = num_hidden
        self._variables = {
            name: self.params.get(name, init=initializers.get(name))
            for name in ("i2h_weight", "i2h_bias", "h2h_weight", "h2h_bias")
        }

    def __call__(self, inputs: Symbol, states: Sequence[Symbol]) -> tuple[Symbol, list[Symbol]]:
        self._counter += 1
        name = f"{self._prefix}t{self._counter}_"
        from_input, from_state = (
            self._projected(data, source, *self._weights_of(source), name + source)
            for source, data in (("i2h", inputs), ("h2h", states[0]))
        )
        new_states = self._new_states(from_input, from_state, states, name)
        return new_states[0], new_states

    @property
    def state_info(self) -> list[dict[str, Any]]:
        return [{"shape": (0, self._num_hidden), "__layout__": "NC"} for _ in range(self._states)]

    @property
    def _gate_names(self) -> Sequence[str]:
        return self._gates

    def _weights_of(self, source: str) -> tuple[Symbol, Symbol]:
        return self._variables[f"{source}_weight"], self._variables[f"{source}_bias"]

    def _projected(
        self, data: Symbol, source: str, weight: Symbol, bias: Symbol, name: str
    ) -> Symbol:
        units = len(self._gates) * self._num_hidden
        return sym.FullyConnected(data, weight, bias, num_hidden=units, name=name)

    def _parted(self, gates: Symbol, name: str) -> list[Symbol]:
        axis = self.state_info[0]["__layout__"].find("C")
        return list(sym.split(gates, num_outputs=len(self._gates), axis=axis, name=name))

    def _new_states(
        self, from_input: Symbol, from_state: Symbol, states: Sequence[Symbol], name: str
    ) -> list[Symbol]:
        """The first of them is the output, and is called NAMEout."""
        raise NotImplementedError


class RNNCell(GatedCell):
    """h ← activation(W·x + U·h + b)

    Args:
        num_hidden: The size of the state.
        activation: An `act_type` of `Activation`, or a function of a symbol.
        prefix: The start of the names of its layers and parameters.
        params: An `RNNParams` whose variables it is to use.
    """

    _gates = ("",)

    def __init__(
        self,
        num_hidden: int,
        activation: Any = "tanh",
        prefix: str = "rnn_",
        params: RNNParams | None = None,
    ) -> None:
        super().__init__(num_hidden, prefix, params)
        self._activation = activation

    def _new_states(
        self, from_input: Symbol, from_state: Symbol, states: Sequence[Symbol], name: str
    ) -> list[Symbol]:
        return [self._get_activation(from_input + from_state, self._activation, name=f"{name}out")]


class LSTMCell(GatedCell):
    """Long short-term memory. With the gates i, f and o:  c ← f·c + i·tanh(…);  h ← o·tanh(c)

    Args:
        num_hidden: The size of each of the two states, h and c.
        prefix: The start of the names of its layers and parameters.
        params: An `RNNParams` whose variables it is to use.
        forget_bias: Where the bias of f starts.

    Examples:
        >>> outputs, states = wb.rnn.LSTMCell(8).unroll(5, wb.sym.var("x"), merge_outputs=True)
        >>> outputs.infer_shape(x=(32, 5, 3))[1]
        [(32, 5, 8)]
    """

    _gates, _states = ("_i", "_f", "_c", "_o"), 2

    def __init__(
        self,
        num_hidden: int,
        prefix: str = "lstm_",
        params: RNNParams | None = None,
        forget_bias: float = 1.0,
    ) -> None:
        super().__init__(num_hidden, prefix, params, i2h_bias=LSTMBias(forget_bias))

    def _new_states(
        self, from_input: Symbol, from_state: Symbol, states: Sequence[Symbol], name: str
    ) -> list[Symbol]:
        parts = self._parted(from_input + from_state, f"{name}slice")
        write, keep, news, show = (
            self._get_activation(
                part, self._activation if key == "c" else "sigmoid", name=name + key
            )
            for key, part in zip("ifco", parts, strict=True)
        )
        memory = sym.elemwise_add(keep * states[1], write * news, name=f"{name}state")
        shown = self._get_activation(memory, self._activation)
        return [sym.elemwise_mul(show, shown, name=f"{name}out"), memory]


class GRUCell(GatedCell):
    """A gated recurrent unit. With the gates r and z:  h ← z·h + (1 − z)·tanh(W·x + r·(U·h))

    Args:
        num_hidden: The size of the state.
        prefix: The start of the names of its layers and parameters.
        params: An `RNNParams` whose variables it is to use.
    """

    _gates = "_r", "_z", "_o"

    def __init__(
        self, num_hidden: int, prefix: str = "gru_", params: RNNParams | None = None
    ) -> None:
        super().__init__(num_hidden, prefix, params)

    def _new_states(
        self, from_input: Symbol, from_state: Symbol, states: Sequence[Symbol], name: str
    ) -> list[Symbol]:
        x, h = (
            self._parted(from_input, f"{name}i2h_slice"),
            self._parted(from_state, f"{name}h2h_slice"),
        )
        recall, keep = (sym.sigmoid(x[i] + h[i], name=name + key) for i, key in enumerate("rz"))
        news = self._get_activation(x[2] + recall * h[2], self._activation, name=f"{name}h")
        return [sym.elemwise_add((1 - keep) * news, keep * states[0], name=f"{name}out")]
