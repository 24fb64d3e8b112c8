"""Recurrent layers, each of which is one operator."""

from collections.abc import Callable
from typing import Any, Literal

from workbench.eager.creation import zeros
from workbench.gluon.layers import Layer
from workbench.ops.recurrent import Recurrent

Layout = Literal["TNC", "NTC"]


class _RecurrentLayer(Layer):
    def __init__(
        self,
        mode: str,
        hidden_size: int,
        num_layers: int = 1,
        layout: Layout = "TNC",
        dropout: float = 0.0,
        bidirectional: bool = False,
        input_size: int = 0,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        dtype: Any = "float32",
        use_sequence_length: bool = False,
        **naming: Any,
    ) -> None:
        sizes = {"state_size": hidden_size, "num_layers": num_layers}
        kind = {"mode": mode, "bidirectional": bidirectional, "layout": layout, "p": dropout}
        super().__init__("Recurrent", sizes | kind, **naming)
        self._stack, self._needs_lengths = Recurrent(**self._attributes), use_sequence_length
        starts = {
            "i2h_weight": i2h_weight_initializer,
            "h2h_weight": h2h_weight_initializer,
            "i2h_bias": i2h_bias_initializer,
            "h2h_bias": h2h_bias_initializer,
        }
        for name, shape in self._stack.array_shapes(input_size).items():
            start = starts[name.partition("_")[2]]
            setattr(self, name, self._parameter(name, shape, start, dtype=dtype))

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        """The shape and dtype of each state."""
        shape = self._stack.state_shape(batch_size)
        dtype = self._own["l0_h2h_weight"].dtype
        return [{"shape": shape, "dtype": dtype} for _ in self._stack.states]

    def begin_state(
        self, batch_size: int = 0, func: Callable[..., Any] = zeros, **kwargs: Any
    ) -> list[Any]:
        """States for `batch_size` samples, from `func(shape=..., dtype=..., **kwargs)`."""
        return first_states(self.state_info(batch_size), func, kwargs)

    def __call__(self, inputs: Any, states: Any = None, sequence_length: Any = None) -> Any:
        return super().__call__(inputs, states, sequence_length)  # keywords would not be planned

    def hybrid_forward(
        self, F: Any, x: Any, states: Any = None, sequence_length: Any = None, **arrays: Any
    ) -> Any:
        if self._needs_lengths and sequence_length is None:
            raise ValueError(f"{self.name} has use_sequence_length, so give it a sequence_length")
        if sequence_length is not None:
            arrays |= {"sequence_length": sequence_length, "use_sequence_length": True}
        if states is None:
            return super().hybrid_forward(F, x, **arrays)
        arrays |= zip(
            self._stack.states, listed(self, states, len(self._stack.states)), strict=True
        )
        output, *last = super().hybrid_forward(F, x, use_state=True, state_outputs=True, **arrays)
        return output, last

    def _stored_name(self, name: str) -> str:
        """MXNet's files name each array after the cell that would do the same."""
        layer, _, array = name[1:].partition("_")
        return f"_unfused.{layer}.{f'{name[0]}_cell.' * self._stack.bidirectional}{array}"


_ARGUMENTS = """

    It stacks `num_layers` layers of `hidden_size` units, and training drops a share `dropout` of
    what passes between them. A `bidirectional` layer also reads backwards, and so has twice the
    outputs. `layout` orders the time (T), the batch (N) and the features (C), whose number is
    `input_size`, or with 0 follows from the first input. The initializers are for the arrays from
    the input (i2h) and from the hidden state (h2h), which are of `dtype`.

    `layer(x)` gives the top layer's output at every step. `layer(x, states)` gives that and the
    last states; see `begin_state`. With `sequence_length`, which `use_sequence_length` makes
    required, each sample ends after so many steps, and its later outputs are 0.
    """


class RNN(_RecurrentLayer):
    __doc__ = 'h = activation(W·x + b + U·h + c), with "relu" or "tanh".' + _ARGUMENTS

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        activation: Literal["relu", "tanh"] = "relu",
        layout: Layout = "TNC",
        dropout: float = 0.0,
        bidirectional: bool = False,
        **settings: Any,
    ) -> None:
        if activation not in ("relu", "tanh"):
            raise ValueError(f"activation must be 'relu' or 'tanh', not {activation!r}")
        stack = hidden_size, num_layers, layout, dropout, bidirectional
        super().__init__(f"rnn_{activation}", *stack, **settings)


class _GatedLayer(_RecurrentLayer):
    _mode: str

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        layout: Layout = "TNC",
        dropout: float = 0.0,
        bidirectional: bool = False,
        input_size: int = 0,
        **settings: Any,
    ) -> None:
        stack = hidden_size, num_layers, layout, dropout, bidirectional
        super().__init__(self._mode, *stack, input_size, **settings)


class LSTM(_GatedLayer):
    __doc__ = "Long short-term memory: `LSTMCell` over whole sequences." + _ARGUMENTS

    _mode = "lstm"


class GRU(_GatedLayer):
    __doc__ = "Gated recurrent units: `GRUCell` over whole sequences." + _ARGUMENTS

    _mode = "gru"


def first_states(
    infos: list[dict[str, Any]], func: Callable[..., Any], settings: dict[str, Any]
) -> list[Any]:
    if any(0 in info["shape"] for info in infos):
        raise ValueError("begin_state needs a batch_size. Without states, they all start at zero")
    # Cells written for MXNet also tell a "__layout__".
    return [func(**{k: v for k, v in i.items() if k != "__layout__"} | settings) for i in infos]


def listed(block: Any, states: Any, count: int) -> list[Any]:
    """`states` as a list of `count`. A single one may come without it."""
    found = list(states) if isinstance(states, list | tuple) else [states]
    if len(found) != count:
        raise ValueError(f"{type(block).__name__} takes {count} states, not {len(found)}")
    return found
