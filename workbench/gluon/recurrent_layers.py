"""Recurrent layers, each of which is one operator."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, Literal

from workbench.eager.creation import zeros
from workbench.gluon.layers import Layer
from workbench.ops.recurrent import Recurrent

Layout = Literal["TNC", "NTC"]


class _RecurrentLayer(Layer):
    _mode: str
    _variety: Mapping[str, Any] = MappingProxyType({})  # further attributes of the operator
    _h2r_initializer: Any = None

    def __init__(
        self,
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
        kind = {"mode": self._mode, "bidirectional": bidirectional, "layout": layout, "p": dropout}
        super().__init__("Recurrent", {**sizes, **kind, **self._variety}, **naming)
        self._stack, self._needs_lengths = Recurrent(**self._attributes), use_sequence_length
        starts = {
            "i2h_weight": i2h_weight_initializer,
            "h2h_weight": h2h_weight_initializer,
            "h2r_weight": self._h2r_initializer,
            "i2h_bias": i2h_bias_initializer,
            "h2h_bias": h2h_bias_initializer,
        }
        for name, shape in self._stack.array_shapes(input_size).items():
            start = starts[name.partition("_")[2]]
            setattr(self, name, self._parameter(name, shape, start, dtype=dtype))

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        """For each state, a dict with its "shape" and "dtype".

        Args:
            batch_size: The number of samples.
        """
        shapes = (self._stack.state_shape(batch_size, state) for state in self._stack.states)
        return [{"shape": shape, "dtype": self._own["l0_h2h_weight"].dtype} for shape in shapes]

    def begin_state(
        self, batch_size: int = 0, func: Callable[..., Any] = zeros, **kwargs: Any
    ) -> list[Any]:
        """A list of the states with which a sequence starts.

        Args:
            batch_size: The number of samples.
            func: What makes each of them, from a `shape` and a `dtype`.
            **kwargs: Its further arguments, such as `ctx`.
        """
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


class RNN(_RecurrentLayer):
    """h = activation(W·x + b + U·h + c), over whole sequences. It is called as `LSTM` is.

    Args:
        activation: "relu" or "tanh".
        hidden_size, num_layers, layout, dropout, bidirectional, i2h_weight_initializer,
            h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer, input_size, dtype,
            use_sequence_length, **naming: As for `LSTM`.
    """

    def __init__(
        self,
        hidden_size: int,
        num_layers: int = 1,
        activation: Literal["relu", "tanh"] = "relu",
        layout: Layout = "TNC",
        dropout: float = 0.0,
        bidirectional: bool = False,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        input_size: int = 0,
        dtype: Any = "float32",
        use_sequence_length: bool = False,
        **naming: Any,
    ) -> None:
        if activation not in ("relu", "tanh"):
            raise ValueError(f"activation must be 'relu' or 'tanh', not {activation!r}")
        self._mode = f"rnn_{activation}"
        stack = hidden_size, num_layers, layout, dropout, bidirectional, input_size
        weights = i2h_weight_initializer, h2h_weight_initializer
        biases = i2h_bias_initializer, h2h_bias_initializer
        super().__init__(*stack, *weights, *biases, dtype, use_sequence_length, **naming)


class LSTM(_RecurrentLayer):
    """Long short-term memory: `LSTMCell` over whole sequences.

    `layer(x)` gives the top layer's output at every step. `layer(x, states)` gives that and the
    last states; see `begin_state`. With a third argument, `sequence_length`, each sample ends
    after so many steps, and its later outputs are 0.

    Args:
        hidden_size: The number of units in each layer.
        num_layers: The number of layers on top of each other.
        layout: The order of the time (T), the batch (N) and the features (C).
        dropout: The share of what passes between the layers that training drops.
        bidirectional: Whether it also reads backwards, and so has twice the outputs.
        input_size: The number of features, or 0 to take it from the first input.
        i2h_weight_initializer, i2h_bias_initializer: Those of the arrays that meet the input.
        h2h_weight_initializer, h2h_bias_initializer: Those of the arrays that meet the state.
        projection_size: If given, a learned matrix shrinks h, and so the output, to that size.
        h2r_weight_initializer: That of this matrix.
        state_clip_min, state_clip_max: The limits of c, if it is to have any.
        state_clip_nan: Whether clipping also turns NaN into the lower limit.
        dtype: The type of the arrays.
        use_sequence_length: Whether a call must give `sequence_length`.
        **naming: `prefix` and `params`, as for `Block`.

    Examples:
        >>> layer = wb.gluon.rnn.LSTM(8, layout="NTC")
        >>> layer.initialize()
        >>> layer(wb.nd.ones((2, 5, 3))).shape
        (2, 5, 8)
    """

    _mode = "lstm"

    def __init__(
        self,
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
        projection_size: int | None = None,
        h2r_weight_initializer: Any = None,
        state_clip_min: float | None = None,
        state_clip_max: float | None = None,
        state_clip_nan: bool = False,
        dtype: Any = "float32",
        use_sequence_length: bool = False,
        **naming: Any,
    ) -> None:
        self._h2r_initializer = h2r_weight_initializer
        self._variety = {
            "projection_size": projection_size,
            "lstm_state_clip_min": state_clip_min,
            "lstm_state_clip_max": state_clip_max,
            "lstm_state_clip_nan": state_clip_nan,
        }
        stack = hidden_size, num_layers, layout, dropout, bidirectional, input_size
        weights = i2h_weight_initializer, h2h_weight_initializer
        biases = i2h_bias_initializer, h2h_bias_initializer
        super().__init__(*stack, *weights, *biases, dtype, use_sequence_length, **naming)


class GRU(_RecurrentLayer):
    """Gated recurrent units: `GRUCell` over whole sequences. It is called as `LSTM` is.

    Args:
        hidden_size, num_layers, layout, dropout, bidirectional, input_size, i2h_weight_initializer,
            h2h_weight_initializer, i2h_bias_initializer, h2h_bias_initializer, dtype,
            use_sequence_length, **naming: As for `LSTM`.
    """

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
