"""The cells that have weights, each composed of dense layers and activations."""

from typing import Any

from workbench.gluon.recurrent_cells import RecurrentCell
from workbench.gluon.recurrent_layers import listed
from workbench.ops.operator import create_operator


class _GatedCell(RecurrentCell):
    _gates, _states = 1, 1

    def __init__(
        self,
        hidden_size: int,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        input_size: int = 0,
        **naming: Any,
    ) -> None:
        create_operator("FullyConnected", {"num_hidden": hidden_size})
        super().__init__(**naming)
        self._size, rows = hidden_size, self._gates * hidden_size

        def array(name: str, start: Any, *shape: int) -> Any:
            return self.params.get(name, shape=shape, init=start, allow_deferred_init=True)

        self.i2h_weight = array("i2h_weight", i2h_weight_initializer, rows, input_size)
        self.h2h_weight = array("h2h_weight", h2h_weight_initializer, rows, hidden_size)
        self.i2h_bias = array("i2h_bias", i2h_bias_initializer, rows)
        self.h2h_bias = array("h2h_bias", h2h_bias_initializer, rows)

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        shape, dtype = (batch_size, self._size), self.h2h_weight.dtype
        return [{"shape": shape, "dtype": dtype} for _ in range(self._states)]

    def hybrid_forward(self, F: Any, x: Any, states: Any, **arrays: Any) -> Any:
        states, rows = listed(self, states, self._states), self._gates * self._size
        i2h, h2h = (
            F.FullyConnected(data, arrays[f"{n}_weight"], arrays[f"{n}_bias"], num_hidden=rows)
            for n, data in (("i2h", x), ("h2h", states[0]))
        )
        states = self._step(F, i2h, h2h, *states)
        return states[0], states

    def _step(self, F: Any, i2h: Any, h2h: Any, /, *states: Any) -> list[Any]:
        """The new states, from what the input and the hidden state add to the gates."""
        raise NotImplementedError

    def _alias(self) -> str:
        return type(self).__name__.lower().removesuffix("cell")

    def _describe(self) -> str:
        return f"{self._size} units"


class RNNCell(_GatedCell):
    """h = activation(W·x + b + U·h + c).

    Args:
        hidden_size: The number of units.
        activation: A name that `nn.Activation` takes, or a block.
        i2h_weight_initializer, i2h_bias_initializer: Those of W and b, which meet the input.
        h2h_weight_initializer, h2h_bias_initializer: Those of U and c, which meet the state.
        input_size: The number of features, or 0 to take it from the first input.
        **naming: `prefix` and `params`, as for `Block`.
    """

    def __init__(
        self,
        hidden_size: int,
        activation: Any = "tanh",
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        input_size: int = 0,
        **naming: Any,
    ) -> None:
        weights = i2h_weight_initializer, h2h_weight_initializer
        biases = i2h_bias_initializer, h2h_bias_initializer
        super().__init__(hidden_size, *weights, *biases, input_size, **naming)
        self._activation = _checked(activation)

    def _step(self, F: Any, i2h: Any, h2h: Any, /, *states: Any) -> list[Any]:
        return [self._get_activation(F, F.elemwise_add(i2h, h2h), self._activation)]


class LSTMCell(_GatedCell):
    """Long short-term memory: c = forget·c + enter·candidate, and h = leave·tanh(c).

    Its states are h and c.

    Args:
        hidden_size, i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer,
            h2h_bias_initializer, input_size: As for `RNNCell`.
        activation: The function of the candidate and of c.
        recurrent_activation: That of the three gates.
        **naming: `prefix` and `params`, as for `Block`.
    """

    _gates, _states = 4, 2

    def __init__(
        self,
        hidden_size: int,
        i2h_weight_initializer: Any = None,
        h2h_weight_initializer: Any = None,
        i2h_bias_initializer: Any = "zeros",
        h2h_bias_initializer: Any = "zeros",
        input_size: int = 0,
        *,
        activation: Any = "tanh",
        recurrent_activation: Any = "sigmoid",
        **naming: Any,
    ) -> None:
        weights = i2h_weight_initializer, h2h_weight_initializer
        biases = i2h_bias_initializer, h2h_bias_initializer
        super().__init__(hidden_size, *weights, *biases, input_size, **naming)
        self._activation, self._gate = _checked(activation), _checked(recurrent_activation)

    def _step(self, F: Any, i2h: Any, h2h: Any, /, *states: Any) -> list[Any]:
        enter, forget, candidate, leave = F.split(F.elemwise_add(i2h, h2h), 4)
        enter, forget, leave = (
            self._get_activation(F, z, self._gate) for z in (enter, forget, leave)
        )
        candidate = self._get_activation(F, candidate, self._activation)
        cell = F.elemwise_mul(forget, states[1]) + enter * candidate
        return [leave * self._get_activation(F, cell, self._activation), cell]


class GRUCell(_GatedCell):
    """Gated recurrent units: h = update·h + (1 − update)·tanh(W·x + b + reset·(U·h + c)).

    Args:
        hidden_size, i2h_weight_initializer, h2h_weight_initializer, i2h_bias_initializer,
            h2h_bias_initializer, input_size: As for `RNNCell`.
        **naming: `prefix` and `params`, as for `Block`.
    """

    _gates = 3

    def _step(self, F: Any, i2h: Any, h2h: Any, /, *states: Any) -> list[Any]:
        (x_reset, x_update, x_new), (h_reset, h_update, h_new) = F.split(i2h, 3), F.split(h2h, 3)
        reset = F.elemwise_add(x_reset, h_reset).sigmoid()
        update = (x_update + h_update).sigmoid()
        return [update * states[0] + (1 - update) * (x_new + reset * h_new).tanh()]


def _checked(activation: Any) -> Any:
    if not callable(activation):
        create_operator("Activation", {"act_type": activation})
    return activation
