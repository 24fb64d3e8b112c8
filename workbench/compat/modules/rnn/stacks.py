"""Cells that are made of other cells."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from workbench import sym
from workbench.compat.modules.rnn.base import BaseRNNCell, RNNParams, Steps, arranged
from workbench.compat.modules.weights import Arrays
from workbench.eager.ndarray import NDArray
from workbench.graph.symbol import Symbol


class Composite(BaseRNNCell):
    """Its states and its parameters are those of its cells, in order."""

    def __init__(self, cells: Sequence[BaseRNNCell], params: RNNParams | None) -> None:
        self._cells: list[BaseRNNCell] = []
        super().__init__("", params)
        for cell in cells:
            self._include(cell)

    @property
    def state_info(self) -> list[dict[str, Any]]:
        return [info for cell in self._cells for info in cell.state_info]

    def reset(self) -> None:
        super().reset()
        for cell in self._cells:
            cell.reset()

    def begin_state(self, func: Callable[..., Symbol] | None = None, **kwargs: Any) -> list[Symbol]:
        options = kwargs if func is None else kwargs | {"func": func}
        return [state for cell in self._cells for state in cell.begin_state(**options)]

    def unpack_weights(self, args: Mapping[str, NDArray]) -> Arrays:
        return unpacked(self._cells, args)

    def pack_weights(self, args: Mapping[str, NDArray]) -> Arrays:
        return packed(self._cells, args)

    def _include(self, cell: BaseRNNCell) -> None:
        self._cells.append(cell)
        self.params._params |= cell.params._params

    def _with_states(self, states: Sequence[Symbol] | None) -> Iterator[tuple[BaseRNNCell, Any]]:
        """Each cell with its own part of `states`, which are by default the first ones."""
        left = self.begin_state() if states is None else list(states)
        for cell in self._cells:
            count = len(cell.state_info)
            yield cell, left[:count]
            left = left[count:]


class SequentialRNNCell(Composite):
    """Cells on top of each other: each one's output is the next one's input.

    Args:
        params: An `RNNParams` that gathers the cells' variables.
    """

    def __init__(self, params: RNNParams | None = None) -> None:
        super().__init__([], params)

    def add(self, cell: BaseRNNCell) -> None:
        """Put a cell on top.

        Args:
            cell: The cell.
        """
        self._include(cell)

    def __call__(self, inputs: Symbol, states: Sequence[Symbol]) -> tuple[Symbol, list[Symbol]]:
        new_states = []
        for cell, own in self._with_states(states):
            inputs, own = cell(inputs, own)
            new_states += own
        return inputs, new_states

    def unroll(
        self,
        length: int,
        inputs: Steps,
        begin_state: Sequence[Symbol] | None = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> tuple[Steps, list[Any]]:
        self.reset()
        last_states = []
        for cell, own in self._with_states(begin_state):
            inputs, own = cell.unroll(length, inputs, begin_state=own, layout=layout)
            last_states += own
        return arranged(inputs, length, layout, merge_outputs), last_states


class BidirectionalCell(Composite):
    """One cell reads a sequence forwards and one backwards, and their outputs are joined. It can
    only `unroll`, which gives a list of last states for each of the two.

    Args:
        l_cell: The one that reads forwards.
        r_cell: The one that reads backwards.
        params: An `RNNParams` that gathers the cells' variables.
        output_prefix: The start of the outputs' names.
    """

    def __init__(
        self,
        l_cell: BaseRNNCell,
        r_cell: BaseRNNCell,
        params: RNNParams | None = None,
        output_prefix: str = "bi_",
    ) -> None:
        super().__init__([l_cell, r_cell], params)
        self._output_prefix = output_prefix

    def unroll(
        self,
        length: int,
        inputs: Steps,
        begin_state: Sequence[Symbol] | None = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> tuple[Steps, list[Any]]:
        self.reset()
        steps, outputs, last_states = arranged(inputs, length, layout, False), [], []
        for way, (cell, own) in zip((1, -1), self._with_states(begin_state), strict=True):
            found, own = cell.unroll(length, steps[::way], own, layout, merge_outputs=False)
            outputs.append(found[::way])
            last_states.append(own)
        joined = [
            sym.concat(*pair, dim=1, name=f"{self._output_prefix}t{step}")
            for step, pair in enumerate(zip(*outputs, strict=True))
        ]
        return arranged(joined, length, layout, merge_outputs), last_states


def unpacked(cells: Sequence[BaseRNNCell], args: Mapping[str, NDArray]) -> Arrays:
    for cell in cells:
        args = cell.unpack_weights(args)
    return dict(args)


def packed(cells: Sequence[BaseRNNCell], args: Mapping[str, NDArray]) -> Arrays:
    for cell in cells:
        args = cell.pack_weights(args)
    return dict(args)
