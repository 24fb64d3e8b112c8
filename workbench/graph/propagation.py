"""Passing shapes through a graph, some of whose starting shapes are open.

Operators only know their way forward. A node whose input is still open therefore waits. Where
such a branch meets a known one, as a recurrent cell's first state meets the data, the sides of
the known one are tried in the open places, and are kept if just one of them fits. A
variable with no shape at all takes that of what it is paired with, element by element.
"""

import contextlib
from collections import ChainMap
from collections.abc import Iterable, Mapping, MutableMapping

from workbench.backend.arrays import Shape
from workbench.base.errors import MXNetValueError
from workbench.graph.node import Node, Value
from workbench.ops.operator import Operator, infer_shapes

Key = Value | str
_Shapes = MutableMapping[Key, Shape]

_ODD_SHAPE = 3, 5, 7
_STAND_INS = 5040, 10080  # for open sides, which operators may have to divide


class Misfit(MXNetValueError):
    """An operator refuses the shapes of its inputs."""


def key_of(value: Value) -> Key:
    """A variable is known by its name, even if the graph declares it twice."""
    return value if value.node.operator else value.node.name


class Propagation:
    """`known` holds all the shapes that follow from those of the `variables`."""

    def __init__(self, nodes: list[Node], variables: Mapping[str, Shape]) -> None:
        self.known: dict[Key, Shape] = {n: s for n, s in variables.items() if 0 not in s}
        self._open: dict[Key, Shape] = {n: s for n, s in variables.items() if 0 in s}
        self._nodes = nodes
        self._waiting: dict[Node, None] = {}
        for node in nodes:
            if node.operator is not None and not node.inputs:
                shape = _shapes_at(node, {})["output"]
                (self._open if 0 in shape else self.known)[Value(node)] = shape
            elif node.operator is not None and not _pass(node, self.known):
                self._waiting[node] = None
                if self._settle(node):
                    self._resume()
        while self._resume() or any(map(self._settle, list(self._waiting))):
            pass

    def with_open_sides(self) -> dict[Key, Shape]:
        """`known`, and the shapes that are known but for some sides, which are 0."""
        trials = []
        for side in _STAND_INS:
            trial = {key: _filled(shape, side) for key, shape in self._open.items()} | self.known
            for node in self._waiting:
                with contextlib.suppress(Misfit):
                    _pass(node, trial)
            trials.append(trial)
        first, second = trials
        return {
            key: tuple(a * (a == b) for a, b in zip(first[key], second[key], strict=False))
            for key in first.keys() & second.keys()
        }

    def what_is_missing(self) -> str:
        data = (value for node in self._waiting for value in _needed(node))
        starts = (Value(node) for node in self._nodes if not node.inputs)
        value = next(v for v in (*data, *starts) if not v.inputs and key_of(v) not in self.known)
        if value.operator is None:
            return f"The shape of {value.name!r} is unknown; give it as {value.name}=(...)"
        shape = self._open[value]
        return f"{value.node.describe()}: nothing tells the sides of 0 in its shape {shape}"

    def _resume(self) -> bool:
        """Whether any waiting node could go on."""
        count = len(self._waiting)
        self._waiting = {node: None for node in self._waiting if not _pass(node, self.known)}
        return len(self._waiting) < count

    def _settle(self, node: Node) -> bool:
        """Whether the node's known inputs tell the open shapes behind its others."""
        assert node.operator is not None
        sources = dict(zip(node.operator.inputs(), node.inputs, strict=True))
        met = {k: self.known[key_of(v)] for k, v in sources.items() if key_of(v) in self.known}
        if met.keys() >= set(node.operator._needed_inputs()):  # it waits for a computed parameter
            demanded = _shapes_at(node, met)
            waited_for = ((v.node, demanded[k]) for k, v in sources.items() if k not in met)
            return any(self._spread(*each) for each in waited_for)
        if (
            met
            and self._open
            and self._find_side(node, {s for shape in met.values() for s in shape})
        ):
            return True
        if implied := self._implied(node, sources):
            self.known |= implied
            return True
        return (
            bool(met)
            and node.operator._is_elementwise
            and self._spread(node, next(iter(met.values())))
        )

    def _implied(self, node: Node, sources: Mapping[str, Value]) -> dict[Key, Shape]:
        """The shapes of variables that follow from the node's data, as recurrent states do."""
        assert node.operator is not None
        wanted = {
            key: source.name
            for key, source in sources.items()
            if key in node.operator._implied and source.operator is None
            if source.name not in self.known and source.name not in self._open
        }
        if wanted and (data := self.known.get(key_of(node.inputs[0]))):
            try:
                shapes = node.operator.shapes(data)
            except ValueError as error:
                raise Misfit(f"{node.describe()}: {error}") from None
            return {name: shapes[key] for key, name in wanted.items()}
        return {}

    def _find_side(self, last: Node, sides: set[int]) -> bool:
        """Fill the open sides behind `last`, if just one of `sides` fits there."""
        branch = self._branch(last)
        keys = self._starts(branch) & self._open.keys()
        # Where even an arbitrary side fits, the node tells nothing.
        guesses = {s: {k: _filled(self._open[k], s) for k in keys} for s in {*sides, _STAND_INS[0]}}
        fitting = [side for side, guess in guesses.items() if keys and self._fits(guess, branch)]
        if is_found := len(fitting) == 1 and fitting[0] in sides:
            self.known |= guesses[fitting[0]]
        return is_found

    def _spread(self, last: Node, shape: Shape) -> bool:
        """Give `shape` to the variables behind `last`, if nothing on the way could change it."""
        branch = self._branch(last)
        if not all(node.operator and _keeps_shape(node.operator) for node in branch):
            return False
        guess = dict.fromkeys(self._starts(branch), shape)
        declared = (self._open[key] for key in guess.keys() & self._open.keys())
        if (
            is_found := bool(guess)
            and all(_allows(own, shape) for own in declared)
            and self._fits(guess, branch)
        ):
            self.known |= guess
        return is_found

    def _starts(self, branch: Iterable[Node]) -> set[Key]:
        """The variables and sources that it waits for. Parameters follow by themselves."""
        return {
            key_of(v) for node in branch for v in _needed(node) if not v.inputs
        } - self.known.keys()

    def _branch(self, last: Node) -> list[Node]:
        """The waiting nodes that lead to `last`, and itself, in order."""
        wanted = {last}
        for node in reversed(self._waiting):
            if node in wanted:
                wanted.update(value.node for value in node.inputs)
        return [node for node in self._waiting if node in wanted]

    def _fits(self, guess: Mapping[Key, Shape], branch: Iterable[Node]) -> bool:
        trial = ChainMap(dict(guess), self.known)
        with contextlib.suppress(Misfit):
            for node in branch:
                if not _pass(node, trial):
                    return False
            # Broadcasting would let a wrong side through.
            is_paired = node.operator is not None and node.operator._is_elementwise
            return not is_paired or len({trial[key_of(value)] for value in node.inputs}) == 1
        return False


