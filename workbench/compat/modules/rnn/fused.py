"""A stack of cells as one operator."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from workbench import nd, sym
from workbench.compat.modules.rnn.base import BaseRNNCell, RNNParams, Steps, arranged
from workbench.compat.modules.rnn.cells import GRUCell, LSTMCell, RNNCell
from workbench.compat.modules.rnn.modifiers import DropoutCell
from workbench.compat.modules.rnn.stacks import BidirectionalCell, SequentialRNNCell
from workbench.compat.modules.weights import Arrays
from workbench.compat.training.initializers import FusedRNN
from workbench.eager.ndarray import NDArray
from workbench.graph.naming import AttrScope
from workbench.graph.symbol import Symbol


class FusedRNNCell(BaseRNNCell):
    """All layers and steps in the operator `RNN`, which is quicker than single cells. Its
    parameters are one vector, and it can only `unroll`.

    Args:
        num_hidden: The size of a state.
        num_layers: The number of layers.
        mode: The kind of cell.
        bidirectional: Whether each layer also reads backwards.
        dropout: The share of values that training drops between the layers.
        get_next_state: Whether `unroll` gives the last states, and not an empty list.
        forget_bias: Where the biases of an LSTM's forget gate start.
        prefix: The start of its names. By default it is the mode.
        params: An `RNNParams` whose variable it is to use.
    """

    def __init__(
        self,
        num_hidden: int,
        num_layers: int = 1,
        mode: Literal["rnn_relu", "rnn_tanh", "lstm", "gru"] = "lstm",
        bidirectional: bool = False,
        dropout: float = 0.0,
        get_next_state: bool = False,
        forget_bias: float = 1.0,
        prefix: str | None = None,
        params: RNNParams | None = None,
    ) -> None:
        super().__init__(f"{mode}_" if prefix is None else prefix, params)
        self._num_hidden, self._num_layers, self._mode = num_hidden, num_layers, mode
        self._directions, self._dropout = "lr" if bidirectional else "l", dropout
        self._get_next_state = get_next_state
        self._initializer = FusedRNN(None, num_hidden, num_layers, mode, bidirectional, forget_bias)
        self._parameter = self.params.get("parameters", init=self._initializer)

    @property
    def state_info(self) -> list[dict[str, Any]]:
        shape = len(self._directions) * self._num_layers, 0, self._num_hidden
        return [{"shape": shape, "__layout__": "LNC"} for _ in range(1 + (self._mode == "lstm"))]

    def unroll(
        self,
        length: int,
        inputs: Steps,
        begin_state: Sequence[Symbol] | None = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> tuple[Steps, list[Any]]:
        def swapped(steps: Symbol) -> Symbol:
            return steps if layout.startswith("T") else sym.swapaxes(steps, dim1=0, dim2=1)

        self.reset()
        steps = swapped(arranged(inputs, length, layout, True))
        first_states = self.begin_state() if begin_state is None else begin_state
        with AttrScope(__layout__="LNC"):  # tells a module where the batch lies in the outputs
            output, *states = sym.RNN(
                steps,
                self._parameter,
                *first_states,
                state_size=self._num_hidden,
                num_layers=self._num_layers,
                bidirectional=len(self._directions) == 2,
                p=self._dropout,
                state_outputs=self._get_next_state,
                mode=self._mode,
                name=f"{self._prefix}rnn",
            )
        return arranged(swapped(output), length, layout, merge_outputs), states

    def unpack_weights(self, args: Mapping[str, NDArray]) -> Arrays:
        arrays, start = dict(args), 0
        vector = arrays.pop(str(self._parameter.name))
        for name, shape in self._initializer._pieces(vector.size).items():
            arrays[self._prefix + name] = vector[start:][: math.prod(shape)].reshape(shape).copy()
            start += math.prod(shape)
        return arrays

    def pack_weights(self, args: Mapping[str, NDArray]) -> Arrays:
        arrays, piece = dict(args), re.escape(self._prefix) + r"[lr]\d+_[ih]2h(_.)?_(weight|bias)"
        size = sum(array.size for name, array in args.items() if re.fullmatch(piece, name))
        pieces = (arrays.pop(self._prefix + name) for name in self._initializer._pieces(size))
        vector = nd.concat(*(piece.reshape(-1) for piece in pieces), dim=0)
        return arrays | {str(self._parameter.name): vector}

    def unfuse(self) -> SequentialRNNCell:
        """The same network from single cells, which can also take one step at a time."""
        stack = SequentialRNNCell()
        for layer in range(self._num_layers):
            if layer and self._dropout:
                stack.add(DropoutCell(self._dropout))
            first, *second = (self._single(f"{self._prefix}{d}{layer}_") for d in self._directions)
            prefix = f"{self._prefix}bi_l{layer}_"
            stack.add(
                BidirectionalCell(first, second[0], output_prefix=prefix) if second else first
            )
        return stack

    def _single(self, prefix: str) -> BaseRNNCell:
        if self._mode.startswith("rnn_"):
            return RNNCell(self._num_hidden, self._mode.removeprefix("rnn_"), prefix)
        return (LSTMCell if self._mode == "lstm" else GRUCell)(self._num_hidden, prefix)
