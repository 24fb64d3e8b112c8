"""Recurrent cells, which take one step each, and the ways to combine them."""

from collections.abc import Callable, Iterator
from typing import Any

from workbench import nd, sym
from workbench.eager.creation import zeros
from workbench.eager.ndarray import NDArray
from workbench.gluon.hybrid import HybridBlock
from workbench.gluon.layers import Dropout
from workbench.gluon.recurrent_layers import Layout, first_states, listed
from workbench.graph.symbol import Symbol

Steps = list[Any]
"""A sequence as one array of (batch, features) for each step."""


class RecurrentCell(HybridBlock):
    """`output, states = cell(x, states)` takes one step, on x of (batch, features).

    For a cell of your own, write `state_info` and `hybrid_forward(self, F, x, states, ...)`.

    Args:
        prefix, params: As for `Block`.
    """

    def state_info(self, batch_size: int = 0) -> list[dict[str, Any]]:
        """For each state, a dict with its "shape".

        Args:
            batch_size: The number of samples.
        """
        return [info for cell in self._cells() for info in cell.state_info(batch_size)]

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

    def reset(self) -> None:
        """Forget the last sequence. Only cells such as `ZoneoutCell` remember anything of it."""
        for cell in self._cells():
            cell.reset()

    def unroll(
        self,
        length: int,
        inputs: Any,
        begin_state: Any = None,
        layout: Layout = "NTC",
        merge_outputs: bool | None = None,
        valid_length: Any = None,
    ) -> tuple[Any, list[Any]]:
        """Take many steps, and give the outputs and the last states.

        Args:
            length: The number of steps.
            inputs: One array, or a list with one for each step.
            begin_state: The first states, by default zeros.
            layout: The order of the time (T), the batch (N) and the features (C) in one array.
            merge_outputs: Whether the outputs are one such array, rather than a list. By default
                they are with `valid_length`.
            valid_length: The number of steps in each sample. Its later outputs are 0.

        Examples:
            >>> cell = wb.gluon.rnn.GRUCell(8)
            >>> cell.initialize()
            >>> outputs, (last,) = cell.unroll(5, wb.nd.ones((2, 5, 3)), merge_outputs=True)
            >>> outputs.shape, last.shape
            ((2, 5, 8), (2, 8))
        """
        if layout not in ("NTC", "TNC"):
            raise ValueError(f"layout must be 'NTC' or 'TNC', not {layout!r}")
        axis = layout.index("T")
        steps = list(inputs) if isinstance(inputs, list | tuple) else _split(inputs, length, axis)
        if len(steps) != length:
            raise ValueError(f"unroll was given {len(steps)} steps, but a length of {length}")
        self.reset()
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

    def _get_activation(self, F: Any, x: Any, activation: Any, name: str | None = None) -> Any:
        """Cells written for MXNet call it by this name."""
        return (
            F.Activation(x, act_type=activation) if isinstance(activation, str) else activation(x)
        )

    def _cells(self) -> list["RecurrentCell"]:
        return [child for child in self._children.values() if isinstance(child, RecurrentCell)]

    def _with_states(self, states: Any) -> Iterator[tuple["RecurrentCell", list[Any]]]:
        """Each cell within this one, with its share of `states`."""
        remaining = iter(listed(self, states, len(self.state_info())))
        return ((cell, [next(remaining) for _ in cell.state_info()]) for cell in self._cells())


class DropoutCell(RecurrentCell):
    """Dropout as a cell that has no states.

    Args:
        rate, axes: As for `nn.Dropout`.
        **naming: `prefix` and `params`, as for `Block`.
    """

    def __init__(self, rate: float, axes: tuple[int, ...] = (), **naming: Any) -> None:
        super().__init__(**naming)
        with self.name_scope():
            self.dropout = Dropout(rate, axes)

    def hybrid_forward(self, F: Any, x: Any, states: Any) -> Any:
        return self.dropout(x), states


class SequentialRNNCell(RecurrentCell):
    """Cells on top of each other. Its states are theirs, in one list.

    Args:
        prefix, params: As for `Block`.
    """

    def add(self, *cells: RecurrentCell) -> None:
        """Put cells on top.

        Args:
            *cells: The cells, the lowest first.
        """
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
    """The same as `SequentialRNNCell`, under MXNet's other name.

    Args:
        prefix, params: As for `Block`.
    """


class BidirectionalCell(RecurrentCell):
    """Two cells, whose outputs are joined. It needs the whole sequence, and so has only `unroll`.

    Args:
        l_cell: The one that reads forwards.
        r_cell: The one that reads backwards.
        output_prefix: It has no effect.
    """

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