def _pass(node: Node, known: _Shapes) -> bool:
    """Add the shapes of the node's outputs and parameters, unless it has to wait."""
    assert node.operator is not None
    given, sources = {}, dict(zip(node.operator.inputs(), node.inputs, strict=True))
    for key, source in sources.items():
        if (shape := known.get(key_of(source))) is not None:
            given[key] = shape
        elif source.inputs or key in node.operator._needed_inputs():
            return False
    shapes = _shapes_at(node, given)
    for key, source in sources.items():
        if key not in given:
            known[key_of(source)] = shapes[key]
    for index, key in enumerate(node.operator._output_names()):
        known[Value(node, index)] = shapes[key]
    return True


def _needed(node: Node) -> list[Value]:
    assert node.operator is not None
    sources = dict(zip(node.operator.inputs(), node.inputs, strict=True))
    return [sources[key] for key in node.operator._needed_inputs()]


def _shapes_at(node: Node, given: Mapping[str, Shape]) -> dict[str, Shape]:
    assert node.operator is not None
    try:
        return infer_shapes(node.operator, given)
    except ValueError as error:
        raise Misfit(f"{node.describe()}: {error}") from None


def _keeps_shape(operator: Operator) -> bool:
    """Whether its inputs have the shape of its output."""
    if operator._is_elementwise or len(operator.inputs()) > 1:
        return operator._is_elementwise
    with contextlib.suppress(ValueError):
        return operator.shapes(_ODD_SHAPE).get("output") == _ODD_SHAPE
    return False


def _allows(declared: Shape, shape: Shape) -> bool:
    return len(declared) == len(shape) and all(
        a in (0, b) for a, b in zip(declared, shape, strict=True)
    )


def _filled(shape: Shape, side: int) -> Shape:
    return tuple(own or side for own in shape)
