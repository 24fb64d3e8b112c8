"""What a symbolic cell is. A subclass written for MXNet finds the private names that it expects."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from workbench import nd, sym
from workbench.compat.modules.weights import Arrays
from workbench.eager.ndarray import NDArray
from workbench.graph.symbol import Symbol

Steps = Any
"""A sequence: one symbol with an axis for time, or a list with a symbol for each step."""


class RNNParams:
    """Variables by name. Cells that are given the same `RNNParams` share their weights.

    Args:
        prefix: The start of their names.
    """

    def __init__(self, prefix: str = "") -> None:
        self._prefix, self._params = prefix, dict[str, Symbol]()

    def get(self, name: str, **kwargs: Any) -> Symbol:
        """A variable, which is made if it is new.

        Args:
            name: Its name after the prefix.
            **kwargs: Arguments of `sym.Variable`.
        """
        if (whole := self._prefix + name) not in self._params:
            self._params[whole] = sym.Variable(whole, **kwargs)
        return self._params[whole]


class BaseRNNCell:
    """Builds the graph of one step when it is called, and that of many with `unroll`. A subclass
    writes `__call__` and `state_info`.

    Args:
        prefix: The start of the names of its layers and parameters.
        params: An `RNNParams` whose variables it is to use.
    """

    _num_hidden: int

    def __init__(self, prefix: str = "", params: RNNParams | None = None) -> None:
        self._prefix, self._params = prefix, params or RNNParams(prefix)
        self.reset()

    def __call__(self, inputs: Symbol, states: Sequence[Symbol]) -> tuple[Symbol, list[Symbol]]:
        """Take one step, and return its output and the new states.

        Args:
            inputs: This step's, with the batch first.
            states: From the step before, or from `begin_state`.
        """
        raise NotImplementedError(f"A {type(self).__name__} takes no single steps; use unroll")

    @property
    def params(self) -> RNNParams:
        """Its variables."""
        return self._params

    @property
    def state_info(self) -> list[dict[str, Any]]:
        """For each state, its "shape" with 0 for the batch size, and its "__layout__"."""
        raise NotImplementedError(f"{type(self).__name__} has no state_info")

    @property
    def state_shape(self) -> list[Any]:
        """The shapes in `state_info`."""
        return [info["shape"] for info in self.state_info]

    def reset(self) -> None:
        """Number the layers from 0 again, for another graph."""
        self._counter = self._init_counter = -1

    def begin_state(self, func: Callable[..., Symbol] | None = None, **kwargs: Any) -> list[Symbol]:
        """The states before the first step.

        Args:
            func: What makes each from a name and a shape. By default it is `sym.zeros`. With
                `sym.Variable`, they can be a module's `state_names`.
            **kwargs: Further arguments for it.
        """
        states = []
        for info in self.state_info:
            self._init_counter += 1
            name = f"{self._prefix}begin_state_{self._init_counter}"
            states.append((func or sym.zeros)(name=name, **kwargs | (info or {})))
        return states

    def unroll(
        self,
        length: int,
        inputs: Steps,
        begin_state: Sequence[Symbol] | None = None,
        layout: str = "NTC",
        merge_outputs: bool | None = None,
    ) -> tuple[Steps, list[Any]]:
        """Take a whole sequence, and return the outputs and the last states.

        Args:
            length: The number of steps.
            inputs: One symbol with all steps, or a list with one for each.
            begin_state: The first states. By default they are zeros.
            layout: "NTC" or "TNC": the order of the batch (N), the time (T) and the features (C).
            merge_outputs: True gives one symbol and False a list. None gives what is quickest.
        """
        self.reset()
        outputs, states = [], self.begin_state() if begin_state is None else list(begin_state)
        for step in arranged(inputs, length, layout, False):
            output, states = self(step, states)
            outputs.append(output)
        return arranged(outputs, length, layout, merge_outputs), states

    def unpack_weights(self, args: Mapping[str, NDArray]) -> Arrays:
        """The parameters with an array for each gate. In that form, a `FusedRNNCell` and the stack
        from its `unfuse` have the same.

        Args:
            args: Parameters by name, as a module has them.
        """
        arrays = dict(args)
        for whole, names in self._by_gate():
            stacked, rows = arrays.pop(whole), self._num_hidden
            arrays |= {name: stacked[i * rows :][:rows].copy() for i, name in enumerate(names)}
        return arrays

    def pack_weights(self, args: Mapping[str, NDArray]) -> Arrays:
        """The inverse of `unpack_weights`.

        Args:
            args: Parameters by name, with an array for each gate.
        """
        arrays = dict(args)
        for whole, names in self._by_gate():
            arrays[whole] = nd.concat(*map(arrays.pop, names), dim=0)
        return arrays

    @property
    def _gate_names(self) -> Sequence[str]:
        return ()

    def _by_gate(self) -> Iterator[tuple[str, list[str]]]:
        for source, kind in itertools.product(("i2h", "h2h"), ("weight", "bias")):
            if gates := self._gate_names:
                start = self._prefix + source
                yield f"{start}_{kind}", [f"{start}{gate}_{kind}" for gate in gates]

    def _get_activation(self, inputs: Symbol, activation: Any, **kwargs: Any) -> Symbol:
        if callable(activation):
            result: Symbol = activation(inputs, **kwargs)
            return result
        return sym.Activation(inputs, act_type=activation, **kwargs)


def arranged(steps: Steps, length: int, layout: str, merge: bool | None) -> Steps:
    """As one symbol if `merge`, and as a list if that is False."""
    if (axis := layout.find("T")) not in (0, 1):
        raise ValueError(f"layout must be 'NTC' or 'TNC', not {layout!r}")
    if isinstance(steps, Symbol) and len(steps) == 1:
        if merge is not False:
            return steps
        return list(sym.split(steps, axis=axis, num_outputs=length, squeeze_axis=True))
    if steps is None or len(steps) != length:
        raise ValueError(f"unroll needs one symbol, or a list of one for each of {length} steps")
    if merge:
        return sym.concat(*(sym.expand_dims(step, axis=axis) for step in steps), dim=axis)
    return list(steps)
