"""Cells that have no weights of their own."""

from collections.abc import Sequence
from typing import Any

from workbench import sym
from workbench.base.settings import check_range
from workbench.compat.modules.rnn.base import BaseRNNCell, RNNParams, Steps, arranged
from workbench.compat.modules.rnn.stacks import Composite
from workbench.graph.symbol import Symbol


class DropoutCell(BaseRNNCell):
    """Dropout between the cells of a stack.

    Args:
        dropout: The share of values that training drops.
        prefix: The start of its names.
        params: An `RNNParams`, of which it needs nothing.
    """

    def __init__(
        self, dropout: float, prefix: str = "dropout_", params: RNNParams | None = None
    ) -> None:
        check_range("dropout", dropout, at_least=0, below=1)
        super().__init__(prefix, params)
        self.dropout = dropout

    def __call__(self, inputs: Symbol, states: Sequence[Symbol]) -> tuple[Symbol, list[Symbol]]:
        return sym.Dropout(inputs, p=self.dropout) if self.dropout else inputs, list(states)

    @property
    def state_info(self) -> list[dict[str, Any]]:
        return []

    def unroll(
        self,
        length: int,
        inputs: Steps,
        begin_state: Sequence[Symbol] | None = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> tuple[Steps, list[Any]]:
        if isinstance(steps := arranged(inputs, length, layout, merge_outputs), Symbol):
            return self(steps, [])
        return [self(step, [])[0] for step in steps], []


class ModifierCell(Composite):
    """The base of cells that change what another one does, and have its states and parameters.

    Args:
        base_cell: That other cell.
    """

    def __init__(self, base_cell: BaseRNNCell) -> None:
        self.base_cell = base_cell
        super().__init__([base_cell], base_cell.params)


class ZoneoutCell(ModifierCell):
    """In training, some values stay as they were at the step before.

    Args:
        base_cell: A cell that takes single steps.
        zoneout_outputs: The share of the output's values that stay.
        zoneout_states: The share of the states' values that stay.
    """

    _previous: Symbol | None

    def __init__(
        self, base_cell: BaseRNNCell, zoneout_outputs: float = 0.0, zoneout_states: float = 0.0
    ) -> None:
        super().__init__(base_cell)
        self.zoneout_outputs, self.zoneout_states = zoneout_outputs, zoneout_states

    def __call__(self, inputs: Symbol, states: Sequence[Symbol]) -> tuple[Symbol, list[Symbol]]:
        output, new_states = self.base_cell(inputs, states)
        before = sym.zeros_like(output) if self._previous is None else self._previous
        self._previous = output = _partly_kept(output, before, self.zoneout_outputs)
        pairs = zip(new_states, states, strict=True)
        return output, [_partly_kept(new, old, self.zoneout_states) for new, old in pairs]

    def reset(self) -> None:
        super().reset()
        self._previous = None


class ResidualCell(ModifierCell):
    """Adds a cell's input to its output.

    Args:
        base_cell: A cell whose output has the shape of its input.
    """

    def __call__(self, inputs: Symbol, states: Sequence[Symbol]) -> tuple[Symbol, list[Symbol]]:
        output, new_states = self.base_cell(inputs, states)
        return _plus_input(output, inputs), new_states

    def unroll(
        self,
        length: int,
        inputs: Steps,
        begin_state: Sequence[Symbol] | None = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> tuple[Steps, list[Any]]:
        outputs, states = self.base_cell.unroll(length, inputs, begin_state, layout, merge_outputs)
        alike = arranged(inputs, length, layout, is_merged := isinstance(outputs, Symbol))
        added = _plus_input(outputs, alike) if is_merged else list(map(_plus_input, outputs, alike))
        return added, states


def _partly_kept(new: Symbol, old: Symbol, share: float) -> Symbol:
    return sym.where(sym.Dropout(sym.ones_like(new), p=share), new, old) if share else new


def _plus_input(output: Symbol, inputs: Symbol) -> Symbol:
    return sym.elemwise_add(output, inputs, name=f"{output.name}_plus_residual")
