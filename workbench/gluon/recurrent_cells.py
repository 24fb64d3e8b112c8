"""Recurrent cells: one step each, composed of dense layers and activations."""

from collections.abc import Callable, Iterator
from typing import Any

from workbench import nd, sym
from workbench.eager.creation import zeros
from workbench.eager.ndarray import NDArray
from workbench.gluon.hybrid import HybridBlock
from workbench.gluon.layers import Dropout
from workbench.gluon.recurrent_layers import Layout, first_states, listed
from workbench.graph.symbol import Symbol
from workbench.ops.operator import create_operator

Steps = list[Any]
"""A sequence as one array of (batch, features) for each step."""


class RecurrentCell(HybridBlock):
    """`output, states = cell(x, states)` takes one step, on x of (batch, features).

    For a cell of your own, write `state_info` and `hybrid_forward(self, F, x, states, ...)`.
    """

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        """For each state, a dict with its "shape" for `batch_size` samples."""
        return [info for cell in self._cells() for info in cell.state_info(batch_size)]

    def begin_state(
        self, batch_size: int = 0, func: Callable[..., Any] = zeros, **kwargs: Any
    ) -> list[Any]:
        """States for `batch_size` samples, from `func(shape=..., **kwargs)`."""
        return first_states(self.state_info(batch_size), func, kwargs)

    def reset(self) -> None:
        """Nothing: a cell remembers nothing between calls. MXNet's programs call this."""

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: Layout = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Any = None,
    ) -> tuple[Any, list[Any]]:
        """Take `length` steps from `begin_state`, or from zeros. Gives the outputs and last states.

        `inputs` is one array, whose time (T), batch (N) and features (C) are in the order of
        `layout`, or a list of steps. The outputs are one such array with `merge_outputs`, and
        otherwise a list. With `valid_length`, each sample ends after so many steps, its later
        outputs are 0, and by default the outputs are merged.
        """
        if layout not in ("NTC", "TNC"):
            raise ValueError(f"layout must be 'NTC' or 'TNC', not {layout!r}")
        axis = layout.index("T")
        steps = list(inputs) if isinstance(inputs, list | tuple) else _split(inputs, length, axis)
        if len(steps) != length:
            raise ValueError(f"unroll was given {len(steps)} steps, but a length of {length}")
        infos = self.state_info()
        if begin_state is None:
            begin_state = [_zeros_for(steps[0], info["shape"][1]) for info in infos]
        outputs, states = self._unroll(steps, listed(self, begin_state, len(infos)), valid_length)
        merges = valid_length is not None if merge_outputs is None else merge_outputs
        return _namespace(steps[0]).stack(*outputs, axis=axis) if merges else outputs, states

    def _unroll(self, steps: Steps, states: list[Any], lengths: Any) -> tuple[Steps, list[Any]]:
        F, outputs = _namespace(steps[0]), []
        for t, x in enumerate(steps):
            output, new = self(x, states)
            if lengths is not None:
                is_active = lengths >= t + 1
                output = F.where(is_active, output, F.zeros_like(output))
                new = [F.where(is_active, a, b) for a, b in zip(new, states, strict=True)]
            outputs.append(output)
            states = new
        return outputs, states

    def _cells(self) -> list["RecurrentCell"]:
        return [child for child in self._children.values() if isinstance(child, RecurrentCell)]

    def _with_states(self, states: Any) -> Iterator[tuple["RecurrentCell", list[Any]]]:
        """Each cell within this one, with its share of `states`."""
        remaining = iter(listed(self, states, len(self.state_info())))
        return ((cell, [next(remaining) for _ in cell.state_info()]) for cell in self._cells())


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
    """h = activation(W·x + b + U·h + c), with `hidden_size` units.

    The initializers are for the arrays from the input (i2h) and from the hidden state (h2h). An
    `input_size` of 0 follows from the first input.
    """

    def __init__(self, hidden_size: int, activation: str = "tanh", **settings: Any) -> None:
        create_operator("Activation", {"act_type": activation})
        super().__init__(hidden_size, **settings)
        self._activation = activation

    def _step(self, F: Any, i2h: Any, h2h: Any, /, *states: Any) -> list[Any]:
        return [F.Activation(F.elemwise_add(i2h, h2h), act_type=self._activation)]


class LSTMCell(_GatedCell):
    """Long short-term memory: c = forget·c + enter·candidate, and h = leave·tanh(c).

    Its states are h and c, and its other arguments those of `RNNCell`.
    """

    _gates, _states = 4, 2

    def _step(self, F: Any, i2h: Any, h2h: Any, /, *states: Any) -> list[Any]:
        enter, forget, candidate, leave = F.split(F.elemwise_add(i2h, h2h), 4)
        cell = F.elemwise_mul(forget.sigmoid(), states[1]) + enter.sigmoid() * candidate.tanh()
        return [leave.sigmoid() * cell.tanh(), cell]


