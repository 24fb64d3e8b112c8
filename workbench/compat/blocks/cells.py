"""Recurrent cells that change how another cell takes its steps."""

from typing import Any

from workbench.base.settings import check_range
from workbench.compat.namespaces import add, adds_to
from workbench.gluon import rnn
from workbench.gluon.parameter import Parameter
from workbench.gluon.recurrent_cells import RecurrentCell, Steps

add(rnn, HybridRecurrentCell=RecurrentCell)
add(RecurrentCell, _counter=0)  # cells written for MXNet put it into their nodes' names


@adds_to(rnn)
class ModifierCell(RecurrentCell):
    """A cell around another, with the same states and parameters.

    Subclass it and write `hybrid_forward`, which calls `self.base_cell`.

    Args:
        base_cell: The cell within.
    """

    def __init__(self, base_cell: RecurrentCell) -> None:
        if not isinstance(base_cell, RecurrentCell):
            raise TypeError(f"{type(self).__name__} takes a cell, not {type(base_cell).__name__}")
        super().__init__(prefix=base_cell.prefix + self._alias())
        self.base_cell, self.params = base_cell, base_cell.params

    def _own_by_path(self) -> dict[str, Parameter]:
        return dict(self._own)  # the others in `params` have their paths in the base cell


@adds_to(rnn)
class ResidualCell(ModifierCell):
    """Adds a cell's input to its output, which must be of the same size.

    Args:
        base_cell: The cell within.
    """

    def hybrid_forward(self, F: Any, x: Any, states: Any) -> Any:
        output, states = self.base_cell(x, states)
        return F.elemwise_add(output, x), states

    def _unroll(self, steps: Steps, states: list[Any], lengths: Any) -> tuple[Steps, list[Any]]:
        outputs, states = self.base_cell._unroll(steps, states, lengths)
        sums = [output._call("elemwise_add", x) for output, x in zip(outputs, steps, strict=True)]
        if lengths is not None:
            sums = [(lengths >= t + 1)._call("where", y, outputs[t]) for t, y in enumerate(sums)]
        return sums, states


@adds_to(rnn)
class ZoneoutCell(ModifierCell):
    """In training, keeps some of a cell's values as they were in the step before.

    When you take the steps yourself, call `reset` before each sequence.

    Args:
        base_cell: The cell within.
        zoneout_outputs: The share of the outputs that is kept.
        zoneout_states: The share of the states that is kept.
    """

    def __init__(
        self, base_cell: RecurrentCell, zoneout_outputs: float = 0.0, zoneout_states: float = 0.0
    ) -> None:
        _check_shares(zoneout_outputs=zoneout_outputs, zoneout_states=zoneout_states)
        super().__init__(base_cell)
        self.zoneout_outputs, self.zoneout_states = zoneout_outputs, zoneout_states
        self._last_output: Any = None

    def reset(self) -> None:
        super().reset()
        self._last_output = None

    def hybrid_forward(self, F: Any, x: Any, states: Any) -> Any:
        def mixed(new: Any, old: Any, share: float) -> Any:
            return F.where(F.Dropout(F.ones_like(new), p=share), new, old)

        output, new = self.base_cell(x, states)
        if self.zoneout_outputs:
            last = F.zeros_like(output) if self._last_output is None else self._last_output
            output = self._last_output = mixed(output, last, self.zoneout_outputs)
        if self.zoneout_states:
            new = [mixed(*pair, self.zoneout_states) for pair in zip(new, states, strict=True)]
        return output, new

    def _alias(self) -> str:
        return "zoneout"

    def _is_traceable(self) -> bool:
        return not self.zoneout_outputs and super()._is_traceable()


class VariationalDropoutCell(ModifierCell):
    """Dropout around a cell, which drops the same values at every step of a sequence.

    When you take the steps yourself, call `reset` before each sequence.

    Args:
        base_cell: The cell within.
        drop_inputs: The share of its inputs that is dropped.
        drop_states: The share of its first state, which is h.
        drop_outputs: The share of its outputs.
    """

    def __init__(
        self,
        base_cell: RecurrentCell,
        drop_inputs: float = 0.0,
        drop_states: float = 0.0,
        drop_outputs: float = 0.0,
    ) -> None:
        _check_shares(drop_inputs=drop_inputs, drop_states=drop_states, drop_outputs=drop_outputs)
        super().__init__(base_cell)
        self._shares = {"inputs": drop_inputs, "states": drop_states, "outputs": drop_outputs}
        self._masks: dict[str, Any] = {}

    def reset(self) -> None:
        super().reset()
        self._masks = {}

    def hybrid_forward(self, F: Any, x: Any, states: Any) -> Any:
        states = [*(self._dropped("states", first) for first in states[:1]), *states[1:]]
        output, states = self.base_cell(self._dropped("inputs", x), states)
        return self._dropped("outputs", output), states

    def _unroll(self, steps: Steps, states: list[Any], lengths: Any) -> tuple[Steps, list[Any]]:
        if self._shares["states"]:
            return super()._unroll(steps, states, lengths)
        # Left to itself, the cell within may also be one that reads both ways.
        steps = [self._dropped("inputs", x) for x in steps]
        outputs, states = self.base_cell._unroll(steps, states, lengths)
        return [self._dropped("outputs", output) for output in outputs], states

    def _dropped(self, kind: str, values: Any) -> Any:
        if not self._shares[kind]:
            return values
        if kind not in self._masks:
            self._masks[kind] = values._call("ones_like")._call("Dropout", p=self._shares[kind])
        return values * self._masks[kind]

    def _alias(self) -> str:
        return "vardrop"

    def _is_traceable(self) -> bool:
        return False  # the masks last from one call to the next


def _check_shares(**shares: float) -> None:
    for name, share in shares.items():
        check_range(name, share, at_least=0, at_most=1)