class GRUCell(_GatedCell):
    """Gated recurrent units: h = update·h + (1 − update)·tanh(W·x + b + reset·(U·h + c)).

    Its arguments are those of `RNNCell`.
    """

    _gates = 3

    def _step(self, F: Any, i2h: Any, h2h: Any, /, *states: Any) -> list[Any]:
        (x_reset, x_update, x_new), (h_reset, h_update, h_new) = F.split(i2h, 3), F.split(h2h, 3)
        reset = F.elemwise_add(x_reset, h_reset).sigmoid()
        update = (x_update + h_update).sigmoid()
        return [update * states[0] + (1 - update) * (x_new + reset * h_new).tanh()]


class DropoutCell(RecurrentCell):
    """`nn.Dropout`, with its `rate` and `axes`, as a cell that has no states."""

    def __init__(self, rate: float, axes: tuple[int, ...] = (), **naming: Any) -> None:
        super().__init__(**naming)
        with self.name_scope():
            self.dropout = Dropout(rate, axes)

    def hybrid_forward(self, F: Any, x: Any, states: Any) -> Any:
        return self.dropout(x), states


class SequentialRNNCell(RecurrentCell):
    """Cells on top of each other. Its states are theirs, in one list."""

    def add(self, *cells: RecurrentCell) -> None:
        """Put `cells` on top."""
        if others := [cell for cell in cells if not isinstance(cell, RecurrentCell)]:
            raise TypeError(f"{type(self).__name__} holds cells, not {type(others[0]).__name__}")
        for cell in cells:
            self.register_child(cell)

    def __getitem__(self, index: int) -> RecurrentCell:
        return self._cells()[index]

    def __len__(self) -> int:
        return len(self._children)

    def hybrid_forward(self, F: Any, x: Any, states: Any) -> Any:
        new = []
        for cell, own in self._with_states(states):
            x, own = cell(x, own)
            new += own
        return x, new

    def _unroll(self, steps: Steps, states: list[Any], lengths: Any) -> tuple[Steps, list[Any]]:
        last = []
        for cell, own in self._with_states(states):
            steps, own = cell._unroll(steps, own, lengths)
            last += own
        return steps, last


class HybridSequentialRNNCell(SequentialRNNCell):
    """The same as `SequentialRNNCell`, under MXNet's other name."""


class BidirectionalCell(RecurrentCell):
    """`l_cell` reads forwards and `r_cell` backwards, and their outputs are joined. It needs the
    whole sequence, and so has only `unroll`. `output_prefix` has no effect."""

    def __init__(
        self, l_cell: RecurrentCell, r_cell: RecurrentCell, output_prefix: str = "bi_"
    ) -> None:
        super().__init__(prefix="")
        self.l_cell, self.r_cell = l_cell, r_cell

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("A BidirectionalCell cannot take a single step; call unroll")

    def _unroll(self, steps: Steps, states: list[Any], lengths: Any) -> tuple[Steps, list[Any]]:
        F, ((_, left), (_, right)) = _namespace(steps[0]), self._with_states(states)
        forwards, left = self.l_cell._unroll(steps, left, lengths)
        backwards, right = self.r_cell._unroll(_reversed(steps, lengths), right, lengths)
        pairs = zip(forwards, _reversed(backwards, lengths), strict=True)
        return [F.concat(*pair, dim=1) for pair in pairs], left + right


def _namespace(x: Any) -> Any:
    if not isinstance(x, NDArray | Symbol):
        raise TypeError(f"unroll takes an NDArray or a Symbol, not {type(x).__name__}")
    return sym if isinstance(x, Symbol) else nd


def _split(sequence: Any, length: int, axis: int) -> Steps:
    F = _namespace(sequence)
    if F is nd and sequence.shape[axis] != length:
        raise ValueError(f"unroll was given {sequence.shape[axis]} steps, but a length of {length}")
    parts = F.split(sequence, num_outputs=length, axis=axis, squeeze_axis=True)
    return [parts] if length == 1 else list(parts)


def _reversed(steps: Steps, lengths: Any) -> Steps:
    if lengths is None:
        return steps[::-1]
    F = _namespace(steps[0])
    turned = F.SequenceReverse(F.stack(*steps), lengths, use_sequence_length=True)
    return _split(turned, len(steps), 0)


def _zeros_for(x: Any, width: int) -> Any:
    """A row of zeros for each sample of `x`, whose number a symbol does not know."""
    F = _namespace(x)
    return F.tile(F.zeros_like(x.flatten().slice_axis(1, 0, 1)), reps=(1, width))
